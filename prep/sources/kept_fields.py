"""The fields that a document keeps: its record's others, as plain values."""

from collections.abc import Sequence
from typing import Any

from prep.corpus import field_paths
from prep.corpus.columns import Column
from prep.corpus.fields import HIDDEN, Fields
from prep.corpus.plain_values import plain, plain_column
from prep.records.unicode import is_valid_unicode
from prep.sources.read_state import ReadSettings


def from_records(
    records: list[dict[str, Any]], text_names: Sequence[str], settings: ReadSettings
) -> Fields:
    """Returns the fields that the job wants, less those that hold the text."""
    fields = Fields.from_records(records)
    if not is_valid_unicode("".join(fields.columns)):
        fields = Fields.from_records(list(map(_with_valid_names, records)))
    wanted = [
        name
        for name in fields.columns
        if name not in text_names and is_wanted(name.removeprefix(HIDDEN), settings)
    ]
    columns = {name: Column(plain_column(fields.columns[name].values)) for name in wanted}
    return Fields(columns, fields.only(wanted).shapes)


def without_text(record: Any, text_names: Sequence[str]) -> dict[str, Any]:
    """Takes the text out of a record that has it in an unusual form, or in several fields.

    What the text alone does not tell stays under a hidden name, for `where` to judge.
    """
    kept = plain(record, text_names)
    if not isinstance(kept, dict):
        return {}
    for name in text_names:
        value = field_paths.value_at(record, name)
        if len(text_names) > 1 or isinstance(value, list):
            kept[HIDDEN + name] = plain(value)
    return kept


def is_wanted(name: str, settings: ReadSettings) -> bool:
    """Whether the job needs the field of this name or dotted path, or one within it."""
    paths = settings.wanted_fields
    return settings.keeps_fields or any(field_paths.may_lead_to(name, path) for path in paths)


def _with_valid_names(record: dict[str, Any]) -> dict[str, Any]:
    """A column's name must be Unicode, so half of a surrogate pair is spelt as its escape."""
    valid = {}
    for name, value in record.items():
        spelt = name.encode(errors="backslashreplace").decode()
        while spelt != name and spelt in record:
            spelt += "_"
        valid[spelt] = value
    return valid
