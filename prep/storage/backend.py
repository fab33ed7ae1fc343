"""What a storage back end provides. The module `local` is one, as is each class of `Buckets`."""

from collections.abc import Iterator
from contextlib import AbstractContextManager
from typing import BinaryIO, Protocol

from prep.storage.entry import Entry, OnSkip


class Backend(Protocol):
    """The file operations of one kind of storage.

    A half-written file never shows under its name. The back end retries transient errors itself.
    """

    def stat(self, path: str) -> Entry | None:
        """Returns the file at `path`, or None if there is a folder or nothing."""

    def listing(self, folder: str) -> Iterator[Entry]:
        """Yields the files directly in a folder, in any order. A missing folder has none."""

    def walk(self, folder: str, on_skip: OnSkip) -> Iterator[Entry]:
        """Yields the files at any depth in a folder, without holding them all in memory."""

    def glob(self, pattern: str, on_skip: OnSkip) -> Iterator[Entry]:
        """Yields the files that match a pattern, without holding them all in memory."""

    def read(self, path: str, start: int | None, end: int | None) -> bytes:
        """Returns a file's bytes [start, end), or all. Raises `FileNotFoundError` if missing."""

    def open_file(self, entry: Entry) -> BinaryIO:
        """Opens a seekable, unbuffered file. A failed read raises `DataError`, not `OSError`."""

    def write(self, path: str, data: bytes) -> None:
        """Writes a file, or replaces it."""

    def create(self, path: str, data: bytes) -> None:
        """Writes a new file. Raises `FileExistsError` if there is one."""

    def replace(self, entry: Entry, data: bytes) -> None:
        """Overwrites a file, or raises `FileExistsError` if it has changed since `entry`.

        Only in a bucket are the check and the write atomic.
        """

    def staging(self, path: str) -> AbstractContextManager[str]:
        """Yields a local path. The file written there becomes `path` if the block ends well."""

    def upload(self, local_path: str, path: str, /) -> None:
        """Copies a local file to `path`."""

    def rename(self, path: str, new_path: str) -> None:
        """Moves a file within this back end, over any that is there."""

    def remove(self, path: str) -> None:
        """Removes a file, if it exists."""
