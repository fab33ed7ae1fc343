"""The list of input files, kept on disk so that their number does not decide the memory needed."""

import functools
import os
import pickle
import sqlite3
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, NamedTuple, overload

from prep.inputs import file_names
from prep.inputs.database import disk_failures, from_key, temporary, to_key
from prep.inputs.files import File
from prep.inputs.find.overlaps import Overlap, Overlaps

# `found` has a row for each file of each input. `listed` has those that are read, in their order.
_SCHEMA = """
    CREATE TABLE found (
        real, split, input, breadth, turn, path, name, unlabelled_group, file,
        PRIMARY KEY (real, split, input)
    );
    CREATE TABLE labels (unlabelled_group PRIMARY KEY, label);
    CREATE TABLE listed (file);
"""
# For each pair of equally broad inputs that share files: how many, the first, and its two splits.
_PAIRS = """
    SELECT a.input, b.input, count(DISTINCT a.real), min(a.path), a.split, b.split
    FROM found AS a JOIN found AS b
    ON a.real = b.real AND a.input < b.input AND a.breadth = b.breadth
    GROUP BY a.input, b.input
"""


class MatchedFile(NamedTuple):
    """A file, as one input names it.

    Attributes:
      file: The file. Its `name` is still its whole path.
      real_path: Its path with links resolved, which identifies it.
      input: The index of the input that matched it.
      breadth: How broadly the input matches it, as `Overlaps.breadth` says.
      turn: A sort key. Where one input finds a file twice, the lower key wins.
      needs_label: Whether its `group` is still a path.
    """

    file: File
    real_path: str
    input: int
    breadth: int
    turn: str
    needs_label: bool


class FileTable(Sequence[File]):
    """Files in a temporary database. A slice is a view of it, and pickles as a tuple."""

    def __init__(self, database: sqlite3.Connection, rows: range) -> None:
        self._database = database
        self._rows = rows

    def __len__(self) -> int:
        return len(self._rows)

    @overload
    def __getitem__(self, index: int) -> File: ...
    @overload
    def __getitem__(self, index: slice) -> "FileTable": ...
    def __getitem__(self, index: int | slice) -> "File | FileTable":
        if isinstance(index, slice):
            return FileTable(self._database, self._rows[index])
        row = self._rows[index]
        return next(iter(FileTable(self._database, range(row, row + 1))))

    def __iter__(self) -> Iterator[File]:
        query = "SELECT file FROM listed WHERE rowid > ? AND rowid <= ? ORDER BY rowid"
        with disk_failures():
            for (file,) in self._database.execute(query, (self._rows.start, self._rows.stop)):
                yield pickle.loads(file)

    def __reduce__(self) -> tuple[Callable[..., Any], tuple[Any, ...]]:
        return tuple, (list(self),)


@disk_failures()
def tabulate(
    matched_files: Iterable[MatchedFile], overlaps: Overlaps, finish: Callable[[File], File]
) -> FileTable:
    """Returns a table of the files in order, with short names and labels for their groups.

    Args:
      matched_files: What each input matches.
      overlaps: Decides which inputs read a file that several match.
      finish: Gives each file what can only be known once all are found.
    """
    database = temporary(_SCHEMA)
    database.executemany(
        """INSERT INTO found VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)
        ON CONFLICT (real, split, input) DO UPDATE
        SET (breadth, turn, path, name, unlabelled_group, file) = (
            excluded.breadth, excluded.turn, excluded.path, excluded.name,
            excluded.unlabelled_group, excluded.file
        ) WHERE excluded.turn < turn""",
        map(_row, matched_files),
    )
    if not overlaps.are_all_alike:
        _leave_to_narrower_inputs(database, overlaps)
    database.create_function("are_alike", 2, functools.cache(overlaps.are_alike))
    _delete_if_another_has(
        database, "other.input < found.input AND are_alike(other.input, found.input)"
    )
    _label_groups(database)
    files = ((pickle.dumps(finish(file)),) for file in _in_order(database))
    count = database.executemany("INSERT INTO listed VALUES (?)", files).rowcount
    return FileTable(database, range(count))


@disk_failures()
def from_files(files: Iterable[File]) -> FileTable:
    """Returns a table of just these files, in this order."""
    database = temporary(_SCHEMA)
    rows = ((pickle.dumps(file),) for file in files)
    count = database.executemany("INSERT INTO listed VALUES (?)", rows).rowcount
    return FileTable(database, range(count))


