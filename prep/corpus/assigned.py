"""Documents that have been given their splits, and the number of times that each is written."""

import dataclasses
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from prep.corpus.batches import Batch
from prep.corpus.columns import Places, gather
from prep.corpus.document import Document


class Assigned(NamedTuple):
    """A document with its split, and how often it is written.

    Attributes:
      document: The document, normalised.
      split: The split that it goes to.
      weight: How often it is used, on average. Only in the training split is this not 1.
      copies: The weight, rounded up or down by its digest.
    """

    document: Document
    split: str
    weight: float
    copies: int


@dataclasses.dataclass(frozen=True, slots=True)
class AssignedBatch:
    """A batch of `Assigned` documents, with a column for each field."""

    documents: Batch
    splits: list[str]
    weights: list[float]
    copies: list[int]

    def __len__(self) -> int:
        return len(self.splits)

    def __iter__(self) -> Iterator[Assigned]:
        return map(Assigned, self.documents, self.splits, self.weights, self.copies)

    def take(self, places: Places) -> "AssignedBatch":
        columns = gather(self.splits, places), gather(self.weights, places)
        return AssignedBatch(self.documents.take(places), *columns, gather(self.copies, places))

    def only(self, is_kept: NDArray[np.bool_]) -> "AssignedBatch":
        return self if is_kept.all() else self.take(np.flatnonzero(is_kept))

    def is_in(self, split: str) -> NDArray[np.bool_]:
        return np.fromiter(map(split.__eq__, self.splits), bool, len(self))

    def is_used(self) -> NDArray[np.bool_]:
        """Flags the documents that are written at least once."""
        return np.array(self.copies, bool)

    @property
    def is_portable(self) -> bool:
        """Whether it is worth sending to another process: not if it has a long document."""
        return not self.documents.long_places
