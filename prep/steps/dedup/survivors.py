"""Takes candidates in order, and keeps each unless it is similar enough to one that was kept.

So every dropped document is close to its own survivor, and no chain of matches leads further. The
survivors wait in a database on disk.
"""

import contextlib
import sqlite3
import tempfile
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from prep.corpus.store.tables import Rows
from prep.errors import DataError, how_to_make_room
from prep.iterables import batched
from prep.steps.dedup import operators, shingles

# A change to these two changes datasets.
MIN_SIMILARITY = 0.7
# A key that more distinct documents share is of their boilerplate. A true copy shares other keys
# too, and with this limit the time stays linear.
_MAX_SURVIVORS_PER_KEY = 4

_REMEMBERED_COPIES = 1000
_ROWS_AT_ONCE = 4096
_SCHEMA = """
    PRAGMA journal_mode = OFF;
    PRAGMA synchronous = OFF;
    PRAGMA cache_size = -16000;
    CREATE TABLE survivors (number INTEGER PRIMARY KEY, node BLOB, sketch BLOB, short_text TEXT);
    CREATE TABLE keys (key INTEGER, number INTEGER, PRIMARY KEY (key, number)) WITHOUT ROWID;
"""
_NODE_BYTES = 8


class Candidate(NamedTuple):
    """A document that shares a key with another.

    Attributes:
      node: Its rank and serial. Of two copies, the one with the lower node is kept.
      keys: The keys that it shares, as the bytes of 64-bit integers.
      sketch: Its least shingles, in the same form.
      short_text: Its text if that is short, or else ''.
    """

    node: int
    keys: bytes
    sketch: bytes
    short_text: str


def copies(
    candidates: Iterable[Candidate], folder: str | None, max_extra_shingles: float
) -> Iterator[Rows]:
    """Yields rows (node, its survivor's node) for the candidates to drop.

    The database is a file in `folder` with no name, so that nothing is left of it after a crash.
    """
    try:
        with contextlib.closing(_open_database(folder)) as database:
            for pairs in batched(_copies(candidates, database, max_extra_shingles), _ROWS_AT_ONCE):
                yield np.array(pairs, np.uint64)
    except sqlite3.OperationalError as error:
        place = folder or tempfile.gettempdir()
        raise DataError(
            f"Near dedup could not keep its index in {place}: {error}. {how_to_make_room(place)}, "
            "then run the same command again to resume."
        ) from None


def _open_database(folder: str | None) -> sqlite3.Connection:
    with tempfile.NamedTemporaryFile(prefix="survivors-", dir=folder) as file:
        database = sqlite3.connect(file.name)
        database.executescript(_SCHEMA)
    return database


def _copies(
    candidates: Iterable[Candidate], database: sqlite3.Connection, max_extra_shingles: float
) -> Iterator[tuple[int, int]]:
    recent: dict[tuple[object, ...], int] = {}  # Spares the database a text that is copied often.
    for candidate in candidates:
        content = candidate[1:]
        survivor = recent.get(content)
        if survivor is None:
            survivor = _find_survivor(candidate, database, max_extra_shingles)
        if survivor != candidate.node:
            if len(recent) == _REMEMBERED_COPIES:
                recent.clear()
            recent[content] = survivor
            yield candidate.node, survivor


def _find_survivor(
    candidate: Candidate, database: sqlite3.Connection, max_extra_shingles: float
) -> int:
    """Returns the node of the first survivor that a candidate copies. With none, it becomes one."""
    keys = memoryview(candidate.keys).cast("q").tolist()
    query = f"SELECT key, number FROM keys WHERE key IN ({','.join('?' * len(keys))})"
    sharing = database.execute(query, keys).fetchall()
    for number in sorted({number for _, number in sharing}):
        query = "SELECT node, sketch, short_text FROM survivors WHERE number = ?"
        node, sketch, short_text = database.execute(query, [number]).fetchone()
        is_similar = _is_similar(candidate.sketch, sketch, max_extra_shingles)
        if is_similar and not operators.differ(candidate.short_text, short_text):
            return int.from_bytes(node)

    row = candidate.node.to_bytes(_NODE_BYTES), candidate.sketch, candidate.short_text
    number = database.execute("INSERT INTO survivors VALUES (NULL, ?, ?, ?)", row).lastrowid
    stored_keys = [key for key, _ in sharing]
    rows = [(key, number) for key in keys if stored_keys.count(key) < _MAX_SURVIVORS_PER_KEY]
    database.executemany("INSERT INTO keys VALUES (?, ?)", rows)
    return candidate.node


def _is_similar(sketch: bytes, survivor_sketch: bytes, max_extra_shingles: float) -> bool:
    if sketch == survivor_sketch:
        return True
    similarity, extra_shingles = shingles.compare(
        np.frombuffer(sketch, np.uint64), np.frombuffer(survivor_sketch, np.uint64)
    )
    return similarity >= MIN_SIMILARITY and extra_shingles <= max_extra_shingles
