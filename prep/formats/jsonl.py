"""JSON Lines, for documents. Every line has every column, so that readers agree on a schema."""

import contextlib
import io
import itertools
from collections.abc import Iterator
from typing import Any

import msgspec

from prep.corpus.texts import Texts
from prep.formats import column_types
from prep.formats.base import (
    AddRows,
    Checksummed,
    DocumentCells,
    RecordColumns,
    ShardFormat,
    ShardReader,
    concatenate,
)
from prep.formats.column_types import Columns, Type
from prep.formats.shard import damaged

_READ_BYTES = 4 << 20


class _Reader(ShardReader):
    def batches(self, batch_size: int, skipped: int) -> Iterator[RecordColumns]:
        with self._opened() as file:
            lines = enumerate(io.BufferedReader(file, _READ_BYTES))  # type: ignore[type-var]
            rows = itertools.starmap(self._parse, itertools.islice(lines, skipped, None))
            while batch := list(itertools.islice(rows, batch_size)):
                yield concatenate(batch)

    def _parse(self, number: int, line: bytes) -> RecordColumns:
        try:
            row = msgspec.json.decode(line)
            return {name: [row[name].encode()] for name in self._features}
        except (ValueError, KeyError, TypeError, AttributeError):
            raise damaged(f"{self._path}: record {number} is not a document") from None

    def fetch(self, start: int, end: int) -> list[RecordColumns]:
        return [next(self.batches(end - start, start))]

    def decode(self, parts: list[RecordColumns]) -> RecordColumns:
        return concatenate(parts)


def _values(cells: Texts | list[Any], kind: Type) -> list[Any]:
    return cells.strings if isinstance(cells, Texts) else column_types.stored_values(cells, kind)


class JsonLinesShards(ShardFormat):
    """The file format `jsonl`."""

    reader = _Reader

    @contextlib.contextmanager
    def write_documents(self, file: Checksummed, columns: Columns) -> Iterator[AddRows]:
        def add(documents: DocumentCells) -> None:
            cells = [_values(documents[name], kind) for name, kind in columns.items()]
            lines = (dict(zip(columns, row, strict=True)) for row in zip(*cells, strict=True))
            file.write(encoder.encode_lines(lines))

        encoder = msgspec.json.Encoder()
        yield add


SHARD_FORMAT = JsonLinesShards()
