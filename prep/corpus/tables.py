"""Sorted sets of rows of 64-bit integers, on disk, read and written in bounded memory.

A table is any number of runs, and is read as their union, in order and with each row once. A row's
first column is its key. Keys may be as uneven as they like: one key may have most of the rows.

A run is a file of sorted rows, and then an index with the first row and the checksum of each block.
"""

import itertools
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import google_crc32c
import numpy as np
from numpy.typing import NDArray

from prep import storage
from prep.storage import scratch

Rows = NDArray[np.uint64]  # [rows, columns]
Integers = NDArray[np.uint64]

MAX_KEY = 2**64 - 1
MAX_RUNS = 128  # A reader holds about two blocks of each. With more, they are merged first.

_CELL = np.dtype("<u8")
_BLOCK_ROWS = 2048
_MIN_BLOCKS_AT_ONCE = 32
_RUN_ROWS = 1 << 18  # Sorted in memory at a time.


class Run(NamedTuple):
    """A run's file, its shape, the range of its keys, and the checksums of its index and of all."""

    path: str
    rows: int
    columns: int
    first_key: int
    last_key: int
    index_checksum: int
    checksum: str


Table = Sequence[Run]
Found = tuple[Table, dict[str, Any]]  # What a task of a pass returns: its table, and any notes.


def row_count(table: Table) -> int:
    """A row that is in several runs counts for each."""
    return sum(run.rows for run in table)


def _sorted_set(rows: Rows) -> Rows:
    rows = rows.take(rows[:, 0].argsort(), axis=0)
    # Sorting by every column is several times slower, so only rows that share a key get that.
    is_tied = ~starts_of_groups(rows[:, :1])
    is_tied[:-1] |= is_tied[1:]
    tied = rows[is_tied]
    rows[is_tied] = tied.take(np.lexsort(tied.T[::-1]), axis=0)
    return rows[starts_of_groups(rows)]


def starts_of_groups(rows: Rows, previous: Rows | None = None) -> NDArray[np.bool_]:
    """Flags each row that differs from the one before it. `previous` is the one before them all."""
    differs = np.zeros(len(rows), bool)
    differs[:1] = previous is None or (rows[:1] != previous).any()
    for column in rows.T:
        differs[1:] |= column[1:] != column[:-1]
    return differs


class Writer:
    """Takes rows in any order, and writes runs whose paths start with `stem`."""

    def __init__(self, stem: str) -> None:
        self._stem = stem
        self._runs: list[Run] = []
        self._held: list[Rows] = []
        self._held_rows = 0

    def add(self, *columns: NDArray[np.integer[Any]] | Sequence[int]) -> None:
        rows = np.stack([np.asarray(column, _CELL) for column in columns], axis=1)
        self._held.append(rows)
        self._held_rows += len(rows)
        if self._held_rows >= _RUN_ROWS:
            self._flush()

    def finish(self) -> list[Run]:
        self._flush()
        return self._runs

    def _flush(self) -> None:
        if self._held_rows:
            rows = _sorted_set(np.concatenate(self._held))
            self._runs.append(_write(f"{self._stem}-{len(self._runs)}.table", [rows]))
        self._held, self._held_rows = [], 0


def merge(table: Table, stem: str) -> Run:
    """Writes all the rows of a table, which must have some, to a single run."""
    return _write(f"{stem}.table", read(table))


def merge_task(stem: str, table: Table) -> Found:
    """Calls `merge`, with the arguments and the result that a task of a pass has."""
    return [merge(table, stem)], {}


def checksums(table: Table) -> list[str]:
    return [run.checksum for run in table]


def _whole_blocks(stretches: Iterable[Rows]) -> Iterator[Rows]:
    rest: list[Rows] = []
    for stretch in stretches:
        rows = np.concatenate([*rest, stretch])
        *whole, last = np.split(rows, range(_BLOCK_ROWS, len(rows), _BLOCK_ROWS))
        yield from whole
        rest = [last]
    yield from rest


