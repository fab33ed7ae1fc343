"""Chooses where to cut a row that cannot hold all its text: at the last best cut near its end."""

from prep import _core
from prep.tokenizers import traits
from prep.tokenizers.vocabulary import Ids, Vocabulary

# How good a cut is, worst first.
_AFTER_SEPARATOR, _INSIDE_CHARACTER, _INSIDE_WORD, _BETWEEN_WORDS, _BETWEEN_SENTENCES = range(5)

_REACH_DIVISOR = 20  # A twentieth keeps rows 95% full.
_MIN_REACH = 8  # Tokens. Nearly every word is shorter.


def _quality(before: int, after: int) -> int:
    """Returns the quality of a cut between two pieces with these traits."""
    if before & traits.SPECIAL:  # The row would end with two separators.
        return _AFTER_SEPARATOR
    if after & traits.SPECIAL:
        return _BETWEEN_SENTENCES
    if before & traits.ENDS_UNSPACED_SENTENCE and not after & traits.INSIDE_CHARACTER:
        return _BETWEEN_SENTENCES
    if after & traits.STARTS_WORD:
        return _BETWEEN_SENTENCES if before & traits.ENDS_SENTENCE else _BETWEEN_WORDS
    return _INSIDE_CHARACTER if after & traits.INSIDE_CHARACTER else _INSIDE_WORD


# A row for each byte of traits before the cut, with a column for each after it.
QUALITY = bytes(
    _quality(before, after)
    for before in range(traits.COMBINATIONS)
    for after in range(traits.COMBINATIONS)
)


def row_ends(ids: Ids, capacity: int, vocabulary: Vocabulary) -> list[int]:
    """Returns the end of each row that is cut off `ids`, until the rest fits in one row.

    A separator at a cut is in neither row.
    """
    reach, traits_by_id = reach_for(capacity), vocabulary.trait_bytes
    if _core.in_use():
        from prep._core import native

        return native.row_ends(ids, capacity, reach, vocabulary.sep, traits_by_id, QUALITY)
    items = ids.data  # NumPy is slow to give up one item at a time.
    ends = []
    start = 0
    while len(ids) - start > capacity:
        end = _best_cut(items, start + capacity, reach, traits_by_id)
        ends.append(end)
        start = end + 1 if items[end] == vocabulary.sep else end
    return ends


def reach_for(capacity: int) -> int:
    """Returns how far before a row's end a better cut may lie."""
    return min(max(_MIN_REACH, capacity // _REACH_DIVISOR), capacity // 2)


def _best_cut(ids: memoryview, last: int, reach: int, traits_by_id: bytes) -> int:
    """Returns the index of the first id after the cut: `last`, or up to `reach` before it."""
    best_quality, best_place = _AFTER_SEPARATOR, last
    after = traits_by_id[ids[last]]
    for place in range(last, last - reach - 1, -1):
        before = traits_by_id[ids[place - 1]]
        quality = QUALITY[before * traits.COMBINATIONS + after]
        if quality == _BETWEEN_SENTENCES:
            return place
        if quality > best_quality:
            best_quality, best_place = quality, place
        after = before
    return best_place
