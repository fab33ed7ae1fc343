"""Chooses which fields to read, for every format that has records."""

import itertools
import re
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

from prep.corpus import field_paths
from prep.corpus.batches import Batch
from prep.corpus.origin import Known, Schema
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
    records: Iterable[Record], unit: str, reading: ReadState, known: Known = Known.SAMPLE
) -> Iterator[Batch]:
    """Reads records by the fields that the first of them show."""
    chosen, records = detect_fields(records, reading, known)
    if chosen:
        yield from documents(records, chosen, unit, reading)


def detect_fields(
    records: Iterable[Record], reading: ReadState, known: Known = Known.SAMPLE
) -> tuple[RecordFields | None, Iterable[Record]]:
    """The fields to read, or None if there is no text; and the records, as they were."""
    records = iter(records)
    text_names = (reading.file.text_field or "text").split(",")
    wanted = {*text_names, reading.settings.language_field, reading.settings.id_field} - {None}
    seen: list[Record] = []
    samples: dict[str, list[str]] = {}
    size = 0
    try:
        for record in itertools.islice(records, _SAMPLE_RECORDS):
            seen.append(record)
            for name, value in text_fields.leaves(as_exported(record.value, reading)):
                strings = samples.setdefault(name, [])
                if isinstance(value, str):
                    strings.append(value)
                    size += len(value)
            if size > _SAMPLE_CHARACTERS or (wanted <= samples.keys() and len(seen) >= _MIN_SAMPLE):
                break
    except Damage as damage:  # It comes after the records that were seen.
        if not seen or reading.settings.on_error == "fail":
            raise
        records = byte_streams.failing(damage)
    chosen = choose(list(samples), samples.__getitem__, known, reading) if seen else None
    return chosen, itertools.chain(seen, records)


def choose(
    names: list[str], samples: text_fields.Samples, known: Known, reading: ReadState
) -> RecordFields | None:
    """The fields to read among `names`; None if there is no text."""
    texts = text_fields.text_fields(names, samples, reading)
    if not texts:
        return None
    return _with_others(texts, text_fields.language_field(names, reading), names, known, reading)


def _with_others(
    texts: Sequence[str],
    language: str | None,
    names: Sequence[str],
    known: Known,
    reading: ReadState,
) -> RecordFields:
    """Adds the field of `id_field`, and the schema."""
    id_field = reading.settings.id_field
    name = field_paths.named(id_field, names) if id_field else None
    if id_field and not name and reading.is_first_part:
        reading.counts.hint("id_field", reading.path)
    if known is Known.SAMPLE:  # A later record may have it.
        name = name or id_field
        names = list(filter(_PLAIN_NAME.fullmatch, names))
    return RecordFields(language, name, Schema(tuple(names), known, tuple(texts)))


def read_text_records(
    records: Iterable[Record], unit: str, reading: ReadState, names: Sequence[str] = ("text",)
) -> Iterator[Batch]:
    """Reads the records of a format that is text, and that has just these fields."""
    return documents(records, choose_for_text(names, reading), unit, reading)


def choose_for_text(names: Sequence[str], reading: ReadState) -> RecordFields:
    """As in plain text, `text_field` and `language_field` may be meant for other inputs."""
    wanted = (reading.file.text_field or "text").split(",")
    texts = list(filter(None, (field_paths.named(name.strip(), names) for name in wanted)))
    if len(texts) < len(wanted):
        texts = ["text"]
    language = field_paths.named(reading.settings.language_field or "", names)
    return _with_others(texts, language, names, known=Known.POSSIBLE, reading=reading)
