"""A histogram of one field that has a bounded size, and is the same in any order of adding.

A bin is a row (lowest value, highest value, documents kept, documents dropped). While a field has
few distinct values, each has its own bin. After that, values share a bin if their floats agree in
all but the last n bits, for the least n that leaves `MAX_BINS`. So years and timestamps keep their
detail, and an outlier costs one bin. No bin ever reaches across a limit.

    Kept 1, 1, 2; dropped 2, 9.5  ->  [[1, 1, 2, 0], [2, 2, 1, 1], [9.5, 9.5, 0, 1]]
"""

import sys
from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]

MAX_BINS = 512  # Each limit may add two.
LOW, HIGH, KEPT, DROPPED = range(4)  # The columns of a table of bins.

_MAX_WAITING_VALUES = 16_384
_ARRAY_OVERHEAD = 16  # What an array takes beside its values, in values.


class Histogram:
    """Counts a field's values. An infinity counts as the largest float, and NaN as no value.

    Args:
      limits: Values below a limit, at it and above it never share a bin.
    """

    def __init__(self, limits: Sequence[float] = ()) -> None:
        self._limits = np.array(sorted(limits), np.float64)
        self._tables: list[Floats] = []
        self._waiting: dict[int, list[Floats]] = {KEPT: [], DROPPED: []}
        self._size = 0

    def add(self, values: Floats, is_kept: bool) -> None:
        self._waiting[KEPT if is_kept else DROPPED].append(values)
        self._grow(len(values) + _ARRAY_OVERHEAD)

    def add_plain(self, rows: Sequence[Sequence[float]]) -> None:
        """Adds what `to_plain` gave for a histogram with the same limits."""
        self._tables.append(np.array(rows, np.float64).reshape(-1, 4))
        self._grow(self._tables[-1].size + _ARRAY_OVERHEAD)

    def __iadd__(self, other: Self) -> Self:
        self._tables += other._tables
        for column, arrays in other._waiting.items():
            self._waiting[column] += arrays
        self._grow(other._size)
        return self

    def to_plain(self) -> list[list[Any]]:
        """Returns the bins in order, as rows [lowest, highest, kept, dropped]."""
        rows = self._compact().tolist()
        return [[low, high, int(kept), int(dropped)] for low, high, kept, dropped in rows]

    def _grow(self, size: int) -> None:
        self._size += size
        if self._size > _MAX_WAITING_VALUES:
            self._compact()

    def _compact(self) -> Floats:
        """Turns all that it holds into one table of bins, and returns that."""
        for column, arrays in self._waiting.items():
            if arrays:
                self._tables.append(self._binned(np.concatenate(arrays), column))
                arrays.clear()
        if len(self._tables) != 1:
            self._tables = [self._joined(np.concatenate([np.empty((0, 4)), *self._tables]))]
        self._size = self._tables[0].size
        return self._tables[0]

    def _binned(self, values: Floats, column: int) -> Floats:
        values = values[~np.isnan(values)].clip(-sys.float_info.max, sys.float_info.max)
        values = np.sort(values + 0.0)  # The sum makes -0.0 into 0.0.
        starts = self._bin_starts(values, values)
        sizes = np.diff(starts, append=len(values))
        bins = np.zeros((len(starts), 4))
        bins[:, LOW], bins[:, HIGH] = values[starts], values[starts + sizes - 1]
        bins[:, column] = sizes
        return bins

    def _joined(self, bins: Floats) -> Floats:
        bins = bins[bins[:, LOW].argsort()]
        starts = self._bin_starts(bins[:, LOW], bins[:, HIGH])
        highs = np.maximum.reduceat(bins[:, HIGH], starts)
        return np.column_stack([bins[starts, LOW], highs, np.add.reduceat(bins[:, KEPT:], starts)])

    def _bin_starts(self, lows: Floats, highs: Floats) -> NDArray[np.intp]:
        """Groups ranges, sorted by `lows`, into bins. Returns the place of each bin's first."""
        low_bits = lows.view(np.uint64)
        differences = low_bits[1:] ^ low_bits[:-1]
        # The ignored bits must cover each range, and all but the largest differences.
        ignored = int((low_bits ^ highs.view(np.uint64)).max(initial=0))
        if len(differences) >= MAX_BINS:
            ignored = max(ignored, int(np.partition(differences, -MAX_BINS)[-MAX_BINS]))
        is_start = np.ones(len(lows) + 1, bool)
        is_start[1:-1] = differences >= np.uint64(1 << ignored.bit_length())
        is_start[lows.searchsorted(self._limits, "left")] = True
        is_start[lows.searchsorted(self._limits, "right")] = True
        return np.flatnonzero(is_start[:-1])
