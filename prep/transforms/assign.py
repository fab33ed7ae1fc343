"""Gives each document its split, and the number of times that it is written.

Both follow from a hash of its normalised text (of the first chunk, if it has several). So copies of
a document never lie on both sides, and the test split survives moving, converting or adding files.
That hash must never change: a model trained on one release's data is tested on the next one's.
"""

import dataclasses
import hashlib
import struct
from collections.abc import Mapping
from typing import NamedTuple

from prep.counts import Counts
from prep.sources.document import Document

_TWO_INTEGERS = struct.Struct(">QQ")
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


def uniform_hashes(data: bytes, seed: int) -> tuple[float, float]:
    """Two independent numbers in [0, 1) that depend on the data and the seed alone."""
    digest = hashlib.sha256(seed.to_bytes(8) + data).digest()
    first, second = _TWO_INTEGERS.unpack_from(digest)
    return first / _INTEGER_RANGE, second / _INTEGER_RANGE


def assign(documents: list[Document], settings: AssignSettings) -> list[Assigned]:
    assigned = []
    for document in documents:
        file = document.file
        for_split, for_rounding = uniform_hashes(document.text.encode(), settings.random_seed)
        # The two take from opposite ends, so that neither changes with the other's size.
        split = file.split
        if for_split < settings.test_fraction and "test" in file.held_out_splits:
            split = "test"
        elif 1 - for_split < settings.validation_fraction and "validation" in file.held_out_splits:
            split = "validation"
        weight = 1.0
        if split == "train":
            weight = file.weight * settings.group_weights.get(document.group, 1)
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
