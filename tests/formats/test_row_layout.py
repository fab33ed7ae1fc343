import numpy as np
import pytest
import tensorflow as tf

from prep.formats.row_layout import RowLayout

BODIES = [[7], [7, 2, 8, 9]]


@pytest.mark.parametrize("dtype", [np.uint16, np.int32])
def test_a_body_is_framed_and_padded_in_numpy_and_in_the_graph(dtype):
    layout, expected = RowLayout(6, cls=1, sep=2, pad=0), [[1, 7, 2, 0, 0, 0], [1, 7, 2, 8, 9, 2]]
    assert layout.frame([np.array(b, dtype).tobytes() for b in BODIES], dtype).tolist() == expected
    assert layout.frame_in_graph(tf.ragged.constant(BODIES)).numpy().tolist() == expected


@pytest.mark.parametrize("pad", [0, 2])
def test_padding_comes_off_even_if_it_is_the_separator(pad):
    layout = RowLayout(6, cls=1, sep=2, pad=pad)
    assert layout.without_padding([1, 7, 2, pad, pad, pad]) == [1, 7, 2]
    assert layout.without_padding([1, 7, 2, 8, 9, 2]) == [1, 7, 2, 8, 9, 2]


@pytest.mark.parametrize(
    ("row", "fault"),
    [
        ([1, 7, 2, 8, 2, 0], None),
        ([1, 2, 0, 0, 0, 0], "has no text"),
        ([7, 7, 2, 0, 0, 0], "does not open with [CLS]"),
        ([1, 7, 0, 0, 0, 0], "does not close with [SEP]"),
        ([1, 7, 7, 7, 7, 7], "does not close with [SEP]"),
        ([1, 7, 2, 0, 2, 0], "has more than padding after its end"),
        ([1, 7, 0, 7, 2, 0], "has a special token in its text"),
    ],
)
def test_the_first_fault_of_a_row(row, fault):
    rows = np.array([row])
    faults = RowLayout(6, cls=1, sep=2, pad=0).faults(rows, is_text=rows > 2)
    assert next((name for name, flags in faults if flags.any()), None) == fault
