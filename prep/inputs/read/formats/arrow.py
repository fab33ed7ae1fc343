"""Arrow. Its file format divides by batch. Its stream format, which `datasets` saves, does not."""

import functools
import os
from collections.abc import Iterator
from typing import IO, Any

from prep.formats.arrow_library import import_pyarrow
from prep.inputs.read.formats import columnar
from prep.inputs.read.formats.base import Items, SeekingFormat
from prep.inputs.read.read_state import ReadState, SampleMeter
from prep.inputs.read.records.record_reading import Record

_FILE_MAGIC = b"ARROW1"


class Arrow(SeekingFormat):
    name = "arrow"
    suffixes = ("arrow", "arrows", "feather", "ipc")

    def has_signature(self, head: bytes) -> bool:
        return head.startswith(_FILE_MAGIC + b"\0")

    def read(self, file: IO[bytes], start: int, end: int, state: ReadState) -> Items:
        with columnar.errors_as_damage("Arrow"):
            table = _Table(file)
            if table.is_indexed:
                # The rows before a batch are not known without reading them.
                unit = "batch"
                whole_file = functools.partial(table.indexed_rows, range(table.size), SampleMeter())
                this_part = functools.partial(table.indexed_rows, range(start, end), state.meter)
            elif start == 0:
                unit = "row"
                whole_file = functools.partial(table.streamed_rows, SampleMeter())
                this_part = functools.partial(table.streamed_rows, state.meter)
            else:
                return
            yield from columnar.documents(table.schema, whole_file, this_part, unit, state)

    def starts(self, file: IO[bytes]) -> list[int]:
        with columnar.errors_as_damage("Arrow"):
            table = _Table(file)
            return table.starts() if table.is_indexed else [0]


class _Table:
    def __init__(self, file: IO[bytes]) -> None:
        self._file = file
        self.size = file.seek(0, os.SEEK_END)
        file.seek(0)
        self.is_indexed = file.read(len(_FILE_MAGIC)) == _FILE_MAGIC

    @functools.cached_property
    def schema(self) -> Any:
        return self._open([]).schema

    def _open(self, columns: list[int]) -> Any:
        ipc = import_pyarrow().ipc
        self._file.seek(0)
        options = ipc.IpcReadOptions(included_fields=columns, use_threads=False)
        opener = ipc.open_file if self.is_indexed else ipc.open_stream
        return opener(self._file, options=options)

    def _open_for(self, names: list[str] | None) -> Any:
        """Opens a reader for these fields. A nested one brings all of its top-level column."""
        present = self.schema.names
        names = present if names is None else names
        wanted = {name if name in present else name.split(".")[0] for name in names}
        return self._open([index for index, name in enumerate(present) if name in wanted])

    def starts(self, reader: Any = None) -> list[int]:
        count = (reader or self._open([])).num_record_batches
        return [self.size * index // count for index in range(count)]

    def indexed_rows(
        self, part: range, meter: SampleMeter, names: list[str] | None
    ) -> Iterator[Record]:
        reader = self._open_for(names)
        starts = self.starts(reader)
        for index, start in enumerate(starts):
            if start in part and not meter.is_at_limit:
                for value in _values(
                    reader.get_batch(index), names, self.size / len(starts), meter
                ):
                    yield Record(index, value)

    def streamed_rows(self, meter: SampleMeter, names: list[str] | None) -> Iterator[Record]:
        number = position = 0
        for batch in self._open_for(names):
            stored_bytes, position = self._file.tell() - position, self._file.tell()
            for value in _values(batch, names, stored_bytes, meter):
                number += 1
                yield Record(number, value)
            if meter.is_at_limit:
                return


def _values(
    batch: Any, names: list[str] | None, stored_bytes: float, meter: SampleMeter
) -> Iterator[Any]:
    """Yields a batch's rows with only the named fields, and advances the meter.

    A struct's other fields are left out, since Python may have no value for them.
    """
    table = import_pyarrow().Table.from_batches([batch])
    if names is not None:
        while table.flatten().schema != table.schema:
            table = table.flatten()
        columns = enumerate(table.schema.names)
        table = table.select(
            [
                index
                for index, top in columns
                if any(f"{name}.".startswith(f"{top}.") for name in names)
            ]
        )
    done_before = meter.done
    for start in range(0, len(table), columnar.MAX_BATCH_ROWS):
        yield from table.slice(start, columnar.MAX_BATCH_ROWS).to_pylist()
        if meter.is_sample:
            share = table.slice(0, start + columnar.MAX_BATCH_ROWS).nbytes / max(table.nbytes, 1)
            meter.done = done_before + stored_bytes * share
            if meter.is_at_limit:
                return
    meter.done = done_before + stored_bytes
