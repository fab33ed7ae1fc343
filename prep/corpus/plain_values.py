"""Turns the values of fields into the few types that a pack and an export can hold."""

import datetime
import decimal
from collections.abc import Sequence
from typing import Any

from prep.corpus.addresses import without_credentials

_MAX_INTEGER_DIGITS = 4300  # Python neither prints nor parses a longer `int`.
_OBJECT_BYTES = 32
_PLAIN_TYPES = frozenset((bool, int, float, bytes, type(None), datetime.date))


def plain_column(values: list[Any]) -> list[Any]:
    """Applies `to_plain_value` to each value. A plain column is returned as it is."""
    types = set(map(type, values))
    if types - {str} <= _PLAIN_TYPES:
        texts = values if types == {str} else [value for value in values if type(value) is str]
        if "@" not in "".join(texts):
            return values
    return list(map(to_plain_value, values))


def to_plain_value(value: Any, unwanted: Sequence[str] = ()) -> Any:
    """Returns a value in plain types, less any credentials and the fields at the unwanted paths.

    ({'a': {'b': 'Text.', 'c': Decimal(1)}}, ['a.b']) -> {'a': {'c': 1}}
    """
    kind = type(value)
    if kind is str:
        return without_credentials(value)
    if kind in _PLAIN_TYPES:
        return value
    if kind is decimal.Decimal:
        is_integer = value.as_tuple().exponent == 0  # As JSON's integers are read.
        return int(value) if is_integer and value.adjusted() < _MAX_INTEGER_DIGITS else value
    if isinstance(value, dict):
        return {
            name: to_plain_value(item, _paths_below(name, unwanted) if unwanted else ())
            for name, item in value.items()
            if name not in unwanted
        }
    if isinstance(value, list | tuple):
        return [to_plain_value(item, unwanted) for item in value]
    if isinstance(value, datetime.datetime) and not getattr(value, "nanosecond", 0):
        zone = datetime.UTC if value.tzinfo else None
        moment = value.astimezone(zone) if zone else value
        return datetime.datetime.combine(moment.date(), moment.time(), zone)
    return str(value)


def _paths_below(name: str, paths: Sequence[str]) -> list[str]:
    """Returns the paths within a field: ('a', ['a.b', 'c']) -> ['b']."""
    return [path.removeprefix(f"{name}.") for path in paths if path.startswith(f"{name}.")]


def approximate_size(value: Any) -> int:
    """Returns about how many bytes of memory a plain value takes."""
    if isinstance(value, dict | list):
        return sum(map(approximate_size, value.values() if isinstance(value, dict) else value))
    return _OBJECT_BYTES + (len(value) if isinstance(value, str | bytes) else 0)
