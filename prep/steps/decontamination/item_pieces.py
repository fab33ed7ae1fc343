"""Decides what identifies an excluded item.

An item is a record, and its fields are its strings. Taking out templates, which many items share,
and stock text, leaves the item's pieces:

    'Decide if it follows from the premises. All herons wade, and ...' -> 'All herons wade, and ...'

`item_index.py` says how those are found.
"""

import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from prep.corpus.document import FIELD_END
from prep.corpus.letters import Places
from prep.corpus.store import lookups, tables
from prep.corpus.store.tables import Integers
from prep.steps.decontamination import item_edits, stock_text
from prep.steps.decontamination.item_index import (
    MIN_SHORT_LETTERS,
    RUN_LETTERS,
    Flags,
    ItemFields,
    Pieces,
    count_within,
)
from prep.steps.quality import c4

MAX_UNSHARED_ITEMS = 2
INPUT_BITS = 16  # An item's key ends in the number of its input.
SHARE_SCALE = 1 << 32  # A table holds a share as a multiple of its inverse.

_LABEL = re.compile(r"\A[\s#*]*[^\W\d]{1,12}( \d+)?[:\uff1a]")  # As 'Q:' or 'Answer 2:'.
_SENTENCE_END = re.compile(r"(?<=[a-z]{3}[.!?:])\s+|\u3002")
# A passage with several questions is shared too, and so is a prompt with tests in several
# programming languages. Unlike an instruction, each belongs to a small share of its input.
_MIN_PASSAGE_LETTERS = 250
_MAX_SHARE_OF_PASSAGE, _MAX_SHARE_OF_PROMPT = 0.5, 0.25
_FEW_ITEMS = 50
_MAX_ITEMS, _MAX_SHARE_OF_MANY_ITEMS = 200, 0.025  # For text that more than a few items have.


class Sharing(NamedTuple):
    """The spans that more than `MAX_UNSHARED_ITEMS` items have.

    Attributes:
      spans: Their hashes, in order.
      items: How many items have each.
      shares: The greatest share of one input's items that does, times `SHARE_SCALE`.
    """

    spans: Integers
    items: Integers
    shares: Integers


def key_of(text_hash: int, input_number: int) -> int:
    """Returns an item's key: the hash of its text, with its input's number in the low bits."""
    return text_hash >> INPUT_BITS << INPUT_BITS | input_number


def _fields_of(text: str) -> list[str]:
    """Returns an item's strings, then the questions and labelled lines of any prompts in them."""
    strings = text.split(FIELD_END)
    prompts = (string for string in strings if "\n" in string or _LABEL.match(string))
    prompt_parts = []
    for line in (line for prompt in prompts for line in prompt.splitlines()):
        bare = _LABEL.sub("", line, 1).strip()
        if bare.endswith(("?", "\uff1f")):
            prompt_parts.append(_SENTENCE_END.split(bare)[-1])
        elif _LABEL.match(line):
            prompt_parts.append(bare)
    return [*strings, *prompt_parts]


