"""A document as a set of shingles, which are the hashes of five words in a row.

The similarity of two documents is that of their sets, as Jaccard defined it: the shingles in both,
over those in either. A MinHash is the least of a set under a random ordering, and two sets have the
same one as often as that. A sketch is a set's least members, and so a fair sample of it.

Two kinds of text say more than five words in a row can show, and get further shingles:

- A drawing, such as a maze, a chessboard or Braille, gets shingles of its words and symbols.
- In a text of few distinct words, such as a table of yes and no, every five words in a row occur
  sooner or later. That shows as forks: a shingle comes again, and goes on in another way. Such a
  text gets shingles of twice the length at its forks, and so on until none is left. A short
  one has too few shingles to show that, so there the forks of its single words count too.

The share of those that a text gets rises gradually from none to all, so that no threshold can lie
between it and its near copy.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from prep import _core
from prep.corpus import hashing, letters
from prep.corpus.batches import Batch
from prep.corpus.letters import Places
from prep.corpus.store.lookups import is_among
from prep.corpus.store.tables import MAX_KEY, Integers

# A change to these changes datasets.
SHINGLE_WORDS = 5
MINHASHES = 100
SKETCH_SHINGLES = 1024
_DRAWING_ITEMS = 10  # The words and symbols of a drawing's shingle.
_MAX_ITEMS = 320  # The words and symbols of the longest shingle.
# Where a text begins to get further shingles, and where it gets them all.
_SYMBOL_WEIGHT_PER_WORD = (0.5, 1.0)
_FORKS_PER_SHINGLE = (0.1, 0.25)
_FORKS_PER_WORD = (1.5, 2.5)
_SHORT_TEXT_WORDS = (50, 100)  # Where the forks of single words begin to count less, and cease to.

_MAX_SHORT_BYTES = 1000  # A longer text is taken to have shingles, and is not searched again.

NO_SHINGLE = np.iinfo(np.uint32).max  # Each MinHash of a text that has none.

_ITEM_FACTOR = 0xD1342543DE82EF95
# Ordering i maps x to x * multiplier i + offset i. With no offset, 0 would come first in them all.
_MULTIPLIERS = hashing.mix_bits(range(MINHASHES)).astype(np.uint32) | np.uint32(1)
_OFFSETS = hashing.mix_bits(range(MINHASHES, 2 * MINHASHES)).astype(np.uint32)


class Shingles(NamedTuple):
    """The shingles of several texts. Text i has `hashes[starts[i]:ends[i]]`."""

    hashes: Integers
    starts: Places
    ends: Places


def hash_shingles(texts: Sequence[str]) -> Shingles:
    """Returns each text's shingles. One of under `SHINGLE_WORDS` words has none unless it draws."""
    words, bounds, symbol_weights = letters.word_hashes(texts)
    hashes = _hash_runs(words, SHINGLE_WORDS)
    # A shingle has its first word's number. The last few of a text would run into the next text.
    starts = np.minimum(bounds[:-1], len(hashes))
    ends = np.maximum(bounds[1:] - SHINGLE_WORDS + 1, starts)
    of_words = Shingles(hashes, starts, ends)

    weights_per_word = symbol_weights / np.maximum(np.diff(bounds), 1)
    drawing_shares = np.interp(weights_per_word, _SYMBOL_WEIGHT_PER_WORD, (0, 1))
    fork_shares = np.interp(_fork_rates(of_words), _FORKS_PER_SHINGLE, (0, 1))
    short_shares = _shares_for_few_words(words, bounds)
    further = {}
    for place in np.flatnonzero(drawing_shares + fork_shares + short_shares).tolist():
        parts = []
        if share := fork_shares[place]:
            longer = _longer_at_forks(hashes[starts[place] : ends[place]], SHINGLE_WORDS)
            parts += [_sample(part, share) for part in longer]
        if share := short_shares[place]:
            own_words = words[bounds[place] : bounds[place + 1]]
            parts.append(_sample(_hash_runs(own_words, 2 * SHINGLE_WORDS), share))
        if share := drawing_shares[place]:
            parts += [_sample(part, share) for part in _of_drawing(texts[place])]
        further[place] = np.concatenate([hashes[:0], *parts])
    return _with_further(of_words, further) if further else of_words


def hash_visible_texts(batch: Batch) -> Integers:
    """Returns a hash of each document less its invisible characters, for one with no shingle."""
    short = np.flatnonzero(batch.texts.sizes <= _MAX_SHORT_BYTES).tolist()
    strings = batch.texts.strings
    visible = {
        place: letters.visible(strings[place]).strip()
        for place in short
        if not strings[place].isascii()
    }
    texts = batch.texts.updated(visible, is_normal=False)
    return hashing.hash_documents(batch.with_columns(texts=texts))


def _shares_for_few_words(words: Integers, bounds: Places) -> NDArray[np.float64]:
    """Returns the share of longer shingles that each text gets for being short, of few words."""
    shares = np.interp(np.diff(bounds), _SHORT_TEXT_WORDS, (1, 0))
    short = np.flatnonzero(shares)
    rates = _fork_rates(Shingles(words, bounds[short], bounds[short + 1]))
    shares[short] *= np.interp(rates, _FORKS_PER_WORD, (0, 1))
    return shares


def _hash_runs(items: Integers, length: int) -> Integers:
    """Returns a hash of each `length` items in a row."""
    if _core.in_use():
        from prep._core import native

        return native.hash_runs(items, length, _ITEM_FACTOR)
    count = max(len(items) - length + 1, 0)
    sums = items[:count].copy()
    for place in range(1, length):
        sums *= np.uint64(_ITEM_FACTOR)
        sums += items[place : place + count]
    return hashing.mix_bits(sums)


