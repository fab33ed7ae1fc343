"""Takes candidates in order, and keeps each unless it is similar enough to one that was kept.

So every dropped document is close to its own survivor, and no chain of matches leads further. The
survivors wait in a database on disk.
"""

import contextlib
import sqlite3
import tempfile
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from prep.corpus.tables import Rows
from prep.errors import DataError, how_to_make_room
from prep.iterables import batched
from prep.matchers import operators, shingles

# These two shape the output.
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
      node: Its place in the order.
      keys: Those that it shares, as an array's bytes.
      sketch: As an array's bytes.
      short_text: Its text, if that is short.
    """

    node: int
    keys: bytes
    sketch: bytes
    short_text: str


def copies(
    candidates: Iterable[Candidate], folder: str | None, max_own_shingles: float
) -> Iterator[Rows]:
    """Rows (node, node of its survivor). The database lies in `folder`, with no name."""
    try:
        with contextlib.closing(_open_database(folder)) as database:
            for pairs in batched(_copies(candidates, database, max_own_shingles), _ROWS_AT_ONCE):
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
    candidates: Iterable[Candidate], database: sqlite3.Connection, max_own_shingles: float
) -> Iterator[tuple[int, int]]:
    recent: dict[tuple[object, ...], int] = {}  # Spares the database a text that is copied often.
    for candidate in candidates:
        content = candidate[1:]
        survivor = recent.get(content)
        if survivor is None:
            survivor = _survivor_of(candidate, database, max_own_shingles)
        if survivor != candidate.node:
            if len(recent) == _REMEMBERED_COPIES:
                recent.clear()
            recent[content] = survivor
            yield candidate.node, survivor


def _survivor_of(
    candidate: Candidate, database: sqlite3.Connection, max_own_shingles: float
) -> int:
    """The node of the first survivor that the candidate is a copy of. With none, it becomes one."""
    keys = np.frombuffer(candidate.keys, np.int64).tolist()
    query = f"SELECT key, number FROM keys WHERE key IN ({','.join('?' * len(keys))})"
    sharing = database.execute(query, keys).fetchall()
    sketch = np.frombuffer(candidate.sketch, np.uint64)
    for number in sorted({number for _, number in sharing}):
        query = "SELECT node, sketch, short_text FROM survivors WHERE number = ?"
        node, other_sketch, other_text = database.execute(query, [number]).fetchone()
        similarity, own_shingles = shingles.compare(sketch, np.frombuffer(other_sketch, np.uint64))
        is_similar = similarity >= MIN_SIMILARITY and own_shingles <= max_own_shingles
        if is_similar and not operators.differ(candidate.short_text, other_text):
            return int.from_bytes(node)

    row = candidate.node.to_bytes(_NODE_BYTES), candidate.sketch, candidate.short_text
    number = database.execute("INSERT INTO survivors VALUES (NULL, ?, ?, ?)", row).lastrowid
    holders = Counter(key for key, _ in sharing)
    rows = [(key, number) for key in keys if holders[key] < _MAX_SURVIVORS_PER_KEY]
    database.executemany("INSERT INTO keys VALUES (?, ?)", rows)
    return candidate.node
