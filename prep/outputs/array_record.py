"""ArrayRecord, which Grain and TFDS read at random."""

import contextlib
import itertools
from collections.abc import Iterable, Iterator
from typing import IO

import google_crc32c

from prep import storage
from prep.errors import DataError
from prep.outputs.base import Output, Written
from prep.outputs.examples import ExampleReader
from prep.records import array_record, record_index, tfrecord
from prep.records.formats import RecordFormat
from prep.storage.entry import crc32c


class _Reader(ExampleReader):
    def _located(self, file: IO[bytes]) -> Iterator[tuple[int, bytes]]:
        return array_record.located(file, self._shard.records)

    def _read(self, start: int, end: int) -> bytes:
        start, end = array_record.in_file(start), array_record.in_file(end)
        return array_record.without_block_headers(storage.read(self._path, start, end), start)


class ArrayRecord(Output):
    reader = _Reader

    def write(
        self, path: str, batches: Iterable[list[bytes]], record_format: RecordFormat
    ) -> Written:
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


OUTPUT = ArrayRecord()
