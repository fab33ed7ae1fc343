"""Bytes in blocks: those of a file, or of a range of it."""

import io
import itertools
import math
import re
from collections.abc import Callable, Iterator, Sized
from typing import IO, Any, TypeVar

from prep.inputs.read.read_state import Damage, SampleMeter

Piece = TypeVar("Piece", bound=Sized)
Blocks = Iterator[bytes]

FIRST_BLOCK_BYTES = 64 << 10  # Small, so that a look at a remote file is cheap.
MAX_BLOCK_BYTES = 4 << 20
MAX_SEPARATOR_BYTES = 80
_SEARCHED_BYTES = 1 << 20  # At a time.


def blocks(file: IO[bytes], meter: SampleMeter | None = None, stored_per_byte: float = 1) -> Blocks:
    """The rest of a file, in blocks that start small and double."""
    size = FIRST_BLOCK_BYTES
    while True:
        block = file.read(size)
        if not block:
            return
        if meter and meter.is_at_limit:
            meter.is_cut = True
            return
        yield block
        size = min(2 * size, MAX_BLOCK_BYTES)
        if meter:
            meter.done += len(block) * stored_per_byte


def up_to_any_cut(stream: Blocks, meter: SampleMeter) -> Blocks:
    """Ends quietly where a sample does, though that be inside a compressed stream."""
    try:
        yield from stream
    except Damage:
        if not meter.is_cut:
            raise
    meter.sample_exhausted = meter.is_cut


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


def find_last(file: IO[bytes], separator: re.Pattern[bytes], start: int, end: int) -> int | None:
    """The offset of one of the last separators within [start, end); None if there is none."""
    for block_end in range(end, start, -_SEARCHED_BYTES):
        position = file.seek(max(block_end - _SEARCHED_BYTES, start))
        block = file.read(min(block_end + MAX_SEPARATOR_BYTES, end) - position)
        if matches := list(separator.finditer(block)):
            return position + matches[-1].start()
    return None


def peek(stream: Blocks) -> tuple[bytes, Blocks]:
    """The first block, and the stream as it was."""
    head = next(stream, b"")
    return head, itertools.chain([head], stream)


def look_ahead(stream: Blocks, size: int) -> tuple[bytes, Blocks]:
    """The first so many bytes, and the stream as it was. Any damage is left for its reader."""
    taken, stream = first_pieces(stream, size)
    return b"".join(taken)[:size], stream


def first_pieces(
    stream: Iterator[Piece], size: int, size_of: Callable[[Piece], int] = len
) -> tuple[list[Piece], Iterator[Piece]]:
    """`look_ahead`, in whole pieces, such as blocks of bytes or of text."""
    taken: list[Piece] = []
    missing = size
    try:
        for block in stream:
            taken.append(block)
            missing -= size_of(block)
            if missing <= 0:
                break
    except Damage as damage:
        stream = failing(damage)
    return taken, itertools.chain(taken, stream)


def failing(damage: Damage) -> Iterator[Any]:
    """Raises when it is first read."""
    yield from ()
    raise damage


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
