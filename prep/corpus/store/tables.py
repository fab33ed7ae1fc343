"""Sorted sets of rows of 64-bit integers, on disk, read and written in bounded memory.

A table is any number of runs, and is read as their union, in order and with each row once. A row's
first column is its key. Keys may be as uneven as they like: one key may have most of the rows.

A run is a file of sorted rows, and then an index with the first row and the checksum of each block.
`row_ranges.py` divides a table among tasks.
"""

import itertools
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import google_crc32c
import numpy as np
from numpy.typing import NDArray

from prep import storage
from prep.storage import scratch

Rows = NDArray[np.uint64]  # [rows, columns]
Integers = NDArray[np.uint64]

MAX_KEY = 2**64 - 1
MAX_RUNS = 128  # That may overlap. A reader holds about two blocks of each.

_CELL = np.dtype("<u8")
_BLOCK_ROWS = 2048
_MIN_BLOCKS_AT_ONCE = 32
_RUN_ROWS = 1 << 18  # Sorted in memory at a time.
_MAX_SAMPLED_ROWS = 16
_DIGITS_PER_CELL = 16


# A row, or its first cells, in hexadecimal digits. Bounds sort as their rows do, and take little
# room in the launcher, which holds a few for every run.
Bound = str


def bound_of(cells: Integers | Sequence[int]) -> Bound:
    return np.asarray(cells, ">u8").tobytes().hex()


def cells_of(bound: Bound) -> Integers:
    return np.frombuffer(bytes.fromhex(bound), ">u8").astype(_CELL)


def key_bound(bound: Bound) -> Bound:
    """Returns the bound at which a row's key starts."""
    return bound[:_DIGITS_PER_CELL]


class TableRun(NamedTuple):
    """A file of sorted rows.

    Attributes:
      path: Where it is.
      rows, columns: Its shape.
      first, last: Its first and its last row.
      sample: The bounds of a few evenly spaced rows, end to end.
      index_checksum, checksum: Of its index, and of the whole file.
    """

    path: str
    rows: int
    columns: int
    first: Bound
    last: Bound
    sample: str
    index_checksum: int
    checksum: str


Table = Sequence[TableRun]
# What a task of a pass returns: its table, and any notes.
PassResult = tuple[Table, dict[str, Any]]


def row_count(table: Table) -> int:
    """Returns the number of stored rows. A row that is in several runs counts once for each."""
    return sum(run.rows for run in table)


def _sorted_set(rows: Rows) -> Rows:
    """Returns the distinct rows, in order."""
    # `take` and `compress` copy rows several times faster than indexing does.
    rows = rows.take(rows[:, 0].argsort(), axis=0)
    # Sorting by every column is slower, so only rows that share a key get that.
    is_tied = ~starts_of_groups(rows[:, :1])
    is_tied[:-1] |= is_tied[1:]
    tied = np.flatnonzero(is_tied)
    tied_rows = rows.take(tied, axis=0)
    order = _order_within_keys(tied_rows)
    for column in range(1, rows.shape[1]):
        rows[tied, column] = tied_rows[order, column]
    is_new = starts_of_groups(rows)
    return rows if is_new.all() else rows.compress(is_new, axis=0)


def _order_within_keys(rows: Rows) -> NDArray[np.intp]:
    """Returns the order that sorts rows by all their columns. They must be sorted by key."""
    if rows.shape[1] == 1:
        return np.arange(len(rows))
    # The number of a row's key and the rank of its value fit one integer, which sorts far faster.
    by_value, rank_bits = rows[:, 1].argsort(), len(rows).bit_length()
    key_numbers = starts_of_groups(rows[:, :1]).cumsum()
    packed = np.sort(key_numbers[by_value] << rank_bits | np.arange(len(rows)))
    order = by_value[packed & ((1 << rank_bits) - 1)]
    if rows.shape[1] == 2:
        return order
    # Rows that agree so far are sorted in the same way, with the number of their group as the key.
    rows = rows.take(order, axis=0)
    starts = starts_of_groups(rows[:, :2])
    if (starts_of_groups(rows[:, 2:]) & ~starts).any():
        rows[:, 1] = starts.cumsum()
        order = order[_order_within_keys(rows[:, 1:])]
    return order


