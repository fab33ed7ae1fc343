"""Records to documents: which field holds the text, and what to make of its value."""

import itertools
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

from prep.display import printable, some
from prep.errors import UsageError
from prep.sources.model import Document, Reading, pieces

Records = Iterable[tuple[int, Any]]  # Each with its line or row number.

TEXT_NAMES = ("text", "content", "body", "document", "story", "article", "sentence", "paragraph")
_METADATA = re.compile(
    r"(.*[_. ])?(id|uid|uuid|url|uri|link|path|file|filename|hash|date|time|timestamp|created"
    r"|lang|language|label|category|tags?|type|source|license|author|name|title|split|score)|"
)
MOST_LANGUAGES = 10_000
_SURROGATE = re.compile("[\ud800-\udfff]")
_SAMPLE_RECORDS = 1000
_SAMPLE_CHARACTERS = 4 << 20


def value_at(record: Any, path: str) -> Any:
    """({'a': [{'b': 'x'}, {'b': 'y'}]}, 'a.b') -> ['x', 'y']; None where the path ends early."""
    if not path:
        return record
    if isinstance(record, list):
        return [value_at(item, path) for item in record]
    if not isinstance(record, dict):
        return None
    if path in record:
        return record[path]
    key, dot, rest = path.partition(".")
    return value_at(record.get(key), rest) if dot else None


def _leaves(value: Any, path: str = "") -> Iterator[tuple[str, Any]]:
    if isinstance(value, dict):
        for key, item in value.items():
            yield from _leaves(item, f"{path}.{key}" if path else key)
    elif isinstance(value, list):
        for item in value[:20]:
            yield from _leaves(item, path)
    else:
        yield path, value.decode(errors="replace") if isinstance(value, bytes) else value


def strings_in(value: Any) -> list[str]:
    return [leaf for _, leaf in _leaves(value) if isinstance(leaf, str)]


def named(wanted: str, names: Iterable[str]) -> str | None:
    """The field that the user means, in the file's own spelling."""
    matches = [name for name in names if name.strip().casefold() == wanted.casefold()]
    return wanted if wanted in matches else next(iter(matches), None)


def require(option: str, wanted: str, names: Sequence[str], reading: Reading) -> str:
    name = named(wanted, names)
    if name is None:
        raise UsageError(
            f"{printable(reading.where)} has no field {wanted!r}. "
            f"Set --{option} to one of: {some(names, 30)}."
        )
    return name


def choose(
    names: Sequence[str], samples: Callable[[str], list[str]], reading: Reading
) -> str | None:
    """The text field among `names`. None, and the file is passed over, if it has no text."""
    if reading.file.text_field:
        return require("text_field", reading.file.text_field, names, reading)
    if name := named("text", names):
        return name
    likely = [name for name in names if not _METADATA.fullmatch(name.strip().lower())]
    if len(likely) != 1 or likely[0].strip().lower() not in TEXT_NAMES:
        texts = {name: [v for v in samples(name) if _has_letters(v)] for name in likely or names}
        likely = [name for name, values in texts.items() if values]
        likely = [name for name in likely if _is_prose(texts[name])] or (
            likely if reading.file.asked_for else []
        )
    if len(likely) == 1:
        if likely[0]:
            reading.counts.text_fields[likely[0]] += 1
        return likely[0]
    if not likely and not reading.file.asked_for:
        reading.counts.pass_over(reading.where, "no text field")
        return None
    problem = "more than one field could hold" if likely else "no field seems to hold"
    raise UsageError(
        f"{printable(reading.where)}: {problem} the text. "
        f"Set --text_field to one of: {some(likely or names, 30)}."
    )


def _has_letters(value: str) -> bool:
    return any(map(str.isalpha, value[:200]))


def _is_prose(values: list[str]) -> bool:
    wordy = [v for v in values if v.strip().count(" ") >= 2 or (len(v) > 8 and not v.isascii())]
    return 2 * len(wordy) >= len(values)


def find(records: Records, reading: Reading) -> tuple[str | None, str | None, Records]:
    """The text and language fields, by the first records; and the records, as they were."""
    records = iter(records)
    wanted = {reading.file.text_field or "text", reading.config.language_field} - {None}
    seen: list[tuple[int, Any]] = []
    samples: dict[str, list[str]] = {}
    size = 0
    for numbered in itertools.islice(records, _SAMPLE_RECORDS):
        seen.append(numbered)
        for name, value in _leaves(numbered[1]):
            texts = samples.setdefault(name, [])
            if isinstance(value, str):
                texts.append(value)
                size += len(value)
        if size > _SAMPLE_CHARACTERS or wanted <= samples.keys():
            break
    if not seen:
        return None, None, records
    field = choose(list(samples), samples.__getitem__, reading)
    language = reading.config.language_field
    if language and field is not None:
        language = require("language_field", language, list(samples), reading)
    return field, language, itertools.chain(seen, records)


def documents_found(records: Records, unit: str, reading: Reading) -> Iterator[Document]:
    field, language, records = find(records, reading)
    if field is not None:
        yield from documents(records, field, language, unit, reading)


def documents(
    records: Records, field: str, language_field: str | None, unit: str, reading: Reading
) -> Iterator[Document]:
    languages: set[str] = set()
    for number, record in records:
        try:
            text = _as_text(value_at(record, field))
        except TypeError:
            cause = f"the field {field!r} holds something other than text"
            reading.damaged("record whose field is not text", cause, unit, number)
            continue
        if not text or text.isspace():
            reading.counts.dropped["record with no text"] += 1
            continue
        if not _is_unicode(text):
            if reading.config.on_error != "replace":
                cause = "the text is not valid Unicode (--on_error replace would mend it)"
                reading.damaged("undecodable document", cause, unit, number)
                continue
            text, replaced = _SURROGATE.subn("\ufffd", text)
            reading.counts.replaced_characters += replaced
        language = None
        if language_field:
            value = _first(value_at(record, language_field))
            language = "unknown" if value in (None, "") else printable(str(value)[:200].strip())
            languages.add(language)
            if len(languages) > MOST_LANGUAGES:
                raise UsageError(
                    f"{printable(reading.where)}: {language_field!r} has more values than the "
                    f"limit of {MOST_LANGUAGES:,} languages. Check --language_field."
                )
        yield from pieces(text, language)


def _first(value: Any) -> Any:
    value = next(iter(value), None) if isinstance(value, list) else value
    return value.decode(errors="replace") if isinstance(value, bytes) else value


def _as_text(value: Any) -> str:
    """A list of strings is one document, a line each."""
    if isinstance(value, str):
        return value
    if value is None or value != value:  # pandas writes NaN for a missing value.
        return ""
    if isinstance(value, bytes):
        return value.decode(errors="surrogateescape")
    if isinstance(value, list):
        return "\n".join(filter(None, map(_as_text, value)))
    raise TypeError


def _is_unicode(text: str) -> bool:
    try:
        return text.isascii() or bool(text.encode())
    except UnicodeEncodeError:
        return False
