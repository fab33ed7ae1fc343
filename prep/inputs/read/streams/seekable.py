"""A stream of blocks as a file that can seek."""

import io
import math
import os
import tempfile
from typing import Any

from prep.inputs.read.streams.byte_streams import Blocks

_MAX_BYTES_IN_MEMORY = 8 << 20


class SeekableStream(io.RawIOBase):
    """A seekable file over a stream. It reads only as far as asked, and spools what it read.

    Attributes:
      name: What the file is called.
      failure: What the stream or the disk raised, which whoever reads the file may have caught.
    """

    def __init__(self, stream: Blocks, name: str, spool_folder: str | None) -> None:
        self.name = name
        self.mode = "rb"
        self.failure: Exception | None = None
        self._stream = stream
        self._spool = tempfile.SpooledTemporaryFile(_MAX_BYTES_IN_MEMORY, dir=spool_folder)  # noqa: SIM115
        self._position = self._size = 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        if whence == os.SEEK_END:
            self._take_up_to(math.inf)
        position = offset + {os.SEEK_CUR: self._position, os.SEEK_END: self._size}.get(whence, 0)
        if position < 0:
            raise OSError("cannot seek to before the start of the file")
        self._position = position
        return position

    def readinto(self, buffer: Any) -> int:
        self._take_up_to(self._position + 1)
        self._spool.seek(self._position)
        count = self._spool.readinto(buffer)
        self._position += count
        return count

    def close(self) -> None:
        self._spool.close()
        super().close()

    def _take_up_to(self, size: float) -> None:
        if self._size >= size:
            return
        if self.failure:
            raise self.failure
        try:
            self._spool.seek(self._size)
            while self._size < size and (block := next(self._stream, None)) is not None:
                self._size += self._spool.write(block)
        except Exception as error:
            self.failure = error
            raise
