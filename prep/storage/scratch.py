"""Scratch files that are checked before they are trusted."""

from typing import NamedTuple

from prep import storage
from prep.errors import DataError
from prep.storage.entry import crc32c_of


def damaged(path: str) -> DataError:
    """Returns the error for a scratch file that is missing or fails its checksum."""
    return DataError(
        f"The scratch file {path} is missing or damaged. Run the same command again to redo it."
    )


class ScratchFile(NamedTuple):
    """A path, and the checksum of what was written there."""

    path: str
    checksum: str

    def read(self) -> bytes:
        try:
            data = storage.read(self.path)
        except FileNotFoundError:
            raise damaged(self.path) from None
        if crc32c_of(data) != self.checksum:
            raise damaged(self.path)
        return data


def write(path: str, data: bytes) -> ScratchFile:
    storage.write(path, data)
    return ScratchFile(path, crc32c_of(data))