def starts_of_groups(rows: Rows, previous: Rows | None = None) -> NDArray[np.bool_]:
    """Flags each row that differs from the one before it. `previous` precedes the first row."""
    differs = np.zeros(len(rows), bool)
    differs[:1] = previous is None or (rows[:1] != previous).any()
    for column in rows.T:
        differs[1:] |= column[1:] != column[:-1]
    return differs


class TableWriter:
    """Takes rows in any order, and writes runs whose paths start with `stem`."""

    def __init__(self, stem: str) -> None:
        self._stem = stem
        self._runs: list[TableRun] = []
        self._pending: list[Rows] = []
        self._pending_rows = 0

    def add(self, *columns: NDArray[np.integer[Any]] | Sequence[int]) -> None:
        """Adds rows, given as their columns."""
        rows = np.stack([np.asarray(column, _CELL) for column in columns], axis=1)
        self._pending.append(rows)
        self._pending_rows += len(rows)
        if self._pending_rows >= _RUN_ROWS:
            self._flush()

    def finish(self) -> list[TableRun]:
        self._flush()
        return self._runs

    def _flush(self) -> None:
        if self._pending_rows:
            rows = _sorted_set(np.concatenate(self._pending))
            self._runs.append(_write(f"{self._stem}-{len(self._runs)}.table", [rows]))
        self._pending, self._pending_rows = [], 0


def merge(stem: str, read: Callable[[], Iterator[Rows]]) -> PassResult:
    """Writes sorted rows, of which there must be some, to a single run. It is a pass's task."""
    return [_write(f"{stem}.table", read())], {}


def checksums(table: Table) -> list[str]:
    return [run.checksum for run in table]


def _whole_blocks(stretches: Iterable[Rows]) -> Iterator[Rows]:
    """Yields the rows in blocks of `_BLOCK_ROWS`. Only the last may have fewer."""
    rest: list[Rows] = []
    for stretch in stretches:
        rows = np.concatenate([*rest, stretch])
        *whole, last = np.split(rows, range(_BLOCK_ROWS, len(rows), _BLOCK_ROWS))
        yield from whole
        rest = [last]
    yield from rest


class _RowSample:
    """Takes every nth row of a run, with n as small as leaves at most `_MAX_SAMPLED_ROWS`.

    Each run starts to count somewhere else, so that the samples of like runs fall between each
    other.
    """

    def __init__(self) -> None:
        self._rows: dict[int, Bound] = {}
        self._step, self._count, self._first_number = 1, 0, 0

    def add(self, block: Rows, checksum: int) -> None:
        if not self._count:
            self._first_number = checksum
        number = self._first_number + self._count
        self._count += len(block)
        while self._count > self._step * _MAX_SAMPLED_ROWS:
            self._step *= 2
        for place in range(-number % self._step, len(block), self._step):
            self._rows[number + place] = bound_of(block[place])

    def finish(self) -> str:
        return "".join(row for number, row in self._rows.items() if number % self._step == 0)


def _write(path: str, stretches: Iterable[Rows]) -> TableRun:
    """Writes sorted, distinct rows as a run."""
    index, sample = [], _RowSample()
    rows = checksum = 0
    with storage.writing(path) as file:
        for block in _whole_blocks(stretches):
            data = block.tobytes()
            file.write(data)
            index.append([*block[0].tolist(), google_crc32c.value(data)])
            rows += len(block)
            checksum = google_crc32c.extend(checksum, data)
            sample.add(block, checksum)
        data = np.array(index, _CELL).tobytes()
        file.write(data)
    bounds = bound_of(index[0][:-1]), bound_of(block[-1])
    checksums = google_crc32c.value(data), f"{google_crc32c.extend(checksum, data):08x}"
    return TableRun(path, rows, block.shape[1], *bounds, sample.finish(), *checksums)


def _read_bytes(run: TableRun, first_row: int, end_row: int | None) -> bytes:
    row_bytes = run.columns * _CELL.itemsize
    try:
        return storage.read(run.path, first_row * row_bytes, end_row and end_row * row_bytes)
    except FileNotFoundError:
        raise scratch.damaged(run.path) from None


def _read_index(run: TableRun) -> Rows:
    data = _read_bytes(run, run.rows, None)
    if google_crc32c.value(data) != run.index_checksum:
        raise scratch.damaged(run.path)
    return np.frombuffer(data, _CELL).reshape(-1, run.columns + 1)


