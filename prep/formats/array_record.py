"""ArrayRecord files, which Grain and TFDS read at random.

Each of our records is an uncompressed chunk of its own. The library writes them.
It reads only by path, with threads of its own, so reading is done here.
The file is in Riegeli's format: a stream of chunks, broken by a header at the start of each block.
Offsets here are in that stream.
"""

import contextlib
import errno
import itertools
import os
import struct
from collections.abc import Iterable, Iterator
from typing import IO

import google_crc32c

from prep import storage
from prep.errors import DataError, UsageError
from prep.formats import varints
from prep.formats.base import ShardFormat, WrittenFile
from prep.formats.examples import record_index
from prep.formats.examples.example_reader import ExampleReader
from prep.formats.record_formats import RecordFormat
from prep.formats.shard import DamagedRecord
from prep.formats.tfrecord import MAX_RECORD_BYTES
from prep.storage.entry import crc32c

_OPTIONS = "group_size:1,uncompressed"
_BLOCK_BYTES = 1 << 16
_BLOCK_HEADER_BYTES = 24
_BLOCK_DATA_BYTES = _BLOCK_BYTES - _BLOCK_HEADER_BYTES
# Its two hashes are skipped. Then: the size of its data, its type and count, and its records' size.
_CHUNK_HEADER = struct.Struct("<8xQ8x8sQ")
_ONE_RECORD = b"r\1".ljust(8, b"\0")


def _write_with_library(local_path: str, records: Iterable[bytes]) -> None:
    try:
        from array_record.python.array_record_module import ArrayRecordWriter
    except ImportError:
        raise UsageError("file_format array_record needs `pip install array_record`.") from None

    writer = ArrayRecordWriter(local_path, _OPTIONS)
    try:
        for record in records:
            with _write_failures():
                writer.write(record)
    finally:
        with _write_failures():
            writer.close()


@contextlib.contextmanager
def _write_failures() -> Iterator[None]:
    """The library gives the system's error only as words."""
    try:
        yield
    except RuntimeError as error:
        codes = (errno.ENOSPC, errno.EFBIG, errno.EDQUOT)
        code = next((own for own in codes if os.strerror(own) in str(error)), errno.EIO)
        raise OSError(code, os.strerror(code)) from error


def in_file(offset: int) -> int:
    """Where this byte of the stream is."""
    return offset + _BLOCK_HEADER_BYTES * (offset // _BLOCK_DATA_BYTES + 1)


def without_block_headers(data: bytes, start: int) -> bytes:
    """The stream's part of these bytes of the file, which begin at `start` and outside a header."""
    first_end = _BLOCK_BYTES - start % _BLOCK_BYTES
    if len(data) <= first_end:
        return data
    blocks = range(first_end, len(data), _BLOCK_BYTES)
    others = (data[block + _BLOCK_HEADER_BYTES : block + _BLOCK_BYTES] for block in blocks)
    return b"".join([data[:first_end], *others])


def _chunk_prefix(size: int) -> bytes:
    """What a chunk's data has before its record: no compression, and a list of one size."""
    sizes = varints.encode_one(size)
    return bytes([0, len(sizes)]) + sizes


def located(file: IO[bytes], count: int) -> Iterator[tuple[int, bytes]]:
    """The first so many records of a buffered file, each after its offset. No hash is checked."""
    offset = _CHUNK_HEADER.size  # The file opens with an empty chunk.
    file.read(in_file(offset))

    def take(size: int) -> bytes:
        nonlocal offset
        start, offset = in_file(offset), offset + size
        return without_block_headers(file.read(in_file(offset) - start), start)

    for index in range(count):
        header = take(_CHUNK_HEADER.size).ljust(_CHUNK_HEADER.size)
        data_size, kind, size = _CHUNK_HEADER.unpack(header)
        prefix = _chunk_prefix(size)
        if kind != _ONE_RECORD or data_size != len(prefix) + size or size > MAX_RECORD_BYTES:
            raise DamagedRecord(index, "has a damaged header")
        data = take(data_size)
        if len(data) < data_size or not data.startswith(prefix):
            raise DamagedRecord(index, "is damaged or cut short")
        yield offset - size, data[len(prefix) :]


class _Reader(ExampleReader):
    def _located(self, file: IO[bytes]) -> Iterator[tuple[int, bytes]]:
        return located(file, self._shard.records)

    def _read(self, start: int, end: int) -> bytes:
        start, end = in_file(start), in_file(end)
        return without_block_headers(storage.read(self._path, start, end), start)


class ArrayRecordShards(ShardFormat):
    reader = _Reader

    def write(
        self, path: str, batches: Iterable[list[bytes]], record_format: RecordFormat
    ) -> WrittenFile:
        """The library does the writing, so the file is read back to find and check its records."""
        checksums: list[int] = []

        def noted(records: list[bytes]) -> list[bytes]:
            checksums.extend(map(google_crc32c.value, records))
            return records

        with storage.staging(path) as local_path:
            _write_with_library(local_path, itertools.chain.from_iterable(map(noted, batches)))
            with open(local_path, "rb") as file:
                index = record_index.entries(())
                with contextlib.suppress(DamagedRecord):
                    index = record_index.entries(located(file, len(checksums)))
                size = file.tell() + len(file.read())
            if index["checksum"].tolist() != checksums:
                raise DataError(
                    f"{path} does not hold what was written to it. Run the command again; if "
                    "this comes back, this release of array_record writes another layout."
                )
            checksum = crc32c(local_path)
        return WrittenFile(size, checksum, record_index.sealed([index], checksum))


OUTPUT = ArrayRecordShards()