def _fork_rates(shingles: Shingles) -> NDArray[np.float64]:
    """Returns how often each text goes on from a shingle otherwise than it last did.

    That is divided by its number of distinct shingles. The last has no follower, and is left out.
    """
    if _core.in_use():
        from prep._core import native

        return native.fork_rates(*shingles)
    hashes, starts, ends = shingles
    rates = np.zeros(len(starts))
    for place in np.flatnonzero(ends - starts > 1).tolist():
        _, is_first, is_fork = _forks(hashes[starts[place] : ends[place]])
        rates[place] = np.count_nonzero(is_fork) / np.count_nonzero(is_first)
    return rates


def _forks(hashes: Integers) -> tuple[Places, NDArray[np.bool_], NDArray[np.bool_]]:
    """Sorts all but the last of a text's shingles.

    Returns their places in that order, whether each is the first of its kind, and whether it is
    followed otherwise than the one of its kind before it.
    """
    order = hashes[:-1].argsort(kind="stable")
    ordered, followers = hashes[order], hashes[order + 1]
    is_first, is_fork = np.ones(len(order), bool), np.zeros(len(order), bool)
    is_first[1:] = ordered[1:] != ordered[:-1]
    is_fork[1:] = ~is_first[1:] & (followers[1:] != followers[:-1])
    return order, is_first, is_fork


def _longer_at_forks(hashes: Integers, length: int) -> Iterator[Integers]:
    """Yields a shingle of twice the length wherever one has several followers, and so on."""
    while length < min(len(hashes), _MAX_ITEMS):
        order, is_first, is_fork = _forks(hashes)
        if not is_fork.any():
            return
        kinds = is_first.cumsum()
        places = order[np.bincount(kinds, is_fork)[kinds] > 0]
        hashes = hashing.mix_bits(hashes[:-length] * np.uint64(_ITEM_FACTOR) + hashes[length:])
        length *= 2
        yield hashes[places[places < len(hashes)]]


def _of_drawing(text: str) -> Iterator[Integers]:
    """Yields the shingles of a text's words and symbols."""
    hashes = _hash_runs(letters.Letters([text]).words_and_symbols(), _DRAWING_ITEMS)
    yield hashes
    yield from _longer_at_forks(hashes, _DRAWING_ITEMS)


def _sample(hashes: Integers, share: float) -> Integers:
    """Returns a share of the hashes: the same in any text, and as fair to a sketch as the rest."""
    return hashes if share == 1 else hashes[hashing.mix_bits(hashes) < np.uint64(share * MAX_KEY)]


def _with_further(shingles: Shingles, further: dict[int, Integers]) -> Shingles:
    """Adds shingles to the texts at some places, which are in order."""
    hashes, starts, ends = shingles
    counts = np.zeros(len(starts), np.intp)
    counts[list(further)] = list(map(len, further.values()))
    *before, rest = np.split(hashes, ends[list(further)])
    parts = [part for pair in zip(before, further.values(), strict=True) for part in pair]
    added = counts.cumsum()
    return Shingles(np.concatenate([*parts, rest]), starts + added - counts, ends + added)


def minhashes(shingles: Shingles) -> NDArray[np.uint32]:
    """Returns the MinHashes of each text, with the shape [texts, MINHASHES]."""
    if _core.in_use():
        from prep._core import native

        return native.min_hashes(*shingles, _MULTIPLIERS, _OFFSETS)
    minima = np.full((MINHASHES, len(shingles.starts)), NO_SHINGLE, np.uint32)
    has_shingles = shingles.starts < shingles.ends
    if has_shingles.any():
        # Every other range is the gap between two texts, and the last runs to the end.
        ranges = np.stack([shingles.starts, shingles.ends], axis=1)[has_shingles].ravel()
        low_halves = shingles.hashes[: ranges[-1]].astype(np.uint32)
        for row, multiplier, offset in zip(minima, _MULTIPLIERS, _OFFSETS, strict=True):
            row[has_shingles] = np.minimum.reduceat(low_halves * multiplier + offset, ranges[:-1])[
                ::2
            ]
    return minima.T


def sketch(hashes: Integers) -> Integers:
    """Returns the least `SKETCH_SHINGLES` distinct hashes, in order."""
    ordered = hashes.copy()
    ordered.sort()
    is_new = ordered[1:] != ordered[:-1]
    if np.count_nonzero(is_new) < len(is_new):
        ordered = np.concatenate([ordered[:1], ordered[1:][is_new]])
    return ordered[:SKETCH_SHINGLES]


def _count_shared(first: Integers, second: Integers) -> int:
    if _core.in_use():
        from prep._core import native

        return native.count_shared(first, second)
    return int(np.count_nonzero(is_among(first, second)))


def compare(first: Integers, second: Integers) -> tuple[float, float]:
    """Returns two sketches' similarity, and the number of shingles that only the first text has.

    Neither sketch may be empty. Both figures are exact unless one is full, and then unbiased.
    """
    shared = _count_shared(first, second)
    first_size, second_size, sampled_share = len(first), len(second), 1.0
    if SKETCH_SHINGLES in (first_size, second_size):
        # A full sketch says nothing of the hashes after its last, so those do not count in either.
        limit = min(hashes[-1] for hashes in (first, second) if len(hashes) == SKETCH_SHINGLES)
        first_size = int(first.searchsorted(limit, "right"))
        second_size = int(second.searchsorted(limit, "right"))
        sampled_share = int(limit) / MAX_KEY
    return shared / (first_size + second_size - shared), (first_size - shared) / sampled_share
