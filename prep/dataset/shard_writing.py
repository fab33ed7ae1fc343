"""Writes one shard, in each file format."""

import abc
import contextlib
import itertools
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, BinaryIO, NamedTuple

import google_crc32c

from prep import storage
from prep.errors import DataError
from prep.records import array_record, example_writer, formats, names, record_index, tfrecord
from prep.records.formats import RecordFormat
from prep.storage.entry import crc32c

# Reading one record of a Parquet file decodes its whole row group.
_ROW_GROUP_TOKENS = 1 << 15


class Written(NamedTuple):
    """A file's bytes, its checksum, and its index if it needs one."""

    size: int
    crc32c: str
    record_index: bytes | None = None


class Checksummed:
    """A file that sums up what is written to it."""

    closed = False  # Arrow asks.

    def __init__(self, file: BinaryIO) -> None:
        self._file = file
        self._checksum = 0
        self.size = 0

    def write(self, data: bytes) -> None:
        self._file.write(data)
        self.size += len(data)
        self._checksum = google_crc32c.extend(self._checksum, data)

    @property
    def crc32c(self) -> str:
        return f"{self._checksum:08x}"


@contextlib.contextmanager
def checksummed(path: str) -> Iterator[Checksummed]:
    with storage.writing(path) as file:
        yield Checksummed(file)


class ShardWriter(abc.ABC):
    def __init__(self, record_format: RecordFormat) -> None:
        self._record_format = record_format
        self._features = record_format.features

    def encode(self, columns: Mapping[str, Any]) -> Any:
        """A batch as `write` takes it, from one as `example_writer` does. Threads may share it."""
        return example_writer.serialise(columns, self._features)

    @abc.abstractmethod
    def write(self, path: str, batches: Iterable[Any]) -> Written:
        """The file appears only once it is whole."""


class _TfRecord(ShardWriter):
    def write(self, path: str, batches: Iterable[list[bytes]]) -> Written:
        index = []
        with checksummed(path) as file:
            for records in batches:
                index.append(record_index.entries(tfrecord.with_offsets(records, file.size)))
                file.write(tfrecord.frame(records))
        return Written(file.size, file.crc32c, record_index.sealed(index, file.crc32c))


class _ArrayRecord(ShardWriter):
    def write(self, path: str, batches: Iterable[list[bytes]]) -> Written:
        """The library does the writing, so the file is read back to find and check its records."""
        checksums: list[int] = []

        def noted(records: list[bytes]) -> list[bytes]:
            checksums.extend(map(google_crc32c.value, records))
            return records

        with storage.staging(path) as local_path:
            array_record.write(local_path, itertools.chain.from_iterable(map(noted, batches)))
            with open(local_path, "rb") as file:
                index = record_index.entries(())
                with contextlib.suppress(tfrecord.DamagedRecord):
                    index = record_index.entries(array_record.located(file, len(checksums)))
                size = file.tell() + len(file.read())
            if index["checksum"].tolist() != checksums:
                raise DataError(
                    f"{path} does not hold what was written to it. Run the command again; if "
                    "this comes back, this release of array_record writes another layout."
                )
            checksum = crc32c(local_path)
        return Written(size, checksum, record_index.sealed([index], checksum))


class _Parquet(ShardWriter):
    def encode(self, columns: Mapping[str, Any]) -> Any:
        from prep.records import parquet

        return parquet.table(formats.expanded(columns, self._features), self._features)

    def write(self, path: str, batches: Iterable[Any]) -> Written:
        from prep.records import parquet

        group_records = max(1, _ROW_GROUP_TOKENS // self._record_format.length)
        with checksummed(path) as file:
            parquet.write(file, batches, self._features, group_records)
        return Written(file.size, file.crc32c)


WRITERS: dict[str, type[ShardWriter]] = {
    names.TFRECORD: _TfRecord,
    names.ARRAY_RECORD: _ArrayRecord,
    names.PARQUET: _Parquet,
}
