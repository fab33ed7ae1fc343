"""What identifies an excluded item, as the rows of an index.

An item is a record, and its fields are its strings. A run is 50 letters from the start of a word.
Taking out what many items share, and stock text, leaves the item's pieces:

    'Decide if it follows from the premises. All herons wade, and ...' -> 'All herons wade, and ...'

A long piece is found by any of its runs. A short one is found only whole, and only if it is a lead:
the item's first phrase, its longest piece, or a question. Other short pieces support a lead.
"""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from prep.corpus import hashing, tables
from prep.corpus.document import FIELD_END
from prep.corpus.letters import Letters, Places
from prep.corpus.tables import Integers
from prep.matchers import stock_text

RUN_LETTERS = 50
OPENING_LETTERS = 15  # No shorter piece is a lead.
MIN_SHORT_LETTERS = 30  # Of a lead with the pieces that support it.
MIN_ANSWERED_LETTERS = 24  # The same, if it is a question and some do.
MAX_PIECE_LETTERS = 510  # The index holds half of a piece's size, in one byte.
MAX_UNSHARED_ITEMS = 2
INPUT_BITS = 16  # An item's key ends in the number of its input.

# Each kind of row has its hashes combined with one of these. A run's has none.
OPENING, LEAD, OTHER_PIECE = hashing.mixed(range(3))

_LABEL = re.compile(r"\A[\s#*]*[^\W\d]{1,12}( \d+)?[:\uff1a]")  # As 'Q:' or 'Answer 2:'.
_SENTENCE_END = re.compile(r"(?<=[a-z]{3}[.!?:])\s+|\u3002")
_MIN_LEAD_WORDS = 3
_MIN_OTHER_LETTERS = 2
# A passage with several questions is shared too, and so is a question with several answers. Unlike
# an instruction, each belongs to a few items, which are a small share of their input.
_MIN_PASSAGE_LETTERS, _MIN_SHARED_FIELD_LETTERS = 250, 40
_MAX_ITEMS_OF_PASSAGE, _MAX_SHARE_OF_PASSAGE = 50, 0.5
_MAX_ITEMS_OF_FIELD, _MAX_SHARE_OF_FIELD = 10, 0.25

Flags = NDArray[np.bool_]


class Sharing(NamedTuple):
    """The spans that more than `MAX_UNSHARED_ITEMS` items have, in order, and how many do."""

    spans: Integers
    items: Integers


def key_of(text_hash: int, input_number: int) -> int:
    return text_hash >> INPUT_BITS << INPUT_BITS | input_number


def _fields_of(text: str) -> list[str]:
    """An item's strings, and then the questions and the labelled lines of any prompt among them."""
    strings = text.split(FIELD_END)
    prompts = (string for string in strings if "\n" in string or _LABEL.match(string))
    found = []
    for line in (line for prompt in prompts for line in prompt.splitlines()):
        bare = _LABEL.sub("", line, 1).strip()
        if bare.endswith(("?", "\uff1f")):
            found.append(_SENTENCE_END.split(bare)[-1])
        elif _LABEL.match(line):
            found.append(bare)
    return [*strings, *found]