def _read_blocks(run: TableRun, index: Rows, blocks: range) -> Rows:
    data = _read_bytes(run, blocks.start * _BLOCK_ROWS, min(blocks.stop * _BLOCK_ROWS, run.rows))
    size = _BLOCK_ROWS * run.columns * _CELL.itemsize
    for start, block in zip(itertools.count(0, size), blocks, strict=False):
        if google_crc32c.value(data[start : start + size]) != index[block, -1]:
            raise scratch.damaged(run.path)
    return np.frombuffer(data, _CELL).reshape(-1, run.columns)


def _blocks_in_order(indexes: list[Rows], start: Integers, end: Integers | None) -> Rows:
    """Lists the blocks that may hold rows in a range, as sorted (*first row, run, block)."""
    listed = []
    for run_number, index in enumerate(indexes):
        first = max(_rows_before(index[:, :-1], start) - 1, 0)
        stop = len(index) if end is None else _rows_before(index[:, :-1], end)
        block_numbers = np.arange(first, stop, dtype=_CELL)
        run_numbers = np.full_like(block_numbers, run_number)
        listed.append(np.column_stack([index[first:stop, :-1], run_numbers, block_numbers]))
    return _sorted_set(np.concatenate(listed))


def read(table: Table, low: int = 0, high: int = MAX_KEY) -> Iterator[Rows]:
    """Yields the rows with keys from `low` to `high` inclusive, in sorted stretches, none empty."""
    return read_between(table, bound_of([low]), None if high == MAX_KEY else bound_of([high + 1]))


def read_between(table: Table, start: Bound, end: Bound | None) -> Iterator[Rows]:
    """Yields the rows from `start` up to, but without, `end`. None is the end of the table.

    Blocks are loaded in the order of their first rows. So whatever lies before the next block's
    first row is final, and what does not is at most a block of each run.
    """
    runs = [run for run in table if run.last >= start and (end is None or run.first < end)]
    if not runs:
        return
    is_remote = storage.is_remote(runs[0].path)
    indexes = list(storage.parallel_map(_read_index, runs, is_remote))
    start_cells, end_cells = cells_of(start), None if end is None else cells_of(end)
    blocks = _blocks_in_order(indexes, start_cells, end_cells)

    def load(wanted: tuple[int, range]) -> Rows:
        run_number, block_numbers = wanted
        rows = _read_blocks(runs[run_number], indexes[run_number], block_numbers)
        stop = None if end_cells is None else _rows_before(rows, end_cells)
        return rows[_rows_before(rows, start_cells) : stop]

    carried: list[Rows] = []
    step = max(min(len(runs), MAX_RUNS), _MIN_BLOCKS_AT_ONCE)
    for stop in range(step, len(blocks) + step, step):
        wanted: dict[int, range] = {}
        for number, block in blocks[stop - step : stop, -2:].tolist():
            wanted[number] = range(wanted[number].start if number in wanted else block, block + 1)
        loaded = storage.parallel_map(load, wanted.items(), is_remote)
        rows = np.concatenate([*carried, *loaded])
        rows = _sorted_set(rows) if len(runs) > 1 else rows
        final = _rows_before(rows, blocks[stop, :-2]) if stop < len(blocks) else len(rows)
        carried = [rows[final:]]
        if final:
            yield rows[:final]


def _rows_before(rows: Rows, bound: Integers) -> int:
    """Returns how many of the sorted rows come before `bound`, which may be shorter or longer."""
    start, end = 0, len(rows)
    for column, value in enumerate(bound):
        if column == rows.shape[1]:
            return end
        tied = rows[start:end, column]
        start, end = (start + int(tied.searchsorted(value, side)) for side in ("left", "right"))
        if start == end:
            break
    return start


def as_tuples(rows: Rows) -> Iterator[tuple[int, ...]]:
    """Yields the rows. A list for each, all at once, would keep the garbage collector busy."""
    return zip(*rows.T.tolist(), strict=True)


def text_as_cells(texts: Sequence[bytes]) -> tuple[Integers, NDArray[np.intp]]:
    """Pads each text with spaces to whole cells. Returns all the cells, and how many each has."""
    padded = [text + b" " * (-len(text) % _CELL.itemsize) for text in texts]
    sizes = np.fromiter(map(len, padded), np.intp, len(padded)) // _CELL.itemsize
    return np.frombuffer(b"".join(padded), _CELL), sizes


def cells_as_text(cells: Sequence[int]) -> bytes:
    return np.array(cells, _CELL).tobytes()
