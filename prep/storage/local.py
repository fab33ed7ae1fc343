"""The local file system, as a `Backend`. A file is on disk before it gets its name."""

import contextlib
import glob as globbing
import io
import os
import shutil
import stat as modes
import uuid
from collections.abc import Iterator
from typing import Any, BinaryIO, cast

from prep.errors import read_failures
from prep.storage.entry import Entry

PARTIAL_SUFFIX = ".partial"  # Of a file that is being written.


def stat(path: str) -> Entry | None:
    try:
        status = os.stat(path)
    except (FileNotFoundError, NotADirectoryError):
        return None
    if not modes.S_ISREG(status.st_mode):
        return None
    # A program can set the first time back, but not the second.
    return Entry(path, status.st_size, version=status.st_mtime_ns + status.st_ctime_ns)


def _raise(error: OSError) -> None:
    raise error


def listing(folder: str, recursive: bool) -> list[Entry]:
    """A recursive listing follows links, enters each folder once, and enters no hidden one."""
    if not os.path.isdir(folder):
        return []
    paths: list[str] = []
    visited = set()
    for parent, subfolders, names in os.walk(folder, onerror=_raise, followlinks=True):
        real = os.path.realpath(parent)
        if real in visited:
            subfolders.clear()
            continue
        visited.add(real)
        paths += [os.path.join(parent, name) for name in sorted(names)]
        if not recursive:
            break
        subfolders[:] = sorted(name for name in subfolders if not name.startswith("."))
    return [entry for entry in map(stat, paths) if entry]


def glob(pattern: str) -> list[Entry]:
    """A folder that matches stands for its files."""
    found: list[Entry] = []
    for path in sorted(globbing.glob(pattern, recursive=True)):
        entry = stat(path)
        if entry:
            found.append(entry)
        else:
            found += listing(path, recursive="**" not in pattern)
    return found


def read(path: str, start: int | None, end: int | None) -> bytes:
    start = start or 0
    with open(path, "rb") as file:
        file.seek(start)
        return file.read() if end is None else file.read(end - start)


def open_file(entry: Entry) -> BinaryIO:
    return cast(BinaryIO, _InputFile(entry.path))


class _InputFile(io.FileIO):
    def read(self, size: int | None = -1) -> bytes:
        with read_failures(str(self.name)):
            return super().read(size)

    def readall(self) -> bytes:
        with read_failures(str(self.name)):
            return super().readall()

    def readinto(self, buffer: Any) -> int | None:
        with read_failures(str(self.name)):
            return super().readinto(buffer)


@contextlib.contextmanager
def staging(path: str) -> Iterator[str]:
    folder, name = os.path.split(path)
    if os.path.exists(path) and (folder == "/dev" or not os.path.isfile(path)):
        yield path  # A pipe or a device, such as /dev/stdout, must not be replaced.
        return
    os.makedirs(folder or ".", exist_ok=True)
    temporary = os.path.join(folder, f".{name}.{uuid.uuid4().hex[:8]}{PARTIAL_SUFFIX}")
    try:
        yield temporary
        with open(temporary, "rb") as file:
            os.fsync(file.fileno())
        os.replace(temporary, path)
    except OSError as error:
        if error.filename in (None, temporary):
            error.filename = path  # The name that the user knows.
        raise
    finally:
        remove(temporary)


def write(path: str, data: bytes) -> None:
    with staging(path) as temporary, open(temporary, "wb") as file:
        file.write(data)


def create(path: str, data: bytes) -> None:
    with open(path, "xb") as file:
        file.write(data)


def upload(local_path: str, path: str) -> None:
    with staging(path) as temporary:
        shutil.copyfile(local_path, temporary)


def rename(path: str, new_path: str) -> None:
    os.makedirs(os.path.dirname(new_path), exist_ok=True)
    os.replace(path, new_path)


def remove(path: str) -> None:
    with contextlib.suppress(FileNotFoundError):
        os.remove(path)
