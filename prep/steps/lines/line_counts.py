"""Lists the lines of documents, and counts the documents that have each."""

import itertools
from collections.abc import Callable, Iterator

import numpy as np

from prep.corpus import hashing
from prep.corpus.batches import Batch
from prep.corpus.document import Document
from prep.corpus.store import tables
from prep.corpus.store.tables import PassResult, Rows, Table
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
    return corpus.passes.over_keys("repeats", "Counting lines", _repeated, lines, max_repeats)[0]


def _repeated(stem: str, read: Callable[[], Iterator[Rows]], max_repeats: int) -> PassResult:
    common = tables.KeyCounts(read(), max_repeats)
    writer = tables.TableWriter(stem)
    for rows in read() if len(common) else ():
        documents = common.look_up(rows[:, 0])
        line, _, serial, span = rows[documents > 0].T
        writer.add(serial, span, documents[documents > 0], line)
    return writer.finish(), {}
