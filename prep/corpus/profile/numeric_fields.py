"""Finds the fields that hold numbers: at the top of a record, or within `metadata` or `meta`."""

import decimal
import math
from collections import defaultdict
from collections.abc import Iterable, Iterator
from types import NoneType
from typing import Any

import numpy as np

from prep.corpus.fields import HIDDEN, Fields
from prep.corpus.profile.histograms import Floats

NUMBER_TYPES = frozenset((int, float, decimal.Decimal))  # Exactly these, so not `bool`.

_METADATA_NAMES = ("metadata", "meta")


def is_metadata(name: str) -> bool:
    return name.strip().casefold() in _METADATA_NAMES


def has_numbers(values: Iterable[Any]) -> bool:
    return not NUMBER_TYPES.isdisjoint(map(type, values))


def numeric_columns(fields: Fields) -> Iterator[tuple[str, list[Any]]]:
    """Yields the dotted path and the values of each field that holds any number."""
    for name, column in fields.columns.items():
        if not name.startswith(HIDDEN) and has_numbers(column.values):
            yield name, column.values
        if is_metadata(name):
            yield from _columns_within(name, column.values)


def _columns_within(path: str, records: list[Any]) -> Iterator[tuple[str, list[Any]]]:
    columns = defaultdict(list)
    for record in records:
        for name, value in record.items() if type(record) is dict else ():
            if type(value) is dict or type(value) in NUMBER_TYPES:
                columns[name].append(value)
    for name, values in columns.items():
        if has_numbers(values):
            yield f"{path}.{name}", values
        yield from _columns_within(f"{path}.{name}", values)


def as_floats(values: list[Any]) -> Floats:
    """Converts values to floats: [1, None, 'a', True, 10**400] -> [1.0, nan, nan, nan, inf]."""
    if set(map(type, values)) <= {int, float, NoneType}:
        try:
            return np.array(values, np.float64)
        except OverflowError:
            pass
    return np.array(list(map(as_float, values)), np.float64)


def as_float(value: Any) -> float:
    if type(value) not in NUMBER_TYPES:
        return math.nan
    try:
        return float(value)
    except OverflowError:
        return math.inf if value > 0 else -math.inf
