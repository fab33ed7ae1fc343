"""`where`: judges a record by its own fields, before its text is looked at."""

import datetime
import decimal
import math
import operator
from collections.abc import Mapping
from typing import Any

import numpy as np

from prep.config import conditions
from prep.config.conditions import Comparison, Condition
from prep.errors import UsageError
from prep.sources import reader
from prep.sources.document import Document

_OPERATORS = {
    "==": operator.eq,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}
_BOOLEANS = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}


def reason(document: Document) -> str | None:
    """Raises `UsageError` where the condition cannot be judged."""
    where = document.file.where
    if where is None:
        return None
    if document.fields is None:
        raise UsageError(
            f"{reader.place_of(document)} has no fields for --where to judge. In a config file, "
            "give `where` to just the inputs that have them."
        )
    try:
        holds = _holds(conditions.parse(where), document.fields)
    except ValueError as error:
        raise UsageError(f"{reader.place_of(document)}: {error}. Correct it, or --where.") from None
    return None if holds else "the condition does not hold"


def _holds(condition: Condition, fields: Mapping[str, Any]) -> bool:
    if isinstance(condition, Comparison):
        return _compares(condition, fields[condition.field])
    results = (_holds(part, fields) for part in condition.parts)
    if condition.operator == "and":
        return all(results)
    return any(results) if condition.operator == "or" else not any(results)


def _compares(comparison: Comparison, value: Any) -> bool:
    """Of a list, any item will do. A missing value is equal to null, and to nothing else."""
    wanted = comparison.value
    if isinstance(value, list) and value:
        return any(_compares(comparison, item) for item in value)
    if isinstance(value, bytes):
        value = value.decode(errors="replace")
    if value is None or value != value or value == [] or (value == "" and wanted != ""):
        return wanted is None
    if wanted is None:
        return False
    try:
        return _OPERATORS[comparison.operator](*_alike(value, wanted))
    except (KeyError, TypeError, ValueError):
        raise ValueError(
            f"the field {comparison.field!r} is {str(value)[:50]!r}, which cannot be compared "
            f"with {wanted!r}"
        ) from None


def _alike(value: Any, wanted: Any) -> tuple[Any, Any]:
    if isinstance(value, datetime.date):
        return _moment(value.isoformat()), _moment(wanted)
    if isinstance(value, bool):
        return value, _BOOLEANS[str(wanted).lower()]
    if isinstance(value, float) and _is_fraction_in_float32(value):
        value = float(str(np.float32(value)))  # Or a column's 0.7 would be 0.699999988.
    return _like(wanted, value), wanted


def _is_fraction_in_float32(value: float) -> bool:
    return math.isfinite(value) and not value.is_integer() and float(np.float32(value)) == value


def _moment(text: str) -> datetime.datetime:
    moment = datetime.datetime.fromisoformat(text)
    return moment.replace(tzinfo=moment.tzinfo or datetime.UTC)


def _like(wanted: object, value: Any) -> Any:
    """The value as the same kind of thing, since a CSV file has only text."""
    if isinstance(wanted, bool):
        return _BOOLEANS[str(value).strip().lower()]
    if isinstance(wanted, str):
        return str(value)
    if isinstance(wanted, int) and not isinstance(value, float):
        try:
            return decimal.Decimal(value)  # A float could not tell two long ids apart.
        except decimal.InvalidOperation:
            raise ValueError from None
    return float(value)
