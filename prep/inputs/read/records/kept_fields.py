"""Chooses the fields besides the text that a document keeps, and makes them plain values."""

from collections.abc import Sequence
from typing import Any

from prep.corpus import field_paths
from prep.corpus.addresses import URL, URL_PATHS
from prep.corpus.columns import Column
from prep.corpus.fields import HIDDEN, Fields
from prep.corpus.plain_values import plain_column, to_plain_value
from prep.corpus.profile.numeric_fields import NUMBER_TYPES, has_numbers, is_metadata
from prep.corpus.unicode import is_valid_unicode
from prep.inputs.read.read_state import ReadSettings


def from_records(
    records: list[dict[str, Any]], text_names: Sequence[str], settings: ReadSettings
) -> Fields:
    """Returns the fields that the job wants, less those that hold the text."""
    fields = Fields.from_records(records)
    if not is_valid_unicode("".join(fields.columns)):
        fields = Fields.from_records(list(map(_with_valid_names, records)))
    columns = {}
    for name, column in fields.columns.items():
        if name not in text_names and (values := _wanted_values(name, column, settings)):
            columns[name] = Column(plain_column(values))
    return Fields(columns, fields.only(columns).shapes)


def _wanted_values(name: str, column: Column[Any], settings: ReadSettings) -> list[Any] | None:
    """Returns what the job wants of a column, if anything."""
    if _is_named(name.removeprefix(HIDDEN), settings):
        return column.values
    if not settings.keeps_profiled_fields:
        return None
    if is_metadata(name):
        return list(map(_numbers_and_url, column.values))
    return column.values if _may_hold_url(name) or has_numbers(column.values) else None


def _numbers_and_url(value: Any) -> Any:
    """Keeps only a value's numbers and URL.

    {'url': 'a', 'title': 'b', 'n': {'c': 1}} -> {'url': 'a', 'n': {'c': 1}}
    """
    if not isinstance(value, dict):
        return value
    return {
        name: item if _is_url(name) else _numbers_and_url(item)
        for name, item in value.items()
        if type(item) in NUMBER_TYPES or isinstance(item, dict) or _is_url(name)
    }


def _is_url(name: str) -> bool:
    return name.strip().casefold() == URL


def without_text(record: Any, text_names: Sequence[str]) -> dict[str, Any]:
    """Returns the other fields of a record whose text has an unusual form, or several fields.

    What the text alone does not tell stays under a hidden name, for `where` to judge.
    """
    kept = to_plain_value(record, text_names)
    if not isinstance(kept, dict):
        return {}
    for name in text_names:
        value = field_paths.value_at(record, name)
        if len(text_names) > 1 or isinstance(value, list):
            kept[HIDDEN + name] = to_plain_value(value)
    return kept


def is_wanted(name: str, settings: ReadSettings) -> bool:
    """Returns whether the job needs the field of this name or dotted path, or one within it."""
    return _is_named(name, settings) or (settings.keeps_profiled_fields and _may_hold_url(name))


def is_wanted_number(path: Sequence[str], settings: ReadSettings) -> bool:
    """Returns whether the report shows the numeric field at a path such as ('meta', 'score')."""
    return settings.keeps_profiled_fields and (len(path) == 1 or is_metadata(path[0]))


def _may_hold_url(name: str) -> bool:
    return any(field_paths.may_lead_to(name, path) for path in URL_PATHS)


def _is_named(name: str, settings: ReadSettings) -> bool:
    paths = settings.wanted_fields
    return settings.keeps_fields or any(field_paths.may_lead_to(name, path) for path in paths)


def _with_valid_names(record: dict[str, Any]) -> dict[str, Any]:
    """Returns the record with valid Unicode names. A lone surrogate becomes its escape."""
    valid = {}
    for name, value in record.items():
        spelt = name.encode(errors="backslashreplace").decode()
        while spelt != name and spelt in record:
            spelt += "_"
        valid[spelt] = value
    return valid
