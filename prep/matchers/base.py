"""What a matcher is: a stage whose verdict on a document depends on all the others."""

import dataclasses
from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple, Self

from prep.corpus.batches import Batch
from prep.corpus.changes import Change
from prep.steps.base import Stage

if TYPE_CHECKING:
    from prep.corpus.tables import Table, Writer
    from prep.runners.passes import Passes


class Removals(NamedTuple):
    """What a matcher decided.

    Attributes:
      table: Each row starts with the serial of a document that may change.
      survivors: The serials of the documents that the trace shows beside their copies.
    """

    table: "Table" = ()
    survivors: frozenset[int] = frozenset()


@dataclasses.dataclass(frozen=True)
class Matcher(Stage):
    """Every command imports it for its options, so it imports NumPy only within its methods."""

    needs_store = True

    def keys(self, batch: Batch, writer: "Writer") -> None:
        """Writes the rows of integers by which documents are compared. Each starts with a hash."""
        raise NotImplementedError

    @classmethod
    def decide(cls, matchers: Sequence[Self], keys: "Table", passes: "Passes") -> Removals:
        """From the keys of all documents. There is a matcher for each source's options."""
        raise NotImplementedError

    def change(self, rows: list[list[int]]) -> Change | None:
        """For a document with these rows among the removals, less their first cells."""
        raise NotImplementedError
