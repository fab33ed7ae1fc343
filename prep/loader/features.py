"""The features that follow from a batch's ids alone, for arrays and for tensors alike.

`numpy` is NumPy, or `tf.experimental.numpy`.
"""

from typing import Any

from prep.formats.row_layout import CausalLayout, RowLayout

Features = dict[str, Any]


def causal(rows: Any, layout: CausalLayout, numpy: Any) -> Features:
    """Returns the causal features of int32 rows, in which padding may share the id of EOS.

    input_ids        a  b    EOS  c    EOS  pad
    input_mask       1  1    1    1    1    0
    target_ids       b  EOS  c    EOS  pad  pad
    target_weights   1  1    1    1    0    0
    """
    is_real = layout.is_real(rows, numpy)
    mask = numpy.asarray(is_real, "int32")
    return {
        "input_ids": rows,
        "input_mask": mask,
        "target_ids": _shifted(rows, -1, layout.pad, numpy),
        "target_weights": numpy.asarray(_shifted(mask, -1, 0, numpy), "float32"),
    }


def boundaries(batch: Features, layout: RowLayout | CausalLayout, numpy: Any) -> Features:
    """Returns `document_ids` and `position_ids`. A marker counts as part of its document.

    input_ids      [CLS]  a  [SEP]  b  c  [SEP]  pad
    document_ids   1      1  1      2  2  2      0
    position_ids   0      1  2      0  1  2      0
    """
    columns = numpy.arange(layout.length, dtype="int32")
    is_end = (batch["input_ids"] == layout.end_of_document) & (columns >= layout.first_text_column)
    follows_end = _shifted(numpy.asarray(is_end, "int32"), 1, 0, numpy)
    starts = _running_maximum(follows_end * columns, layout.length, numpy)
    documents = numpy.cumsum(follows_end, axis=1, dtype="int32") + 1
    return {
        "document_ids": documents * batch["input_mask"],
        "position_ids": (columns - starts) * batch["input_mask"],
    }


def _running_maximum(values: Any, length: int, numpy: Any) -> Any:
    """Returns the maximum of each row up to each column. No value may be negative."""
    if hasattr(numpy.maximum, "accumulate"):  # TensorFlow lacks it.
        return numpy.maximum.accumulate(values, axis=1)
    reach = 1
    while reach < length:
        values = numpy.maximum(values, _shifted(values, reach, 0, numpy))
        reach *= 2
    return values


def _shifted(values: Any, by: int, fill: int, numpy: Any) -> Any:
    """Moves columns later, or earlier if `by` is negative."""
    filler = numpy.zeros_like(values[:, : abs(by)]) + fill
    parts = [filler, values[:, :-by]] if by > 0 else [values[:, -by:], filler]
    return numpy.concatenate(parts, axis=1)
