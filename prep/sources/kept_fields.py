"""The fields that a document keeps: its record's others, as plain values, and its own id."""

import datetime
import decimal
from collections.abc import Mapping, Sequence
from typing import Any

from prep.corpus.addresses import without_credentials
from prep.corpus.document import Document
from prep.corpus.export_ids import ID, export_id
from prep.records.unicode import is_valid_unicode

TEXT, SOURCE, IS_CODE = "text", "source", "is_code"

RENAMED = "original_"  # Before the name of a record's field that one of ours would hide.
_MAX_INTEGER_DIGITS = 4300  # Python neither prints nor parses a longer `int`.
_PLAIN = (str, bool, int, float, bytes, type(None), datetime.date, decimal.Decimal)


def without(record: Any, texts: Sequence[str]) -> dict[str, Any]:
    """({'a': {'b': 'Text.', 'c': 1}}, ['a.b']) -> {'a': {'c': 1}}."""
    kept = _plain(record, tuple(texts))
    return kept if isinstance(kept, dict) else {}


def _plain(value: Any, unwanted: tuple[str, ...]) -> Any:
    kind = type(value)
    if kind is decimal.Decimal and value.as_tuple().exponent == 0:  # As JSON's integers are read.
        return int(value) if value.adjusted() < _MAX_INTEGER_DIGITS else value
    if kind is str:
        return without_credentials(value)
    if kind in _PLAIN:
        return value
    if isinstance(value, dict):
        return {
            name: _plain(item, _below(name, unwanted) if unwanted else ())
            for name, item in value.items()
            if name not in unwanted
        }
    if isinstance(value, list | tuple):
        return [_plain(item, unwanted) for item in value]
    if isinstance(value, datetime.datetime) and not getattr(value, "nanosecond", 0):
        zone = datetime.UTC if value.tzinfo else None
        moment = value.astimezone(zone) if zone else value
        return datetime.datetime.combine(moment.date(), moment.time(), zone)
    return str(value)


def _below(name: str, paths: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(path.removeprefix(f"{name}.") for path in paths if path.startswith(f"{name}."))


def _with_valid_names(fields: Mapping[str, Any]) -> dict[str, Any]:
    """A column's name must be Unicode, so half of a surrogate pair is spelt as its escape."""
    if is_valid_unicode("".join(fields)):
        return dict(fields)
    valid = {}
    for name, value in fields.items():
        spelt = name.encode(errors="backslashreplace").decode()
        while spelt != name and spelt in fields:
            spelt += "_"
        valid[spelt] = value
    return valid


def with_id(document: Document, added_fields: Sequence[str]) -> dict[str, Any]:
    """A document's fields, with an id made of its text as read and its place in its input."""
    fields = _with_valid_names(document.fields or {})
    if document.file.holds_our_documents:
        return fields
    for name in (TEXT, ID, SOURCE, IS_CODE, *added_fields):
        if name in added_fields and fields.get(name) is None:
            fields.pop(name, None)
        elif name in fields:
            other = RENAMED + name
            while other in fields:
                other = RENAMED + other
            fields[other] = fields.pop(name)
    return {ID: export_id(document), **fields, **({IS_CODE: True} if document.is_code else {})}
