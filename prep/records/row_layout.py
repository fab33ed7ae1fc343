"""The layout of a row of L ids: `[CLS] body [SEP]`, then padding.

The body is text tokens, with a [SEP] between two documents. Until a row is stored, it travels as
its body alone.
"""

import dataclasses
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import tensorflow as tf
    from numpy.typing import NDArray

MARKERS = 2  # The [CLS] and the [SEP] around a body.


def capacity(length: int) -> int:
    """The most ids in the body of a row."""
    return length - MARKERS


@dataclasses.dataclass(frozen=True)
class RowLayout:
    """The length of a row, and the ids that frame it. `pad` and `cls` may equal `sep`."""

    length: int
    cls: int
    sep: int
    pad: int

    @property
    def capacity(self) -> int:
        return capacity(self.length)

    def frame(self, bodies: Sequence[bytes], dtype: Any) -> "NDArray[Any]":
        """Rows [bodies, length] from the bytes of their bodies, whose ids are of `dtype`."""
        import numpy as np

        opening = np.array([self.cls], dtype).tobytes()
        ending = memoryview(np.array([self.sep] + [self.pad] * self.capacity, dtype).tobytes())
        parts: list[bytes | memoryview] = []
        for body in bodies:
            parts += (opening, body, ending[: len(ending) - len(body)])
        return np.frombuffer(b"".join(parts), dtype).reshape(-1, self.length)

    def unframe(self, rows: "NDArray[Any]") -> tuple[list[bytes], int]:
        """The reverse of `frame`, and the number of text tokens in all the rows."""
        import numpy as np

        is_text = (rows != self.pad) & (rows != self.sep) & (rows != self.cls)
        ends = self.closing_columns(is_text).tolist()
        bodies = [row[1:end].tobytes() for row, end in zip(rows, ends, strict=True)]
        return bodies, int(np.count_nonzero(is_text))

    def frame_in_graph(self, bodies: "tf.RaggedTensor") -> "tf.Tensor":
        """`frame` in graph ops."""
        import tensorflow as tf

        column = [bodies.nrows(), 1]
        rows = tf.concat([tf.fill(column, self.cls), bodies, tf.fill(column, self.sep)], 1)
        padded = rows.to_tensor(self.pad, shape=[None, self.length])
        return tf.reshape(padded, [-1, self.length])

    def without_padding(self, row: list[int]) -> list[int]:
        """A row up to its closing [SEP], which stays even if padding shares its id."""
        end = len(row)
        while end > 1 and row[end - 1] == self.pad:
            end -= 1
        return row[: end + 1] if self.pad == self.sep else row[:end]

    @staticmethod
    def closing_columns(is_text: "NDArray[Any]") -> "NDArray[Any]":
        """Where the closing [SEP] of each row belongs: after its last text token.

        The ids cannot tell, since padding may share the id of [SEP].
        """
        return is_text.shape[1] - is_text[:, ::-1].argmax(axis=1)

    def faults(self, rows: "NDArray[Any]", is_text: "NDArray[Any]") -> Iterator[tuple[str, Any]]:
        """Yields each way to break the layout, with flags that are set in the rows that do."""
        import numpy as np

        yield "has no text", ~is_text.any(axis=1)
        yield "does not open with [CLS]", rows[:, 0] != self.cls
        columns = np.arange(self.length)
        closing = self.closing_columns(is_text)[:, None]
        wrong_closing = (columns == closing) & (rows != self.sep)
        yield "does not close with [SEP]", wrong_closing | (closing == self.length)
        yield "has more than padding after its end", (columns > closing) & (rows != self.pad)
        in_body = (columns > 0) & (columns < closing)
        yield "has a special token in its text", in_body & ~is_text & (rows != self.sep)
