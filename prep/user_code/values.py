"""Turns what the user's code gives into the values that the built-in formats give."""

import datetime
import decimal
import enum
import os
import sys
import uuid
from collections.abc import Mapping
from typing import Any

import numpy as np

_PLAIN = {
    *(type(None), bool, int, float, str, bytes, decimal.Decimal),
    *(datetime.date, datetime.datetime, datetime.time, datetime.timedelta),
}


class NotPlain(Exception):
    """A value has no plain form. The message says what it was, and what to give instead."""


def plain_record(record: Any) -> dict[str, Any]:
    """Returns a copy of a record in plain types.

    'Text.' -> {'text': 'Text.'}; {'size': np.int64(3)} -> {'size': 3}
    """
    if isinstance(record, str):
        record = {"text": record}
    if not isinstance(record, Mapping):
        raise NotPlain(
            f"yielded {type(record).__name__}. Have it yield a dict or a str for each document"
        )
    return plain_mapping(record)


def plain_mapping(mapping: Mapping[Any, Any]) -> dict[str, Any]:
    return {str(name): _plain(value, name) for name, value in mapping.items()}


def _plain(value: Any, field: object) -> Any:
    if type(value) in _PLAIN:
        return value
    pandas = sys.modules.get("pandas")
    if pandas and (value is pandas.NA or value is pandas.NaT):
        return None
    match value:
        case enum.Enum():
            return _plain(value.value, field)
        case str():
            return str.__str__(value)  # A subclass, such as a parser's, may hold its whole tree.
        case Mapping():
            return plain_mapping(value)
        case list() | tuple():
            return [_plain(item, field) for item in value]
        case set() | frozenset():
            return sorted((_plain(item, field) for item in value), key=repr)
        case np.ndarray() | np.generic() if value.dtype.kind == "M":
            return value.astype("datetime64[us]").tolist()  # Nanoseconds would give an int.
        case np.floating():
            return float(value)
        case np.ndarray() | np.generic():
            return _plain(value.tolist(), field)
        case datetime.datetime():
            return datetime.datetime.combine(value.date(), value.timetz())
        case int():
            return int(value)
        case float():
            return float(value)
        case bytes() | bytearray() | memoryview():
            return bytes(value)
        case os.PathLike():
            return os.fspath(value)
        case uuid.UUID():
            return str(value)
    if callable(getattr(value, "tolist", None)):  # Such as a tensor.
        return _plain(value.tolist(), field)
    raise NotPlain(
        f"gave {type(value).__name__} in the field {field!r}. Convert it to text, a number, a "
        "date, a list or a dict"
    )
