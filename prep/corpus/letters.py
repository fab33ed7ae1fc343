"""Text as matching sees it: letters and digits alone, in one case, and where words start.

"Don't  STOP-me" and "don 't stop me" are both `dontstopme`. A batch is handled as whole arrays, and
the hash of any stretch of it follows from two running sums.
"""

import functools
import re
import sys
import unicodedata
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from prep import _core
from prep.corpus.store.tables import Integers
from prep.corpus.words import UNSPACED

# `_core/words.h` has these too.
_KNOWN, _LETTER, _MARK, _UNSPACED, _WIDE = 1, 2, 4, 8, 16
_BASE = 0x9E3779B97F4A7C15

_flags_by_code_point = np.zeros(sys.maxunicode + 1, np.uint8)  # Filled in as characters are met.

_MIN_POWERS = 1 << 19
# Normalising sorts each row of accents in quadratic time, so it is given a slice at a time.
_SLICE = re.compile(r".{1,400}(?:\s|\Z)|.{1,400}", re.DOTALL)
_QUESTION_MARK = re.compile("\\s*[\"')\u201d]?[?\u061f]")

Places = NDArray[np.intp]


def _flags_of(character: str) -> int:
    kind = unicodedata.category(character)[0]
    if kind not in "LMN":
        return _KNOWN
    flags = _KNOWN | _LETTER | _UNSPACED * bool(UNSPACED.match(character))
    if kind == "M":
        return flags | _MARK
    return flags | _WIDE * (unicodedata.east_asian_width(character) == "W")


def _flags(code_points: NDArray[Any]) -> NDArray[np.uint8]:
    """Returns the flags of each character, and works out those of any not met before."""
    flags = _flags_by_code_point.take(code_points)
    if flags.all():
        return flags
    for code_point in np.unique(code_points[flags == 0]).tolist():
        _flags_by_code_point[code_point] = _flags_of(chr(code_point))
    return _flags_by_code_point.take(code_points)


@functools.lru_cache(maxsize=2)
def _powers(count: int) -> tuple[Integers, Integers]:
    """Returns the first `count` powers of the base, and those of its inverse, modulo 2 ** 64."""
    bases = _BASE, pow(_BASE, -1, 2**64)
    forward, backward = (np.full(count, base, np.uint64).cumprod() for base in bases)
    return forward, backward


def fold_text(text: str) -> str:
    """Returns a text in one letter case and in the normal form NFKC. It takes linear time."""
    if text.isascii():
        return text.lower()
    slices = (unicodedata.normalize("NFKC", piece) for piece in _SLICE.findall(text))
    return "".join(slices).casefold()


def _joined(texts: Sequence[str]) -> tuple[str, NDArray[np.uint32], Places]:
    """Returns the texts folded and joined by spaces, their code points, and each text's start."""
    text = " ".join(texts)
    if text.isascii():  # Then folding changes no length, and one call does for all.
        text = fold_text(text)
    else:
        texts = list(map(fold_text, texts))
        text = " ".join(texts)
    starts = np.zeros(len(texts) + 1, np.intp)
    np.cumsum(np.fromiter(map(len, texts), np.intp) + 1, out=starts[1:])
    return text, np.frombuffer(text.encode("utf-32-le"), "<u4"), starts


def word_hashes(texts: Sequence[str]) -> tuple[Integers, Places]:
    """Returns a hash of each word, and the bounds of each text among the words.

    ['a b c', 'd e'] -> five hashes, [0, 3, 5]
    """
    if _core.in_use():
        from prep._core import native

        _, code_points, text_starts = _joined(texts)
        return native.hash_words(code_points, _flags(code_points), text_starts)
    letters = Letters(texts)
    bounds = letters.word_bounds()
    return letters.hashes(bounds[:-1], bounds[1:]), bounds.searchsorted(letters.text_bounds)


class Letters:
    """The letters of several texts, end to end.

    A wide character, as in Chinese or Korean, says more than most, so it is two letters.

    Attributes:
      text_bounds: The letter at which each text starts, and then the number of letters.
    """

    def __init__(self, texts: Sequence[str]) -> None:
        self._text, code_points, self._text_starts = _joined(texts)
        flags = _flags(code_points)
        places = np.flatnonzero((flags & _LETTER).astype(bool))
        self._flags = flags.take(places)
        if self._flags.max(initial=0) >= _WIDE:
            places = places.repeat(1 + (self._flags >= _WIDE))
            self._flags = flags.take(places)
        self._places = places
        self.text_bounds: Places = places.searchsorted(self._text_starts)

        count = len(places)
        forward, self._backward = _powers(max(1 << count.bit_length(), _MIN_POWERS))
        self._sums = np.zeros(count + 1, np.uint64)
        np.cumsum(code_points.take(places) * forward[:count], out=self._sums[1:])

    def __len__(self) -> int:
        return len(self._places)

    def word_bounds(self) -> Places:
        """Returns the letter at which each word starts, and then the number of letters.

        In a script without spaces, each character is a word, with its marks.
        """
        is_bound = np.ones(len(self) + 1, bool)
        steps, flags = np.diff(self._places), self._flags
        is_bound[1:-1] = steps > 1
        if flags.max(initial=0) >= _UNSPACED:
            touches_unspaced = (flags[1:] | flags[:-1]) & _UNSPACED > 0
            is_bound[1:-1] |= (steps == 1) & touches_unspaced & (flags[1:] & _MARK == 0)
        return np.flatnonzero(is_bound)

    def owners(self, letters: Places | int) -> Places:
        """Returns the number of the text that each letter is in."""
        return np.asarray(self.text_bounds.searchsorted(letters, "right")) - 1

    def hashes(self, starts: Places, ends: Places) -> Integers:
        """Returns a hash of the letters between each start and its end."""
        return (self._sums.take(ends) - self._sums.take(starts)) * self._backward.take(starts)

    def window_hashes(self, size: int) -> Integers:
        """Returns the hash of each `size` letters in a row, also where they span texts."""
        differences = self._sums[size:] - self._sums[:-size]
        differences *= self._backward[: len(differences)]
        return differences

    def text_from(self, letter: int, size: int) -> str:
        """Returns up to `size` characters from a letter on, with spaces and punctuation."""
        start = self._places[letter]
        end = self._text_starts[self._text_starts.searchsorted(start, "right")] - 1
        return self._text[start : min(start + size, end)]

    def text_between(self, start: int, end: int) -> str:
        """Returns a range of letters, folded, with the spaces and punctuation among them."""
        return self._text[self._places[start] : self._places[end - 1] + 1]

    def ends_question(self, letter: int) -> bool:
        """Returns whether a question mark follows a letter."""
        return bool(_QUESTION_MARK.match(self._text, self._places[letter] + 1))
