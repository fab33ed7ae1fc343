"""Counts what each step of curation removes, and keeps a few examples for each reason."""

import bisect
import dataclasses
from collections.abc import Iterable
from typing import Any, NamedTuple, Self, TypeVar

import numpy as np

from prep.counts import Counts
from prep.curation.tables import MAX_KEY, Integers
from prep.sources.document import Document, DocumentId

EXCERPT_CHARACTERS = 300
MAX_EXAMPLES = 10  # For each reason.

_SCATTERING_FACTOR = 0x9E3779B97F4A7C15

Serials = TypeVar("Serials", int, Integers)


def example_order(serials: Serials) -> Serials:
    """The examples are the first by this. So they lie all over the input, whatever the tasks."""
    if isinstance(serials, int):
        return serials * _SCATTERING_FACTOR & MAX_KEY
    return serials * np.uint64(_SCATTERING_FACTOR)


class Example(NamedTuple):
    """A document's `example_order`, its id, some of its text, and any survivor's serial."""

    order: int
    id: DocumentId
    text: str
    survivor: int | None = None


@dataclasses.dataclass
class Examples:
    """Those of one task, or of all.

    Attributes:
      by_reason: Each list is sorted.
      survivors: By their serials.
    """

    by_reason: dict[str, list[Example]] = dataclasses.field(default_factory=dict)
    survivors: dict[int, Example] = dataclasses.field(default_factory=dict)

    def add(self, reason: str, example: Example) -> None:
        own = self.by_reason.setdefault(reason, [])
        bisect.insort(own, example)
        del own[MAX_EXAMPLES:]

    def __iadd__(self, other: Self) -> Self:
        for reason, own in other.by_reason.items():
            for example in own:
                self.add(reason, example)
        self.survivors |= other.survivors
        return self

    @classmethod
    def from_dict(cls, saved: dict[str, Any]) -> Self:
        """From its `vars`, which may have been through JSON."""

        def example(values: list[Any]) -> Example:
            order, document_id, *others = values
            return Example(order, DocumentId(*document_id), *others)

        return cls(
            {reason: list(map(example, own)) for reason, own in saved["by_reason"].items()},
            {int(serial): example(own) for serial, own in saved["survivors"].items()},
        )


def _example(document: Document, text: str | None, survivor: int | None = None) -> Example:
    excerpt = (text or document.text)[:EXCERPT_CHARACTERS]
    return Example(example_order(document.serial), document.id, excerpt, survivor)


@dataclasses.dataclass(frozen=True)
class Funnel:
    """Takes the figures of one task.

    Attributes:
      counts: Takes the numbers.
      by_group: Whether each source or language is counted apart.
      examples: Takes the examples.
    """

    counts: Counts = dataclasses.field(default_factory=Counts)
    by_group: bool = False
    examples: Examples = dataclasses.field(default_factory=Examples)

    def _group(self, document: Document) -> str:
        return document.group if self.by_group else ""

    def enter(self, documents: Iterable[Document]) -> None:
        for document in documents:
            self.counts.documents_in[self._group(document)] += 1
            self.counts.bytes_in += document.size()

    def drop(
        self,
        step: str,
        cause: str,
        document: Document,
        text: str | None = None,
        survivor: int | None = None,
    ) -> None:
        """Counts a whole document.

        Args:
          step: The option that drops it.
          cause: Why.
          document: As it is by then.
          text: What to show of it; by default its start.
          survivor: The serial of the document that it is a copy of.
        """
        self.counts.drop(f"{step}: {cause}")
        self.counts.documents_removed[f"{step}: {self._group(document)}"] += 1
        self.counts.bytes_removed[step] += document.size()
        self.examples.add(f"{step}: {cause}", _example(document, text, survivor))

    def edit(self, step: str, before: Document, after: Document) -> None:
        growth = after.size() - before.size()
        (self.counts.bytes_added if growth > 0 else self.counts.bytes_removed)[step] += abs(growth)

    def show(self, reason: str, document: Document, text: str) -> None:
        """Offers an example, and counts nothing."""
        self.examples.add(reason, _example(document, text))

    def show_survivor(self, document: Document) -> None:
        self.examples.survivors[document.serial] = _example(document, None)
