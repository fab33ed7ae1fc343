"""What a matcher is: a stage whose verdict on a document depends on all the others."""

import dataclasses
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol, Self

from prep.corpus.changes import Change, Changes
from prep.corpus.document import Document
from prep.counts import Counts
from prep.steps.base import Step

if TYPE_CHECKING:
    from prep.corpus.batches import Batch
    from prep.corpus.store.tables import PassResult, Table, TableWriter
    from prep.runners.passes import Passes


class Removals(NamedTuple):
    """What a matcher decided.

    Attributes:
      table: Each row starts with the serial of a document that may change.
      survivors: The serials of the documents that the trace shows beside their copies.
    """

    table: "Table" = ()
    survivors: frozenset[int] = frozenset()


class WantedDocuments(NamedTuple):
    """Some documents, and for each its rows in a table, less their first cells."""

    batch: "Batch"
    rows: list[list[list[int]]]


class StoredCorpus(Protocol):
    """The stored documents, as the stages before a matcher have left them.

    Attributes:
      passes: Runs the matcher's tasks.
      counts: Takes any figures of its own.
    """

    @property
    def passes(self) -> "Passes": ...
    @property
    def counts(self) -> Counts: ...

    def over_documents(
        self, name: str, title: str, function: Callable[..., "PassResult"], wanted: "Table"
    ) -> tuple["Table", list[dict[str, Any]]]:
        """For each unit, calls `function(stem, chosen)` with its `WantedDocuments`.

        Those are the ones whose serials are keys of `wanted`.
        """


@dataclasses.dataclass(frozen=True)
class Matcher(Step):
    """Every command imports it for its options, so it imports NumPy only within its methods."""

    def keys(self, batch: "Batch", writer: "TableWriter") -> None:
        """Writes the rows of integers by which documents are compared. Each starts with a hash."""
        raise NotImplementedError

    @classmethod
    def decide(cls, matchers: Sequence[Self], keys: "Table", corpus: StoredCorpus) -> Removals:
        """From the keys of all documents. There is a matcher for each source's options."""
        raise NotImplementedError

    def changes(self, batch: "Batch", rows: dict[int, list[list[int]]]) -> Changes:
        """Turns rows of the removals, by their documents' places, into drops or edits."""
        found = {place: self.change(batch[place], cells) for place, cells in rows.items()}
        return {place: change for place, change in found.items() if change is not None}

    def change(self, document: Document, rows: list[list[int]]) -> Change:
        """For a document with these rows among the removals, less their first cells."""
        raise NotImplementedError
