"""Applies changes to documents, counts what each step removes, and keeps examples of why."""

import bisect
import dataclasses
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple, Self, TypeVar

import numpy as np

from prep.corpus import changes
from prep.corpus.batches import Batch
from prep.corpus.changes import Change, Drop, Edit
from prep.corpus.document import Document, DocumentId
from prep.corpus.tables import MAX_KEY, Integers
from prep.counts import IN_SOURCE, Counts
from prep.serialise import from_plain, to_plain

EXCERPT_CHARACTERS = 300
MAX_EXAMPLES = 10  # For each reason.

_SCATTERING_FACTOR = 0x9E3779B97F4A7C15
_NO_TEXT_LEFT = "no text is left"

Serials = TypeVar("Serials", int, Integers)


def duplicate_order(serials: Serials) -> Serials:
    """The duplicates that are shown are the first by this, so they lie all over the input."""
    if isinstance(serials, int):
        return serials * _SCATTERING_FACTOR & MAX_KEY
    return serials * np.uint64(_SCATTERING_FACTOR)


class Example(NamedTuple):
    """A document's place in a random order, its id, some of its text, and any survivor's serial."""

    order: int
    id: DocumentId
    text: str
    survivor: int | None = None


@dataclasses.dataclass
class Examples:
    """The examples of one task, or of all.

    Attributes:
      by_reason: Each list is sorted.
      survivors: By their serials.
    """

    by_reason: dict[str, list[Example]] = dataclasses.field(default_factory=dict)
    survivors: dict[int, Example] = dataclasses.field(default_factory=dict)

    def add(self, reason: str, example: Example) -> None:
        examples = self.by_reason.setdefault(reason, [])
        bisect.insort(examples, example)
        del examples[MAX_EXAMPLES:]

    def __iadd__(self, other: Self) -> Self:
        for reason, examples in other.by_reason.items():
            for example in examples:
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
            {reason: list(map(example, found)) for reason, found in saved["by_reason"].items()},
            {int(serial): example(found) for serial, found in saved["survivors"].items()},
        )


def _example(document: Document, text: str = "", survivor: int | None = None) -> Example:
    order = (
        int.from_bytes(document.digest[-8:])
        if survivor is None
        else duplicate_order(document.serial)
    )
    return Example(order, document.id, (text or document.text)[:EXCERPT_CHARACTERS], survivor)


class DroppedDocument(NamedTuple):
    """A document as it was when it was dropped, why, and the serial of any survivor."""

    document: Document
    reason: str
    survivor: int | None = None


@dataclasses.dataclass
class Funnel:
    """The figures of one task, on the way from its inputs to the end of curation.

    Attributes:
      counts: What the reader and the steps counted.
      examples: Of the documents that steps dropped.
      line_counts: Of each part of a text file, for the trace.
      documents_read: All that the reader handed on.
      bytes_left: The text that reached the end, as measured there.
      on_drop: Takes each document that is dropped.
    """

    counts: Counts = dataclasses.field(default_factory=Counts)
    examples: Examples = dataclasses.field(default_factory=Examples)
    line_counts: list[Sequence[Any]] = dataclasses.field(default_factory=list)
    documents_read: int = 0
    bytes_left: int = 0
    on_drop: Callable[[DroppedDocument], None] | None = None

    def enter(self, documents: Iterable[Document]) -> None:
        for document in documents:
            self.counts.documents_in[document.group_as_read] += 1
            self.counts.bytes_in += document.size()

    def apply(
        self, step: str, batch: Batch, found: Iterable[Change], spool_folder: str | None
    ) -> Batch:
        """The documents that a step's changes leave, as they leave them."""
        kept = []
        for document, change in zip(batch, found, strict=True):
            if change is None:
                kept.append(document)
            elif isinstance(change, Drop):
                self.drop(step, document, change)
            elif (edited := changes.edited(document, change, spool_folder)).text:
                self._count_edit(step, document, edited, change)
                kept.append(edited)
            else:
                self.counts.lines_removed += len(change.cuts)
                self.drop(step, document, Drop(_NO_TEXT_LEFT))
        return kept

    def drop(self, step: str, document: Document, change: Drop) -> None:
        reason = f"{step}: {change.reason}"
        self.counts.drop(reason)
        if self.on_drop:
            self.on_drop(DroppedDocument(document, reason, change.survivor))
        self.counts.documents_removed[f"{step}: {document.group_as_read}"] += 1
        self.counts.bytes_removed[step] += document.size()
        self.counts.excluded.update(change.matches)
        self.examples.add(reason, _example(document, change.excerpt, change.survivor))

    def _count_edit(self, step: str, before: Document, after: Document, change: Edit) -> None:
        growth = after.size() - before.size()
        (self.counts.bytes_added if growth > 0 else self.counts.bytes_removed)[step] += abs(growth)
        self.counts.lines_removed += len(change.cuts)
        if change.fields and "language" in change.fields:
            self.counts.languages[change.fields["language"]] += after.size()
        if change.cuts and (line := before.text[slice(*change.cuts[0])].strip()):
            self.examples.add(f"{step}: a line was taken out", _example(before, line))

    def show_survivor(self, document: Document) -> None:
        self.examples.survivors[document.serial] = _example(document)

    def __iadd__(self, other: Self) -> Self:
        self.counts += other.counts
        self.examples += other.examples
        self.line_counts += other.line_counts
        self.documents_read += other.documents_read
        self.bytes_left += other.bytes_left
        return self

    def to_dict(self) -> dict[str, Any]:
        counts = {name: value for name, value in to_plain(self.counts).items() if value}
        return vars(self) | {"counts": counts, "examples": vars(self.examples), "on_drop": None}

    @classmethod
    def from_dict(cls, saved: dict[str, Any]) -> Self:
        counts, examples = (
            from_plain(Counts, saved["counts"]),
            Examples.from_dict(saved["examples"]),
        )
        return cls(
            counts,
            examples,
            list(saved["line_counts"]),
            saved["documents_read"],
            saved["bytes_left"],
        )

    def imbalance(self) -> str | None:
        """How the text that came in differs from what the steps removed, added and left."""
        counts = self.counts
        expected = counts.bytes_in - counts.bytes_removed.total() + counts.bytes_added.total()
        if expected != self.bytes_left:
            return f"the funnel leaves {expected:,} bytes of text, but {self.bytes_left:,} came out"
        return None

    def named(self, file_name: str, group: str, input_name: str) -> Self:
        """The figures of one file that was read under empty names, with these in their place."""
        counts = self.counts
        counts.documents_in = _renamed(counts.documents_in, {"": group})
        steps = {key: key + group for key in counts.documents_removed if key.endswith(": ")}
        counts.documents_removed = _renamed(counts.documents_removed, steps)
        judged = {key: key + input_name for key in counts.judged_fields if key.endswith(IN_SOURCE)}
        counts.judged_fields = _renamed(counts.judged_fields, judged)
        for examples in self.examples.by_reason.values():
            examples[:] = [one._replace(id=one.id._replace(file=file_name)) for one in examples]
        self.line_counts = [(file_name, *others) for _, *others in self.line_counts]
        return self


def _renamed(counts: Counter[str], names: dict[str, str]) -> Counter[str]:
    renamed: Counter[str] = Counter()
    for name, count in counts.items():
        renamed[names.get(name, name)] += count
    return renamed
