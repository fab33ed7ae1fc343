"""The digest of a document's text as it was read, which gives it a split and rounds its weight.

It is of the trimmed text with spaces for newlines (of the first chunk, if there are several). So
copies of a document never lie on both sides, and the test split survives moving, converting, adding
or cleaning files. It must never change: a model trained on one release's data is tested on the next
one's.
"""

import contextlib
import hashlib

import numpy as np
from numpy.typing import NDArray

from prep import _core
from prep.corpus import batches
from prep.corpus.batches import AnyBatch
from prep.corpus.normalise import normalise_texts

DIGEST_BYTES = 16

_INTEGER_RANGE = float(1 << 64)


def of_texts(texts: list[str], seed: int) -> bytes:
    """Their digests, end to end."""
    if _core.in_use():
        from prep._core import native

        with contextlib.suppress(native.Unsupported):
            return native.digests(texts, seed)
    prefix = seed.to_bytes(8)
    return b"".join(
        hashlib.sha256(prefix + text.encode()).digest()[:DIGEST_BYTES] for text in texts
    )


def of_documents(batch: AnyBatch, seed: int, is_one_line: bool = False) -> bytes:
    """`is_one_line` says that the texts are trimmed and have spaces for newlines already."""
    if batch and batch[0].digest:
        return b"".join(document.digest for document in batch)
    texts = batches.texts(batch)
    return of_texts(texts if is_one_line else normalise_texts(texts, " "), seed)


def each(digests: bytes) -> list[bytes]:
    return [digests[start : start + DIGEST_BYTES] for start in range(0, len(digests), DIGEST_BYTES)]


def draws(digests: bytes) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """For each digest, two independent numbers in [0, 1)."""
    numbers = np.frombuffer(digests, ">u8").reshape(-1, 2) / _INTEGER_RANGE
    return numbers[:, 0], numbers[:, 1]
