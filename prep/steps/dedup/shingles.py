"""A document as a set of shingles, which are the hashes of five words in a row.

The similarity of two documents is that of their sets, as Jaccard defined it: the shingles in both,
over those in either. A MinHash is the least of a set under a random ordering, and two sets have the
same one as often as that. A sketch is a set's least members, and so a fair sample of it.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from prep import _core
from prep.corpus import hashing, letters
from prep.corpus.letters import Places
from prep.corpus.store.tables import MAX_KEY, Integers, is_among

# A change to these changes datasets.
SHINGLE_WORDS = 5
MINHASHES = 100
SKETCH_SHINGLES = 1024

NO_SHINGLE = np.iinfo(np.uint32).max  # Each MinHash of a text that has none.

_WORD_FACTOR = np.uint64(0xD1342543DE82EF95)
# Ordering i maps x to x * multiplier i + offset i. With no offset, 0 would come first in them all.
_MULTIPLIERS = hashing.mix_bits(range(MINHASHES)).astype(np.uint32) | np.uint32(1)
_OFFSETS = hashing.mix_bits(range(MINHASHES, 2 * MINHASHES)).astype(np.uint32)


class Shingles(NamedTuple):
    """The shingles of several texts. Text i has `hashes[starts[i]:ends[i]]`."""

    hashes: Integers
    starts: Places
    ends: Places


def hash_shingles(texts: Sequence[str]) -> Shingles:
    """Returns the shingles of each text. A text of under `SHINGLE_WORDS` words has none."""
    words, bounds = letters.word_hashes(texts)
    count = max(len(words) - SHINGLE_WORDS + 1, 0)
    sums = words[:count].copy()
    for place in range(1, SHINGLE_WORDS):
        sums *= _WORD_FACTOR
        sums += words[place : place + count]
    # A shingle has its first word's number. The last few of a text would run into the next text.
    starts = np.minimum(bounds[:-1], count)
    return Shingles(
        hashing.mix_bits(sums), starts, np.maximum(bounds[1:] - SHINGLE_WORDS + 1, starts)
    )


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


def compare(first: Integers, second: Integers) -> tuple[float, float]:
    """Returns two sketches' similarity, and the number of shingles that only the first text has.

    Neither sketch may be empty. Both figures are exact unless one is full, and then unbiased.
    """
    shared = int(np.count_nonzero(is_among(first, second)))
    first_size, second_size, sampled_share = len(first), len(second), 1.0
    if SKETCH_SHINGLES in (first_size, second_size):
        # A full sketch says nothing of the hashes after its last, so those do not count in either.
        limit = min(hashes[-1] for hashes in (first, second) if len(hashes) == SKETCH_SHINGLES)
        first_size = int(first.searchsorted(limit, "right"))
        second_size = int(second.searchsorted(limit, "right"))
        sampled_share = int(limit) / MAX_KEY
    return shared / (first_size + second_size - shared), (first_size - shared) / sampled_share
