"""The local file system. A file appears under its name only once it is whole and on disk."""

import contextlib
import glob as globbing
import os
import stat as modes
import uuid
from collections.abc import Iterator

from prep.storage.entry import Entry


def stat(path: str) -> Entry | None:
    try:
        status = os.stat(path)
    except (FileNotFoundError, NotADirectoryError):
        return None
    if not modes.S_ISREG(status.st_mode):
        return None
    return Entry(path, status.st_size, modified=status.st_mtime_ns)


def listing(folder: str, recursive: bool) -> list[Entry]:
    """A recursive listing follows links, and does not enter hidden folders."""

    def fail(error: OSError) -> None:
        raise error

    if not os.path.isdir(folder):
        return []
    paths: list[str] = []
    visited = set()
    for parent, folders, names in os.walk(folder, onerror=fail, followlinks=True):
        real = os.path.realpath(parent)
        if real not in visited:
            paths += [os.path.join(parent, name) for name in sorted(names)]
        enter = recursive and real not in visited
        folders[:] = sorted(name for name in folders if enter and not name.startswith("."))
        visited.add(real)
    return [entry for entry in map(stat, paths) if entry]


def glob(pattern: str) -> list[Entry]:
    found: list[Entry] = []
    for path in sorted(globbing.glob(pattern, recursive=True)):
        entry = stat(path)
        found += [entry] if entry else listing(path, recursive="**" not in pattern)
    return found


def read(path: str, start: int | None = None, end: int | None = None) -> bytes:
    with open(path, "rb") as file:
        file.seek(start or 0)
        return file.read(-1 if end is None else end - (start or 0))


@contextlib.contextmanager
def writing(path: str) -> Iterator[str]:
    folder, name = os.path.split(path)
    if os.path.exists(path) and (folder == "/dev" or not os.path.isfile(path)):
        yield path  # A pipe or a device, such as /dev/stdout, must not be replaced.
        return
    os.makedirs(folder or ".", exist_ok=True)
    temporary = os.path.join(folder, f".{name}.{uuid.uuid4().hex[:8]}.partial")
    try:
        yield temporary
        with open(temporary, "rb") as file:
            os.fsync(file.fileno())
        os.replace(temporary, path)
    except OSError as error:
        if error.filename in (None, temporary):
            error.filename = path
        raise
    finally:
        remove(temporary)


def write(path: str, data: bytes) -> None:
    with writing(path) as temporary, open(temporary, "wb") as file:
        file.write(data)


def remove(path: str) -> None:
    with contextlib.suppress(FileNotFoundError):
        os.remove(path)