class Items:
    """A batch of excluded items.

    Args:
      texts: Each item's fields, joined by `FIELD_END`.
      keys: Each item's `key_of`.
    """

    def __init__(self, texts: Sequence[str], keys: Integers) -> None:
        fields = list(map(_fields_of, texts))
        items = np.arange(len(texts)).repeat(list(map(len, fields)))
        self._fields = ItemFields([field for strings in fields for field in strings], items, keys)
        self._letters, self._words = self._fields.letters, self._fields.words

    @property
    def word_count(self) -> int:
        return len(self._words) - 1

    def spans(self) -> tuple[Integers, Integers]:
        """Returns the hash of each run and of each short field, and its item's key."""
        starts, ends = self._spans()
        return self._letters.hashes(starts, ends), self._fields.keys[self._fields.item_at(starts)]

    def add_index_rows(
        self, sharing: Sharing, line_rules: Sequence[c4.LineRules], writer: tables.TableWriter
    ) -> Flags:
        """Writes the rows of the index, and flags the items that can be found by them."""
        pieces = self._pieces(sharing)
        can_be_found = np.zeros(len(self._fields.keys), bool)
        can_be_found[self._fields.add_runs(pieces, writer)] = True
        can_be_found[self._fields.add_short_pieces(pieces, writer)] = True
        item_edits.add_index_rows(self._fields, pieces, line_rules, writer)
        return can_be_found

    def _pieces(self, sharing: Sharing) -> Pieces:
        """Returns what identifies the items: distinctive text, shared prompts, and slots."""
        starts, ends = self._spans()
        hashes = self._letters.hashes(starts, ends)
        items_with_span = lookups.look_up(sharing.spans, sharing.items, hashes)
        shares = lookups.look_up(sharing.spans, sharing.shares, hashes) / SHARE_SCALE
        is_in_many = (items_with_span > _FEW_ITEMS) & (shares >= _MAX_SHARE_OF_MANY_ITEMS)
        is_in_many |= items_with_span > _MAX_ITEMS

        def covered_by(is_chosen: Flags) -> Flags:
            return self._fields.covered(starts[is_chosen], ends[is_chosen])

        stock = stock_text.window_starts(self._letters)
        is_stock = self._fields.covered(stock, stock + stock_text.WINDOW_LETTERS)
        is_shared = covered_by(items_with_span > 0)
        is_template = covered_by(is_in_many | (shares >= _MAX_SHARE_OF_PROMPT))
        in_passage = is_shared & ~covered_by(is_in_many | (shares >= _MAX_SHARE_OF_PASSAGE))
        is_distinct = ~is_shared | self._in_long_stretches(in_passage, _MIN_PASSAGE_LETTERS)

        distinct_starts, distinct_ends = self._whole_words(is_distinct & ~is_stock)
        distinct = Pieces(
            distinct_starts,
            distinct_ends,
            distinct_ends - distinct_starts,
            np.zeros(len(distinct_ends), bool),
        )
        prompts = self._prompts(~is_distinct & ~is_template & ~is_stock, is_distinct | ~is_template)
        is_telling = (items_with_span == 0) & (ends - starts == RUN_LETTERS)
        is_telling &= ~(is_stock[starts] & is_stock[ends - 1])
        runs = self._runs_around_slots(
            starts[is_telling], distinct_starts[distinct.sizes >= RUN_LETTERS]
        )
        slots = Pieces(
            runs, runs + RUN_LETTERS, np.full_like(runs, RUN_LETTERS), np.ones(len(runs), bool)
        )
        return Pieces._make(map(np.concatenate, zip(distinct, prompts, slots, strict=True)))

    def _spans(self) -> tuple[Places, Places]:
        fields = self._fields
        sizes = fields.ends - fields.starts
        is_short = (sizes > 0) & (sizes < RUN_LETTERS)
        runs, _ = fields.runs_in(fields.starts, fields.ends)
        # Those that end with a word show where a template ends.
        to_word_ends = self._words[self._words >= RUN_LETTERS] - RUN_LETTERS
        owners = self._letters.owners
        runs = np.union1d(
            runs, to_word_ends[owners(to_word_ends) == owners(to_word_ends + RUN_LETTERS - 1)]
        )
        return (
            np.concatenate([runs, fields.starts[is_short]]),
            np.concatenate([runs + RUN_LETTERS, fields.ends[is_short]]),
        )

    def _stretches(self, flags: Flags) -> tuple[Places, Places]:
        """Returns the starts and ends of the stretches of flagged letters, each in one field."""
        changes = np.flatnonzero(flags[1:] != flags[:-1]) + 1
        bounds = np.union1d(changes, self._letters.text_bounds)
        is_flagged = flags[bounds[:-1]]
        return bounds[:-1][is_flagged], bounds[1:][is_flagged]

    def _in_long_stretches(self, flags: Flags, min_letters: int) -> Flags:
        starts, ends = self._stretches(flags)
        is_long = ends - starts >= min_letters
        return self._fields.covered(starts[is_long], ends[is_long])

    def _whole_words(self, flags: Flags) -> tuple[Places, Places]:
        """Returns the stretches of flagged letters, trimmed to whole words."""
        starts, ends = self._stretches(flags)
        starts = self._words[self._words.searchsorted(starts)]
        ends = self._words[self._words.searchsorted(ends, "right") - 1]
        return starts[starts < ends], ends[starts < ends]

    def _prompts(self, is_prompt: Flags, is_outside_templates: Flags) -> Pieces:
        """Returns the text that a few items share, as pieces apart from their distinctive text.

        Each counts as a part of all the text around it, so that a phrase which a few items happen
        to have is no surer a match than any other. A short one must have no text around it.
        """
        starts, ends = self._whole_words(is_prompt)
        outer_starts, outer_ends = self._stretches(is_outside_templates)
        outer = outer_starts.searchsorted(starts, "right") - 1
        sizes = (outer_ends - outer_starts)[outer]
        is_alone = count_within(~is_prompt, outer_starts, outer_ends)[outer] == 0
        is_kept = ends - starts >= np.where(is_alone, MIN_SHORT_LETTERS, RUN_LETTERS)
        return Pieces(starts, ends, sizes, np.zeros(len(starts), bool)).only(is_kept)

    def _runs_around_slots(self, unshared_runs: Places, long_pieces: Places) -> Places:
        """Returns, for each templated field, the start of a run around its variable part.

        A field that has a long piece needs none.
        """
        owners = self._letters.owners
        runs = unshared_runs[~np.isin(owners(unshared_runs), owners(long_pieces))]
        fields, firsts, counts = np.unique(owners(runs), return_index=True, return_counts=True)
        first, middle, last = runs[firsts], runs[firsts + counts // 2], runs[firsts + counts - 1]
        ends_field = last + RUN_LETTERS == self._fields.ends[fields]
        starts_field = first == self._fields.starts[fields]
        return np.where(ends_field, last, np.where(starts_field, first, middle))
