"""Text as matching sees it: letters and digits alone, in one case, and where words start.

"Don't  STOP-me" and "don 't stop me" are both `dontstopme`. A batch is handled as whole arrays, and
the hash of any stretch of it follows from two running sums.
"""

import functools
import sys
import unicodedata
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from prep.corpus.document import UNSPACED
from prep.corpus.tables import Integers

_KNOWN, _LETTER, _OWN_WORD, _WIDE = 1, 2, 4, 8
_flags_by_code_point = np.zeros(sys.maxunicode + 1, np.uint8)  # Filled in as characters are met.

_BASE = 0x9E3779B97F4A7C15
_MIN_POWERS = 1 << 19

Places = NDArray[np.intp]


def _flags_of(character: str) -> int:
    kind = unicodedata.category(character)[0]
    if kind == "M":
        return _KNOWN | _LETTER
    if kind not in "LN":
        return _KNOWN
    is_wide = unicodedata.east_asian_width(character) == "W"
    return _KNOWN | _LETTER | _WIDE * is_wide | _OWN_WORD * bool(UNSPACED.match(character))


def _flags(code_points: NDArray[Any]) -> NDArray[np.uint8]:
    flags = _flags_by_code_point.take(code_points)
    if flags.all():
        return flags
    for code_point in np.unique(code_points[flags == 0]).tolist():
        _flags_by_code_point[code_point] = _flags_of(chr(code_point))
    return _flags_by_code_point.take(code_points)


@functools.lru_cache(maxsize=2)
def _powers(count: int) -> tuple[Integers, Integers]:
    """Those of the base, and of its inverse."""
    bases = _BASE, pow(_BASE, -1, 2**64)
    forward, backward = (np.full(count, base, np.uint64).cumprod() for base in bases)
    return forward, backward


def _folded(text: str) -> str:
    return text.lower() if text.isascii() else unicodedata.normalize("NFKC", text).casefold()


class Letters:
    """The letters of several texts, end to end.

    A wide character, as in Chinese or Korean, says more than most, so it is two letters.

    Attributes:
      text_bounds: The letter at which each text starts, and then the number of letters.
    """

    def __init__(self, texts: Sequence[str]) -> None:
        folded = list(map(_folded, texts))
        self._text = " ".join(folded)
        code_points = np.frombuffer(self._text.encode("utf-32-le"), "<u4")
        flags = _flags(code_points)
        places = np.flatnonzero((flags & _LETTER).astype(bool))
        self._flags = flags.take(places)
        if self._flags.max(initial=0) >= _WIDE:
            places = places.repeat(1 + (self._flags >= _WIDE))
            self._flags = flags.take(places)
        self._places = places
        self._text_starts = np.cumsum([0, *(len(text) + 1 for text in folded)])
        self.text_bounds: Places = places.searchsorted(self._text_starts)

        count = len(places)
        forward, self._backward = _powers(max(1 << count.bit_length(), _MIN_POWERS))
        self._sums = np.zeros(count + 1, np.uint64)
        np.cumsum(code_points.take(places) * forward[:count], out=self._sums[1:])

    def word_starts(self) -> Places:
        """The letter at which each word starts."""
        is_start = np.ones(len(self._places), bool)
        steps = np.diff(self._places)
        is_start[1:] = steps > 1
        if self._flags.max(initial=0) >= _OWN_WORD:
            is_start[1:] |= (steps == 1) & (self._flags[1:] & _OWN_WORD > 0)
        return np.flatnonzero(is_start)

    def owners(self, letters: Places) -> Places:
        """The number of the text that each is in."""
        return self.text_bounds.searchsorted(letters, "right") - 1

    def hashes(self, starts: Places, ends: Places) -> Integers:
        """Of the letters between each start and its end."""
        return (self._sums.take(ends) - self._sums.take(starts)) * self._backward.take(starts)

    def window_hashes(self, size: int) -> Integers:
        """`hashes` of so many letters from each letter on, whatever texts they are in."""
        differences = self._sums[size:] - self._sums[:-size]
        differences *= self._backward[: len(differences)]
        return differences

    def text_from(self, letter: int, size: int) -> str:
        """At most so many characters, with their spaces and punctuation."""
        start = self._places[letter]
        end = self._text_starts[self._text_starts.searchsorted(start, "right")] - 1
        return self._text[start : min(start + size, end)]
