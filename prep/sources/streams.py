"""Bytes in blocks: whole files, aligned ranges of files, and what compressed files hold."""

import io
import itertools
import re
import sys
from collections.abc import Iterator
from typing import IO, Any

from prep.sources.model import Damage, Meter

Blocks = Iterator[bytes]

FIRST_BLOCK = 64 << 10  # Small, so that a look at a remote file is cheap.
LARGEST_BLOCK = 4 << 20
_LONGEST_SEPARATOR = 80

LINE_END = re.compile(rb"[\r\n]")
BLANK_LINE = re.compile(rb"\n[ \t]{0,64}[\r\n]|\r[ \t]{0,64}\r")

_MAGIC = re.compile(
    rb"(?P<gzip>\x1f\x8b)|(?P<bzip2>BZh[1-9](?:1AY&SY|\x17rE8P\x90))|(?P<xz>\xfd7zXZ\x00)"
    rb"|(?P<zstd>\x28\xb5\x2f\xfd|[\x50-\x5f]\x2a\x4d\x18)"
)


def blocks(file: IO[bytes], meter: Meter | None = None) -> Blocks:
    size = FIRST_BLOCK
    while block := file.read(size):
        yield block
        size = min(2 * size, LARGEST_BLOCK)
        if meter:
            meter.done += len(block)


def peek(stream: Blocks) -> tuple[bytes, Blocks]:
    """The first block, and the stream as it was."""
    head = next(stream, b"")
    return head, itertools.chain([head], stream)


def aligned(file: IO[bytes], start: int, end: int, mark: re.Pattern[bytes], meter: Meter) -> Blocks:
    """Bytes from the first separator at or after `start` to the first at or after `end`.

    Neighbouring ranges find the same separator, so together they yield each byte once.
    """
    file.seek(start)
    position, held, begun, size = start, b"", start == 0, FIRST_BLOCK * 4
    while begun or position < end:
        block = file.read(min(size, max(end - position, 0) + FIRST_BLOCK))
        held += block
        size = min(4 * size, LARGEST_BLOCK)
        if not begun and (first := mark.search(held)):
            position, held, begun = position + first.start(), held[first.start() :], True
            if position >= end:
                return
        last = mark.search(held, max(end - position, 0))
        # A separator may straddle two blocks, so the tail waits for the next one.
        ready = max(len(held) - _LONGEST_SEPARATOR, 0) if block else len(held)
        ready = last.start() if last else ready
        if begun:
            yield held[:ready]
            meter.done += ready
        if last or not block:
            return
        position, held = position + ready, held[ready:]


def compression(head: bytes) -> str | None:
    match = _MAGIC.match(head)
    return match.lastgroup if match else None


def decompressed(stream: Blocks, codec: str) -> Blocks:
    import bz2
    import gzip
    import lzma
    import zlib

    if sys.version_info >= (3, 14):
        from compression import zstd
    else:
        from backports import zstd

    openers: dict[str, Any] = {
        "gzip": gzip.open,
        "bzip2": bz2.open,
        "xz": lzma.open,
        "zstd": zstd.open,
    }
    block, size = bytearray(), FIRST_BLOCK
    with openers[codec](as_file(stream)) as file:
        try:
            while chunk := file.read1(size):
                block += chunk
                if len(block) >= size:
                    yield bytes(block)
                    block, size = bytearray(), min(2 * size, LARGEST_BLOCK // 4)
        except (EOFError, OSError, zlib.error, lzma.LZMAError, zstd.ZstdError) as error:
            yield bytes(block)
            raise Damage(f"the {codec} data is cut short or damaged ({error})") from None
    yield bytes(block)


def as_file(stream: Blocks) -> IO[bytes]:
    return io.BufferedReader(_BlockFile(stream))


class _BlockFile(io.RawIOBase):
    def __init__(self, stream: Blocks) -> None:
        self._stream = filter(None, stream)
        self._rest = memoryview(b"")

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        self._rest = self._rest or memoryview(next(self._stream, b""))
        count = min(len(buffer), len(self._rest))
        buffer[:count], self._rest = self._rest[:count], self._rest[count:]
        return count
