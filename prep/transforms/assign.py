"""Gives each document its split, and the number of times that it is written.

Both follow from a hash of its trimmed text with spaces for newlines (of the first chunk, if it has
several). So copies of a document never lie on both sides, and the test split survives moving,
converting or adding files.
That hash must never change: a model trained on one release's data is tested on the next one's.
"""

import dataclasses
import hashlib
from collections.abc import Iterable, Mapping
from typing import NamedTuple

import numpy as np

from prep.counts import Counts
from prep.sources.document import Document

_INTEGERS_PER_DIGEST = 4
_INTEGER_RANGE = float(1 << 64)


@dataclasses.dataclass(frozen=True)
class AssignSettings:
    """The options of these names, and the weight that `temperature` gives each group."""

    test_fraction: float
    random_seed: int
    group_weights: Mapping[str, float] = dataclasses.field(default_factory=dict)
    validation_fraction: float = 0


class Assigned(NamedTuple):
    """A document and its fate.

    Attributes:
      document: Normalised.
      split: Where it goes.
      weight: How often it is used, on average. Only in the training split is this not 1.
      copies: The weight, rounded up or down by its hash.
    """

    document: Document
    split: str
    weight: float
    copies: int


def uniform_hashes(items: Iterable[bytes], seed: int) -> tuple[list[float], list[float]]:
    """For each item, two independent numbers in [0, 1) that depend on it and the seed alone."""
    prefix = seed.to_bytes(8)
    digests = b"".join([hashlib.sha256(prefix + item).digest() for item in items])
    numbers = np.frombuffer(digests, ">u8").reshape(-1, _INTEGERS_PER_DIGEST) / _INTEGER_RANGE
    return numbers[:, 0].tolist(), numbers[:, 1].tolist()


def assign(documents: list[Document], settings: AssignSettings) -> list[Assigned]:
    texts = (document.text.strip().replace("\n", " ").encode() for document in documents)
    hashes = uniform_hashes(texts, settings.random_seed)
    test_fraction, validation_fraction = settings.test_fraction, settings.validation_fraction
    assigned = []
    for document, for_split, for_rounding in zip(documents, *hashes, strict=True):
        file = document.file
        # The two take from opposite ends, so that neither changes with the other's size.
        split = file.split
        if for_split < test_fraction and "test" in file.held_out_splits:
            split = "test"
        elif 1 - for_split < validation_fraction and "validation" in file.held_out_splits:
            split = "validation"
        weight = file.weight if split == "train" else 1.0
        if settings.group_weights and split == "train":
            weight *= settings.group_weights.get(document.group, 1)
        assigned.append(Assigned(document, split, weight, int(weight + for_rounding)))
    return assigned


def drop_unused(documents: list[Assigned], counts: Counts) -> list[Assigned]:
    """Keeps those that are written at least once."""
    kept = []
    for document in documents:
        if document.copies:
            kept.append(document)
        else:
            counts.drop("document sampled out by weight")
    return kept
