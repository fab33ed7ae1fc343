"""Megatron's `.idx` file, for a `.bin` in which each sequence is one document.

After its header come each sequence's length, each one's first byte, and each document's first
sequence, with one more at the end.
"""

import struct
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

LENGTH = np.dtype("<i4")
MAX_LENGTH = int(np.iinfo(LENGTH).max)

_HEADER = struct.Struct("<9sQBQQ")
_MAGIC, _VERSION = b"MMIDIDX\0\0", 1
_TYPE_CODES = {np.dtype("<u2"): 8, np.dtype("<i4"): 4}
_PLACE = np.dtype("<i8")
_PLACES_AT_ONCE = 1 << 20


def index(
    lengths: Callable[[], Iterable[NDArray[Any]]], count: int, dtype: np.dtype[Any]
) -> Iterator[bytes]:
    """The file, in blocks. `lengths` gives those of all `count` documents, and is called twice."""
    yield _HEADER.pack(_MAGIC, _VERSION, _TYPE_CODES[dtype], count, count + 1)
    for some in lengths():
        yield some.astype(LENGTH).tobytes()
    start = 0
    for some in lengths():
        sizes = some.astype(_PLACE) * dtype.itemsize
        yield (start + sizes.cumsum() - sizes).astype(_PLACE).tobytes()
        start += int(sizes.sum())
    for first in range(0, count + 1, _PLACES_AT_ONCE):
        yield np.arange(first, min(first + _PLACES_AT_ONCE, count + 1), dtype=_PLACE).tobytes()


def place_of_pointer(number: int, count: int) -> tuple[int, int]:
    """The bytes of the file that say where a document starts."""
    start = _HEADER.size + LENGTH.itemsize * count + _PLACE.itemsize * number
    return start, start + _PLACE.itemsize
