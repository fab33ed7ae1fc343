"""Files by path, wherever they are: on disk, in a bucket (`gs://`) or, to read, on the Hub."""

import contextlib
import errno
import io
import os
import re
import shutil
import tempfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, BinaryIO, TypeVar, cast

from prep.storage import gcs, hub, local
from prep.storage.entry import Entry, crc32c

T = TypeVar("T")
U = TypeVar("U")

_WILDCARD = re.compile(r"[*?\[]")


def is_remote(path: str) -> bool:
    return path.startswith(("gs://", "hf://"))


def is_catalogued(path: str) -> bool:
    """Whether it names a dataset of the Hub or of TFDS, and not a file or a folder."""
    return path.startswith(("hf://", "tfds://"))


def is_glob(path: str) -> bool:
    return bool(_WILDCARD.search(path))


def glob_root(pattern: str) -> str:
    """'data/2024/*/a.txt' -> 'data/2024'"""
    return _WILDCARD.split(pattern)[0].rpartition("/")[0]


def absolute(path: str) -> str:
    return path if "://" in path else os.path.abspath(path)


def _backend(path: str) -> Any:
    return gcs if path.startswith("gs://") else hub if path.startswith("hf://") else local


def stat(path: str) -> Entry | None:
    """The file at `path`; None for a folder or for nothing."""
    return _backend(path).stat(path)


def listing(folder: str, recursive: bool = False) -> list[Entry]:
    """The files in a folder; none if there is no such folder."""
    return _backend(folder).listing(folder, recursive)


def by_name(folder: str) -> dict[str, Entry]:
    return {os.path.basename(entry.path): entry for entry in listing(folder)}


def glob(pattern: str) -> list[Entry]:
    return _backend(pattern).glob(pattern)


def checksum(entry: Entry) -> str:
    return entry.checksum or crc32c(entry.path)


def read(path: str, start: int | None = None, end: int | None = None) -> bytes:
    """A whole file, or bytes [start, end) of it."""
    return b"" if start is not None and start == end else _backend(path).read(path, start, end)


def write(path: str, data: bytes) -> None:
    _backend(path).write(path, data)


@contextlib.contextmanager
def writing(path: str) -> Iterator[str]:
    """Yields a local path to write to. If all goes well, that file then becomes `path`."""
    if not is_remote(path):
        with local.writing(path) as temporary:
            yield temporary
        return
    with tempfile.TemporaryDirectory(prefix="prep-") as folder:
        yield f"{folder}/upload"
        gcs.upload(f"{folder}/upload", path)


def copy(source: Entry, path: str) -> None:
    if is_remote(path) and not is_remote(source.path):
        gcs.upload(source.path, path)
        return
    with open_file(source) as reader, writing(path) as temporary, open(temporary, "wb") as writer:
        shutil.copyfileobj(reader, writer, 8 << 20)


def move(local_path: str, path: str) -> None:
    if not is_remote(path):
        try:
            os.replace(local_path, path)
            return
        except OSError as error:
            if error.errno != errno.EXDEV:
                raise
    copy(Entry(local_path, os.path.getsize(local_path)), path)
    os.remove(local_path)


def each(request: Callable[[T], U], items: Iterable[T], at_once: bool = True) -> Iterator[U]:
    """`map` for calls that mostly wait, several at a time."""
    if not at_once:
        yield from map(request, items)
        return
    threads = ThreadPoolExecutor(16)
    try:
        yield from threads.map(request, items)
    finally:
        threads.shutdown(wait=False, cancel_futures=True)


def remove(paths: Sequence[str]) -> None:
    """A file that is gone already is no error."""
    list(each(lambda path: _backend(path).remove(path), paths, any(map(is_remote, paths))))


def remove_tree(folder: str) -> None:
    if is_remote(folder):
        remove([entry.path for entry in listing(folder, recursive=True)])
    else:
        shutil.rmtree(folder, ignore_errors=True)


def open_file(entry: Entry) -> BinaryIO:
    """A seekable file with no read-ahead: remotely, each read is one request for just that."""
    if is_remote(entry.path):
        return cast(BinaryIO, _Ranges(entry))
    return open(entry.path, "rb", buffering=0)


class _Ranges(io.RawIOBase):
    def __init__(self, entry: Entry) -> None:
        self._entry = entry
        self._position = 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        self._position = max(0, (0, self._position, self._entry.size)[whence] + offset)
        return self._position

    def read(self, size: int | None = -1) -> bytes:
        start, last = self._position, self._entry.size
        end = max(start, last if size is None or size < 0 else min(last, start + size))
        self._position = end
        return read(self._entry.path, start, end)

    readall = read

    def readinto(self, buffer: Any) -> int:
        data = self.read(len(buffer))
        buffer[: len(data)] = data
        return len(data)
