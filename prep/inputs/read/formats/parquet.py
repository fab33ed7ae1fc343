"""Parquet, divided by row group."""

import functools
import os
from typing import IO, Any

from prep.inputs.read.formats import columnar
from prep.inputs.read.formats.base import Items, SeekingFormat
from prep.inputs.read.read_state import ReadState, SampleMeter

_BATCH_BYTES = 1 << 20
# Rows differ in length, so bytes measure progress better. But the footer gives the bytes of the
# values only if few are in a dictionary, which writers limit to 1 MiB.
_MIN_PLAIN_BYTES, _MIN_PLAIN_ROW_BYTES = 4 << 20, 32


class Parquet(SeekingFormat):
    name = "parquet"
    suffixes = ("parquet", "pq")

    def has_signature(self, head: bytes) -> bool:
        return head.startswith(b"PAR1\x15")  # The magic, and the first byte of a page's header.

    def read(self, file: IO[bytes], start: int, end: int, state: ReadState) -> Items:
        with columnar.errors_as_damage("Parquet"):
            from pyarrow import parquet

            size = file.seek(0, os.SEEK_END)
            table = parquet.ParquetFile(file, buffer_size=_BATCH_BYTES, pre_buffer=False)
            if not _row_count(table.metadata):
                return
            whole_file = functools.partial(_rows, table, size, range(size), SampleMeter())
            this_part = functools.partial(_rows, table, size, range(start, end), state.meter)
            yield from columnar.documents(table.schema_arrow, whole_file, this_part, "row", state)

    def starts(self, file: IO[bytes]) -> list[int]:
        with columnar.errors_as_damage("Parquet"):
            from pyarrow import parquet

            size = file.seek(0, os.SEEK_END)
            return list(_starts(parquet.read_metadata(file), size).values())


def _starts(footer: Any, size: int) -> dict[int, int]:
    """Returns a nominal byte offset for each non-empty row group, by the rows before it."""
    starts, rows_before, row_count = {}, 0, _row_count(footer)
    for index in range(footer.num_row_groups):
        if rows := footer.row_group(index).num_rows:
            starts[index] = size * rows_before // row_count
            rows_before += rows
    return starts


def _row_count(footer: Any) -> int:
    """Returns the sum of the row groups' rows. Some writers leave the footer's total at 0."""
    return sum(footer.row_group(index).num_rows for index in range(footer.num_row_groups))


def _rows(
    table: Any, size: int, part: range, meter: SampleMeter, names: list[str] | None
) -> columnar.Rows:
    """Yields the rows of the row groups that start in a part of the file's `size` bytes."""
    footer = table.metadata
    row_count = _row_count(footer)
    all_paths = [footer.schema.column(index).path for index in range(footer.num_columns)]
    paths = {
        index: path
        for index, path in enumerate(all_paths)
        if names is None or _dotted_name(path) in names
    }
    if names and not paths:
        raise columnar.Unreadable(f"the column {names[0]!r} is nested in a way that cannot be read")
    columns = names and list(paths.values())
    rows_before = 0
    for index, start in _starts(footer, size).items():
        group = footer.row_group(index)
        if start in part:
            stored = sum(group.column(column).total_uncompressed_size for column in paths)
            # The footer understates a column of repeated values, so the rows are capped too.
            fitting_rows = 1 + _BATCH_BYTES * group.num_rows // (stored + 1)
            batch_rows = min(fitting_rows, columnar.MAX_BATCH_ROWS)
            is_plain = stored >= max(_MIN_PLAIN_BYTES, _MIN_PLAIN_ROW_BYTES * group.num_rows)
            by_bytes = is_plain and meter.is_sample
            group_bytes, done_before = size * group.num_rows / row_count, meter.done
            number, share = rows_before + 1, 0.0
            for batch in table.iter_batches(batch_rows, [index], columns, use_threads=False):
                yield from enumerate(batch.to_pylist(), number)
                number += len(batch)
                share += batch.nbytes / stored if by_bytes else len(batch) / group.num_rows
                meter.done = done_before + group_bytes * min(share, 1)
                if meter.is_at_limit:
                    return
            meter.done = done_before + group_bytes
        rows_before += group.num_rows


def _dotted_name(path: str) -> str:
    """Returns a column's name as users write it: 'turns.list.element.text' -> 'turns.text'.

    Older writers name the levels of a list `bag` or `array`.
    """
    first, *levels = path.split(".")
    kept = [first]
    while levels:
        level = levels.pop(0)
        if level in ("list", "bag") and levels:
            levels.pop(0)
        elif level != "array":
            kept.append(level)
    return ".".join(kept)
