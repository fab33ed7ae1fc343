"""What a storage back end provides. The module `local` is one, as is each class of `Buckets`."""

from collections.abc import Iterator
from contextlib import AbstractContextManager
from typing import BinaryIO, Protocol

from prep.storage.entry import Entry, OnSkip


class Backend(Protocol):
    """A file never shows under its name half written. Transient errors are retried inside."""

    def stat(self, path: str) -> Entry | None:
        """The file at `path`; None for a folder or for nothing."""

    def listing(self, folder: str) -> Iterator[Entry]:
        """The files directly in a folder, in no order; none if there is no such folder."""

    def walk(self, folder: str, on_skip: OnSkip) -> Iterator[Entry]:
        """The files at any depth in a folder. They are never all held at once."""

    def glob(self, pattern: str, on_skip: OnSkip) -> Iterator[Entry]:
        """The files that match. They are never all held at once."""

    def read(self, path: str, start: int | None, end: int | None) -> bytes:
        """A whole file, or its bytes [start, end). Raises `FileNotFoundError` if there is none."""

    def open_file(self, entry: Entry) -> BinaryIO:
        """A seekable file with no read-ahead. A failed read raises `DataError`, not `OSError`."""

    def write(self, path: str, data: bytes) -> None:
        """Writes a file, or replaces it."""

    def create(self, path: str, data: bytes) -> None:
        """Writes a new file. Raises `FileExistsError` if there is one."""

    def replace(self, entry: Entry, data: bytes) -> None:
        """Raises `FileExistsError` if the file has changed. Only in a bucket is that atomic."""

    def staging(self, path: str) -> AbstractContextManager[str]:
        """Yields a local path. The file written there becomes `path` if the block ends well."""

    def upload(self, local_path: str, path: str, /) -> None:
        """Copies a local file to `path`."""

    def rename(self, path: str, new_path: str) -> None:
        """Moves a file within this back end, over any that is there."""

    def remove(self, path: str) -> None:
        """Removes a file. One that is gone already is no error."""
