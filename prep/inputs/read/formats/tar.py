"""Tar archives, read in place from start to end: ustar, GNU and pax.

`tarfile` is not used. It takes a damaged header for the end of the archive, and spends more time on
a header than a build does on a short story.
"""

import itertools
import struct
import zlib
from typing import IO, NamedTuple

from prep.inputs.read.formats.base import Items, Member, StreamFormat
from prep.inputs.read.read_state import Damage, ReadState
from prep.inputs.read.streams import byte_streams

_MAGIC = b"ustar"
_MAGIC_OFFSET = 257
_POSIX_MAGIC = b"ustar\0"

_BLOCK_BYTES = 512
_END_OF_ARCHIVE = bytes(_BLOCK_BYTES)
_HEADER = struct.Struct("100s24x12s12x8sc100x6s82x155s12x")
_BLANK_CHECKSUM_SUM = 8 * ord(" ")
_BINARY_NUMBER = 0x80  # Its first byte, where a size is too large for octal digits.

_FILE_TYPES = (b"0", b"\0", b"7", b"S")
_TYPES_WITH_NO_DATA = (b"1", b"2", b"3", b"4", b"5", b"6")  # Links, devices, folders and pipes.
_LONG_NAME, _SPARSE_FILE = b"L", b"S"
_PAX_TYPES = (b"x", b"X")
_LONG_LINK = b"K"
_MAX_EXTENSION_BYTES = 1 << 20
_SPARSE_PREFIX = b"GNU.sparse."  # Of the pax fields of a sparse file, in all three versions.
# In GNU's format: the offset of the flag that says that another block of a sparse map follows.
_MORE_AFTER_HEADER, _MORE_AFTER_MAP = 482, 504
_SPARSE = "it is stored as a sparse file; unpack the archive, or make it again without --sparse"


class _Header(NamedTuple):
    name: bytes
    size: int
    type: bytes
    is_sparse: bool


class Tar(StreamFormat):
    name = "tar"
    suffixes = ("tar", "tgz", "tbz", "tbz2", "txz", "tzst")
    is_archive = True

    def has_signature(self, head: bytes) -> bool:
        # Text may spell the magic too, but has none of the zeros that pad a header's fields.
        return head.startswith(_MAGIC, _MAGIC_OFFSET) and b"\0" in head[:_MAGIC_OFFSET]

    def read(self, stream: byte_streams.Blocks, state: ReadState) -> Items:
        file = byte_streams.as_file(stream)
        while header := _next_entry(file):
            name = header.name.decode(errors="surrogateescape")
            contents = _Contents(file, header.size)
            if header.type in _FILE_TYPES and not name.endswith("/"):
                yield Member(
                    name, byte_streams.failing(Damage(_SPARSE)) if header.is_sparse else contents
                )
            contents.skip_rest()
        # Any checksum of a compressor comes last.
        while rest := file.read(byte_streams.MAX_BLOCK_BYTES):
            if rest.strip(b"\0"):
                raise _damage("more follows what marks its end; `tar -i` unpacks joined archives")


def _damage(cause: str) -> Damage:
    return Damage(f"the tar archive is cut short or damaged ({cause})")


def _next_entry(file: IO[bytes]) -> _Header | None:
    """Returns the next header with its extensions applied, or None at the end of the archive."""
    extended: dict[bytes, bytes] = {}
    for count in itertools.count():
        header = _next_header(file)
        if header is None or header.type not in (_LONG_NAME, _LONG_LINK, *_PAX_TYPES):
            if header is None and count:
                raise _damage("it ends after an extended header")
            break
        if header.size > _MAX_EXTENSION_BYTES:
            raise _damage(f"an extended header is over {_MAX_EXTENSION_BYTES >> 20} MiB")
        data = _read_exactly(file, header.size + -header.size % _BLOCK_BYTES)[: header.size]
        if header.type == _LONG_NAME:
            extended[b"path"] = _string(data)
        elif header.type in _PAX_TYPES:
            extended |= _pax_fields(data)
    if header is None or not extended:
        return header
    size = extended.get(b"size", b"%d" % header.size)
    if not size.isdigit():
        raise _damage("a size is no number")
    return _Header(
        extended.get(b"GNU.sparse.name") or extended.get(b"path") or header.name,
        0 if header.type in _TYPES_WITH_NO_DATA else int(size),
        header.type,
        header.is_sparse or any(key.startswith(_SPARSE_PREFIX) for key in extended),
    )


