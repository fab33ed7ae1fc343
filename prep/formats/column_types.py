"""The columns of the format `documents`: one type for each field, which holds all of its values.

A type is a name such as 'int64', a list of one type, or a dict of types:

    [{'n': 1}, {'n': 2.5, 'tags': ['a']}]  ->  {'n': 'float64', 'tags': ['string']}
    [{'n': 1}, {'n': 'one'}]               ->  {'n': 'json'}, which holds '1' and '"one"'
"""

import base64
import contextlib
import datetime
import json
from collections.abc import Iterable
from typing import Any

from prep.corpus.unicode import is_valid_unicode
from prep.errors import DataError

Type = str | list[Any] | dict[str, Any]
Columns = dict[str, Type]

NULL, STRING, JSON = "null", "string", "json"
# `int53` is stored as `int64`. A float can hold it too, should its field have any.
_SMALL_INTEGER, _INTEGER, _FLOAT = "int53", "int64", "float64"
_BY_CLASS: dict[type, Type] = {
    type(None): NULL,
    bool: "bool",
    float: _FLOAT,
    bytes: "binary",
    datetime.date: "date32",
}
_MAX_COLUMNS = 2000
_MAX_KEYS = 200  # An object with more is a map, and no record.
_MAX_DEPTH = 16


def type_of_column(values: list[Any]) -> Type:
    """Returns the narrowest type that holds all the values."""
    classes = set(map(type, values))
    if classes == {str}:
        values = ["".join(values)]
    elif classes == {int}:
        values = [min(values), max(values)]
    elif classes <= _BY_CLASS.keys():
        values = list(dict(zip(map(type, values), values, strict=True)).values())  # One of each.
    column_type: Type = NULL
    for value in values:
        if (kind := _type_of(value, _MAX_DEPTH)) != column_type:
            column_type = _widen(column_type, kind)
    return column_type


def common_type(first: Columns, second: Columns) -> Columns:
    """Returns columns that hold the values of both. Raises `DataError` if there are too many."""
    columns = _merge_fields(first, second)
    if len(columns) > _MAX_COLUMNS:
        raise DataError(
            f"The records have more field names than the limit of {_MAX_COLUMNS:,} columns. Put "
            "those that vary within one field."
        )
    return columns


def stored_type(kind: Type) -> Type:
    """Returns a type as Arrow names it. If any part needs JSON, the whole column is a string."""
    if needs_json(kind):
        return STRING
    if isinstance(kind, list):
        return [stored_type(kind[0])]
    if isinstance(kind, dict):
        return {name: stored_type(inner) for name, inner in kind.items()}
    return {_SMALL_INTEGER: _INTEGER, NULL: STRING}.get(kind, kind)


def stored_values(values: list[Any], kind: Type) -> list[Any]:
    """Returns a column's cells as they are written: as JSON text, if its type needs that."""
    if not needs_json(kind):
        return values
    return [None if value is None else json.dumps(value, default=_as_text) for value in values]


def _as_text(value: Any) -> str:
    if isinstance(value, bytes):
        return base64.b64encode(value).decode()
    return value.isoformat() if isinstance(value, datetime.date) else str(value)


def with_json_decoded(row: Any, names: Iterable[str]) -> Any:
    """Returns a copy of a stored row, with the JSON text in the named columns decoded."""
    decoded = dict(row)
    for name in names:
        with contextlib.suppress(KeyError, TypeError, ValueError):  # Null, or a huge number.
            decoded[name] = json.loads(row[name])
    return decoded


def needs_json(kind: Type) -> bool:
    """Whether a column of this type is stored as JSON text."""
    if isinstance(kind, str):
        return kind == JSON
    return not kind or any(map(needs_json, kind.values() if isinstance(kind, dict) else kind))


def _type_of(value: Any, depth: int) -> Type:
    if isinstance(value, str):
        return STRING if is_valid_unicode(value) else JSON
    if type(value) is int:
        bits = value.bit_length()
        return _SMALL_INTEGER if bits <= 53 else _INTEGER if bits < 64 else JSON
    if isinstance(value, datetime.datetime):
        return "timestamp[us, tz=UTC]" if value.tzinfo else "timestamp[us]"
    if isinstance(value, list) and depth:
        kind: Type = NULL
        for item in value:
            kind = _widen(kind, _type_of(item, depth - 1))
        return [kind]
    is_record = isinstance(value, dict) and len(value) <= _MAX_KEYS
    if is_record and depth and all(_type_of(name, 0) == STRING for name in value):
        return {name: _type_of(item, depth - 1) for name, item in value.items()}
    return _BY_CLASS.get(type(value), JSON)


def _widen(first: Type, second: Type) -> Type:
    """Returns the narrowest type that holds the values of both types."""
    if first == second or NULL in (first, second):
        return second if first == NULL else first
    if isinstance(first, list) and isinstance(second, list):
        return [_widen(first[0], second[0])]
    if isinstance(first, dict) and isinstance(second, dict):
        fields = _merge_fields(first, second)
        return fields if len(fields) <= _MAX_KEYS else JSON
    for wider in (_INTEGER, _FLOAT):
        if (first, second) in ((_SMALL_INTEGER, wider), (wider, _SMALL_INTEGER)):
            return wider
    return JSON


def _merge_fields(first: Columns, second: Columns) -> Columns:
    return {name: _widen(first.get(name, NULL), second.get(name, NULL)) for name in first | second}