def _row(matched: MatchedFile) -> tuple[Any, ...]:
    file = matched.file
    group = to_key(file.group) if matched.needs_label else None
    key = (
        to_key(matched.real_path),
        file.split,
        matched.input,
        matched.breadth,
        to_key(matched.turn),
    )
    return *key, to_key(file.entry.path), to_key(file.name), group, pickle.dumps(file)


def _delete_if_another_has(database: sqlite3.Connection, condition: str) -> None:
    """Deletes each row for whose file another input has a row that meets the condition."""
    database.execute(
        f"""DELETE FROM found WHERE EXISTS (
            SELECT 1 FROM found AS other
            WHERE other.real = found.real AND other.input != found.input AND {condition}
        )"""
    )


def _leave_to_narrower_inputs(database: sqlite3.Connection, overlaps: Overlaps) -> None:
    sizes = dict(database.execute("SELECT input, count(DISTINCT real) FROM found GROUP BY input"))
    by_inputs = {
        (first, second): Overlap(first, second, sizes[first] - shared, sizes[second] - shared)
        for first, second, shared, *_ in database.execute(_PAIRS)
    }
    narrower = {inputs: overlaps.narrower(overlap) for inputs, overlap in by_inputs.items()}
    database.create_function("narrower", 2, lambda *inputs: narrower.get(tuple(sorted(inputs))))
    _delete_if_another_has(database, "other.breadth < found.breadth")
    _delete_if_another_has(database, "narrower(other.input, found.input) = other.input")

    inputs_with_files = {index for (index,) in database.execute("SELECT DISTINCT input FROM found")}
    for index in sorted(sizes.keys() - inputs_with_files):
        overlaps.note_overruled(index)
    for first, second, _, path, *splits in database.execute(_PAIRS):
        if not overlaps.are_alike(first, second):
            overlaps.check_both_may_read(by_inputs[first, second], from_key(path), set(splits))


def _in_order(database: sqlite3.Connection) -> Iterator[File]:
    """Yields the files in order, named without the folder that they all share.

    Where a second input reads the same file, its group is labelled 'a (2)'.
    """
    extremes = database.execute("SELECT min(name), max(name) FROM found").fetchone()
    common_prefix = os.path.commonprefix([from_key(name or b"") for name in extremes])  # noqa: RUF071
    common_folder_size = common_prefix.rfind("/") + 1
    for pickled, label, earlier_inputs in database.execute(
        """SELECT file, label, (
            SELECT count(DISTINCT input) FROM found AS other
            WHERE other.real = found.real AND other.input < found.input
                AND other.unlabelled_group = found.unlabelled_group
        ) FROM found LEFT JOIN labels USING (unlabelled_group) ORDER BY path, split, input"""
    ):
        file = pickle.loads(pickled)
        group = file.group if label is None else numbered(from_key(label), earlier_inputs)
        yield file._replace(name=file.name[common_folder_size:], group=group)


def numbered(label: str, earlier_uses: int) -> str:
    """Numbers a repeated label: ('web', 0) -> 'web'; ('web', 1) -> 'web (2)'."""
    return f"{label} ({earlier_uses + 1})" if earlier_uses else label


def _label_groups(database: sqlite3.Connection) -> None:
    """Labels each path by its stem, with as many folders before it as tell it from the others."""
    database.create_function("tail", 2, _tail)
    database.create_function("depth", 1, lambda group: group.count(b"/") + 1)
    database.create_function("last_part", 1, lambda group: group.rpartition(b"/")[2])
    database.execute(
        """INSERT INTO labels SELECT DISTINCT unlabelled_group, NULL FROM found
        WHERE unlabelled_group IS NOT NULL"""
    )
    (max_depth,) = database.execute("SELECT max(depth(unlabelled_group)) FROM labels").fetchone()
    for depth in range(1, (max_depth or 0) + 1):
        if not database.execute("SELECT 1 FROM labels WHERE label IS NULL").fetchone():
            return
        database.execute(
            """UPDATE labels SET label = tail(unlabelled_group, :depth)
            WHERE label IS NULL AND tail(unlabelled_group, :depth) IN (
                SELECT coalesce(label, tail(unlabelled_group, :depth)) AS candidate FROM labels
                GROUP BY candidate HAVING count(*) = 1
            )""",
            {"depth": depth},
        )
    database.execute("UPDATE labels SET label = last_part(unlabelled_group) WHERE label IS NULL")


def _tail(group: bytes, depth: int) -> bytes:
    if b"*" in group:  # The last part of a pattern says little.
        depth += 1
    return to_key("/".join(file_names.stem(from_key(group)).split("/")[-depth:]))
