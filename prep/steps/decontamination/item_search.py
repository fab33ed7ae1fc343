"""Finds the pieces of excluded items in documents. `item_pieces.py` says what those are.

A document is searched for a run at every letter, so it does not matter where either has its spaces
and punctuation. A short piece must start and end with a word. A document from which steps took
lines is also searched as it was before, since a gap breaks the runs across it.

    A document that has                                              is dropped
    four fifths of a long piece, or 400 letters of it                always
    two thirds of it, or 65 letters                                  unless that is a common phrase
    a short lead with its support nearby, in 40 letters              always
    the same in 30 letters, or a question and its answer in 24       unless that is a common phrase

Digits count as letters, and a Chinese, Japanese or Korean character as two.
"""

import bisect
import functools
import itertools
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from prep.corpus.document import Document
from prep.corpus.letters import Letters, Places, fold_text
from prep.corpus.store import lookups, tables
from prep.corpus.store.tables import Integers, TableRun
from prep.steps.decontamination import item_index
from prep.steps.decontamination.item_index import (
    MIN_ANSWERED_LETTERS,
    MIN_SHORT_LETTERS,
    OPENING_LETTERS,
    RUN_LETTERS,
)
from prep.steps.pii import addresses
from prep.steps.quality import c4

MAX_WORDS = 20_000_000  # Each gives about one row of the index, and every worker holds them all.
CERTAIN = 0  # As a match's `phrase`.

# So much of a long piece is a quotation, however many documents have it.
_CERTAIN_SHARE, _CERTAIN_LETTERS = 0.8, 400
# In speeches, most shorter overlaps are chance, as in "I refer you to the report of the Secretary".
_MIN_SHARE, _MIN_LETTERS = 2 / 3, 65
_CERTAIN_SHORT_LETTERS = 40  # Of a lead with its support.
_NEARBY_WORDS = 100  # How far from its lead an item's other pieces are looked for.
_MIN_SHARE_LEFT = 1 / 3  # Of a match in a text from which steps have since taken some.
_MIN_PART_CHARACTERS = 25  # Of a line that was cut. A shorter part may be there by chance.
_CHUNK_OVERLAP = 1000  # Characters of a chunk that are searched again with the next one.
# Most hashes are ruled out by one look at a table of flags, by their first bits.
_FLAG_BITS = 24
_FLAG_SHIFT = np.uint64(64 - _FLAG_BITS)


class Match(NamedTuple):
    """A part of an excluded item that was found in a document.

    Attributes:
      owner: The number of the text that it is in.
      item: The item's key.
      letter: Where it starts in that text.
      phrase: `CERTAIN`; or the hash of what matched, which counts only if few documents have it.
      text: What matched, from its first letter to its last.
    """

    owner: int
    item: int
    letter: int
    phrase: int
    text: str

    @property
    def has_mask(self) -> bool:
        return any(mask in self.text for mask in addresses.MASKS)


def _searched_texts(document: Document) -> Iterator[str]:
    yield document.text
    for before, chunk in itertools.pairwise(document.chunks()):
        yield before[-_CHUNK_OVERLAP:] + chunk


def text_at(document: Document, chunk: int, letter: int, size: int) -> str:
    """Returns at most `size` characters from where a match starts."""
    text = next(itertools.islice(_searched_texts(document), chunk, None))
    return Letters([text]).text_from(letter, size)


def _start_after_cuts(matched: str, text: str) -> int | None:
    """Returns the letter at which a match starts in a text that has since lost lines or passages.

    Returns None if too little of the match is left.
    """
    lines = [c4.CITATION.sub("", line).strip() for line in matched.splitlines()]
    lines = [line for line in lines if any(map(str.isalnum, line))]
    left = [part for line in lines for part in _parts_left(line, text)]
    if not left or sum(map(len, left)) < _MIN_SHARE_LEFT * sum(map(len, lines)):
        return None
    return len(Letters([text[: text.index(max(left, key=len))]]))


def _parts_left(line: str, text: str) -> Iterator[str]:
    """Yields a line if the text has it, or else the long parts of it that the text has."""
    start, shortest = 0, min(_MIN_PART_CHARACTERS, len(line))
    while start + shortest <= len(line):
        end = start + shortest
        if line[start:end] in text:
            longer = range(end + 1, len(line) + 1)
            end += bisect.bisect(longer, False, key=lambda end: line[start:end] not in text)
            yield line[start:end]
            start = end
        else:
            start += 1


