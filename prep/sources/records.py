"""Records to documents, for every format that has fields."""

import itertools
import re
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

from prep.corpus.addresses import without_credentials
from prep.corpus.batches import BATCH_CHARACTERS, MAX_PLAIN_DOCUMENTS, plain_or_apart
from prep.corpus.document import CHUNK_CHARACTERS, MAX_NAME_CHARACTERS, Document, into_chunks
from prep.display import printable
from prep.errors import UsageError
from prep.outputs.columns import with_json_decoded
from prep.records.unicode import is_valid_unicode
from prep.sources import fields, judged_fields, kept_fields, streams
from prep.sources.judged_fields import Judged, Known
from prep.sources.loads import Parsed
from prep.sources.read_state import Damage, Reading
from prep.steps.language import FIELD as LANGUAGE
from prep.steps.language import SCORE_FIELD as LANGUAGE_SCORE

EXPORTED_LABELS = (kept_fields.IS_CODE, kept_fields.SOURCE, LANGUAGE, LANGUAGE_SCORE)

_MAX_LANGUAGES = 10_000
_MAX_LANGUAGE_CHARACTERS = 200
_MIN_SAMPLE = 8
_SAMPLE_RECORDS = 1000
_SAMPLE_CHARACTERS = 4 << 20
_SEVERAL_CODES = re.compile("[a-z]{3}(,[a-z]{3})+")
_SURROGATE = re.compile("[\ud800-\udfff]")


class Record(NamedTuple):
    """A value as JSON would have it, and the number of its line or row."""

    number: int
    value: Any


class Chosen(NamedTuple):
    """The fields to read, as the file spells them.

    Attributes:
      texts: Those that are joined into the text.
      language: That of `language_field`.
      name: That of `id_field`.
      judged: Those of `where`.
    """

    texts: Sequence[str]
    language: str | None
    name: str | None
    judged: Judged

    @property
    def all(self) -> list[str]:
        named = (*self.texts, self.language, self.name, *self.judged.all_paths)
        return [name for name in dict.fromkeys(named) if name is not None]


def detect_and_read(
    records: Iterable[Record], unit: str, reading: Reading, known: Known = Known.SAMPLE
) -> Iterator[Parsed]:
    """`documents`, by the fields that the first records show."""
    chosen, records = detect_fields(records, reading, known)
    if chosen:
        yield from documents(records, chosen, unit, reading)


def detect_fields(
    records: Iterable[Record], reading: Reading, known: Known = Known.SAMPLE
) -> tuple[Chosen | None, Iterable[Record]]:
    """The fields to read, or None if there is no text; and the records, as they were."""
    records = iter(records)
    text_names = (reading.file.text_field or "text").split(",")
    wanted = {*text_names, reading.settings.language_field, reading.settings.id_field} - {None}
    wanted |= set(judged_fields.names(reading))
    seen: list[Record] = []
    samples: dict[str, list[str]] = {}
    size = 0
    try:
        for record in itertools.islice(records, _SAMPLE_RECORDS):
            seen.append(record)
            for name, value in fields.leaves(_as_exported(record.value, reading)):
                strings = samples.setdefault(name, [])
                if isinstance(value, str):
                    strings.append(value)
                    size += len(value)
            if size > _SAMPLE_CHARACTERS or (wanted <= samples.keys() and len(seen) >= _MIN_SAMPLE):
                break
    except Damage as damage:  # It comes after the records that were seen.
        if not seen or reading.settings.on_error == "fail":
            raise
        records = streams.failing(damage)
    chosen = choose(list(samples), samples.__getitem__, known, reading) if seen else None
    return chosen, itertools.chain(seen, records)


def choose(
    names: list[str], samples: fields.Samples, known: Known, reading: Reading
) -> Chosen | None:
    """The fields to read among `names`; None if there is no text."""
    texts = fields.text_fields(names, samples, reading)
    if not texts:
        return None
    return _with_others(texts, fields.language_field(names, reading), names, known, reading)


