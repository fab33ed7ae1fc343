"""The fields of records: what they are called, and which of them holds the text."""

import decimal
import functools
import re
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from prep.corpus.document import FIELD_END
from prep.corpus.field_paths import matching_name, spelling_in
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
    """Returns the file's text fields, as this record spells them.

    Without a `text_field`, a record that lacks the detected field may use another usual name.
    """
    if not isinstance(record, dict) or text_field == ALL_STRINGS:
        return chosen
    if len(chosen) == 1 and chosen[0] in record:
        return chosen
    spellings = [spelling_in(record, name) for name in chosen]
    if not text_field and not any(spellings):
        usual = filter(None, (spelling_in(record, name) for name in TEXT_NAMES))
        return [name for name in usual if isinstance(record[name], str)][:1] or chosen
    return [spelling or name for spelling, name in zip(spellings, chosen, strict=True)]


def leaves(value: Any, path: str = "") -> Iterator[tuple[str, Any]]:
    """Yields (dotted path, leaf): {'a': {'b': [1, 2]}} -> ('a.b', 1), ('a.b', 2).

    Only the first items of a long list are visited.
    """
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


def require_field(option: str, wanted: str, names: Sequence[str], state: ReadState) -> str:
    """Returns the field among `names` that an option asks for. Raises `UsageError` if none is."""
    name = matching_name(wanted, names)
    if name is None:
        fix = "In --where, name" if option == "where" else f"Set --{option} to"
        raise UsageError(
            f"{state.place()} has no field {wanted!r}. "
            f"{fix} one of: {listed(names, _MAX_LISTED_FIELDS)}."
        )
    return name


def language_field(names: Sequence[str], state: ReadState) -> str | None:
    """Returns the field among `names` that `--language_field` asks for, if it was given."""
    wanted = state.settings.language_field
    return require_field("language_field", wanted, names, state) if wanted else None


def wanted_names(text_field: str | None) -> Sequence[str]:
    """Returns the names that the text's fields may have."""
    return [text_field, *map(str.strip, text_field.split(","))] if text_field else TEXT_NAMES


def text_fields(names: Sequence[str], samples: Samples, state: ReadState) -> list[str]:
    """Returns the `names` that hold the text. If there are none, the file is skipped.

    Raises:
      UsageError: The user must say which.
    """
    if state.file.text_field == ALL_STRINGS:
        return list(names)
    if state.file.text_field:
        whole, *parts = wanted_names(state.file.text_field)
        wanted = (
            [whole] if matching_name(whole, names) else parts
        )  # A name may hold a comma itself.
        return [require_field("text_field", name, names, state) for name in wanted]
    samples = functools.cache(samples)
    name = matching_name("text", names) or _detect_text_field(names, samples, state)
    if name is None:
        return []
    rivals = _rivals(name, names, samples) if state.is_first_part else []
    if rivals:
        raise _choose_a_field_error("more than one field could hold", [name, *rivals], state)
    return [name]


def all_strings(value: Any) -> str:
    """Returns a record's strings and integers, at any depth, joined by `FIELD_END`.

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
    """Returns whether a field only says where its record belongs, as a title or an id does."""
    is_short = not isinstance(value, dict | list) and len(str(value)) <= _MAX_LABEL_CHARACTERS
    return is_short and bool(_METADATA_NAME.fullmatch(name.strip().lower()))


def _detect_text_field(names: Sequence[str], samples: Samples, state: ReadState) -> str | None:
    candidates = _candidates(names, samples, state.file.asked_for)
    if len(candidates) == 1:
        if candidates[0] and state.is_first_part:  # A bare string's one field has no name.
            state.counts.text_fields[candidates[0]] += 1
        return candidates[0]
    if not candidates and not state.file.asked_for:
        if state.is_first_part:
            state.counts.skip_file(state.path, "no text field")
        return None
    problem = "more than one field could hold" if candidates else "no field seems to hold"
    raise _choose_a_field_error(problem, candidates or names, state)


def _choose_a_field_error(problem: str, names: Sequence[str], state: ReadState) -> UsageError:
    return UsageError(
        f"{state.place()}: {problem} the text. "
        f"Set --text_field to one or several of: {listed(names, _MAX_LISTED_FIELDS)}."
    )


def _candidates(names: Sequence[str], samples: Samples, is_asked_for: bool) -> list[str]:
    """Returns the fields of prose; or else, in a file that the user named, those with letters."""
    unlike_metadata = [name for name in names if not _METADATA_NAME.fullmatch(name.strip().lower())]
    if len(unlike_metadata) == 1 and unlike_metadata[0].strip().lower() in TEXT_NAMES:
        return unlike_metadata
    with_letters = [
        name for name in unlike_metadata or names if any(map(_has_letters, samples(name)))
    ]
    with_prose = [name for name in with_letters if _holds_prose(samples(name))]
    return with_letters if is_asked_for and not with_prose else with_prose


def _rivals(chosen: str, names: Sequence[str], samples: Samples) -> list[str]:
    """Returns the other fields with about as much prose; with more, if `chosen` is a text name."""
    if len(names) == 1:
        return []
    size = _mean_size(samples(chosen))
    if matching_name("text", [chosen]) and (
        size > _SAMPLE_CHARACTERS or _holds_prose(samples(chosen))
    ):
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
    """Returns whether a value has three words or more, or is a phrase in an unspaced script."""
    if value.strip().count(" ") >= _MIN_PROSE_SPACES:
        return True
    return len(value) >= _MIN_UNSPACED_PROSE_CHARACTERS and not value.isascii()
