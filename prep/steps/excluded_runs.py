"""Finds the documents that share a long run of words with an excluded item.

A run is 50 letters from the start of a word of the item. A document is searched for it at every
letter, so it does not matter where either has its spaces and punctuation.
"""

import functools
import itertools
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from prep.corpus import tables
from prep.corpus.document import FIELD_END, Document
from prep.corpus.funnel import EXCERPT_CHARACTERS
from prep.corpus.letters import Letters
from prep.corpus.tables import Run

RUN_LETTERS = 50
MAX_RUNS = 20_000_000  # One for each word. Every worker holds them all.
MAX_INPUTS = 1 << 16

_CHUNK_OVERLAP = 1000  # Characters of a chunk that are searched again with the next one.
# Most windows are ruled out by one look at a table of flags, by the first bits of their hashes.
_FLAG_BITS = 24
_FLAG_SHIFT = np.uint64(64 - _FLAG_BITS)


class Match(NamedTuple):
    """The numbers of the excluded inputs that a document matches, and its text at the first."""

    inputs: set[int]
    text: str


def _letters(documents: Sequence[Document]) -> Iterator[tuple[Letters, Sequence[int]]]:
    """All their text, with the index of each text's document."""
    yield Letters([document.text for document in documents]), range(len(documents))
    for index, document in enumerate(documents):
        for before, chunk in itertools.pairwise(document.chunks()):
            yield Letters([before[-_CHUNK_OVERLAP:] + chunk]), [index]


def add_runs(items: Sequence[Document], inputs: Sequence[int], writer: tables.Writer) -> int:
    """Writes rows (run, number of the item's input), and returns how many."""
    count = 0
    for letters, indices in _letters(items):
        starts = letters.word_starts()
        starts = starts[starts + RUN_LETTERS <= letters.text_bounds[letters.owners(starts) + 1]]
        owners = np.take(indices, letters.owners(starts))
        writer.add(letters.hashes(starts, starts + RUN_LETTERS), np.take(inputs, owners))
        count += len(starts)
    return count


def is_short(item: Document) -> bool:
    """Whether no one field of it has a run. A quotation seldom joins fields just as we do."""
    return (
        not item.rest
        and np.diff(Letters(item.text.split(FIELD_END)).text_bounds).max() < RUN_LETTERS
    )


class Index:
    """The runs of all excluded items, in memory."""

    def __init__(self, table: Sequence[Run]) -> None:
        runs = np.empty(tables.row_count(table), np.uint64)
        self._inputs = np.empty(len(runs), np.uint16)
        self._flags = np.zeros(1 << _FLAG_BITS, bool)
        end = 0
        for rows in tables.read(table):
            start, end = end, end + len(rows)
            runs[start:end], self._inputs[start:end] = rows.T
            self._flags[rows[:, 0] >> _FLAG_SHIFT] = True
        self._runs = runs[:end]

    def matches(self, documents: Sequence[Document]) -> dict[int, Match]:
        """By the index of the document."""
        found: dict[int, Match] = {}
        for letters, indices in _letters(documents):
            hashes = letters.window_hashes(RUN_LETTERS)
            starts = np.flatnonzero(self._flags.take((hashes >> _FLAG_SHIFT).view(np.int64)))
            firsts = self._runs.searchsorted(hashes[starts])
            is_run = self._runs.take(firsts, mode="clip") == hashes[starts]
            starts, firsts = starts[is_run], firsts[is_run]
            owners = letters.owners(starts)
            ends = self._runs.searchsorted(hashes[starts], "right")
            is_inside = starts + RUN_LETTERS <= letters.text_bounds[owners + 1]
            hits = np.stack([owners, starts, firsts, ends], axis=1)[is_inside]
            for owner, start, first, end in hits.tolist():
                if indices[owner] not in found:
                    text = letters.text_from(start, EXCERPT_CHARACTERS)
                    found[indices[owner]] = Match(set(), text)
                found[indices[owner]].inputs.update(self._inputs[first:end].tolist())
        return found


@functools.lru_cache(maxsize=1)
def index_of(table: tuple[Run, ...]) -> Index:
    """Kept between a worker's tasks."""
    return Index(table)
