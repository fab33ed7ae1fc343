"""Reads a stream by offsets, so that a parser can look ahead and then go back."""

import contextlib
import re
import tempfile
from typing import IO

from prep.inputs.read.read_state import Damage
from prep.inputs.read.streams.byte_streams import MAX_BLOCK_BYTES, Blocks

_MEMORY_BYTES = 32 << 20  # More than this waits in a scratch file.
_FIRST_SEARCH_BYTES, _MAX_SEARCH_BYTES = 2 << 10, 1 << 20
_MAX_MATCH_BYTES = 64


class StreamWindow(contextlib.AbstractContextManager["StreamWindow"]):
    """Holds the bytes from the latest `release` up to the furthest that were asked for.

    Attributes:
      damage: What ended the stream early, if anything has. To `read`, that is just its end.
      end: The offset up to which the stream has been taken.
    """

    def __init__(self, stream: Blocks, spool_folder: str | None) -> None:
        self.damage: Damage | None = None
        self.end = 0
        self._stream, self._spool_folder = stream, spool_folder
        self._spool = self._new_spool()
        self._start = self._released = 0

    def __exit__(self, *exception: object) -> None:
        self._spool.close()

    def read(self, offset: int, size: int) -> bytes:
        """Returns `size` bytes from `offset`, or fewer at the stream's end."""
        while self.end < offset + size and self._take_block():
            pass
        if offset >= self.end:
            return b""
        self._spool.seek(offset - self._start)
        return self._spool.read(size)

    def search(self, pattern: re.Pattern[bytes], offset: int) -> tuple[int, int] | None:
        """Returns the (start, end) of the first match from `offset` on. Matches must be short."""
        size = _FIRST_SEARCH_BYTES
        while True:
            data = self.read(offset, size)
            if match := pattern.search(data):
                return offset + match.start(), offset + match.end()
            if len(data) < size:
                return None
            offset += size - _MAX_MATCH_BYTES
            size = min(2 * size, _MAX_SEARCH_BYTES)

    def release(self, offset: int) -> None:
        """Declares that nothing before this offset will be read again."""
        self._released = offset

    def _new_spool(self) -> IO[bytes]:
        return tempfile.SpooledTemporaryFile(_MEMORY_BYTES, dir=self._spool_folder)

    def _take_block(self) -> bool:
        try:
            block = None if self.damage else next(self._stream, None)
        except Damage as damage:
            self.damage, block = damage, None
        if block is None:
            return False
        needed_from = min(self._released, self.end)
        if needed_from > self._start and self.end - needed_from <= MAX_BLOCK_BYTES:
            with self._spool as old:
                old.seek(needed_from - self._start)
                self._spool, self._start = self._new_spool(), needed_from
                self._spool.write(old.read())
        self._spool.seek(self.end - self._start)
        self._spool.write(block)
        self.end += len(block)
        return True
