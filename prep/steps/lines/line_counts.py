"""Lists the lines of documents, and counts the documents that have each."""

import itertools
from collections.abc import Callable, Iterator, Mapping

import numpy as np

from prep.corpus import hashing
from prep.corpus.batches import Batch
from prep.corpus.document import Document
from prep.corpus.store import lookups, tables
from prep.corpus.store.tables import PassResult, Rows, Table
from prep.runners import split_keys
from prep.steps.lines import code_lines
from prep.steps.matcher import StoredCorpus

SIZE_BITS = 22  # A span is one cell: its start, and then its size, which a chunk bounds.
SPARED = 0  # As a row's number of documents, it cancels the other row of its span.


def _whole_lines(document: Document) -> Iterator[tuple[list[str], int, int]]:
    """Yields for each chunk: the lines that its ends do not cut, their start, and its end."""
    chunks, offset = itertools.chain(document.chunks(), [""]), 0
    for chunk, following in itertools.pairwise(chunks):
        lines, start = chunk.split("\n"), offset
        if following and not following.lstrip(" \t").startswith("\n"):
            lines.pop()
        if offset and lines:
            start += len(lines.pop(0)) + 1
        offset += len(chunk)
        yield lines, start, offset


def add_rows(batch: Batch, copies_count_once: bool, writer: tables.TableWriter) -> None:
    """Writes (line, what its document counts as, serial, span with its line end) for each line.

    Code is left out, so it is neither counted nor removed.
    """
    documents = [document for document in batch if not code_lines.is_source_file(document)]
    lines: list[str] = []
    chunks = []  # Of each: its number of lines, their start, its end, and its document's two cells.
    for document in documents:
        identity = hashing.hash_text(document.chunks()) if copies_count_once else document.serial
        finder = code_lines.CodeFinder()
        for chunk_lines, start, end in _whole_lines(document):
            for number in finder.code_among(chunk_lines):
                chunk_lines[number] = " " * len(chunk_lines[number])
            lines += chunk_lines
            chunks.append((len(chunk_lines), start, end, identity, document.serial))
            if document.rest or document is documents[-1]:
                _write(lines, np.array(chunks, np.uint64), writer)
                lines, chunks = [], []


def _write(lines: list[str], chunks: Rows, writer: tables.TableWriter) -> None:
    counts = chunks[:, 0].astype(np.intp)
    _, first_starts, chunk_ends, identities, serials = chunks.repeat(counts, axis=0).T
    sizes = np.fromiter(map(len, lines), np.uint64, len(lines)) + np.uint64(1)
    running = np.concatenate([np.zeros(1, np.uint64), sizes.cumsum()])
    starts = running[:-1] - running[counts.cumsum() - counts].repeat(counts) + first_starts
    spans = starts << np.uint64(SIZE_BITS) | np.minimum(sizes, chunk_ends - starts)
    stripped = list(map(str.strip, lines))
    has_text = np.fromiter(map(bool, stripped), bool, len(lines))
    hashes = hashing.hash_lines(filter(None, stripped))
    writer.add(hashes, identities[has_text], serials[has_text], spans[has_text])


def in_many_documents(lines: Table, max_repeats: int, corpus: StoredCorpus) -> Table:
    """Returns rows (serial, span, number of documents, line) for lines in too many documents."""
    passes, title = corpus.passes, "Counting lines"
    pieces = split_keys.over_pieces(passes, "commonest-lines", title, lines)
    totals = {line: split_keys.total_values(notes) for line, notes in pieces.items()}
    arguments = max_repeats, {line: count for line, count in totals.items() if count > max_repeats}
    return passes.over_keys("repeats", title, _repeated, lines, *arguments, splits_keys=True)[0]


def _repeated(
    stem: str, read: Callable[[], Iterator[Rows]], max_repeats: int, totals: Mapping[int, int]
) -> PassResult:
    """`totals` has, by rising hash, the documents of the lines that several tasks share."""
    common = lookups.KeyCounts(read(), max_repeats)
    shared = np.fromiter(totals, np.uint64), np.fromiter(totals.values(), np.uint64)
    writer = tables.TableWriter(stem)
    for rows in read() if len(common) or totals else ():
        documents = np.maximum(common.look_up(rows[:, 0]), lookups.look_up(*shared, rows[:, 0]))
        line, _, serial, span = rows[documents > 0].T
        writer.add(serial, span, documents[documents > 0], line)
    return writer.finish(), {}
