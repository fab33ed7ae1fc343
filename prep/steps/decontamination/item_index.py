"""Writes the rows of the index by which the pieces of excluded items are found.

A run is 50 letters from the start of a word. A long piece is found by any of its runs. A short one
is found only whole, and only if it is a lead: the item's first phrase, its longest piece, or a
question. Other short pieces support a lead.
"""

import functools
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from prep.corpus import hashing
from prep.corpus.letters import Letters, Places
from prep.corpus.store import lookups, tables
from prep.corpus.store.tables import Integers
from prep.steps.pii.addresses import MASKS

RUN_LETTERS = 50
OPENING_LETTERS = 15  # No shorter piece is a lead.
MIN_SHORT_LETTERS = 30  # Of a lead with the pieces that support it.
MIN_ANSWERED_LETTERS = 24  # The same, if it is a question and some do.
MAX_PIECE_LETTERS = 510  # The index holds half of a piece's size, in one byte.

# Each kind of row has its hashes combined with one of these. A run's has none.
OPENING, LEAD, OTHER_PIECE = hashing.mix_bits(range(3))

_MIN_LEAD_WORDS = 3
_MIN_OTHER_LETTERS = 2
_MIN_UNMASKED_LETTERS = 10  # Of a run or a lead. Any masked text has the masks themselves.

Flags = NDArray[np.bool_]


class Pieces(NamedTuple):
    """Stretches of letters that identify items.

    Attributes:
      starts, ends: The bounds of each piece, in letters.
      sizes: What a match with part of a long piece is a share of. It is usually the piece's length.
      is_slot: Whether it is a single run around what fills a template.
    """

    starts: Places
    ends: Places
    sizes: Places
    is_slot: Flags

    def only(self, is_kept: Flags) -> "Pieces":
        starts, ends, sizes, is_slot = self
        return Pieces(starts[is_kept], ends[is_kept], sizes[is_kept], is_slot[is_kept])


@functools.cache
def _mask_hashes() -> list[tuple[int, int]]:
    """Returns the number of letters of each mask, and their hash."""
    masks = [Letters([mask]) for mask in MASKS]
    return [(len(mask), int(mask.window_hashes(len(mask))[0])) for mask in masks]


