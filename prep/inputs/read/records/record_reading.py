"""Chooses which fields to read, for every format that has records."""

import itertools
import re
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

from prep.corpus import field_paths
from prep.corpus.batches import Batch
from prep.corpus.origin import Schema, SchemaCertainty
from prep.inputs.read.read_state import Damage, ReadState
from prep.inputs.read.records import text_fields
from prep.inputs.read.records.record_batches import RecordFields, as_exported, documents
from prep.inputs.read.streams import byte_streams

_MIN_SAMPLE = 8
_SAMPLE_RECORDS = 1000
_SAMPLE_CHARACTERS = 4 << 20
# Where records are maps, their keys may be e-mail or IP addresses, which no cache may hold.
_PLAIN_NAME = re.compile(r"(?!.*\d\.\d+\.\d)[\w .-]*")


class Record(NamedTuple):
    """A value as JSON would have it, and the number of its line or row."""

    number: int
    value: Any


def detect_and_read(
    records: Iterable[Record],
    unit: str,
    state: ReadState,
    known: SchemaCertainty = SchemaCertainty.SAMPLE,
) -> Iterator[Batch]:
    """Detects the fields from the first records, and yields batches of all the records."""
    chosen, records = detect_fields(records, state, known)
    if chosen:
        yield from documents(records, chosen, unit, state)


def detect_fields(
    records: Iterable[Record], state: ReadState, known: SchemaCertainty = SchemaCertainty.SAMPLE
) -> tuple[RecordFields | None, Iterable[Record]]:
    """Returns the fields to read (None if there is no text), and the unconsumed records."""
    records = iter(records)
    text_names = (state.file.text_field or "text").split(",")
    wanted = {*text_names, state.settings.language_field, state.settings.id_field} - {None}
    seen: list[Record] = []
    samples: dict[str, list[str]] = {}
    size = 0
    try:
        for record in itertools.islice(records, _SAMPLE_RECORDS):
            seen.append(record)
            for name, value in text_fields.leaves(as_exported(record.value, state)):
                strings = samples.setdefault(name, [])
                if isinstance(value, str):
                    strings.append(value)
                    size += len(value)
            if size > _SAMPLE_CHARACTERS or (wanted <= samples.keys() and len(seen) >= _MIN_SAMPLE):
                break
    except Damage as damage:  # It comes after the records that were seen.
        if not seen or state.settings.on_error == "fail":
            raise
        records = byte_streams.failing(damage)
    chosen = choose_fields(list(samples), samples.__getitem__, known, state) if seen else None
    return chosen, itertools.chain(seen, records)


def choose_fields(
    names: list[str], samples: text_fields.Samples, known: SchemaCertainty, state: ReadState
) -> RecordFields | None:
    """Returns the fields to read among `names`, or None if there is no text."""
    texts = text_fields.text_fields(names, samples, state)
    if not texts:
        return None
    return _record_fields(texts, text_fields.language_field(names, state), names, known, state)


def _record_fields(
    texts: Sequence[str],
    language: str | None,
    names: Sequence[str],
    known: SchemaCertainty,
    state: ReadState,
) -> RecordFields:
    """Returns the `RecordFields`, adding the field of `id_field` and the schema."""
    id_field = state.settings.id_field
    name = field_paths.matching_name(id_field, names) if id_field else None
    if id_field and not name and state.is_first_part:
        state.counts.hint("id_field", state.path)
    if known is SchemaCertainty.SAMPLE:  # A later record may have it.
        name = name or id_field
        names = list(filter(_PLAIN_NAME.fullmatch, names))
    return RecordFields(language, name, Schema(tuple(names), known, tuple(texts)))


def read_text_records(
    records: Iterable[Record], unit: str, state: ReadState, names: Sequence[str] = ("text",)
) -> Iterator[Batch]:
    """Reads the records of a format that is text, and that has just these fields."""
    return documents(records, choose_for_text(names, state), unit, state)


def choose_for_text(names: Sequence[str], state: ReadState) -> RecordFields:
    """Returns the fields to read in a text format that has just these `names`.

    An unknown `text_field` or `language_field` is no error: it may be meant for other inputs.
    """
    wanted = (state.file.text_field or "text").split(",")
    texts = list(filter(None, (field_paths.matching_name(name.strip(), names) for name in wanted)))
    if len(texts) < len(wanted):
        texts = ["text"]
    language = field_paths.matching_name(state.settings.language_field or "", names)
    return _record_fields(texts, language, names, known=SchemaCertainty.POSSIBLE, state=state)
