"""Finds text that identifies no item: counting, the alphabet, the calendar, filler, repetition."""

import functools

import numpy as np
from numpy.typing import NDArray

from prep.corpus.letters import Letters
from prep.corpus.store.lookups import is_among
from prep.corpus.store.tables import Integers

WINDOW_LETTERS = 20

_MAX_PERIOD_LETTERS = 24
_MONTHS = "january february march april may june july august september october november december"
_WEEKDAYS = "monday tuesday wednesday thursday friday saturday sunday"
_CYCLES = (
    "abcdefghijklmnopqrstuvwxyz",
    "abcdefghijklmnopqrstuvwxyz0123456789",
    _MONTHS,
    _WEEKDAYS,
    " ".join(month[:3] for month in _MONTHS.split()),
    " ".join(day[:3] for day in _WEEKDAYS.split()),
    "one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen "
    "sixteen seventeen eighteen nineteen twenty",
    "the quick brown fox jumps over the lazy dog",
    "lorem ipsum dolor sit amet consectetur adipiscing elit sed do eiusmod tempor incididunt ut "
    "labore et dolore magna aliqua ut enim ad minim veniam quis nostrud exercitation ullamco "
    "laboris nisi ut aliquip ex ea commodo consequat",
)
_COUNTS = (range(3001), range(0, 1001, 2), range(1, 1001, 2), range(0, 3001, 5), range(0, 3001, 10))


@functools.cache
def _known_windows() -> Integers:
    counts = [
        " ".join(map(str, numbers)) for count in _COUNTS for numbers in (count, reversed(count))
    ]
    texts = [*counts, *(f"{cycle} {cycle}" for cycle in _CYCLES)]
    return np.unique(
        np.concatenate([Letters([text]).window_hashes(WINDOW_LETTERS) for text in texts])
    )


def window_starts(letters: Letters) -> NDArray[np.intp]:
    """Returns the letters at which a window of stock text starts, within one of the texts."""
    hashes, known = letters.window_hashes(WINDOW_LETTERS), _known_windows()
    is_stock = is_among(hashes, known)
    owners = letters.owners(np.arange(len(letters)))
    for period in range(1, min(_MAX_PERIOD_LETTERS + 1, len(hashes))):
        starts = np.flatnonzero(hashes[period:] == hashes[:-period])
        starts = starts[owners[starts] == owners[starts + period + WINDOW_LETTERS - 1]]
        is_stock[starts] = is_stock[starts + period] = True
    starts = np.flatnonzero(is_stock)
    return starts[owners[starts] == owners[starts + WINDOW_LETTERS - 1]]
