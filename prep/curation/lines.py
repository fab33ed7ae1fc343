"""`max_line_repeats`: finds the lines that many documents have, and takes them out.

Lines are compared without the white space around them, and blank ones are left alone.
"""

import itertools
from collections.abc import Callable, Iterator

import numpy as np

from prep.curation import hashing, tables
from prep.curation.funnel import Funnel
from prep.curation.tables import Integers, Rows, Run
from prep.sources.document import Document, from_chunks


def _by_chunk(document: Document) -> Iterator[tuple[list[str], list[int]]]:
    """Each chunk's lines, and the places of those that are neither blank nor cut by its ends."""
    chunks = itertools.chain(document.chunks(), [""])
    for number, (chunk, following) in enumerate(itertools.pairwise(chunks)):
        lines = chunk.split("\n")
        is_last_whole = not following or following.lstrip(" \t").startswith("\n")
        whole = range(1 if number else 0, len(lines) if is_last_whole else len(lines) - 1)
        yield lines, [place for place in whole if lines[place].strip()]


def _hashes(lines: list[str], places: list[int]) -> Integers:
    return hashing.of_lines(lines[place].strip() for place in places)


def add_rows(documents: list[Document], copies_count_once: bool, writer: tables.Writer) -> None:
    """Writes (line, what its document counts as, serial) for each line."""
    hashes, sizes, owners = [], [], []
    for document in documents:
        identity = hashing.of_text(document.chunks()) if copies_count_once else document.serial
        for lines, places in _by_chunk(document):
            hashes.append(_hashes(lines, places))
            sizes.append(len(places))
            owners.append((identity, document.serial))
            if document.rest or document is documents[-1]:
                repeated = np.array(owners, np.uint64).repeat(sizes, axis=0)
                writer.add(np.concatenate(hashes), *repeated.T)
                hashes, sizes, owners = [], [], []


def repeated(read: Callable[[], Iterator[Rows]], max_repeats: int, stem: str) -> list[Run]:
    """Rows (serial, line) for the lines to take out. `read` gives some lines' rows, sorted."""
    common = np.concatenate([np.empty(0, np.uint64), *_common_lines(read(), max_repeats)])
    writer = tables.Writer(stem)
    for rows in read() if len(common) else ():
        nearest = common.take(common.searchsorted(rows[:, 0]), mode="clip")
        found = rows[nearest == rows[:, 0]]
        writer.add(found[:, 2], found[:, 0])
    return writer.finish()


def _common_lines(stretches: Iterator[Rows], max_repeats: int) -> Iterator[Integers]:
    previous, previous_count = None, 0
    for rows in stretches:
        starts = np.flatnonzero(tables.starts_of_groups(rows[:, :1]))
        is_new_document = tables.starts_of_groups(rows[:, :2], previous)
        counts = np.add.reduceat(is_new_document, starts, dtype=np.int64)
        if previous is not None and previous[0] == rows[0, 0]:
            counts[0] += previous_count
        yield rows[starts[counts > max_repeats], 0]
        previous, previous_count = rows[-1, :2], counts[-1]


def without(document: Document, unwanted: set[int], funnel: Funnel, folder: str | None) -> Document:
    """The document without the lines of these hashes. A long one waits in `folder`."""

    def chunks() -> Iterator[str]:
        for number, (lines, places) in enumerate(_by_chunk(document)):
            hashes = zip(places, _hashes(lines, places).tolist(), strict=True)
            removed = [place for place, own in hashes if own in unwanted]
            funnel.counts.lines_removed += len(removed)
            if removed and number == 0:
                funnel.show("max_line_repeats: a line was taken out", document, lines[removed[0]])
            gone = set(removed)
            yield "\n".join(line for place, line in enumerate(lines) if place not in gone)

    return from_chunks(document, chunks(), folder)
