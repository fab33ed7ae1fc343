"""Temporary tables, so that the number of input files does not decide the memory needed."""

import contextlib
import os
import sqlite3
from collections.abc import Iterator

from prep.errors import DataError


def temporary(schema: str) -> sqlite3.Connection:
    # With no name, SQLite makes a file only once its cache is full. A pool's thread pickles tasks.
    connection = sqlite3.connect("", check_same_thread=False)
    connection.executescript(f"PRAGMA journal_mode = OFF; {schema}")
    return connection


class SeenKeys:
    """A set of strings, on disk."""

    def __init__(self) -> None:
        self._database = temporary("CREATE TABLE seen (key PRIMARY KEY) WITHOUT ROWID")

    def add(self, key: str) -> bool:
        """Returns whether it is new."""
        with disk_failures():
            added = self._database.execute("INSERT OR IGNORE INTO seen VALUES (?)", [to_key(key)])
        return bool(added.rowcount)


def to_key(text: str) -> bytes:
    """Sorts as the text does. SQLite takes no text with the surrogates of an undecodable name."""
    return text.encode(errors="surrogatepass")


def from_key(key: bytes) -> str:
    return key.decode(errors="surrogatepass")


@contextlib.contextmanager
def disk_failures() -> Iterator[None]:
    try:
        yield
    except sqlite3.OperationalError as error:
        folder = os.environ.get("SQLITE_TMPDIR") or os.environ.get("TMPDIR") or "/var/tmp"
        raise DataError(
            f"The list of input files could not be kept in the temporary folder {folder}: {error}. "
            "Free some space, or point TMPDIR elsewhere."
        ) from None