class Index:
    """The rows of all excluded items, in memory."""

    def __init__(self, table: Sequence[TableRun], items: Sequence[TableRun]) -> None:
        self._item_keys = np.unique(
            np.concatenate([np.zeros(1, np.uint64), *(rows[:, 0] for rows in tables.read(items))])
        )
        hashes = np.empty(tables.row_count(table), np.uint64)
        self._items = np.empty(len(hashes), np.uint32)
        self._sizes = np.empty(len(hashes), np.uint8)
        self._flags = np.zeros(1 << _FLAG_BITS, bool)
        end = 0
        for rows in tables.read(table):
            start, end = end, end + len(rows)
            hashes[start:end], self._sizes[start:end] = rows[:, 0], rows[:, 2]
            self._items[start:end] = self._item_keys.searchsorted(rows[:, 1])
            self._flags[rows[:, 0] >> _FLAG_SHIFT] = True
        self._hashes = hashes[:end]

    def matches(self, documents: Sequence[Document]) -> Iterator[tuple[int, Match]]:
        """Yields (chunk number, match). A match's `owner` is its document's place in the batch."""
        for match in self._matches(Letters([document.text for document in documents])):
            yield 0, match
        for owner, document in enumerate(documents):
            texts = itertools.islice(_searched_texts(document), 1, None)
            for chunk, text in enumerate(texts, 1):
                for match in self._matches(Letters([text])):
                    yield chunk, match._replace(owner=owner)
        if any(document.uncut_text for document in documents):
            final_text = functools.cache(lambda owner: fold_text(documents[owner].text))
            for match in self._matches(Letters([document.uncut_text for document in documents])):
                if (letter := _start_after_cuts(match.text, final_text(match.owner))) is not None:
                    yield 0, match._replace(letter=letter)

    def _matches(self, letters: Letters) -> Iterator[Match]:
        for match in itertools.chain(self._long_matches(letters), self._short_matches(letters)):
            yield match._replace(letter=match.letter - int(letters.text_bounds[match.owner]))

    def _look_up(self, hashes: Integers) -> tuple[Places, Places]:
        """Returns the rows that have any of the hashes, as (places in `hashes`, row numbers)."""
        likely = np.flatnonzero(self._flags.take((hashes >> _FLAG_SHIFT).view(np.int64)))
        firsts = self._hashes.searchsorted(hashes[likely])
        is_there = self._hashes.take(firsts, mode="clip") == hashes[likely]
        present = likely[is_there]
        ends = self._hashes.searchsorted(hashes[present], "right")
        rows, numbers = lookups.ranges(firsts[is_there], ends)
        return present[numbers], rows

    def _long_matches(self, letters: Letters) -> Iterator[Match]:
        starts, rows = self._look_up(letters.window_hashes(RUN_LETTERS))
        owners = letters.owners(starts)
        is_inside = starts + RUN_LETTERS <= letters.text_bounds[owners + 1]
        # A piece is known by its item and its size. A run that a text repeats counts once.
        hits = np.stack([owners, self._items[rows], self._sizes[rows], starts, rows], 1)[is_inside]
        hits = hits[np.unique(hits[:, 0] * len(self._hashes) + hits[:, 4], return_index=True)[1]]
        hits = hits[np.lexsort(hits.T[::-1])]
        firsts = np.flatnonzero(tables.starts_of_groups(hits[:, :3]))
        if not len(firsts):
            return
        new_letters = np.minimum(np.diff(hits[:, 3], prepend=0), RUN_LETTERS)
        new_letters[firsts] = RUN_LETTERS
        covered = np.add.reduceat(new_letters, firsts).tolist()
        phrases = np.minimum.reduceat(self._hashes[hits[:, 4]], firsts).tolist()
        ends = (np.maximum.reduceat(hits[:, 3], firsts) + RUN_LETTERS).tolist()
        for (owner, item, half_size, start, _), end, size, phrase in zip(
            hits[firsts].tolist(), ends, covered, phrases, strict=True
        ):
            if size >= min(_MIN_SHARE * 2 * half_size, _MIN_LETTERS):
                is_certain = size >= min(_CERTAIN_SHARE * 2 * half_size, _CERTAIN_LETTERS)
                key, text = int(self._item_keys[item]), letters.text_between(start, end)
                yield Match(owner, key, start, CERTAIN if is_certain else phrase, text)

    def _short_matches(self, letters: Letters) -> Iterator[Match]:
        words = letters.word_bounds()
        starts = words[words + OPENING_LETTERS <= len(letters)]
        openings = letters.hashes(starts, starts + OPENING_LETTERS)
        hits, rows = self._look_up(openings ^ item_index.OPENING)
        starts, ends = starts[hits], starts[hits] + self._sizes[rows]
        fits = ends <= letters.text_bounds[letters.owners(starts) + 1]
        fits &= words.take(words.searchsorted(ends), mode="clip") == ends
        starts, ends = starts[fits], ends[fits]
        hits, rows = self._look_up(letters.hashes(starts, ends) ^ item_index.LEAD)
        for start, end, row in zip(starts[hits].tolist(), ends[hits].tolist(), rows, strict=True):
            item, owner = int(self._item_keys[self._items[row]]), int(letters.owners(start))
            others = self._supporting_letters(letters, words, range(start, end), item)
            size, is_answered = end - start + others, others and self._sizes[row]
            text = letters.text_between(start, end)
            if others and size >= _CERTAIN_SHORT_LETTERS:
                yield Match(owner, item, start, CERTAIN, text)
            elif size >= (MIN_ANSWERED_LETTERS if is_answered else MIN_SHORT_LETTERS):
                yield Match(owner, item, start, int(self._hashes[row]), text)

    def _supporting_letters(self, letters: Letters, words: Places, lead: range, item: int) -> int:
        """Returns the size of the item's other short pieces that stand near its lead."""
        owner = letters.owners(lead.start)
        first, last = words.searchsorted(letters.text_bounds[owner : owner + 2])
        middle = words.searchsorted(lead.start)
        nearby = words[max(first, middle - _NEARBY_WORDS) : min(last, middle + _NEARBY_WORDS) + 1]
        later, earlier = lookups.ranges(
            np.arange(1, len(nearby) + 1), nearby.searchsorted(nearby + RUN_LETTERS)
        )
        starts, ends = nearby[earlier], nearby[later]
        is_apart = (ends <= lead.start) | (starts >= lead.stop)
        hashes = letters.hashes(starts[is_apart], ends[is_apart])
        hashes = hashes[hashes != letters.hashes(np.array([lead.start]), np.array([lead.stop]))]
        _, rows = self._look_up(item_index.other_piece_keys(hashes, np.array(item, np.uint64)))
        return int(self._sizes[np.unique(rows)].sum())


@functools.lru_cache(maxsize=1)
def index_of(table: tuple[TableRun, ...], items: tuple[TableRun, ...]) -> Index:
    """Returns the index of these tables, which a worker keeps between its tasks."""
    return Index(table, items)
