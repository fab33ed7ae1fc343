"""TFRecord files, with an index beside each. BigBird's own loader reads no other format.

A record is framed as its size, that size's checksum, the record, and its checksum.
TensorFlow's own reader cannot say which record is damaged, and costs a worker 600 MB. Its writer
gives up the GIL for every record, which stalls the pipeline that feeds it.
"""

import functools
import itertools
import struct
from collections.abc import Iterable, Iterator
from typing import IO

import google_crc32c

from prep import storage
from prep.formats.base import ShardFormat, WrittenFile, checksummed
from prep.formats.examples import record_index
from prep.formats.examples.example_reader import ExampleReader
from prep.formats.record_formats import RecordFormat
from prep.formats.shard import DamagedRecord

MAX_RECORD_BYTES = 256 << 20  # A header that claims more is not trusted with our memory.

_SIZE = struct.Struct("<Q")
_CHECKSUM = struct.Struct("<I")
_HEADER_BYTES = _SIZE.size + _CHECKSUM.size
_MASK_DELTA = 0xA282EAD8  # The format stores a CRC rotated right by 15 bits, plus this.


def _checksum(data: bytes) -> bytes:
    crc = google_crc32c.value(data)
    rotated = (crc >> 15) | (crc << 17)
    return _CHECKSUM.pack((rotated + _MASK_DELTA) & 0xFFFFFFFF)


@functools.lru_cache(maxsize=1 << 14)
def header(size: int) -> bytes:
    """Returns the bytes that precede a record of `size` bytes."""
    packed = _SIZE.pack(size)
    return packed + _checksum(packed)


def frame(records: Iterable[bytes]) -> bytes:
    """Returns the bytes of a file that holds these records."""
    parts: list[bytes] = []
    for record in records:
        parts += (header(len(record)), record, _checksum(record))
    return b"".join(parts)


def with_offsets(records: Iterable[bytes], start: int = 0) -> Iterator[tuple[int, bytes]]:
    """Yields (offset in the file, record), given that the first record's frame is at `start`."""
    for record in records:
        yield start + _HEADER_BYTES, record
        start += _HEADER_BYTES + len(record) + _CHECKSUM.size


def read(file: IO[bytes]) -> Iterator[bytes]:
    """Yields the records of a buffered file. Raises `DamagedRecord` at the first fault."""
    for index in itertools.count():
        start = file.read(_HEADER_BYTES)
        if not start:
            return
        if len(start) < _HEADER_BYTES:
            raise DamagedRecord(index, "is cut short")
        (size,) = _SIZE.unpack_from(start)
        if start != header(size):
            raise DamagedRecord(index, "has a damaged header")
        if size > MAX_RECORD_BYTES:
            raise DamagedRecord(index, f"is over the limit of {MAX_RECORD_BYTES >> 20} MiB")
        record = file.read(size)
        checksum = file.read(_CHECKSUM.size)
        if len(checksum) < _CHECKSUM.size:
            raise DamagedRecord(index, "is cut short")
        if checksum != _checksum(record):
            raise DamagedRecord(index, "fails its checksum")
        yield record


class _Reader(ExampleReader):
    def _records_with_offsets(self, file: IO[bytes]) -> Iterator[tuple[int, bytes]]:
        return with_offsets(read(file))

    def _read(self, start: int, end: int) -> bytes:
        return storage.read(self._path, start, end)


class TfRecordShards(ShardFormat):
    """The file format `tfrecord`."""

    reader = _Reader

    def write(
        self, path: str, batches: Iterable[list[bytes]], record_format: RecordFormat
    ) -> WrittenFile:
        index = []
        with checksummed(path) as file:
            for records in batches:
                index.append(record_index.entries(with_offsets(records, file.size)))
                file.write(frame(records))
        return WrittenFile(file.size, file.crc32c, record_index.to_bytes(index, file.crc32c))


SHARD_FORMAT = TfRecordShards()
