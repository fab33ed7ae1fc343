"""The keys that make documents duplicates: any two that share a key are in one cluster.

A shingle is five words in a row. A MinHash is the least value of a document's shingles under one
random ordering, and two documents agree in it as often as they share a shingle (their Jaccard
similarity, s). A band of 8 MinHashes gives one key. Some key of the 14 is then shared with the
probability 1 - (1 - s ** 8) ** 14, which is one half at s = 0.69.
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from prep.corpus import hashing
from prep.corpus.document import Document
from prep.corpus.letters import Letters, Places
from prep.corpus.tables import Integers

SHINGLE_WORDS = 5
BANDS = 14
HASHES_PER_BAND = 8

_HASHES = BANDS * HASHES_PER_BAND
# Multiplying by an odd number reorders the 32-bit integers.
_ORDERINGS = hashing.mixed(range(_HASHES)).astype(np.uint32) | np.uint32(1)
_NO_SHINGLE = np.iinfo(np.uint32).max

Keys = tuple[Integers, Places]  # Each key, and the index of its document.


def exact(documents: Sequence[Document]) -> Keys:
    keys = [hashing.of_text(document.chunks()) for document in documents]
    return np.array(keys, np.uint64), np.arange(len(documents))


def near(documents: Sequence[Document]) -> Keys:
    """A document that is too short for a shingle matches only its exact copies."""
    minhashes = _minhashes([document.text for document in documents])
    for index, document in enumerate(documents):
        for chunk in document.rest:
            minhashes[index] = np.minimum(minhashes[index], _minhashes([chunk])[0])
    is_short = (minhashes == _NO_SHINGLE).all(axis=1)
    short, long = np.flatnonzero(is_short), np.flatnonzero(~is_short)

    bands = minhashes[long].reshape(len(long), BANDS, HASHES_PER_BAND)
    keys = hashing.mixed(range(BANDS))
    for column in range(HASHES_PER_BAND):
        keys = hashing.mixed(keys ^ bands[:, :, column])
    short_keys, _ = exact([documents[index] for index in short.tolist()])
    return np.concatenate([keys.ravel(), short_keys]), np.concatenate([long.repeat(BANDS), short])


def _minhashes(texts: Sequence[str]) -> NDArray[np.uint32]:
    """[texts, hashes]."""
    letters = Letters(texts)
    word_bounds = np.append(letters.word_starts(), letters.text_bounds[-1])
    starts, ends = word_bounds[:-SHINGLE_WORDS], word_bounds[SHINGLE_WORDS:]
    # Shingles are numbered by their first words. The last few of a text would run into the next.
    first_words = word_bounds.searchsorted(letters.text_bounds)
    has_shingles = np.diff(first_words) >= SHINGLE_WORDS
    firsts = first_words[:-1][has_shingles]
    ranges = np.stack([firsts, first_words[1:][has_shingles] - SHINGLE_WORDS + 1], axis=1).ravel()

    minhashes = np.full((_HASHES, len(texts)), _NO_SHINGLE, np.uint32)
    if len(firsts):
        shingles = hashing.mixed(letters.hashes(starts, ends)).astype(np.uint32)[: ranges[-1]]
        reordered = np.empty_like(shingles)
        for own, ordering in zip(minhashes, _ORDERINGS, strict=True):
            np.multiply(shingles, ordering, out=reordered)
            # Every other range is the gap between two texts, and the last runs to the end.
            own[has_shingles] = np.minimum.reduceat(reordered, ranges[:-1])[::2]
    return minhashes.T
