"""Temporary tables, so that the number of input files does not decide the memory needed."""

import contextlib
import os
import sqlite3
from collections.abc import Iterator

from prep.errors import DataError


def temporary(schema: str) -> sqlite3.Connection:
    """Opens a temporary SQLite database with this schema."""
    # With no name, SQLite makes a file only once its cache is full. A pool's thread pickles tasks.
    connection = sqlite3.connect("", check_same_thread=False)
    connection.executescript(f"PRAGMA journal_mode = OFF; {schema}")
    return connection


class SeenKeys:
    """A set of strings, on disk."""

    def __init__(self) -> None:
        self._database = temporary("CREATE TABLE seen (key PRIMARY KEY) WITHOUT ROWID")

    def add(self, key: str) -> bool:
        """Adds a key, and returns whether it is new."""
        with disk_failures():
            added = self._database.execute("INSERT OR IGNORE INTO seen VALUES (?)", [to_key(key)])
        return bool(added.rowcount)


def to_key(text: str) -> bytes:
    """Encodes text as a key that sorts as the text does.

    SQLite refuses text with surrogates, which an undecodable file name has.
    """
    return text.encode(errors="surrogatepass")


def from_key(key: bytes) -> str:
    return key.decode(errors="surrogatepass")


@contextlib.contextmanager
def disk_failures() -> Iterator[None]:
    """Turns SQLite's failures, such as a full disk, into a `DataError`."""
    try:
        yield
    except sqlite3.OperationalError as error:
        folder = os.environ.get("SQLITE_TMPDIR") or os.environ.get("TMPDIR") or "/var/tmp"
        raise DataError(
            f"The list of input files could not be kept in the temporary folder {folder}: {error}. "
            "Free some space, or point TMPDIR elsewhere."
        ) from None
