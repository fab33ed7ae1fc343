"""The TFRecord framing.

TensorFlow's own reader cannot say which record is damaged, and costs a worker 600 MB. Its writer
gives up the GIL for every record, which stalls the pipeline that feeds it.
"""

import functools
import struct
from collections.abc import Iterable, Iterator
from typing import IO

import google_crc32c

_LARGEST = 256 << 20


class DamagedRecord(Exception):
    def __init__(self, index: int, cause: str) -> None:
        super().__init__(f"record {index} {cause}")


def _checksum(data: bytes) -> bytes:
    crc = google_crc32c.value(data)
    return struct.pack("<I", (((crc >> 15) | (crc << 17)) + 0xA282EAD8) & 0xFFFFFFFF)


@functools.lru_cache(maxsize=1 << 14)
def _header(size: int) -> bytes:
    length = struct.pack("<Q", size)
    return length + _checksum(length)


def framed(batch: Iterable[bytes]) -> bytes:
    return b"".join([part for one in batch for part in (_header(len(one)), one, _checksum(one))])


def records(file: IO[bytes]) -> Iterator[bytes]:
    """The records of a buffered file. Messages count them from 0."""
    index = 0
    while header := file.read(12):
        if len(header) < 12:
            raise DamagedRecord(index, "is cut short")
        (size,) = struct.unpack("<Q", header[:8])
        if header != _header(size) or size > _LARGEST:
            raise DamagedRecord(index, "has a damaged header")
        record, checksum = file.read(size), file.read(4)
        if len(checksum) < 4:
            raise DamagedRecord(index, "is cut short")
        if checksum != _checksum(record):
            raise DamagedRecord(index, "fails its checksum")
        yield record
        index += 1
