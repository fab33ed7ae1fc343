"""Gathers records into batches of documents, for every format that has fields."""

import re
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

from prep.corpus import field_paths
from prep.corpus.addresses import without_credentials
from prep.corpus.batches import BATCH_CHARACTERS, MAX_BATCH_DOCUMENTS, Batch
from prep.corpus.columns import Column
from prep.corpus.document import CHUNK_CHARACTERS, MAX_NAME_CHARACTERS, into_chunks
from prep.corpus.fields import IS_CODE, SOURCE
from prep.corpus.origin import Origin, Schema
from prep.corpus.unicode import is_valid_unicode
from prep.errors import UsageError
from prep.formats.column_types import with_json_decoded
from prep.inputs.read.read_state import Damage, ReadState
from prep.inputs.read.records import kept_fields, text_fields
from prep.steps.classifiers.language import FIELD as LANGUAGE
from prep.steps.classifiers.language import SCORE_FIELD as LANGUAGE_SCORE
from prep.steps.classifiers.language_labels import language_of

EXPORTED_LABELS = (IS_CODE, SOURCE, LANGUAGE, LANGUAGE_SCORE)

_MAX_HELD_RECORDS = 2048  # Their other fields may be far larger than their text.
_MAX_LANGUAGES = 10_000
_SURROGATE = re.compile("[\ud800-\udfff]")


class RecordFields(NamedTuple):
    """The fields to read, as the file spells them.

    Attributes:
      language: The field that the option `language_field` names.
      name: The field that the option `id_field` names.
      schema: All the file's fields, and which of them are joined into the text.
    """

    language: str | None
    name: str | None
    schema: Schema


def documents(
    records: Iterable[tuple[int, Any]], chosen: RecordFields, unit: str, state: ReadState
) -> Iterator[Batch]:
    """Yields batches with a document for each record, and counts the records that are dropped.

    Args:
      records: In order, each a line's or row's number and a value as JSON would have it.
      chosen: The fields to read.
      unit: What the records' numbers count, such as line or row.
      state: The state of the file.
    """
    if state.file.json_columns:
        records = ((number, as_exported(value, state)) for number, value in records)
    remaining, batcher = iter(records), _Batcher(chosen, unit, state)
    try:
        while batcher.fill(remaining):
            yield batcher.take()
    except Damage:
        yield from [batcher.take()] if batcher.texts else ()
        raise


class _Batcher:
    """Collects the columns of one batch after another."""

    def __init__(self, chosen: RecordFields, unit: str, state: ReadState) -> None:
        self._chosen, self._unit, self._state = chosen, unit, state
        text_names, settings = chosen.schema.text_names, state.settings
        is_joined = len(text_names) > 1 or state.file.text_field == text_fields.ALL_STRINGS
        self._only_text_name = None if is_joined else text_names[0]
        self._holds_records = bool(
            chosen.language or chosen.name or settings.reads_fields or state.file.listed_checksum
        )
        self._max_documents = _MAX_HELD_RECORDS if self._holds_records else MAX_BATCH_DOCUMENTS
        if state.meter.is_followed:
            self._max_documents = 1
        self._languages_seen: set[str] = set()
        self._previous_number, self._index = -1, 0
        self._start_batch()

    def _start_batch(self) -> None:
        self.texts: list[str] = []
        self._numbers: list[int] = []
        self._records: list[Any] = []
        # What only unusual records have, by position in the batch.
        self._indexes: dict[int, int] = {}
        self._rests: dict[int, Iterable[str]] = {}
        self._other_fields: dict[int, dict[str, Any]] = {}

    def fill(self, records: Iterator[tuple[int, Any]]) -> bool:
        """Takes records until it has a batch's worth. Returns False if none was left."""
        texts, numbers, text_name, size = self.texts, self._numbers, self._only_text_name, 0
        for number, record in records:
            index = self._index = self._index + 1 if number == self._previous_number else 0
            self._previous_number = number
            text = record.get(text_name) if type(record) is dict else None
            is_ordinary = (
                type(text) is str
                and 0 < len(text) <= CHUNK_CHARACTERS
                and not text.isspace()
                and (text.isascii() or is_valid_unicode(text))
            )
            if not is_ordinary:
                text = self._first_chunk(record, number)
            if text is None:
                continue
            if index:
                self._indexes[len(texts)] = index
            if self._holds_records:
                self._records.append(record)
            texts.append(text)
            numbers.append(number)
            size += len(text)
            if size >= BATCH_CHARACTERS or len(texts) == self._max_documents or self._rests:
                break
        return bool(texts)

    def _first_chunk(self, record: Any, number: int) -> str | None:
        """Returns the first chunk of an unusual record's text, or None if the record is dropped.

        Any further chunks, and the record's other fields, are kept for `take`.
        """
        state, position = self._state, len(self.texts)
        names = text_fields.text_fields_in(
            record, self._chosen.schema.text_names, state.file.text_field
        )
        text = _text_of(record, names, self._unit, number, state)
        if text is None:
            return None
        first, *rest = into_chunks(text)
        if rest:
            self._rests[position] = rest
        if state.settings.reads_fields:
            self._other_fields[position] = kept_fields.without_text(record, names)
        return first

    def take(self) -> Batch:
        """Returns the collected batch, and starts the next."""
        chosen, state, records = self._chosen, self._state, self._records
        schema = chosen.schema if state.settings.reads_fields else None
        origin = state.origin(self._unit)._replace(schema=schema)
        batch = Batch.from_texts(origin, self.texts, self._numbers)
        origins, names, kept = batch.origins, batch.names, batch.fields
        if chosen.language:
            languages = origins.paired(self._languages(chosen.language))
            origins = languages.map(lambda pair: pair[0]._replace(language=pair[1]))
        if state.file.holds_our_documents:
            labels = origins.paired(list(map(_exported_labels, records)))
            origins = labels.map(lambda pair: _with_labels(pair[0], *pair[1]))
        if chosen.name:
            values = (field_paths.value_in_any_case(record, chosen.name) for record in records)
            names = Column(list(map(_name_of, values)))
        if state.settings.reads_fields:
            others = Column(records).updated(self._other_fields).values
            kept = kept_fields.from_records(others, chosen.schema.text_names, state.settings)
        rests, indexes = batch.rests.updated(self._rests), batch.indexes.updated(self._indexes)
        self._start_batch()
        return batch.with_columns(
            origins=origins, names=names, fields=kept, rests=rests, indexes=indexes
        )

    def _languages(self, path: str) -> list[str]:
        values = (field_paths.value_in_any_case(record, path) for record in self._records)
        languages = list(map(language_of, values))
        self._languages_seen.update(languages)
        if len(self._languages_seen) > _MAX_LANGUAGES:
            raise UsageError(
                f"{self._state.place()}: {path!r} has more values than the limit of "
                f"{_MAX_LANGUAGES:,} languages. Check --language_field."
            )
        return languages


