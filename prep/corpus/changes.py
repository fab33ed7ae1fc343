"""What a step or a matcher does to a document, as a value that can be stored and applied later."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from prep.corpus.document import Document, from_chunks, into_chunks, with_lf
from prep.corpus.export_ids import ID, export_id

Span = tuple[int, int]  # Its start and its end, in characters from the start of the document.


class Replacement(NamedTuple):
    """New text for the characters from `start` to `end`."""

    start: int
    end: int
    text: str


def replaced(text: str, replacements: Sequence[Replacement]) -> str:
    """The text after some replacements, which are in order and do not overlap."""
    parts, position = [], 0
    for start, end, new in replacements:
        parts += [text[position:start], new]
        position = end
    return "".join([*parts, text[position:]])


class Change(NamedTuple):
    """A drop, or an edit. A step gives None for a document that it leaves as it is.

    Attributes:
      reason: What the funnel says. With nothing to change or to add, the document is dropped.
      text: Its new text.
      cuts: Stretches to take out of it, in order.
      fields: All the fields to store with it, in place of those that it has.
      excerpt: What the trace shows of a dropped document; by default its start.
      survivor: The serial of the document that it is a copy of.
      matches: The names of the excluded inputs whose text it holds.
      added: The values of the step's `added_fields`, which are stored too.
      name: What the trace calls it from now on.
      group: What `temperature` and reports count it under from now on.
      subgroup: Its new `subgroup`.
      is_masking: Whether the new text hides something. The document then gets the id of its new
        text, since a hash of the old one would confirm a guess.
      removes_lines: Whether `text` is the old text less some of its lines.
    """

    reason: str = ""
    text: str | None = None
    cuts: Sequence[Span] = ()
    fields: Mapping[str, Any] | None = None
    excerpt: str = ""
    survivor: int | None = None
    matches: Sequence[str] = ()
    added: Mapping[str, Any] | None = None
    name: str = ""
    group: str = ""
    subgroup: str = ""
    is_masking: bool = False
    removes_lines: bool = False

    @property
    def is_drop(self) -> bool:
        return self.text is None and not self.cuts and self.fields is None and not self.added


def edited(document: Document, change: Change, spool_folder: str | None) -> Document:
    """The document after an edit, trimmed unless it is code. Its text may be empty."""
    if change.fields:
        document = document._replace(fields=change.fields)
    if change.added:
        document = document._replace(
            judged={**(document.judged or {}), **change.added},
            fields={**(document.fields or {}), **change.added},
        )
    if change.name:
        document = document._replace(id=document.id._replace(name=change.name))
    if change.group:
        document = document._replace(given_group=change.group)
    if change.subgroup:
        document = document._replace(subgroup=change.subgroup)
    if (change.cuts or change.removes_lines) and not (document.uncut_text or document.rest):
        document = document._replace(uncut_text=document.text)
    if change.text is not None:
        text = with_lf(change.text)
        chunks = into_chunks(text if document.is_code else text.strip())
        document = from_chunks(document, chunks, spool_folder)
        if change.is_masking and document.fields and ID in document.fields:
            document = document._replace(fields={**document.fields, ID: export_id(document)})
        return document
    if change.cuts:
        return from_chunks(document, _without(document, change.cuts), spool_folder)
    return document


def _without(document: Document, cuts: Sequence[Span]) -> Iterator[str]:
    """No cut crosses the end of a chunk."""
    offset, remaining = 0, list(reversed(cuts))
    for chunk in document.chunks():
        kept, position = [], 0
        while remaining and remaining[-1][0] < offset + len(chunk):
            start, end = remaining.pop()
            kept.append(chunk[position : start - offset])
            position = end - offset
        offset += len(chunk)
        text = "".join([*kept, chunk[position:]])
        yield text if document.is_code else text.rstrip()
