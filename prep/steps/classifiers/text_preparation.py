"""Prepares text for a fastText model as its training text was, which its dictionary shows.

fastText only splits at white space. Whatever else was done before training is in no setting of the
model, and text that lacks it gets plausible but wrong scores.

    Its dictionary has        As in                   'Hi, Jo: 42' is given as
    The  said,  2019          DCLM's, lid.176         'Hi, Jo: 42'
    the  said  ,  2019        fastText's tutorial     'hi ,  jo :  42'
    the  said                 OpenLID v2 and v3       'hi jo '
    the  ing  ation  ,  2     Ultra-FineWeb's         It is refused: that takes a tokenizer.
"""

import dataclasses
import functools
import re
import unicodedata
from collections import Counter
from collections.abc import Mapping

from prep.corpus.words import UNSPACED

JUDGED_WORDS = 20_000  # The most frequent, with which a dictionary starts.

_END_OF_LINE = "</s>"  # fastText's own word.
_MIN_WORDS = 200  # With fewer, a form may be absent by chance.
# Lower-cased text may still have placeholders, such as 'URL'.
_MAX_SHARE_IN_CAPITALS, _MAX_SHARE_IN_MIXED_CASE = 0.02, 0.002
_STOPS = frozenset(".,\u060c\u0964\u3002\uff0c")
_MIN_TIMES_ALONE = 4  # A mark that was split off stands alone so much more often than attached.
# Where marks were taken out, "didn't" became one word or two.
_JOINED = ("didnt", "doesnt", "isnt", "wasnt", "quil")
_PARTED = ("didn", "doesn", "isn", "wasn", "qu")

_PIECE_MARK = re.compile("(##|\u2581|\u0120)\\w|\\w+@@$")
_MIN_SHARE_OF_MARKED_PIECES = 0.05
_ENDINGS = ("ation", "ations", "tion", "ness", "ity", "ous", "ment", "ing", "ly", "ized", "ers")
_MIN_ENDINGS, _MIN_COUNT_OF_ENDINGS = 6, 0.001  # The second is a share of all occurrences.
_MAX_SEGMENTED_CHARACTERS, _MAX_SHARE_OF_LONG_WORDS = 8, 0.01
_MIN_SHARE_OF_SINGLE_CHARACTERS = 0.2


@dataclasses.dataclass(frozen=True)
class Preparation:
    """The changes made to a text before a model scores it. By default there are none.

    Attributes:
      lowers: Whether it is put in lower case.
      split_marks: The punctuation marks that get spaces around them.
      edge_marks: The marks that get them only at the edge of a word, and not in '1,000'.
      in_place_of_marks: What stands for any mark but the `kept_marks`; None to keep them all.
      kept_marks: The punctuation and symbols that the dictionary has.
      removes_digits: Whether digits go as the marks do.
    """

    lowers: bool = False
    split_marks: str = ""
    edge_marks: str = ""
    in_place_of_marks: str | None = None
    kept_marks: str = ""
    removes_digits: bool = False

    def __call__(self, text: str) -> str:
        if self.lowers:
            text = text.lower()
        if self.in_place_of_marks is not None:
            text = text.translate(_removals(self))
        if self.split_marks or self.edge_marks:
            text = _marks_to_split(self).sub(r" \g<0> ", text)
        return text


class _Removals(dict[int, int | str]):
    """A table for `str.translate`, which is filled in as characters are met."""

    def __init__(self, preparation: Preparation) -> None:
        self._preparation = preparation

    def __missing__(self, code_point: int) -> int | str:
        character, preparation = chr(code_point), self._preparation
        is_removed = _is_mark(character) and character not in preparation.kept_marks
        is_removed |= preparation.removes_digits and character.isdecimal()
        self[code_point] = (preparation.in_place_of_marks or "") if is_removed else code_point
        return self[code_point]


_removals = functools.cache(_Removals)


@functools.cache
def _marks_to_split(preparation: Preparation) -> re.Pattern[str]:
    anywhere, at_edges = map(re.escape, (preparation.split_marks, preparation.edge_marks))
    patterns = [f"[{anywhere}]"] if anywhere else []
    patterns += [rf"[{at_edges}](?:(?!\w)|(?<!\w.))"] if at_edges else []
    return re.compile("|".join(patterns))


@functools.cache
def _is_mark(character: str) -> bool:
    """Returns whether a character is neither white space nor part of a word, by Unicode."""
    kind = unicodedata.category(character)
    is_in_word = kind[0] in "LM" or kind in ("Nd", "Nl", "Pc") or character in "\u200c\u200d"
    return not (is_in_word or character.isspace())