class ItemFields:
    """The strings of a batch of items, as letters.

    Attributes:
      texts: The strings of all the items, in order.
      items: The number of each string's item.
      keys: The key of each item.
      words: The letter at which each word starts, and then the number of letters.
      starts, ends: The bounds of each string, in letters.
    """

    def __init__(self, texts: Sequence[str], items: Places, keys: Integers) -> None:
        self.texts, self.items, self.keys = texts, items, keys
        self.letters = Letters(texts)
        self.words = self.letters.word_bounds()
        self.starts, self.ends = self.letters.text_bounds[:-1], self.letters.text_bounds[1:]

    def item_at(self, letters: Places) -> Places:
        return self.items[self.letters.owners(letters)]

    def covered(self, starts: Places, ends: Places) -> Flags:
        """Flags the letters that lie in any of these stretches."""
        opened, closed = (np.bincount(at, minlength=len(self.letters) + 1) for at in (starts, ends))
        return (opened - closed).cumsum()[:-1] > 0

    def runs_in(self, starts: Places, ends: Places) -> tuple[Places, Places]:
        """Returns where the runs of these stretches start, and the number of each one's stretch.

        The last run of a stretch ends with it, wherever that starts.
        """
        long = np.flatnonzero(ends - starts >= RUN_LETTERS)
        last_runs = ends[long] - RUN_LETTERS
        words, stretches = lookups.ranges(
            self.words.searchsorted(starts[long]), self.words.searchsorted(last_runs)
        )
        return np.append(self.words[words], last_runs), np.append(long[stretches], long)

    def add_runs(self, pieces: Pieces, writer: tables.TableWriter) -> Places:
        """Writes rows (hash, item's key, half of the size). Returns the items that have any."""
        runs, numbers = self.runs_in(pieces.starts, pieces.ends)
        sizes = pieces.sizes
        is_telling = self._count_unmasked(runs, runs + RUN_LETTERS) >= _MIN_UNMASKED_LETTERS
        if not is_telling.all():
            runs, numbers = runs[is_telling], numbers[is_telling]
            is_left_out = ~self.covered(runs, runs + RUN_LETTERS)
            sizes = sizes - count_within(is_left_out, pieces.starts, pieces.ends)
        items, halves = self.item_at(runs), np.minimum(sizes, MAX_PIECE_LETTERS)[numbers] // 2
        writer.add(self.letters.hashes(runs, runs + RUN_LETTERS), self.keys[items], halves)
        return items

    def add_short_pieces(self, pieces: Pieces, writer: tables.TableWriter) -> Places:
        """Writes the rows of the short pieces among `pieces`. Returns the items with a lead.

        In place of its size, a lead's row has whether it is a question.
        """
        is_telling = self._count_unmasked(pieces.starts, pieces.ends) > 0
        starts, ends, *_ = pieces.only(is_telling & ~pieces.is_slot)
        sizes, items = ends - starts, self.item_at(starts)
        hashes, keys = self.letters.hashes(starts, ends), self.keys[items]
        leads = np.fromiter(self._leads(starts, ends, items, hashes), np.intp)
        openings = self.letters.hashes(starts[leads], starts[leads] + OPENING_LETTERS)
        writer.add(openings ^ OPENING, np.zeros_like(openings), sizes[leads])
        are_questions = [self.letters.ends_question(end - 1) for end in ends[leads].tolist()]
        writer.add(hashes[leads] ^ LEAD, keys[leads], are_questions)
        is_other = (sizes >= _MIN_OTHER_LETTERS) & (sizes < RUN_LETTERS)
        is_other &= np.isin(items, items[leads])
        writer.add(other_piece_keys(hashes, keys)[is_other], keys[is_other], sizes[is_other])
        return items[leads]

    @functools.cached_property
    def _is_unmasked(self) -> Flags:
        is_mask = np.zeros(len(self.letters), bool)
        for size, mask in _mask_hashes():
            starts = np.flatnonzero(self.letters.window_hashes(size) == np.uint64(mask))
            if len(starts):
                is_mask |= self.covered(starts, starts + size)
        return ~is_mask

    def _count_unmasked(self, starts: Places, ends: Places) -> Places:
        return count_within(self._is_unmasked, starts, ends)

    def _leads(
        self, starts: Places, ends: Places, items: Places, hashes: Integers
    ) -> Iterator[int]:
        """Yields the numbers of the pieces that are leads, and have enough support to be found."""
        sizes, unmasked = (ends - starts).tolist(), self._count_unmasked(starts, ends).tolist()
        words = (self.words.searchsorted(ends) - self.words.searchsorted(starts)).tolist()
        by_item = defaultdict(list)
        for piece in starts.argsort(kind="stable").tolist():
            by_item[items[piece]].append(piece)
        for pieces in by_item.values():
            short = {
                hashes[piece]: sizes[piece]
                for piece in pieces
                if _MIN_OTHER_LETTERS <= sizes[piece] < RUN_LETTERS
            }
            phrases = [piece for piece in pieces if words[piece] >= _MIN_LEAD_WORDS]
            foremost = *phrases[:1], max(pieces, key=sizes.__getitem__)
            for piece in phrases:
                if not OPENING_LETTERS <= sizes[piece] < RUN_LETTERS:
                    continue
                is_question = self.letters.ends_question(ends[piece] - 1)
                is_answered = is_question and len(short) > 1
                enough = MIN_ANSWERED_LETTERS if is_answered else MIN_SHORT_LETTERS
                is_telling = unmasked[piece] >= _MIN_UNMASKED_LETTERS
                if (
                    is_telling
                    and (is_question or piece in foremost)
                    and sum(short.values()) >= enough
                ):
                    yield piece


def count_within(flags: Flags, starts: Places, ends: Places) -> Places:
    """Returns the number of flagged letters in each stretch."""
    before = np.append(0, flags.cumsum())
    return np.asarray(before[ends] - before[starts])


def other_piece_keys(hashes: Integers, item_keys: Integers) -> Integers:
    """Returns the index keys of supporting pieces.

    They include the item's key, since such a piece is looked for only beside its item's lead.
    """
    return hashing.mix_bits(hashes ^ OTHER_PIECE) ^ item_keys
