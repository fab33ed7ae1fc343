"""What a storage back end provides. The modules `local`, `gcs` and `hub` each are one."""

from contextlib import AbstractContextManager
from typing import BinaryIO, Protocol

from prep.storage.entry import Entry


class Backend(Protocol):
    """A file never shows under its name half written. Transient errors are retried inside."""

    def stat(self, path: str) -> Entry | None:
        """The file at `path`; None for a folder or for nothing."""

    def listing(self, folder: str, recursive: bool) -> list[Entry]:
        """The files in a folder; none if there is no such folder."""

    def glob(self, pattern: str) -> list[Entry]:
        """The files that match."""

    def read(self, path: str, start: int | None, end: int | None) -> bytes:
        """A whole file, or its bytes [start, end). Raises `FileNotFoundError` if there is none."""

    def open_file(self, entry: Entry) -> BinaryIO:
        """A seekable file with no read-ahead. A failed read raises `DataError`, not `OSError`."""

    def write(self, path: str, data: bytes) -> None:
        """Writes a file, or replaces it."""

    def create(self, path: str, data: bytes) -> None:
        """Writes a new file. Raises `FileExistsError` if there is one."""

    def staging(self, path: str) -> AbstractContextManager[str]:
        """Yields a local path. The file written there becomes `path` if the block ends well."""

    def upload(self, local_path: str, path: str) -> None:
        """Copies a local file to `path`."""

    def rename(self, path: str, new_path: str) -> None:
        """Moves a file within this back end, over any that is there."""

    def remove(self, path: str) -> None:
        """Removes a file. One that is gone already is no error."""