def as_exported(record: Any, state: ReadState) -> Any:
    """Returns a row of an export with its fields as they went in; any other record as it is."""
    names = state.file.json_columns
    return with_json_decoded(record, names) if names else record


def _exported_labels(row: dict[str, Any]) -> tuple[bool, str]:
    """Returns what the build of an export knew: whether a row is code; its source and language."""
    is_identified = row.get(LANGUAGE_SCORE) is not None
    labels = row.get(SOURCE), row.get(LANGUAGE) if is_identified else None
    subgroup = ", ".join(label for label in labels if isinstance(label, str))
    return row.get(IS_CODE) is True, subgroup


def _with_labels(origin: Origin, is_code: bool, subgroup: str) -> Origin:
    return origin._replace(is_code=is_code, subgroup=subgroup)


def _name_of(value: Any) -> str:
    if isinstance(value, bytes):
        value = value.decode(errors="replace")
    return "" if value is None else without_credentials(str(value))[:MAX_NAME_CHARACTERS]


def _text_of(
    record: Any, names: Sequence[str], unit: str, number: int, state: ReadState
) -> str | None:
    """Returns the text of a record, or None if the record is dropped."""
    if state.file.text_field == text_fields.ALL_STRINGS:
        record, names = text_fields.all_strings(record), [""]
    text = ""
    for name in names:
        try:
            value = _as_text(field_paths.value_at(record, name))
        except TypeError:
            cause = f"the field {name!r} holds something other than text"
            state.damaged("record whose field is not text", cause, unit, number)
            return None
        text = f"{text}\n{value}" if text and value else text or value
    if not text or text.isspace():
        state.counts.drop("record with no text")
        return None
    if is_valid_unicode(text):
        return text
    if state.settings.on_error != "replace":
        cause = "the text is not valid Unicode (--on_error replace would mend it)"
        state.damaged("undecodable document", cause, unit, number)
        return None
    text, replaced = _SURROGATE.subn("\ufffd", text)
    state.counts.replaced_characters += replaced
    return text


def _as_text(value: Any) -> str:
    """Returns a value as text; a list gives a line for each item. Raises `TypeError` otherwise."""
    if isinstance(value, str):
        return value
    if value is None or value != value:  # pandas writes NaN for a missing value.
        return ""
    if isinstance(value, bytes):
        return value.decode(errors="surrogateescape")
    if isinstance(value, list):
        return "\n".join(filter(None, map(_as_text, value)))
    raise TypeError
