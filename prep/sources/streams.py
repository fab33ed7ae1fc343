"""Bytes in blocks: those of a file, of a range of it, or of what it holds compressed."""

import io
import itertools
import math
import re
import sys
from collections.abc import Iterator
from typing import IO, Any

from prep.sources.reading import Damage, Meter

Blocks = Iterator[bytes]

FIRST_BLOCK_BYTES = 64 << 10  # Small, so that a look at a remote file is cheap.
MAX_BLOCK_BYTES = 4 << 20
MAX_SEPARATOR_BYTES = 80

_MAX_DECOMPRESSED_BLOCK_BYTES = 1 << 20
_COMPRESSION_SIGNATURES = {
    "gzip": re.compile(rb"\x1f\x8b"),
    "bzip2": re.compile(rb"BZh[1-9](1AY&SY|\x17rE8P\x90)"),  # Then a block, or the end.
    "xz": re.compile(rb"\xfd7zXZ\x00"),
    "zstd": re.compile(rb"\x28\xb5\x2f\xfd|[\x50-\x5f]\x2a\x4d\x18"),  # Or a skippable frame.
}


def blocks(file: IO[bytes], meter: Meter | None = None) -> Blocks:
    """The rest of a file, in blocks that start small and double."""
    size = FIRST_BLOCK_BYTES
    while True:
        block = file.read(size)
        if not block:
            return
        yield block
        size = min(2 * size, MAX_BLOCK_BYTES)
        if meter:
            meter.done += len(block)


def blocks_between(file: IO[bytes], start: int, end: int) -> Blocks:
    """Bytes [start, end) of a seekable file."""
    for position in range(start, end, MAX_BLOCK_BYTES):
        file.seek(position)
        yield file.read(min(MAX_BLOCK_BYTES, end - position))


def find(
    file: IO[bytes], separator: re.Pattern[bytes], start: int, limit: float = math.inf
) -> int | None:
    """The offset of the first separator that begins in [start, limit); None if none does."""
    file.seek(start)
    held, held_from = b"", start
    for block in blocks(file):
        held += block
        match = separator.search(held)
        if match:
            offset = held_from + match.start()
            return offset if offset < limit else None
        tail = held[-MAX_SEPARATOR_BYTES:]  # A separator may straddle two blocks.
        held_from += len(held) - len(tail)
        held = tail
        if held_from >= limit:
            break
    return None


def peek(stream: Blocks) -> tuple[bytes, Blocks]:
    """The first block, and the stream as it was."""
    head = next(stream, b"")
    return head, itertools.chain([head], stream)


def compression(head: bytes) -> str | None:
    """The name of the codec that these first bytes are the signature of."""
    signatures = _COMPRESSION_SIGNATURES.items()
    return next((codec for codec, signature in signatures if signature.match(head)), None)


def decompressed(stream: Blocks, codec: str) -> Blocks:
    """Yields all that can be decompressed, and only then raises `Damage` for any fault."""
    import bz2
    import gzip
    import lzma
    import zlib

    if sys.version_info >= (3, 14):
        from compression import zstd
    else:
        from backports import zstd

    modules: dict[str, Any] = {"gzip": gzip, "bzip2": bz2, "xz": lzma, "zstd": zstd}
    block, size = bytearray(), FIRST_BLOCK_BYTES
    with modules[codec].open(as_file(stream)) as file:
        try:
            # Unlike `read`, `read1` does not lose what it has gathered when it meets a fault.
            while True:
                data = file.read1(size)
                if not data:
                    break
                block += data
                if len(block) >= size:
                    yield bytes(block)
                    block.clear()
                    size = min(2 * size, _MAX_DECOMPRESSED_BLOCK_BYTES)
        except (EOFError, OSError, zlib.error, lzma.LZMAError, zstd.ZstdError) as error:
            yield bytes(block)
            raise Damage(f"the {codec} data is cut short or damaged ({error})") from None
    yield bytes(block)


def as_file(stream: Blocks) -> IO[bytes]:
    """For libraries that read from a file. It cannot seek."""
    return io.BufferedReader(_BlockFile(stream))


class _BlockFile(io.RawIOBase):
    def __init__(self, stream: Blocks) -> None:
        self._stream = filter(None, stream)
        self._unread = memoryview(b"")

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        if not self._unread:
            self._unread = memoryview(next(self._stream, b""))
        count = min(len(buffer), len(self._unread))
        buffer[:count] = self._unread[:count]
        self._unread = self._unread[count:]
        return count
