"""The fields of records: what they are called, and which of them holds the text."""

import decimal
import functools
import re
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from prep.corpus.document import FIELD_END
from prep.corpus.field_paths import named, spelling_in
from prep.display import listed
from prep.errors import UsageError
from prep.inputs.read.read_state import ReadState

TEXT_NAMES = ("text", "content", "body", "document", "story", "article", "sentence", "paragraph")

ALL_STRINGS = "*"  # As a `text_field`.

# Also matches the empty name, which is what pandas calls its index column.
_METADATA_NAME = re.compile(
    r"(.*[_. ])?(id|uid|uuid|url|uri|link|path|file|filename|hash|date|time|timestamp|created"
    r"|lang|language|label|category|tags?|type|source|license|author|name|title|split|score)|"
)
_ADDRESS = re.compile(r"\s*https?://\S+\s*")
_MAX_LABEL_CHARACTERS = 50
_SAMPLE_LIST_ITEMS = 20
_SAMPLE_CHARACTERS = 200
_MAX_LISTED_FIELDS = 30
_RIVAL_SHARE = 0.5
# A value is prose if it has three words, or, for scripts without spaces, this many characters.
_MIN_PROSE_SPACES = 2
_MIN_UNSPACED_PROSE_CHARACTERS = 9

Samples = Callable[[str], list[str]]  # From a field's name to some of its strings.


def text_fields_in(record: Any, chosen: Sequence[str], text_field: str | None) -> Sequence[str]:
    """The file's text fields, as this record spells them.

    Without a `text_field`, a record that lacks the detected field may use another usual name.
    """
    if not isinstance(record, dict) or text_field == ALL_STRINGS:
        return chosen
    if len(chosen) == 1 and chosen[0] in record:
        return chosen
    found = [spelling_in(record, name) for name in chosen]
    if not text_field and not any(found):
        usual = filter(None, (spelling_in(record, name) for name in TEXT_NAMES))
        return [name for name in usual if isinstance(record[name], str)][:1] or chosen
    return [spelling or name for spelling, name in zip(found, chosen, strict=True)]


def leaves(value: Any, path: str = "") -> Iterator[tuple[str, Any]]:
    """{'a': {'b': [1, 2]}} -> ('a.b', 1), ('a.b', 2). Of a long list, only the first items."""
    if isinstance(value, dict):
        for key, item in value.items():
            yield from leaves(item, f"{path}.{key}" if path else key)
    elif isinstance(value, list):
        for item in value[:_SAMPLE_LIST_ITEMS]:
            yield from leaves(item, path)
    elif isinstance(value, bytes):
        yield path, value.decode(errors="replace")
    else:
        yield path, value


def required(option: str, wanted: str, names: Sequence[str], reading: ReadState) -> str:
    name = named(wanted, names)
    if name is None:
        fix = "In --where, name" if option == "where" else f"Set --{option} to"
        raise UsageError(
            f"{reading.place()} has no field {wanted!r}. "
            f"{fix} one of: {listed(names, _MAX_LISTED_FIELDS)}."
        )
    return name


def language_field(names: Sequence[str], reading: ReadState) -> str | None:
    """`--language_field` among `names`, if it was given."""
    wanted = reading.settings.language_field
    return required("language_field", wanted, names, reading) if wanted else None


def wanted_names(text_field: str | None) -> Sequence[str]:
    """What the text's fields may be called."""
    return [text_field, *map(str.strip, text_field.split(","))] if text_field else TEXT_NAMES


def text_fields(names: Sequence[str], samples: Samples, reading: ReadState) -> list[str]:
    """Those of `names` that hold the text. If none does, the file is skipped.

    Raises:
      UsageError: The user must say which.
    """
    if reading.file.text_field == ALL_STRINGS:
        return list(names)
    if reading.file.text_field:
        whole, *parts = wanted_names(reading.file.text_field)
        wanted = [whole] if named(whole, names) else parts  # A name may hold a comma itself.
        return [required("text_field", name, names, reading) for name in wanted]
    samples = functools.cache(samples)
    name = named("text", names) or _detected(names, samples, reading)
    if name is None:
        return []
    rivals = _rivals(name, names, samples) if reading.is_first_part else []
    if rivals:
        raise _choose_a_field("more than one field could hold", [name, *rivals], reading)
    return [name]


