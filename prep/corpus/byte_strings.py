"""Many strings of bytes as one column, so that records are sorted, framed and checked in bulk."""

import contextlib
import itertools
from collections.abc import Iterator, Sequence
from typing import Any

import google_crc32c
import numpy as np
from numpy.typing import ArrayLike, NDArray

from prep import _core

Integers = NDArray[np.int64]


class ByteStrings(Sequence[bytes]):
    """Views of a few buffers. To choose, reorder or combine them copies no bytes.

        ByteStrings.in_buffer(b"onetwo", starts=[3, 0], ends=[6, 3])  ->  b"two", b"one"

    Attributes:
      buffers: The bytes that the strings lie in.
      table: A row for each string: the number of its buffer, its start and its end.
    """

    def __init__(self, buffers: list[bytes], table: Integers) -> None:
        self.buffers = buffers
        self.table = table

    @classmethod
    def in_buffer(cls, buffer: bytes, starts: ArrayLike, ends: ArrayLike) -> "ByteStrings":
        table = np.zeros((np.size(ends), 3), np.int64)
        table[:, 1], table[:, 2] = starts, ends
        return cls([buffer], table)

    @classmethod
    def from_list(cls, strings: Sequence[bytes]) -> "ByteStrings":
        if isinstance(strings, ByteStrings):
            return strings
        table = np.zeros((len(strings), 3), np.int64)
        table[:, 0] = np.arange(len(strings))
        table[:, 2] = np.fromiter(map(len, strings), np.int64, len(strings))
        return cls(list(strings), table)

    @classmethod
    def from_array(cls, array: NDArray[Any]) -> "ByteStrings":
        """Returns the bytes of each item or row of an array."""
        bounds = np.arange(len(array) + 1) * array[:1].nbytes
        return cls.in_buffer(array.tobytes(), bounds[:-1], bounds[1:])

    @classmethod
    def concatenate(cls, columns: Sequence["ByteStrings"]) -> "ByteStrings":
        """Returns the strings of several columns, one column after another."""
        buffers: list[bytes] = []
        tables = [np.empty((0, 3), np.int64)]
        for column in columns:
            tables.append(column.table + np.array([len(buffers), 0, 0]))
            buffers += column.buffers
        return cls(buffers, np.concatenate(tables))

    def __len__(self) -> int:
        return len(self.table)

    def __getitem__(self, index: Any) -> Any:
        """Returns one string for an integer, and a column for a slice or an array of them."""
        if not isinstance(index, int):
            return ByteStrings(self.buffers, self.table[index])
        buffer, start, end = self.table[index].tolist()
        return self.buffers[buffer][start:end]

    def __iter__(self) -> Iterator[bytes]:
        return iter(self.to_list())

    @property
    def sizes(self) -> Integers:
        return self.table[:, 2] - self.table[:, 1]

    def cut(self, starts: int | Integers, ends: int | Integers) -> "ByteStrings":
        """Returns a part of each string. The bounds count from that string's own start."""
        table = self.table.copy()
        table[:, 2] = table[:, 1] + ends
        table[:, 1] += starts
        return ByteStrings(self.buffers, table)

    def to_list(self) -> list[bytes]:
        if _core.in_use():
            from prep._core import native

            return native.copy_strings((self.buffers, self.table))
        return [self.buffers[buffer][start:end] for buffer, start, end in self.table.tolist()]

    def to_bytes(self) -> bytes:
        """Returns the strings end to end."""
        starts, ends = self.table[:, 1], self.table[:, 2]
        if len(self.buffers) == 1 and len(self) and np.array_equal(starts[1:], ends[:-1]):
            return self.buffers[0][starts[0] : ends[-1]]  # A whole buffer is not copied.
        return join_rows(self).buffers[0]

    def checksums(self) -> NDArray[np.uint32]:
        """Returns the CRC32C of each string."""
        if _core.in_use():
            from prep._core import native

            with contextlib.suppress(native.Unsupported):
                return native.checksums((self.buffers, self.table))
        return np.fromiter(map(google_crc32c.value, self), np.uint32, len(self))


def join_rows(*columns: ByteStrings) -> ByteStrings:
    """Joins the strings of several columns, row by row, end to end in one new buffer.

    [b"a", b"b"] and [b"1", b"2"] -> [b"a1", b"b2"], in the buffer b"a1b2"
    """
    if _core.in_use():
        from prep._core import native

        buffer = native.join_rows([(column.buffers, column.table) for column in columns])
    else:
        buffer = b"".join(itertools.chain.from_iterable(zip(*columns, strict=True)))
    sizes = np.sum([column.sizes for column in columns], axis=0)
    ends = sizes.cumsum()
    return ByteStrings.in_buffer(buffer, ends - sizes, ends)