def infer_preparation(dictionary: Mapping[str, int]) -> Preparation:
    """Infers from a model's dictionary how its training text was prepared.

    Args:
      dictionary: Its most frequent words, each with its count.

    Raises:
      ValueError: The preparation cannot be repeated here. It says what the model was trained on.
    """
    words = {word: count for word, count in dictionary.items() if word and word != _END_OF_LINE}
    if len(words) < _MIN_WORDS:
        return Preparation()
    characters = set("".join(words))
    marks = set(filter(_is_mark, characters))
    split_marks, edge_marks = _split_marks(words, marks)
    if split_marks or edge_marks or not _STOPS & marks:
        _refuse_pieces(words)
    _refuse_marked_pieces(words)
    preparation = Preparation(_is_lower_case(words), split_marks, edge_marks)
    if "." in marks or "," in marks:
        return preparation
    joined, parted = (sum(words.get(word, 0) for word in forms) for forms in (_JOINED, _PARTED))
    return dataclasses.replace(
        preparation,
        in_place_of_marks=" " if parted > joined else "",
        kept_marks="".join(sorted(marks)),
        removes_digits=not any(map(str.isdecimal, characters)),
    )


def _is_lower_case(words: Mapping[str, int]) -> bool:
    lower, upper = sum(map(str.islower, words)), sum(map(str.isupper, words))
    mixed = sum(word != word.lower() for word in words) - upper
    has_few_capitals = (
        mixed <= _MAX_SHARE_IN_MIXED_CASE * lower and upper <= _MAX_SHARE_IN_CAPITALS * lower
    )
    return lower >= _MIN_WORDS // 2 and has_few_capitals


def _split_marks(words: Mapping[str, int], marks: set[str]) -> tuple[str, str]:
    """Returns the marks that were split off everywhere, and those split off only at edges.

    The first are in no longer word, and the second are seldom at the edge of one.

    There are none unless the full stops and commas stand alone, which in plain text few do.
    """
    at_edges: Counter[str] = Counter()
    within: set[str] = set()
    for word, count in words.items():
        if not word.isalnum() and any(map(str.isalnum, word)):
            at_edges.update(dict.fromkeys({word[0], word[-1]}, count))
            within.update(word)
    alone = {mark for mark in marks if words.get(mark, 0) > _MIN_TIMES_ALONE * at_edges[mark]}
    stops = _STOPS & marks
    if sum(words.get(stop, 0) for stop in stops) <= _MIN_TIMES_ALONE * sum(
        at_edges[stop] for stop in stops
    ):
        return "", ""
    return "".join(sorted(alone - within)), "".join(sorted(alone & within))


def _refuse_marked_pieces(words: Mapping[str, int]) -> None:
    marked = list(filter(_PIECE_MARK.match, words))
    if len(marked) >= _MIN_SHARE_OF_MARKED_PIECES * len(words):
        raise ValueError(f"text that a tokenizer had cut into pieces, such as {marked[0]!r}")


def _refuse_pieces(words: Mapping[str, int]) -> None:
    """Raises `ValueError` if the words look like a tokenizer's or a segmenter's pieces.

    It applies only to a dictionary in which no punctuation is attached to words.
    """
    endings = [ending for ending in _ENDINGS if ending in words]
    are_frequent = sum(map(words.__getitem__, endings)) >= _MIN_COUNT_OF_ENDINGS * sum(
        words.values()
    )
    if len(endings) >= _MIN_ENDINGS and are_frequent:
        raise ValueError(f"text that a tokenizer had cut into pieces, such as {endings[0]!r}")
    numbers = [word for word in words if word.isascii() and word.isdecimal()]
    if len(numbers) == len("0123456789") and max(map(len, numbers)) == 1:
        raise ValueError("text that a tokenizer had cut into pieces, such as single digits")
    unspaced = {word: count for word, count in words.items() if UNSPACED.match(word)}
    long = sum(len(word) > _MAX_SEGMENTED_CHARACTERS for word in unspaced)
    single = sum(count for word, count in unspaced.items() if len(word) == 1)
    is_segmented = long <= _MAX_SHARE_OF_LONG_WORDS * len(unspaced)
    is_segmented &= single >= _MIN_SHARE_OF_SINGLE_CHARACTERS * sum(unspaced.values())
    if 2 * len(unspaced) > len(words) and is_segmented:
        raise ValueError("text in a script without spaces that had been cut into words")