def all_strings(value: Any) -> str:
    """A record's strings and integers, at any depth, with `FIELD_END` between them.

    Left out are bare links, and short labels such as a title.
    """
    return FIELD_END.join(_strings(value))


def _strings(value: Any) -> Iterator[str]:
    if isinstance(value, bytes) and b"\0" not in value:  # As a picture or a sound has.
        value = value.decode(errors="replace")
    if isinstance(value, str):
        if not _ADDRESS.fullmatch(value):
            yield value.encode(errors="replace").decode()
    elif isinstance(value, int | decimal.Decimal) and not isinstance(value, bool):
        yield str(value)
    elif isinstance(value, dict):  # Some benchmarks have their choices as keys.
        described = (item for name, item in value.items() if not _is_label(name, item))
        yield from _strings([*filter(is_prose, value), *described])
    elif isinstance(value, list | tuple):
        for item in value:
            yield from _strings(item)


def _is_label(name: str, value: Any) -> bool:
    """Whether a field only says where its record belongs, as a title or an id does."""
    is_short = not isinstance(value, dict | list) and len(str(value)) <= _MAX_LABEL_CHARACTERS
    return is_short and bool(_METADATA_NAME.fullmatch(name.strip().lower()))


def _detected(names: Sequence[str], samples: Samples, reading: ReadState) -> str | None:
    candidates = _candidates(names, samples, reading.file.asked_for)
    if len(candidates) == 1:
        if candidates[0] and reading.is_first_part:  # A bare string's one field has no name.
            reading.counts.text_fields[candidates[0]] += 1
        return candidates[0]
    if not candidates and not reading.file.asked_for:
        if reading.is_first_part:
            reading.counts.skip_file(reading.path, "no text field")
        return None
    problem = "more than one field could hold" if candidates else "no field seems to hold"
    raise _choose_a_field(problem, candidates or names, reading)


def _choose_a_field(problem: str, names: Sequence[str], reading: ReadState) -> UsageError:
    return UsageError(
        f"{reading.place()}: {problem} the text. "
        f"Set --text_field to one or several of: {listed(names, _MAX_LISTED_FIELDS)}."
    )


def _candidates(names: Sequence[str], samples: Samples, is_asked_for: bool) -> list[str]:
    """The fields of prose; or else, in a file that the user named, those with any letters."""
    unlike_metadata = [name for name in names if not _METADATA_NAME.fullmatch(name.strip().lower())]
    if len(unlike_metadata) == 1 and unlike_metadata[0].strip().lower() in TEXT_NAMES:
        return unlike_metadata
    with_letters = [
        name for name in unlike_metadata or names if any(map(_has_letters, samples(name)))
    ]
    with_prose = [name for name in with_letters if _holds_prose(samples(name))]
    return with_letters if is_asked_for and not with_prose else with_prose


def _rivals(chosen: str, names: Sequence[str], samples: Samples) -> list[str]:
    """The other fields with about as much prose; or with more, if this one is named for text."""
    if len(names) == 1:
        return []
    size = _mean_size(samples(chosen))
    if named("text", [chosen]) and (size > _SAMPLE_CHARACTERS or _holds_prose(samples(chosen))):
        return []  # Which saves reading other columns.
    enough = size if chosen.strip().lower() in TEXT_NAMES else _RIVAL_SHARE * size
    others = (name for name in names if name != chosen and _holds_prose(samples(name)))
    return [name for name in others if _mean_size(samples(name)) > enough]


def _mean_size(values: Sequence[str]) -> float:
    return sum(map(len, values)) / max(len(values), 1)


def _holds_prose(values: Sequence[str]) -> bool:
    with_letters = list(filter(_has_letters, values))
    return bool(with_letters) and 2 * sum(map(is_prose, with_letters)) >= len(with_letters)


def _has_letters(value: str) -> bool:
    return any(map(str.isalpha, value[:_SAMPLE_CHARACTERS]))


def is_prose(value: str) -> bool:
    if value.strip().count(" ") >= _MIN_PROSE_SPACES:
        return True
    return len(value) >= _MIN_UNSPACED_PROSE_CHARACTERS and not value.isascii()
