"""What a step or a matcher does to a document, as a value that can be stored and applied later."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import msgspec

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


class Drop(msgspec.Struct, frozen=True):
    """What a step returns to drop a document: `Drop("tag page")`.

    Attributes:
      reason: What the funnel counts the document under.
      fields: Fields to add before it goes, such as the score that was too low.
      excerpt: What the examples show of it; by default its start.
      survivor: The serial of the document that it is a copy of.
      matches: The names of the excluded inputs whose text it holds.
    """

    reason: str
    fields: Mapping[str, Any] | None = None
    excerpt: str = ""
    survivor: int | None = None
    matches: Sequence[str] = ()


class Edit(msgspec.Struct, frozen=True):
    """What a step returns to change a document: `Edit(text=...)`, `Edit(fields={...})` or both.

    Attributes:
      text: Its new text.
      fields: Fields to add.
      cuts: Stretches to take out of its text, in order.
      masked_fields: All its fields, in place of those that it has.
      name: What the trace calls it from now on.
      group: What `temperature` and reports count it under from now on.
      subgroup: Its new `subgroup`.
      is_masking: Whether the new text hides something. The document then gets the id of its new
        text, since a hash of the old one would confirm a guess.
      removes_lines: Whether `text` is the old text less some of its lines.
    """

    text: str | None = None
    fields: Mapping[str, Any] | None = None
    cuts: Sequence[Span] = ()
    masked_fields: Mapping[str, Any] | None = None
    name: str = ""
    group: str = ""
    subgroup: str = ""
    is_masking: bool = False
    removes_lines: bool = False


Change = Drop | Edit | None  # None leaves the document as it is.


def edited(document: Document, change: Edit, spool_folder: str | None) -> Document:
    """The document after an edit, trimmed unless it is code. Its text may be empty."""
    if change.masked_fields:
        document = document._replace(fields=change.masked_fields)
    if change.fields:
        document = document._replace(
            judged={**(document.judged or {}), **change.fields},
            fields={**(document.fields or {}), **change.fields},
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
