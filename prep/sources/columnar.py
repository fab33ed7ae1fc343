"""Parquet and Arrow: only the columns needed, in small batches, never memory-mapped."""

import contextlib
import functools
import os
from collections.abc import Callable, Iterator
from typing import IO, Any

from prep.sources import fields
from prep.sources.model import Damage, Document, Reading

os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")  # The others reserve a gigabyte.

import pyarrow as pa
import pyarrow.parquet as pq

_BATCH_BYTES = 1 << 20
_BATCH_ROWS = 64  # Sizes in the footer understate a column of repeated values.

_Rows = Callable[[list[str]], Iterator[tuple[int, Any]]]


@contextlib.contextmanager
def _damage(kind: str) -> Iterator[None]:
    try:
        yield
    except MemoryError:
        raise
    except (pa.ArrowException, OSError, UnicodeDecodeError) as error:
        cause = " ".join(str(error).split()).rstrip(".")
        raise Damage(f"not readable as {kind} ({cause})") from None


def _leaves(path: str, kind: Any) -> Iterator[tuple[str, bool]]:
    """Each dotted path, and whether it holds strings."""
    if pa.types.is_struct(kind):
        for field in kind:
            yield from _leaves(f"{path}.{field.name}", field.type)
    elif hasattr(kind, "value_type"):
        yield from _leaves(path, kind.value_type)
    else:
        yield path, "string" in str(kind) or "binary" in str(kind)


def _documents(schema: Any, first: _Rows, rows: _Rows, reading: Reading) -> Iterator[Document]:
    leaves = dict(leaf for field in schema for leaf in _leaves(field.name, field.type))

    def samples(name: str) -> list[str]:
        if not leaves[name]:
            return []
        records = (record for _, (_, record) in zip(range(64), first([name]), strict=False))
        return fields.strings_in([fields.value_at(record, name) for record in records])

    field = fields.choose(list(leaves), samples, reading)
    if field is None:
        return
    language = reading.config.language_field
    language = language and fields.require("language_field", language, list(leaves), reading)
    columns = [field, language] if language else [field]
    yield from fields.documents(rows(columns), field, language, "row", reading)


def parquet(file: IO[bytes], start: int, end: int, reading: Reading) -> Iterator[Document]:
    with _damage("Parquet"):
        size = file.seek(0, os.SEEK_END)
        table = pq.ParquetFile(file, buffer_size=_BATCH_BYTES, pre_buffer=False)
        footer = table.metadata
        paths = [footer.schema.column(i).path for i in range(footer.num_columns)]
        # 'turns.list.element.text' is what users call 'turns.text'.
        dotted = [".".join(_without_list_levels(path.split("."))) for path in paths]

        def rows(start: int, end: int, names: list[str]) -> Iterator[tuple[int, Any]]:
            columns = [i for i, path in enumerate(dotted) if path in names]
            if not columns:
                raise Damage(f"the column {names[0]!r} is nested in a way that cannot be read")
            before = 0
            for index in range(footer.num_row_groups):
                group = footer.row_group(index)
                # A row group belongs to the part of the file that its share of the rows is in.
                if group.num_rows and start <= size * before // footer.num_rows < end:
                    stored = sum(group.column(i).total_uncompressed_size for i in columns)
                    count = min(_BATCH_ROWS, 1 + _BATCH_BYTES * group.num_rows // (stored + 1))
                    number = before + 1
                    wanted = [paths[i] for i in columns]
                    for batch in table.iter_batches(count, [index], wanted, use_threads=False):
                        yield from enumerate(batch.to_pylist(), number)
                        number += len(batch)
                        reading.meter.done += size * len(batch) / footer.num_rows
                before += group.num_rows

        if footer.num_rows:
            first, own = functools.partial(rows, 0, size), functools.partial(rows, start, end)
            yield from _documents(table.schema_arrow, first, own, reading)


def _without_list_levels(levels: list[str]) -> Iterator[str]:
    rest = iter(enumerate(levels))
    for index, level in rest:
        if index and level in ("list", "bag") and index + 1 < len(levels):
            next(rest)
        elif not (index and level == "array"):
            yield level


def arrow(file: IO[bytes], start: int, end: int, reading: Reading) -> Iterator[Document]:
    """The file format divides by batch. The stream format, which `datasets` saves, does not."""
    with _damage("Arrow"):
        size = file.seek(0, os.SEEK_END)
        file.seek(0)
        indexed = file.read(6) == b"ARROW1"
        if start and not indexed:
            return

        def opened(columns: list[int]) -> Any:
            file.seek(0)
            options = pa.ipc.IpcReadOptions(included_fields=columns, use_threads=False)
            return (pa.ipc.open_file if indexed else pa.ipc.open_stream)(file, options=options)

        schema = opened([]).schema

        def batches(start: int, end: int, reader: Any) -> Iterator[Any]:
            if not indexed:
                before = reading.meter.done
                for batch in reader:
                    yield batch
                    reading.meter.done = before + file.tell()
                return
            count = reader.num_record_batches
            for index in range(count):
                if start <= size * index // count < end:
                    yield reader.get_batch(index)
                    reading.meter.done += size / count

        def rows(start: int, end: int, names: list[str]) -> Iterator[tuple[int, Any]]:
            tops = {name if name in schema.names else name.split(".")[0] for name in names}
            reader = opened([i for i, name in enumerate(schema.names) if name in tops])
            records = (
                record
                for batch in batches(start, end, reader)
                for offset in range(0, len(batch), _BATCH_ROWS)
                for record in batch.slice(offset, _BATCH_ROWS).to_pylist()
            )
            return enumerate(records, 1)

        first, own = functools.partial(rows, 0, size), functools.partial(rows, start, end)
        yield from _documents(schema, first, own, reading)
