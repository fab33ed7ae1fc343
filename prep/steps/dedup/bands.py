"""The keys that propose near copies. A change to them changes datasets.

A band of 5 MinHashes gives one key, and two documents of similarity s share some key of the 20 with
the probability 1 - (1 - s ** 5) ** 20. That is 97.5% at 0.7, and 99.96% at 0.8. The text's own hash
is one more key, so that an exact copy is always found.

A key that many distinct documents share is of their template, and finds nothing. Under a long
template, a page and its copy may share no other. So the documents of such a *crowded* key get 50
*fine* keys too, from bands of 2, which are likelier to fall on what is a page's own.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from prep.corpus import hashing
from prep.corpus.batches import Batch
from prep.corpus.store.tables import Integers
from prep.steps.dedup import shingles
from prep.steps.dedup.shingles import Shingles

# A document is compared with this many survivors of each key, so that the time stays linear.
SURVIVORS_PER_KEY = 4

_BANDS, _FINE_BANDS = 20, 50


class Keys(NamedTuple):
    """Some keys, and the place of each one's document in its batch."""

    keys: Integers
    places: NDArray[np.intp]


def minhashes(batch: Batch, hashed: Shingles | None = None) -> NDArray[np.uint32]:
    """Returns the MinHashes of each document of a normalised batch.

    `hashed` has the shingles of `batch.texts`, if the caller has found them already.
    """
    found = shingles.minhashes(hashed or shingles.hash_shingles(batch.texts.strings))
    for place in batch.long_places:
        for chunk in batch.rests.values[place]:
            (further,) = shingles.minhashes(shingles.hash_shingles([chunk]))
            found[place] = np.minimum(found[place], further)
    return found


def usual_keys(batch: Batch, minhashes: NDArray[np.uint32]) -> Keys:
    """Returns each document's 21 keys. One that is too short for a shingle has its hash alone."""
    keys, places = _band_keys(minhashes, range(_BANDS))
    return Keys(
        np.concatenate([keys, shingles.hash_visible_texts(batch)]),
        np.concatenate([places, np.arange(len(batch))]),
    )


def fine_keys(minhashes: NDArray[np.uint32]) -> Keys:
    return _band_keys(minhashes, range(_BANDS, _BANDS + _FINE_BANDS))


def _band_keys(minhashes: NDArray[np.uint32], band_numbers: range) -> Keys:
    places = np.flatnonzero((minhashes != shingles.NO_SHINGLE).any(axis=1))
    count = len(band_numbers)
    bands = minhashes[places].reshape(-1, count, shingles.MINHASHES // count)
    keys = hashing.mix_bits(band_numbers)
    for column in np.moveaxis(bands, 2, 0):
        keys = hashing.mix_bits(keys ^ column)
    return Keys(keys.ravel(), places.repeat(count))
