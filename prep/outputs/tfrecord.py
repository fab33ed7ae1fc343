"""TFRecords, with an index beside each file. BigBird's own loader reads no other format."""

from collections.abc import Iterable, Iterator
from typing import IO

from prep import storage
from prep.outputs.base import Output, Written, checksummed
from prep.outputs.examples import ExampleReader
from prep.records import record_index, tfrecord
from prep.records.formats import RecordFormat


class _Reader(ExampleReader):
    def _located(self, file: IO[bytes]) -> Iterator[tuple[int, bytes]]:
        return tfrecord.with_offsets(tfrecord.read(file))

    def _read(self, start: int, end: int) -> bytes:
        return storage.read(self._path, start, end)


class TfRecord(Output):
    reader = _Reader

    def write(
        self, path: str, batches: Iterable[list[bytes]], record_format: RecordFormat
    ) -> Written:
        index = []
        with checksummed(path) as file:
            for records in batches:
                index.append(record_index.entries(tfrecord.with_offsets(records, file.size)))
                file.write(tfrecord.frame(records))
        return Written(file.size, file.crc32c, record_index.sealed(index, file.crc32c))


OUTPUT = TfRecord()