def _with_others(
    texts: Sequence[str],
    language: str | None,
    names: Sequence[str],
    known: Known,
    reading: Reading,
) -> Chosen:
    """Adds the fields of `id_field` and of `where`."""
    id_field = reading.settings.id_field
    name = fields.named(id_field, names) if id_field else None
    if id_field and not name and reading.is_first_part:
        reading.counts.hint("id_field", reading.path)
    if known is Known.SAMPLE:  # A later record may have it.
        name = name or id_field
    return Chosen(texts, language, name, judged_fields.choose(names, texts, known, reading))


def of_text(
    records: Iterable[Record], unit: str, reading: Reading, names: Sequence[str] = ("text",)
) -> Iterator[Parsed]:
    """`documents`, for a format that is text, with these fields."""
    return documents(records, choose_for_text(names, reading), unit, reading)


def choose_for_text(names: Sequence[str], reading: Reading) -> Chosen:
    """As in plain text, `text_field` and `language_field` may be meant for other inputs."""
    wanted = (reading.file.text_field or "text").split(",")
    texts = list(filter(None, (fields.named(name.strip(), names) for name in wanted)))
    if len(texts) < len(wanted):
        texts = ["text"]
    language = fields.named(reading.settings.language_field or "", names)
    return _with_others(texts, language, names, known=Known.POSSIBLE, reading=reading)


def wants_only_text(chosen: Chosen, reading: Reading) -> bool:
    """Whether one field's text is all that a document takes from its record."""
    file = reading.file
    needs_record = file.where or file.holds_our_documents or file.text_field == fields.ALL_STRINGS
    has_others = chosen.language or chosen.name or chosen.judged.all_paths
    return len(chosen.texts) == 1 and not (
        needs_record or has_others or reading.settings.keeps_fields
    )


def documents(
    records: Iterable[tuple[int, Any]], chosen: Chosen, unit: str, reading: Reading
) -> Iterator[Parsed]:
    """A document for each record, or else a counted drop.

    Args:
      records: In order, each as a `Record` or a plain pair.
      chosen: The fields to read.
      unit: What the records' numbers count, such as line or row.
      reading: The file's.
    """
    if wants_only_text(chosen, reading) and not reading.meter.is_followed:
        return _in_columns(records, chosen, unit, reading)
    return one_by_one(records, chosen, unit, reading)


def _in_columns(
    records: Iterable[tuple[int, Any]], chosen: Chosen, unit: str, reading: Reading
) -> Iterator[Parsed]:
    """Gathers the ordinary records, and takes any other alone."""
    like, (name,) = Document(reading.document_id(unit, 0), reading.file, ""), chosen.texts
    texts: list[str] = []
    numbers: list[int] = []
    size, previous_number, index = 0, None, 0
    try:
        for number, value in records:
            index = index + 1 if number == previous_number else 0
            previous_number = number
            text = value.get(name) if type(value) is dict else None
            is_ordinary = (
                type(text) is str
                and not index
                and 0 < len(text) <= CHUNK_CHARACTERS
                and not text.isspace()
                and (text.isascii() or is_valid_unicode(text))
            )
            if is_ordinary:
                texts.append(text)  # type: ignore[arg-type]
                numbers.append(number)
                size += len(text)  # type: ignore[arg-type]
                if size < BATCH_CHARACTERS and len(texts) < MAX_PLAIN_DOCUMENTS:
                    continue
            else:
                names = fields.text_fields_in(value, chosen.texts, reading.file.text_field)
                if (text := _text_of(value, names, unit, number, reading)) is None:
                    continue
            yield from plain_or_apart(like, texts, numbers)
            texts, numbers, size = [], [], 0
            if text and not is_ordinary:
                first, *rest = into_chunks(text)
                yield Document(reading.document_id(unit, number, index), reading.file, first, rest)
    except Damage:
        yield from plain_or_apart(like, texts, numbers)
        raise
    yield from plain_or_apart(like, texts, numbers)