def _write(path: str, stretches: Iterable[Rows]) -> Run:
    index = []
    rows = checksum = 0
    with storage.writing(path) as file:
        for block in _whole_blocks(stretches):
            data = block.tobytes()
            file.write(data)
            index.append([*block[0].tolist(), google_crc32c.value(data)])
            rows += len(block)
            checksum = google_crc32c.extend(checksum, data)
        data = np.array(index, _CELL).tobytes()
        file.write(data)
    checksums = google_crc32c.value(data), f"{google_crc32c.extend(checksum, data):08x}"
    return Run(path, rows, block.shape[1], index[0][0], int(block[-1, 0]), *checksums)


def _read_bytes(run: Run, first_row: int, end_row: int | None) -> bytes:
    row_bytes = run.columns * _CELL.itemsize
    try:
        return storage.read(run.path, first_row * row_bytes, end_row and end_row * row_bytes)
    except FileNotFoundError:
        raise scratch.damaged(run.path) from None


def _read_index(run: Run) -> Rows:
    data = _read_bytes(run, run.rows, None)
    if google_crc32c.value(data) != run.index_checksum:
        raise scratch.damaged(run.path)
    return np.frombuffer(data, _CELL).reshape(-1, run.columns + 1)


def _read_blocks(run: Run, index: Rows, blocks: range) -> Rows:
    data = _read_bytes(run, blocks.start * _BLOCK_ROWS, min(blocks.stop * _BLOCK_ROWS, run.rows))
    size = _BLOCK_ROWS * run.columns * _CELL.itemsize
    for start, block in zip(itertools.count(0, size), blocks, strict=False):
        if google_crc32c.value(data[start : start + size]) != index[block, -1]:
            raise scratch.damaged(run.path)
    return np.frombuffer(data, _CELL).reshape(-1, run.columns)


def _blocks_in_order(indexes: list[Rows], low: int, high: int) -> Rows:
    """For each block that may hold such keys: its first row, its run's number, and its own."""
    listed = []
    for number, index in enumerate(indexes):
        first = max(int(index[:, 0].searchsorted(np.uint64(low))) - 1, 0)
        end = int(index[:, 0].searchsorted(np.uint64(high), "right"))
        own = np.arange(first, end, dtype=_CELL)
        listed.append(np.column_stack([index[first:end, :-1], np.full_like(own, number), own]))
    return _sorted_set(np.concatenate(listed))


def read(table: Table, low: int = 0, high: int = MAX_KEY) -> Iterator[Rows]:
    """In order and in stretches, none empty, the rows with keys from `low` to `high` inclusive.

    Blocks are loaded in the order of their first rows. So whatever lies before the next block's
    first row is final, and what does not is at most a block of each run.
    """
    runs = [run for run in table if run.first_key <= high and run.last_key >= low]
    if not runs:
        return
    is_remote = storage.is_remote(runs[0].path)
    indexes = list(storage.parallel_map(_read_index, runs, is_remote))
    blocks = _blocks_in_order(indexes, low, high)

    def load(wanted: tuple[int, range]) -> Rows:
        rows = _read_blocks(runs[wanted[0]], indexes[wanted[0]], wanted[1])
        return rows[(rows[:, 0] >= np.uint64(low)) & (rows[:, 0] <= np.uint64(high))]

    held: list[Rows] = []
    step = max(len(runs), _MIN_BLOCKS_AT_ONCE)
    for end in range(step, len(blocks) + step, step):
        wanted: dict[int, range] = {}
        for number, block in blocks[end - step : end, -2:].tolist():
            wanted[number] = range(wanted[number].start if number in wanted else block, block + 1)
        loaded = storage.parallel_map(load, wanted.items(), is_remote)
        rows = _sorted_set(np.concatenate([*held, *loaded]))
        final = _rows_before(rows, blocks[end, :-2]) if end < len(blocks) else len(rows)
        held = [rows[final:]]
        if final:
            yield rows[:final]