class Items:
    """A batch of items.

    Args:
      texts: Each one's fields, joined by `FIELD_END`.
      keys: Each one's `key_of`.
    """

    def __init__(self, texts: Sequence[str], keys: Integers) -> None:
        fields = list(map(_fields_of, texts))
        self._keys = keys
        self._item_of_field = np.arange(len(texts)).repeat(list(map(len, fields)))
        self._letters = Letters([field for of_item in fields for field in of_item])
        self._words = self._letters.word_bounds()
        self._field_starts = self._letters.text_bounds[:-1]
        self._field_ends = self._letters.text_bounds[1:]

    @property
    def word_count(self) -> int:
        return len(self._words) - 1

    def spans(self) -> tuple[Integers, Integers]:
        """The hash of each run and of each short field, and its item's text's hash."""
        starts, ends = self._spans()
        return self._letters.hashes(starts, ends), self._key_at(starts) >> np.uint64(INPUT_BITS)

    def add_index_rows(self, sharing: Sharing, input_sizes: Places, writer: tables.Writer) -> Flags:
        """Writes rows (hash, item's key, size), and flags the items that can be found by them.

        In place of its size, a lead has whether it is a question.

        `input_sizes` has, for each item, the number of items in its input.
        """
        starts, ends = self._spans()
        holders = tables.look_up(*sharing, self._letters.hashes(starts, ends))
        shares = holders / input_sizes[self._item_at(starts)]

        def shared_by(items: int, share: float) -> Flags:
            chosen = (holders > items) | ((holders > 0) & (shares >= share))
            return self._covered(starts[chosen], ends[chosen])

        stock = stock_text.window_starts(self._letters)
        is_stock = self._covered(stock, stock + stock_text.WINDOW_LETTERS)
        is_own = self._own_letters(
            shared_by(0, 0),
            shared_by(_MAX_ITEMS_OF_FIELD, _MAX_SHARE_OF_FIELD),
            shared_by(_MAX_ITEMS_OF_PASSAGE, _MAX_SHARE_OF_PASSAGE),
        )
        piece_starts, piece_ends = self._whole_words(*self._stretches(is_own & ~is_stock))
        is_long = piece_ends - piece_starts >= RUN_LETTERS
        is_telling = (holders == 0) & (ends - starts == RUN_LETTERS)
        is_telling &= ~(is_stock[starts] & is_stock[ends - 1])
        slots = self._runs_around_slots(starts[is_telling], piece_starts[is_long])
        long_starts = np.concatenate([piece_starts[is_long], slots])
        self._add_runs(long_starts, np.append(piece_ends[is_long], slots + RUN_LETTERS), writer)

        can_be_found = np.zeros(len(self._keys), bool)
        can_be_found[self._item_at(long_starts)] = True
        can_be_found[self._add_short_pieces(piece_starts, piece_ends, writer)] = True
        return can_be_found

    def _spans(self) -> tuple[Places, Places]:
        sizes = self._field_ends - self._field_starts
        is_short = (sizes > 0) & (sizes < RUN_LETTERS)
        runs, _ = self._runs_in(self._field_starts, self._field_ends)
        # Those that end with a word show where a template ends.
        to_word_ends = self._words[self._words >= RUN_LETTERS] - RUN_LETTERS
        owners = self._letters.owners
        runs = np.union1d(
            runs, to_word_ends[owners(to_word_ends) == owners(to_word_ends + RUN_LETTERS - 1)]
        )
        return (
            np.concatenate([runs, self._field_starts[is_short]]),
            np.concatenate([runs + RUN_LETTERS, self._field_ends[is_short]]),
        )

    def _runs_in(self, starts: Places, ends: Places) -> tuple[Places, Places]:
        """Where the runs of these stretches start, and the number of each one's stretch.

        The last run of a stretch ends with it, wherever that starts.
        """
        long = np.flatnonzero(ends - starts >= RUN_LETTERS)
        last_runs = ends[long] - RUN_LETTERS
        words, stretches = tables.ranges(
            self._words.searchsorted(starts[long]), self._words.searchsorted(last_runs)
        )
        return np.append(self._words[words], last_runs), np.append(long[stretches], long)

    def _item_at(self, letters: Places) -> Places:
        return self._item_of_field[self._letters.owners(letters)]

    def _key_at(self, letters: Places) -> Integers:
        return self._keys[self._item_at(letters)]

    def _covered(self, starts: Places, ends: Places) -> Flags:
        opened, closed = (
            np.bincount(at, minlength=len(self._letters) + 1) for at in (starts, ends)
        )
        return (opened - closed).cumsum()[:-1] > 0

    def _stretches(self, flags: Flags) -> tuple[Places, Places]:
        """The starts and ends of the stretches of flagged letters. None leaves its field."""
        changes = np.flatnonzero(flags[1:] != flags[:-1]) + 1
        bounds = np.union1d(changes, self._letters.text_bounds)
        is_flagged = flags[bounds[:-1]]
        return bounds[:-1][is_flagged], bounds[1:][is_flagged]

    def _whole_words(self, starts: Places, ends: Places) -> tuple[Places, Places]:
        """Without the part of any word that a stretch's ends cut."""
        starts = self._words[self._words.searchsorted(starts)]
        ends = self._words[self._words.searchsorted(ends, "right") - 1]
        return starts[starts < ends], ends[starts < ends]

    def _own_letters(self, is_shared: Flags, is_common: Flags, is_template: Flags) -> Flags:
        """Those that are not shared, and those of a passage or a whole field that a few share."""
        starts, ends = self._stretches(is_shared & ~is_template)
        fields = self._letters.owners(starts)
        is_field = (starts == self._field_starts[fields]) & (ends == self._field_ends[fields])
        common_before = np.append(0, is_common.cumsum())
        is_field &= common_before[starts] == common_before[ends]
        is_field &= ends - starts >= _MIN_SHARED_FIELD_LETTERS
        is_kept = is_field | (ends - starts >= _MIN_PASSAGE_LETTERS)
        return ~is_shared | self._covered(starts[is_kept], ends[is_kept])

    def _runs_around_slots(self, unshared_runs: Places, long_pieces: Places) -> Places:
        """A run for each field with no long piece, around what it fills its template with."""
        owners = self._letters.owners
        runs = unshared_runs[~np.isin(owners(unshared_runs), owners(long_pieces))]
        fields, firsts, counts = np.unique(owners(runs), return_index=True, return_counts=True)
        first, middle, last = runs[firsts], runs[firsts + counts // 2], runs[firsts + counts - 1]
        ends_field = last + RUN_LETTERS == self._field_ends[fields]
        starts_field = first == self._field_starts[fields]
        return np.where(ends_field, last, np.where(starts_field, first, middle))

    def _add_runs(self, starts: Places, ends: Places, writer: tables.Writer) -> None:
        runs, pieces = self._runs_in(starts, ends)
        sizes = np.minimum(ends - starts, MAX_PIECE_LETTERS)[pieces] // 2
        writer.add(self._letters.hashes(runs, runs + RUN_LETTERS), self._key_at(runs), sizes)

    def _add_short_pieces(self, starts: Places, ends: Places, writer: tables.Writer) -> list[int]:
        """Takes all pieces. Returns the items that have a lead which can be found."""
        sizes, items = ends - starts, self._item_at(starts)
        leads = np.fromiter(self._leads(starts, ends, items), np.intp)
        hashes, keys = self._letters.hashes(starts, ends), self._keys[items]
        openings = self._letters.hashes(starts[leads], starts[leads] + OPENING_LETTERS)
        writer.add(openings ^ OPENING, np.zeros_like(openings), sizes[leads])
        are_questions = [self._letters.ends_question(end - 1) for end in ends[leads].tolist()]
        writer.add(hashes[leads] ^ LEAD, keys[leads], are_questions)
        is_other = (sizes >= _MIN_OTHER_LETTERS) & (sizes < RUN_LETTERS)
        is_other &= np.isin(items, items[leads])
        writer.add(other_piece_keys(hashes, keys)[is_other], keys[is_other], sizes[is_other])
        return items[leads].tolist()

    def _leads(self, starts: Places, ends: Places, items: Places) -> Iterator[int]:
        """The numbers of the pieces that are leads."""
        sizes = (ends - starts).tolist()
        words = (self._words.searchsorted(ends) - self._words.searchsorted(starts)).tolist()
        by_item = defaultdict(list)
        for piece, item in enumerate(items.tolist()):
            by_item[item].append(piece)
        for pieces in by_item.values():
            short = [piece for piece in pieces if _MIN_OTHER_LETTERS <= sizes[piece] < RUN_LETTERS]
            if sum(sizes[piece] for piece in short) < (
                MIN_ANSWERED_LETTERS if len(short) > 1 else MIN_SHORT_LETTERS
            ):
                continue
            phrases = [piece for piece in pieces if words[piece] >= _MIN_LEAD_WORDS]
            foremost = *phrases[:1], max(pieces, key=sizes.__getitem__)
            for piece in phrases:
                if OPENING_LETTERS <= sizes[piece] < RUN_LETTERS and (
                    piece in foremost or self._letters.ends_question(ends[piece] - 1)
                ):
                    yield piece


def other_piece_keys(hashes: Integers, item_keys: Integers) -> Integers:
    """Such a piece is looked for only beside its own item's lead."""
    return hashing.mixed(hashes ^ OTHER_PIECE) ^ item_keys
