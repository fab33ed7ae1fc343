"""A folder as the resolver sees it, whether it is on disk, in a bucket or in an archive."""

import pickle
from collections.abc import Callable, Iterable, Iterator
from typing import Any

from prep.inputs import database
from prep.inputs.database import disk_failures, from_key, to_key

MAX_SIDE_FILE_BYTES = 16 << 20


class Tree:
    """Paths from the top of a folder, each with a value. They are kept on disk if they are many.

    Args:
      label: What messages call the folder.
      items: Each file's path and its value.
      read: Given a file's value, returns its bytes. Only small side files are read.
      has_user_format: Whether a function of the user's reads the files, of whatever kind.
    """

    def __init__(
        self,
        label: str,
        items: Iterable[tuple[str, Any]],
        read: Callable[[Any], bytes],
        has_user_format: bool = False,
    ) -> None:
        self.label = label
        self.has_user_format = has_user_format
        self._read = read
        self._database = database.temporary("CREATE TABLE files (path PRIMARY KEY, value)")
        rows = ((to_key(path), pickle.dumps(value)) for path, value in items)
        with disk_failures():
            self._database.executemany("INSERT OR REPLACE INTO files VALUES (?, ?)", rows)

    def paths(self, folder: str = "") -> Iterator[str]:
        """Yields the paths below a folder, in order. `folder` is empty or ends in a slash."""
        query = "SELECT path FROM files WHERE path >= ? AND path < ? ORDER BY path"
        with disk_failures():
            for (key,) in self._database.execute(query, (to_key(folder), to_key(folder) + b"\xff")):
                yield from_key(key)

    def __contains__(self, path: str) -> bool:
        return self.get(path) is not None

    def get(self, path: str) -> Any:
        """Returns a file's value, or None if there is no such file."""
        query = "SELECT value FROM files WHERE path = ?"
        with disk_failures():
            row = self._database.execute(query, (to_key(path),)).fetchone()
        return pickle.loads(row[0]) if row else None

    def read(self, path: str) -> bytes:
        """Returns a file's bytes, which are empty if there is no such file."""
        value = self.get(path)
        return b"" if value is None else self._read(value)


def folders_of(path: str) -> Iterator[tuple[str, str]]:
    """Yields (folder, next name) along a path: 'a/b/c' -> ('', 'a'), ('a/', 'b'), ('a/b/', 'c')."""
    folder = ""
    for part in path.split("/"):
        yield folder, part
        folder += f"{part}/"