def _rows_before(rows: Rows, bound: Integers) -> int:
    start, end = 0, len(rows)
    for column, value in enumerate(bound):
        tied = rows[start:end, column]
        start, end = (start + int(tied.searchsorted(value, side)) for side in ("left", "right"))
    return start


def with_first_values(stretches: Iterable[Rows]) -> Iterator[tuple[Integers, Integers, Integers]]:
    """Of sorted (key, value) rows: the keys, the values, and the least value of each one's key."""
    carried: list[Rows] = []  # The first row of the latest key.
    for stretch in stretches:
        rows = np.concatenate([*carried, stretch])
        is_first = starts_of_groups(rows[:, :1])
        firsts = rows[is_first]
        first_values = firsts[is_first.cumsum() - 1, 1]
        yield stretch[:, 0], stretch[:, 1], first_values[-len(stretch) :]
        carried = [firsts[-1:]]


class KeyCounts:
    """Of sorted (key, value, ...) rows, the keys that have more than `limit` distinct values."""

    def __init__(self, stretches: Iterable[Rows], limit: int) -> None:
        found: dict[int, int] = {}  # A key that spans stretches is counted further in each.
        previous: Integers | None = None
        previous_count = 0
        for rows in stretches:
            starts = np.flatnonzero(starts_of_groups(rows[:, :1]))
            is_new_value = starts_of_groups(rows[:, :2], previous)
            counts = np.add.reduceat(is_new_value, starts, dtype=np.int64)
            if previous is not None and previous[0] == rows[0, 0]:
                counts[0] += previous_count
            keys = rows[starts[counts > limit], 0]
            found.update(zip(keys.tolist(), counts[counts > limit].tolist(), strict=True))
            previous, previous_count = rows[-1, :2], counts[-1]
        self.keys, self.counts = (
            np.fromiter(cells, np.uint64) for cells in (found, found.values())
        )

    def __len__(self) -> int:
        return len(self.keys)

    def of(self, keys: Integers) -> Integers:
        """Each key's number of values; 0 for one within the limit."""
        return look_up(self.keys, self.counts, keys)


def is_among(keys: Integers, sorted_keys: Integers) -> NDArray[np.bool_]:
    """Flags each of `keys` that is one of `sorted_keys`, which are not empty."""
    return np.asarray(sorted_keys.take(sorted_keys.searchsorted(keys), mode="clip") == keys)


def look_up(sorted_keys: Integers, values: Integers, keys: Integers) -> Integers:
    """The value of each of `keys`; 0 for one that is not there."""
    if not len(sorted_keys):
        return np.zeros_like(keys)
    nearest = np.minimum(sorted_keys.searchsorted(keys), len(sorted_keys) - 1)
    return values[nearest] * (sorted_keys[nearest] == keys)


def ranges(
    starts: NDArray[np.intp], ends: NDArray[np.intp]
) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """([3, 8], [5, 9]) -> ([3, 4, 8], [0, 0, 1]): all that the ranges hold, and whose each is."""
    sizes = np.maximum(ends - starts, 0)
    owners = np.arange(len(sizes)).repeat(sizes)
    return np.arange(len(owners)) + (starts - sizes.cumsum() + sizes)[owners], owners


class Cursor:
    """Looks up rising keys, from `low` to `high`, in one pass over a table."""

    def __init__(self, table: Table, low: int, high: int) -> None:
        self._stretches = read(table, low, high)
        self._rest: Rows | None = np.empty((0, 2), _CELL)

    def has_more(self) -> bool:
        if self._rest is not None and not len(self._rest):
            self._rest = next(self._stretches, None)
        return self._rest is not None

    def up_to(self, key: int) -> dict[int, list[list[int]]]:
        """The other cells of the rows of each key up to this one, since the last call."""
        found: dict[int, list[list[int]]] = {}
        while self._rest is not None:
            end = self._rest[:, 0].searchsorted(np.uint64(key), "right")
            for row_key, *cells in self._rest[:end].tolist():
                found.setdefault(row_key, []).append(cells)
            if end < len(self._rest):
                self._rest = self._rest[end:]
                break
            self._rest = next(self._stretches, None)
        return found
