"""The digest of a document's text as it was read, which gives it a split and rounds its weight.

It is of the trimmed text with spaces for newlines (of the first chunk, if there are several). So
copies of a document never lie on both sides, and the test split survives moving, converting, adding
or cleaning files. It must never change: a model trained on one release's data is tested on the next
one's.
"""

import contextlib
import hashlib
from collections.abc import Iterable, Sequence

import numpy as np
from numpy.typing import NDArray

from prep import _core
from prep.corpus.texts import for_core

DIGEST = np.dtype([("for_split", ">u8"), ("for_rounding", ">u8")])

Digests = NDArray[np.void]

_INTEGER_RANGE = float(1 << 64)


def digest_texts(texts: Sequence[str], seed: int) -> Digests:
    """Returns the first 16 bytes of the SHA-256 of the seed and each text."""
    if _core.in_use():
        from prep._core import native

        with contextlib.suppress(native.Unsupported):
            return np.frombuffer(native.digests(for_core(texts), seed), DIGEST)
    return np.frombuffer(b"".join(digest_chunks([text], seed) for text in texts), DIGEST)


def digest_chunks(chunks: Iterable[str], seed: int) -> bytes:
    """Returns the digest of one text that comes in pieces."""
    digest = hashlib.sha256(seed.to_bytes(8))
    for chunk in chunks:
        digest.update(chunk.encode())
    return digest.digest()[: DIGEST.itemsize]


def draws(digests: Digests) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """Returns two independent numbers in [0, 1) for each digest."""
    return digests["for_split"] / _INTEGER_RANGE, digests["for_rounding"] / _INTEGER_RANGE
