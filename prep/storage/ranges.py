"""A remote file that is read by range requests."""

import io
import os
from collections.abc import Callable
from typing import Any, BinaryIO, cast

from prep.errors import read_failures
from prep.storage.entry import Entry

ReadRange = Callable[[str, int, int], bytes]


def open_ranges(entry: Entry, read_range: ReadRange) -> BinaryIO:
    """Returns a seekable file whose every read is one call of `read_range(path, start, end)`."""
    return cast(BinaryIO, _RangeFile(entry, read_range))


class RemoteFile(io.RawIOBase):
    """A seekable file of a known size. A subclass gives `read`, and moves the position."""

    def __init__(self, entry: Entry) -> None:
        self._entry = entry
        self._position = 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        origins = {os.SEEK_SET: 0, os.SEEK_CUR: self._position, os.SEEK_END: self._entry.size}
        self._position = max(0, origins[whence] + offset)
        return self._position

    def readall(self) -> bytes:
        return self.read()

    def readinto(self, buffer: Any) -> int:
        data = self.read(len(buffer))
        buffer[: len(data)] = data
        return len(data)


class _RangeFile(RemoteFile):
    def __init__(self, entry: Entry, read_range: ReadRange) -> None:
        super().__init__(entry)
        self._read_range = read_range

    def read(self, size: int | None = -1) -> bytes:
        start, end = self._position, self._entry.size
        if size is not None and size >= 0:
            end = min(end, start + size)
        if end <= start:
            return b""
        self._position = end
        with read_failures(self._entry.path):
            return self._read_range(self._entry.path, start, end)
