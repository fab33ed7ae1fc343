"""Writes documents to Parquet. Its bytes do not depend on how they were divided into batches."""

import contextlib
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from prep.corpus.texts import Texts
from prep.errors import DataError
from prep.formats import column_types
from prep.formats.base import AddRows, Checksummed, DocumentCells
from prep.formats.column_types import STRING, Columns, Type
from prep.formats.parquet_schema import pa, pq

_ROW_GROUP_BYTES = 8 << 20
_BYTES_PER_CELL = 8  # Beside any text that it holds.
_MAX_HELD_TABLES = 256  # A small split gets a few rows from each batch.
_NUMBER_TYPES = ("int64", "float64")


@contextlib.contextmanager
def writing(file: Checksummed, columns: Columns) -> Iterator[AddRows]:
    """Yields a function that appends documents to `file`, in row groups of about equal bytes."""
    pending: list[Any] = []
    pending_bytes = 0

    def write_row_group() -> None:
        nonlocal pending_bytes
        writer.write_table(pa.concat_tables(pending).combine_chunks())
        pending[:], pending_bytes = [], 0

    def add(documents: DocumentCells) -> None:
        nonlocal pending_bytes
        table = document_table(documents, columns)
        sizes = np.sum([_cell_sizes(column.chunk(0)) for column in table.columns], axis=0)
        while len(sizes):
            rows = 1 + int(sizes.cumsum().searchsorted(_ROW_GROUP_BYTES - pending_bytes))
            pending.append(table.slice(0, rows))
            pending_bytes += int(sizes[:rows].sum())
            table, sizes = table.slice(rows), sizes[rows:]
            if pending_bytes >= _ROW_GROUP_BYTES:
                write_row_group()
        if len(pending) > _MAX_HELD_TABLES:
            pending[:] = [pa.concat_tables(pending).combine_chunks()]

    stored_types = {name: column_types.stored_type(kind) for name, kind in columns.items()}
    schema = pa.schema({name: _arrow_type(kind) for name, kind in stored_types.items()})
    with pq.ParquetWriter(file, schema, compression="zstd", write_page_checksum=True) as writer:
        yield add
        if pending:
            write_row_group()


def document_table(documents: DocumentCells, columns: Columns) -> Any:
    """Returns a batch of documents as an Arrow table."""
    arrays = [_array(documents[name], kind) for name, kind in columns.items()]
    return pa.Table.from_arrays(arrays, list(columns))


def _array(cells: Texts | list[Any], kind: Type) -> Any:
    """Returns a column's cells as an Arrow array.

    Text and numbers are made from buffers, since `pyarrow.array` takes long to import pandas.
    """
    if isinstance(cells, Texts):
        return _text_array(cells, validity=None)
    values, stored = column_types.stored_values(cells, kind), column_types.stored_type(kind)
    if stored != STRING and stored not in _NUMBER_TYPES:
        return pa.array(values, _arrow_type(stored))
    validity = None
    if None in values:
        validity = pa.py_buffer(
            np.packbits([value is not None for value in values], bitorder="little")
        )
        blank = "" if stored == STRING else 0
        values = [blank if value is None else value for value in values]
    if stored == STRING:
        return _text_array(Texts(values), validity)
    numbers = pa.py_buffer(np.array(values, str(stored)))
    return pa.Array.from_buffers(_arrow_type(stored), len(values), [validity, numbers])


def _text_array(texts: Texts, validity: Any) -> Any:
    offsets = np.concatenate([[0], texts.sizes.cumsum()])
    if offsets[-1] > np.iinfo(np.int32).max:
        raise DataError(
            "A document is larger than the 2 GiB that a cell of Parquet can hold. Set --documents "
            "to make shorter ones, or --file_format jsonl."
        )
    buffers = [validity, pa.py_buffer(offsets.astype(np.int32)), pa.py_buffer(texts.utf8())]
    return pa.Array.from_buffers(pa.string(), len(texts), buffers)


def _arrow_type(kind: Type) -> Any:
    if isinstance(kind, list):
        return pa.list_(_arrow_type(kind[0]))
    if isinstance(kind, dict):
        return pa.struct({name: _arrow_type(inner) for name, inner in kind.items()})
    return pa.timestamp("us", "UTC") if kind.endswith("UTC]") else pa.type_for_alias(kind)


def _cell_sizes(array: Any) -> NDArray[np.int64]:
    """Returns about the bytes in each cell of a new array, at any depth."""
    sizes = np.full(len(array), _BYTES_PER_CELL, np.int64)
    if pa.types.is_struct(array.type):
        return sum((_cell_sizes(array.field(n)) for n in range(array.type.num_fields)), sizes)
    if not len(array) or not (
        pa.types.is_list(array.type) or array.type in (pa.string(), pa.binary())
    ):
        return sizes
    offsets = np.frombuffer(array.buffers()[1], np.int32, len(array) + 1)
    if pa.types.is_list(array.type):
        offsets = np.concatenate([[0], _cell_sizes(array.values).cumsum()])[offsets]
    return sizes + np.diff(offsets)