def one_by_one(
    records: Iterable[tuple[int, Any]], chosen: Chosen, unit: str, reading: Reading
) -> Iterator[Document]:
    """`documents`, with all the fields that they may need."""
    languages: set[str] = set()
    is_judged = reading.file.where or chosen.judged.all_paths
    previous_number, index = None, 0
    for number, value in records:
        index = index + 1 if number == previous_number else 0
        previous_number, value = number, _as_exported(value, reading)
        texts = fields.text_fields_in(value, chosen.texts, reading.file.text_field)
        text = _text_of(value, texts, unit, number, reading)
        if text is None:
            continue
        language = None
        if chosen.language:
            language = language_of(fields.value_in_any_case(value, chosen.language))
            languages.add(language)
            if len(languages) > _MAX_LANGUAGES:
                raise UsageError(
                    f"{reading.place()}: {chosen.language!r} has more values than the limit of "
                    f"{_MAX_LANGUAGES:,} languages. Check --language_field."
                )
        first, *rest = into_chunks(text)
        name = _name_of(fields.value_in_any_case(value, chosen.name)) if chosen.name else ""
        document_id = reading.document_id(unit, number, index, name)
        judged = chosen.judged.of(value, reading.counts) if is_judged else None
        document = Document(document_id, reading.file, first, rest, language, judged)
        if reading.file.holds_our_documents:
            document = _with_exported_labels(document, value)
        if reading.settings.keeps_fields:
            document = document._replace(fields=kept_fields.without(value, texts))
        yield document


def _as_exported(record: Any, reading: Reading) -> Any:
    """A row of an export with its fields as they went in; any other record as it is."""
    names = reading.file.json_columns
    return with_json_decoded(record, names) if names else record


def _with_exported_labels(document: Document, row: dict[str, Any]) -> Document:
    """With what the build of its export knew: whether it is code, its source and its language."""
    is_identified = row.get(LANGUAGE_SCORE) is not None
    labels = row.get(kept_fields.SOURCE), row.get(LANGUAGE) if is_identified else None
    subgroup = ", ".join(label for label in labels if isinstance(label, str))
    return document._replace(is_code=row.get(kept_fields.IS_CODE) is True, subgroup=subgroup)


def _name_of(value: Any) -> str:
    if isinstance(value, bytes):
        value = value.decode(errors="replace")
    return "" if value is None else without_credentials(str(value))[:MAX_NAME_CHARACTERS]


def _text_of(
    record: Any, names: Sequence[str], unit: str, number: int, reading: Reading
) -> str | None:
    """None if the record is dropped."""
    if reading.file.text_field == fields.ALL_STRINGS:
        record, names = fields.all_strings(record), [""]
    text = ""
    for name in names:
        try:
            own = _as_text(fields.value_at(record, name))
        except TypeError:
            cause = f"the field {name!r} holds something other than text"
            reading.damaged("record whose field is not text", cause, unit, number)
            return None
        text = f"{text}\n{own}" if text and own else text or own
    if not text or text.isspace():
        reading.counts.drop("record with no text")
        return None
    if is_valid_unicode(text):
        return text
    if reading.settings.on_error != "replace":
        cause = "the text is not valid Unicode (--on_error replace would mend it)"
        reading.damaged("undecodable document", cause, unit, number)
        return None
    text, replaced = _SURROGATE.subn("\ufffd", text)
    reading.counts.replaced_characters += replaced
    return text


def _as_text(value: Any) -> str:
    """A list of strings is one document, a line each. Raises `TypeError` for what is not text."""
    if isinstance(value, str):
        return value
    if value is None or value != value:  # pandas writes NaN for a missing value.
        return ""
    if isinstance(value, bytes):
        return value.decode(errors="surrogateescape")
    if isinstance(value, list):
        return "\n".join(filter(None, map(_as_text, value)))
    raise TypeError


def language_of(value: Any) -> str:
    """Of a list, or of codes such as 'eng,spa', the first."""
    if isinstance(value, list):
        value = value[0] if value else None
    if isinstance(value, bytes):
        value = value.decode(errors="replace")
    if value in (None, ""):
        return "unknown"
    if isinstance(value, str) and _SEVERAL_CODES.fullmatch(value):
        return value.partition(",")[0]
    return printable(str(value)[:_MAX_LANGUAGE_CHARACTERS].strip())
