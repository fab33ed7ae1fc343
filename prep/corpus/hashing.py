"""The 64-bit hashes by which texts are matched and sampled. A change to one changes datasets."""

import hashlib
from collections.abc import Iterable, Sequence

import numpy as np

from prep.corpus import digests
from prep.corpus.batches import Batch
from prep.corpus.store.tables import Integers

_HASH_BYTES = 8
# The constants of SplitMix64 (Steele et al. 2014).
_STEP = 0x9E3779B97F4A7C15
_ROUNDS = ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB), (31, 1))


def mix_bits(values: Integers | Sequence[int]) -> Integers:
    """Scrambles integers one to one, so that any pattern in them looks random."""
    mixed = np.asarray(values, np.uint64) + np.uint64(_STEP)
    for shift, factor in _ROUNDS:
        mixed ^= mixed >> np.uint64(shift)
        mixed *= np.uint64(factor)
    return mixed


def hash_text(chunks: Iterable[str]) -> int:
    """Returns a hash of the text that the chunks make up."""
    digest = hashlib.sha256()
    for chunk in chunks:
        digest.update(chunk.encode())
    return int.from_bytes(digest.digest()[:_HASH_BYTES])


def hash_documents(batch: Batch) -> Integers:
    """Returns a hash of each document's whole text, which only ever decides equality."""
    hashes = digests.digest_texts(batch.texts.strings, seed=0).copy()
    for place in batch.long_places:
        digest = digests.digest_chunks(batch[place].chunks(), seed=0)
        hashes[place] = np.frombuffer(digest, hashes.dtype)[0]
    return hashes["for_split"].astype(np.uint64)


def hash_lines(lines: Iterable[str]) -> Integers:
    """Returns a hash of each line."""
    hashes = (hashlib.blake2b(line.encode(), digest_size=_HASH_BYTES).digest() for line in lines)
    return np.frombuffer(b"".join(hashes), "<u8")
