"""Finds keys in sorted arrays and in tables."""

from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

from prep.corpus.store import tables
from prep.corpus.store.tables import Integers, Rows, Table


class KeyCounts:
    """The keys that have more than `limit` distinct values, in sorted rows (key, value, ...)."""

    def __init__(self, stretches: Iterable[Rows], limit: int) -> None:
        count_by_key: dict[int, int] = {}  # A key that spans stretches is counted further in each.
        previous: Integers | None = None
        previous_count = 0
        for rows in stretches:
            starts = np.flatnonzero(tables.starts_of_groups(rows[:, :1]))
            is_new_value = tables.starts_of_groups(rows[:, :2], previous)
            counts = np.add.reduceat(is_new_value, starts, dtype=np.int64)
            if previous is not None and previous[0] == rows[0, 0]:
                counts[0] += previous_count
            keys = rows[starts[counts > limit], 0]
            count_by_key.update(zip(keys.tolist(), counts[counts > limit].tolist(), strict=True))
            previous, previous_count = rows[-1, :2], counts[-1]
        self.keys, self.counts = (
            np.fromiter(cells, np.uint64) for cells in (count_by_key, count_by_key.values())
        )

    def __len__(self) -> int:
        return len(self.keys)

    def look_up(self, keys: Integers) -> Integers:
        """Returns each key's number of values, or 0 if that is within the limit."""
        return look_up(self.keys, self.counts, keys)


def is_among(keys: Integers, sorted_keys: Integers) -> NDArray[np.bool_]:
    """Flags each of `keys` that is one of `sorted_keys`, which are not empty."""
    return np.asarray(sorted_keys.take(sorted_keys.searchsorted(keys), mode="clip") == keys)


def look_up(sorted_keys: Integers, values: Integers, keys: Integers) -> Integers:
    """Returns the value of each of `keys`, or 0 for a key that is not among `sorted_keys`."""
    if not len(sorted_keys):
        return np.zeros_like(keys)
    nearest = np.minimum(sorted_keys.searchsorted(keys), len(sorted_keys) - 1)
    return values[nearest] * (sorted_keys[nearest] == keys)


def ranges(
    starts: NDArray[np.intp], ends: NDArray[np.intp]
) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """Returns every integer in some ranges, and the number of the range that each is in.

    starts [3, 8], ends [5, 9] -> [3, 4, 8], [0, 0, 1]
    """
    sizes = np.maximum(ends - starts, 0)
    owners = np.arange(len(sizes)).repeat(sizes)
    return np.arange(len(owners)) + (starts - sizes.cumsum() + sizes)[owners], owners


class Cursor:
    """Looks up rising keys, from `low` to `high`, in one pass over a table."""

    def __init__(self, table: Table, low: int, high: int) -> None:
        self._stretches = tables.read(table, low, high)
        self._rest: Rows | None = np.empty((0, 2), np.uint64)

    def has_more(self) -> bool:
        if self._rest is not None and not len(self._rest):
            self._rest = next(self._stretches, None)
        return self._rest is not None

    def up_to(self, key: int) -> dict[int, list[list[int]]]:
        """Reads up to and including `key`. Returns those rows by key, without their key column."""
        rows_by_key: dict[int, list[list[int]]] = {}
        while self._rest is not None:
            end = self._rest[:, 0].searchsorted(np.uint64(key), "right")
            for row_key, *cells in tables.as_tuples(self._rest[:end]):
                rows_by_key.setdefault(row_key, []).append(cells)
            if end < len(self._rest):
                self._rest = self._rest[end:]
                break
            self._rest = next(self._stretches, None)
        return rows_by_key
