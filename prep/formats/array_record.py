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
    """Turns the library's errors, which name the system's error only in words, into `OSError`."""
    try:
        yield
    except RuntimeError as error:
        codes = (errno.ENOSPC, errno.EFBIG, errno.EDQUOT)
        code = next((number for number in codes if os.strerror(number) in str(error)), errno.EIO)
        raise OSError(code, os.strerror(code)) from error


def file_position(offset: int) -> int:
    """Returns the position in the file of an offset in the stream of chunks."""
    return offset + _BLOCK_HEADER_BYTES * (offset // _BLOCK_DATA_BYTES + 1)


def without_block_headers(data: bytes, start: int) -> bytes:
    """Removes the block headers from bytes read at `start`, which is outside any header."""
    first_end = _BLOCK_BYTES - start % _BLOCK_BYTES
    if len(data) <= first_end:
        return data
    blocks = range(first_end, len(data), _BLOCK_BYTES)
    others = (data[block + _BLOCK_HEADER_BYTES : block + _BLOCK_BYTES] for block in blocks)
    return b"".join([data[:first_end], *others])


def _chunk_prefix(size: int) -> bytes:
    """Returns what precedes the record in a chunk: no compression, and a list of one size."""
    sizes = varints.encode_one(size)
    return bytes([0, len(sizes)]) + sizes


def read_records(file: IO[bytes], count: int) -> Iterator[tuple[int, bytes]]:
    """Yields (offset, record) for the first `count` records of a buffered file. Checks no hash."""
    offset = _CHUNK_HEADER.size  # The file opens with an empty chunk.
    file.read(file_position(offset))

    def take(size: int) -> bytes:
        nonlocal offset
        start, offset = file_position(offset), offset + size
        return without_block_headers(file.read(file_position(offset) - start), start)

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
    def _records_with_offsets(self, file: IO[bytes]) -> Iterator[tuple[int, bytes]]:
        return read_records(file, self._shard.records)

    def _read(self, start: int, end: int) -> bytes:
        start, end = file_position(start), file_position(end)
        return without_block_headers(storage.read(self._path, start, end), start)


class ArrayRecordShards(ShardFormat):
    """The file format `array_record`."""

    reader = _Reader

    def write(
        self, path: str, batches: Iterable[list[bytes]], record_format: RecordFormat
    ) -> WrittenFile:
        """Writes a shard through the library, then reads it back to index and check its records."""
        checksums: list[int] = []

        def note_checksums(records: list[bytes]) -> list[bytes]:
            checksums.extend(map(google_crc32c.value, records))
            return records

        with storage.staging(path) as local_path:
            _write_with_library(
                local_path, itertools.chain.from_iterable(map(note_checksums, batches))
            )
            with open(local_path, "rb") as file:
                index = record_index.entries(())
                with contextlib.suppress(DamagedRecord):
                    index = record_index.entries(read_records(file, len(checksums)))
                size = file.tell() + len(file.read())
            if index["checksum"].tolist() != checksums:
                raise DataError(
                    f"{path} does not hold what was written to it. Run the command again; if "
                    "this comes back, this release of array_record writes another layout."
                )
            checksum = crc32c(local_path)
        return WrittenFile(size, checksum, record_index.to_bytes([index], checksum))


SHARD_FORMAT = ArrayRecordShards()