def _next_header(file: IO[bytes]) -> _Header | None:
    block = _read_exactly(file, _BLOCK_BYTES)
    if block == _END_OF_ARCHIVE:
        return None
    name, size, checksum, kind, magic, folder = _HEADER.unpack(block)
    if not _has_checksum(block, checksum):
        raise _damage("a header fails its checksum")
    if kind == _SPARSE_FILE:
        _skip_sparse_map(block, file)
    name = _string(name)
    if magic == _POSIX_MAGIC and folder[0]:
        name = _string(folder) + b"/" + name
    return _Header(
        name, 0 if kind in _TYPES_WITH_NO_DATA else _number(size), kind, kind == _SPARSE_FILE
    )


def _skip_sparse_map(header: bytes, file: IO[bytes]) -> None:
    """Passes over the blocks that list a sparse file's holes, which its size does not count."""
    has_more = header[_MORE_AFTER_HEADER]
    while has_more:
        has_more = _read_exactly(file, _BLOCK_BYTES)[_MORE_AFTER_MAP]


def _has_checksum(block: bytes, field: bytes) -> bool:
    """Returns whether `field` is the sum of the header's bytes. Old writers took them as signed."""
    wanted = _number(field) + sum(field) - _BLANK_CHECKSUM_SUM
    # The low half of Adler-32 is that sum, plus 1, unless the sum is very large.
    return (zlib.adler32(block) & 0xFFFF) - 1 == wanted or wanted in (
        sum(block),
        sum(memoryview(block).cast("b")),
    )


def _string(field: bytes) -> bytes:
    return field.partition(b"\0")[0]


def _number(field: bytes) -> int:
    if field[0] == _BINARY_NUMBER:
        return int.from_bytes(field[1:])
    digits = _string(field).strip()
    if digits.strip(b"01234567"):
        raise _damage("a header is invalid")
    return int(digits or b"0", 8)


def _pax_fields(data: bytes) -> dict[bytes, bytes]:
    r"""Parses pax lines, which start with their length: b'12 path=a/b\n' -> {b'path': b'a/b'}."""
    fields, start = {}, 0
    while start < len(data) and data[start]:
        space = data.find(b" ", start, start + len(str(_MAX_EXTENSION_BYTES)) + 1)
        if space < 0 or not data[start:space].isdigit() or start + int(data[start:space]) <= space:
            raise _damage("an extended header is invalid")
        start += int(data[start:space])
        key, _, value = data[space + 1 : start - 1].partition(b"=")
        fields[key] = value
    return fields


def _read_exactly(file: IO[bytes], size: int) -> bytes:
    data = file.read(size)
    if len(data) < size:
        raise _damage("it ends too soon")
    return data


class _Contents:
    """The `Blocks` of one member."""

    def __init__(self, file: IO[bytes], size: int) -> None:
        self._file, self._unread, self._padding = file, size, -size % _BLOCK_BYTES
        self._block_bytes = byte_streams.FIRST_BLOCK_BYTES

    def __iter__(self) -> "_Contents":
        return self

    def __next__(self) -> bytes:
        if not self._unread:
            raise StopIteration
        size = min(self._unread, self._block_bytes)
        self._unread -= size
        self._block_bytes = min(2 * self._block_bytes, byte_streams.MAX_BLOCK_BYTES)
        block = self._file.read(size)
        if len(block) < size:
            self._unread, self._padding = 0, _BLOCK_BYTES  # So the archive's reader meets it too.
            raise Damage("it is cut short or damaged")
        return block

    def skip_rest(self) -> None:
        unread, self._unread = self._unread + self._padding, 0
        while unread:
            unread -= len(_read_exactly(self._file, min(unread, byte_streams.MAX_BLOCK_BYTES)))
