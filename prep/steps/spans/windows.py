"""Windows, and the pieces of text that they are read from.

A window is `length` bytes of a document's UTF-8, and is known by where it starts. A *stretch* is
some consecutive windows, and is stored in one cell of a table.
"""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from prep.corpus.batches import Batch
from prep.corpus.store import lookups
from prep.corpus.store.tables import Integers

Offsets = NDArray[np.int64]

PIECE_WINDOWS = 1 << 18  # Bounds the memory for a text in which every window has its own anchor.

_LEAD_BITS, _COUNT_BITS = 6, 20
MAX_LEAD = (1 << _LEAD_BITS) - 1


def pack(firsts: Offsets, counts: Offsets | int, leads: Offsets | int = 0) -> Integers:
    """Returns the cells of stretches. A lead is the way from the first window to its anchor."""
    return ((firsts << _COUNT_BITS | counts) << _LEAD_BITS | leads).view(np.uint64)


def unpack(cells: Integers) -> tuple[Offsets, Offsets, Offsets]:
    """Returns each stretch's first window, its number of windows, and its lead."""
    bits = cells.astype(np.int64)
    counts = bits >> _LEAD_BITS & (1 << _COUNT_BITS) - 1
    return bits >> _LEAD_BITS + _COUNT_BITS, counts, bits & MAX_LEAD


def joined(owners: Offsets, starts: Offsets, ends: Offsets) -> tuple[Offsets, Offsets, Offsets]:
    """Joins the ranges of one owner that touch. Within an owner, starts and ends must rise.

    owners [1, 1, 2], starts [0, 4, 6], ends [4, 6, 9] -> [1, 2], [0, 6], [6, 9]
    """
    is_first = np.ones(len(owners), bool)
    is_first[1:] = (owners[1:] != owners[:-1]) | (starts[1:] > ends[:-1])
    return owners[is_first], starts[is_first], ends[np.roll(is_first, -1)]


class Pieces(NamedTuple):
    """Parts of documents in one buffer. Each window of a document lies in exactly one piece.

    Attributes:
      starts, ends: Where each lies in `data`. The starts rise.
      places: The place of its document in the batch.
      offsets: Where it starts in its document.
    """

    data: bytes
    starts: Offsets
    ends: Offsets
    places: Offsets
    offsets: Offsets


def in_pieces(batch: Batch, length: int) -> Iterator[Pieces]:
    """Yields the text of a batch, with at most twice `PIECE_WINDOWS` windows at a time."""
    data, sizes = batch.texts.utf8(), batch.texts.sizes
    windows = np.maximum(sizes - length + 1, 0)
    windows[batch.long_places] = 0
    numbers, places = lookups.ranges(np.zeros_like(sizes), -(-windows // PIECE_WINDOWS))
    offsets = numbers * PIECE_WINDOWS
    counts = np.minimum(windows[places] - offsets, PIECE_WINDOWS)
    starts = (sizes.cumsum() - sizes)[places] + offsets
    columns = np.stack([starts, starts + counts + length - 1, places, offsets])
    groups = (counts.cumsum() - counts) // PIECE_WINDOWS
    for group in np.split(columns, np.flatnonzero(np.diff(groups)) + 1, axis=1):
        if group.size:
            yield Pieces(data, *group)
    for place in batch.long_places:
        text, offset = ByteReader(batch[place].chunks()), 0
        while len(data := text.read(offset, offset + PIECE_WINDOWS + length - 1)) >= length:
            yield Pieces(data, *np.array([[0], [len(data)], [place], [offset]]))
            offset += PIECE_WINDOWS


class ByteReader:
    """Reads ranges of a document's UTF-8, while it holds only a chunk or two.

    A range may start at most `LOOK_BACK` bytes before an earlier one.
    """

    LOOK_BACK = 1 << 14

    def __init__(self, chunks: Iterable[str]) -> None:
        self._chunks = map(str.encode, chunks)
        self._data, self._offset = b"", 0

    def read(self, start: int, end: int) -> bytes:
        """Returns the bytes from `start` to `end`, or to the document's end if that is sooner."""
        while self._offset + len(self._data) < end:
            if (chunk := next(self._chunks, None)) is None:
                break
            passed = min(max(start - self.LOOK_BACK - self._offset, 0), len(self._data))
            self._data, self._offset = self._data[passed:] + chunk, self._offset + passed
        assert start >= self._offset
        return self._data[start - self._offset : end - self._offset]
