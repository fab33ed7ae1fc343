"""Lists the lines of documents, and counts the documents that have each."""

import itertools
from collections.abc import Callable, Iterator

import numpy as np

from prep.corpus import hashing, tables
from prep.corpus.batches import Batch
from prep.corpus.document import Document
from prep.corpus.tables import Found, Integers, Rows
from prep.matchers.repeated_lines import SIZE_BITS


def _whole_lines(document: Document) -> Iterator[tuple[list[str], int, int]]:
    """For each chunk: the lines that its ends do not cut, where they start, and where it ends."""
    chunks, offset = itertools.chain(document.chunks(), [""]), 0
    for chunk, following in itertools.pairwise(chunks):
        lines, start = chunk.split("\n"), offset
        if following and not following.lstrip(" \t").startswith("\n"):
            lines.pop()
        if offset and lines:
            start += len(lines.pop(0)) + 1
        offset += len(chunk)
        yield lines, start, offset


def add_rows(batch: Batch, copies_count_once: bool, writer: tables.Writer) -> None:
    """Writes (line, what its document counts as, serial, span with its line end) for each line."""
    lines: list[str] = []
    chunks = []  # Of each: its number of lines, their start, its end, and its document's two cells.
    for document in batch:
        identity = hashing.of_text(document.chunks()) if copies_count_once else document.serial
        for found, start, end in _whole_lines(document):
            lines += found
            chunks.append((len(found), start, end, identity, document.serial))
            if document.rest or document is batch[-1]:
                _write(lines, np.array(chunks, np.uint64), writer)
                lines, chunks = [], []


def _write(lines: list[str], chunks: Rows, writer: tables.Writer) -> None:
    counts = chunks[:, 0].astype(np.intp)
    _, first_starts, chunk_ends, identities, serials = chunks.repeat(counts, axis=0).T
    sizes = np.fromiter(map(len, lines), np.uint64, len(lines)) + np.uint64(1)
    running = np.concatenate([np.zeros(1, np.uint64), sizes.cumsum()])
    starts = running[:-1] - running[counts.cumsum() - counts].repeat(counts) + first_starts
    spans = starts << np.uint64(SIZE_BITS) | np.minimum(sizes, chunk_ends - starts)
    stripped = list(map(str.strip, lines))
    has_text = np.fromiter(map(bool, stripped), bool, len(lines))
    hashes = hashing.of_lines(filter(None, stripped))
    writer.add(hashes, identities[has_text], serials[has_text], spans[has_text])


def repeated(stem: str, read: Callable[[], Iterator[Rows]], max_repeats: int) -> Found:
    """Rows (serial, span, number of documents) of the lines that are in too many documents."""
    # A line that spans stretches has a count for each, and the last is its whole.
    counts = {line: count for found in _common_lines(read(), max_repeats) for line, count in found}
    common, documents = (np.fromiter(cells, np.uint64) for cells in (counts, counts.values()))
    writer = tables.Writer(stem)
    for rows in read() if counts else ():
        nearest = np.minimum(common.searchsorted(rows[:, 0]), len(common) - 1)
        is_common = common[nearest] == rows[:, 0]
        writer.add(rows[is_common, 2], rows[is_common, 3], documents[nearest[is_common]])
    return writer.finish(), {}


def _common_lines(
    stretches: Iterator[Rows], max_repeats: int
) -> Iterator[Iterator[tuple[int, int]]]:
    previous: Integers | None = None
    previous_count = 0
    for rows in stretches:
        starts = np.flatnonzero(tables.starts_of_groups(rows[:, :1]))
        is_new_document = tables.starts_of_groups(rows[:, :2], previous)
        counts = np.add.reduceat(is_new_document, starts, dtype=np.int64)
        if previous is not None and previous[0] == rows[0, 0]:
            counts[0] += previous_count
        is_common = counts > max_repeats
        yield zip(rows[starts[is_common], 0].tolist(), counts[is_common].tolist(), strict=True)
        previous, previous_count = rows[-1, :2], counts[-1]
