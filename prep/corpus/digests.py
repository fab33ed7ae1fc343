"""The digest of a document's text as it was read, which gives it a split and rounds its weight.

It is of the trimmed text with spaces for newlines (of the first chunk, if there are several). So
copies of a document never lie on both sides, and the test split survives moving, converting, adding
or cleaning files. It must never change: a model trained on one release's data is tested on the next
one's.
"""

import hashlib
from collections.abc import Iterable, Sequence

import numpy as np

from prep.corpus.document import Document, with_lf

DIGEST_BYTES = 16

_INTEGER_RANGE = float(1 << 64)


def of_bytes(items: Iterable[bytes], seed: int) -> list[bytes]:
    prefix = seed.to_bytes(8)
    return [hashlib.sha256(prefix + item).digest()[:DIGEST_BYTES] for item in items]


def of_documents(
    documents: Sequence[Document], seed: int, is_one_line: bool = False
) -> list[bytes]:
    """`is_one_line` says that the texts are trimmed and have spaces for newlines already."""
    if documents and documents[0].digest:
        return [document.digest for document in documents]
    if is_one_line:
        return of_bytes([document.text.encode() for document in documents], seed)
    texts = (with_lf(document.text).strip().replace("\n", " ").encode() for document in documents)
    return of_bytes(texts, seed)


def draws(digests: Iterable[bytes]) -> tuple[list[float], list[float]]:
    """For each digest, two independent numbers in [0, 1)."""
    numbers = np.frombuffer(b"".join(digests), ">u8").reshape(-1, 2) / _INTEGER_RANGE
    return numbers[:, 0].tolist(), numbers[:, 1].tolist()


def split_of(
    document: Document, draw: float, test_fraction: float, validation_fraction: float
) -> str:
    """The two fractions take from opposite ends, so that neither changes with the other's size."""
    file = document.file
    if draw < test_fraction and "test" in file.held_out_splits:
        return "test"
    if 1 - draw < validation_fraction and "validation" in file.held_out_splits:
        return "validation"
    return file.split
