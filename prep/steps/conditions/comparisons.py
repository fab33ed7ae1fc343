"""Tests a record's value against one comparison. Both get one type first, or are refused."""

import datetime
import functools
import math
import operator
import re
from decimal import Decimal
from types import NoneType
from typing import Any

from prep.options.conditions import Comparison, Word
from prep.steps.conditions import spellings
from prep.steps.conditions.spellings import Cell

_OPERATORS = {
    "==": operator.eq,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}
# A float is compared as it was written, which is within this share of its value, even in float32.
_RELATIVE_MARGIN = 1e-6
_ABSOLUTE_MARGIN = 1e-37  # Nearer to zero, a float32 has fewer digits.
_YEAR_OR_MONTH = re.compile(r"\d{4}(-\d\d)?")
_FIXED_WIDTH = (re.compile(r"\d{4}([-/]\d\d){1,2}"), re.compile(r"\d\d(:\d\d){1,2}"))


class Incomparable(Exception):
    """A value of another type than its comparison's.

    Attributes:
      fix: What the user can do.
      place: The value's index in the column, if `holds_for_each` raised this.
    """

    def __init__(self, fix: str) -> None:
        super().__init__(fix)
        self.fix = fix
        self.place = 0


def holds(comparison: Comparison, value: Any, is_numeric: bool) -> bool:
    """Returns whether a field's value meets a comparison.

    A list does if any of its items does. A missing value is equal to null, and to nothing else.

    Args:
      comparison: The test.
      value: What one record has in the field.
      is_numeric: Whether the condition compares this field with a number anywhere.

    Raises:
      Incomparable: The two cannot be given one type.
    """
    wanted = comparison.value
    if isinstance(value, bytes):
        value = value.decode(errors="replace")
    if comparison.operator == "contains":
        return _contains(value, str(wanted))
    if isinstance(value, str) and value == wanted and comparison.operator == "==":
        return True
    asks_for_null = _is_null(wanted)
    if _is_missing(value, None if asks_for_null else wanted, is_numeric):
        return asks_for_null
    if asks_for_null:
        return False
    if isinstance(value, list | tuple):
        is_nested = any(isinstance(item, list | tuple) for item in value)
        if is_nested and (is_numeric or comparison.operator != "=="):
            raise Incomparable(
                "A list of lists cannot be compared. Store the one value in a field of its own."
            )
        return any(holds(comparison, item, is_numeric) for item in value)
    if isinstance(value, dict):
        raise Incomparable(f"Name one of its fields, as in {comparison.field}.NAME.")
    compare = _OPERATORS[comparison.operator]
    verdicts = {compare(*pair) for pair in _typed(value, wanted, comparison.operator != "==")}
    if len(verdicts) > 1:
        raise Incomparable(
            "Its separator may mark thousands or decimals. Save it as a plain number."
        )
    return verdicts.pop()


def holds_for_each(comparison: Comparison, values: list[Any], is_numeric: bool) -> list[bool]:
    """Applies `holds` to each value of a column, with fast paths for numbers and for text.

    Raises:
      Incomparable: For the first value that cannot be compared. Its `place` is that value's index.
    """
    wanted = comparison.value
    types = set(map(type, values)) - {NoneType}
    if isinstance(wanted, str) and all(issubclass(kind, str) for kind in types):
        if comparison.operator == "contains":
            return [
                value is not None and wanted in value and not value.isspace() for value in values
            ]
        if comparison.operator == "==" and not _is_null(wanted):
            return [value == wanted for value in values]
    if type(wanted) in (int, float) and types <= {int, float}:
        return _holds_for_numbers(comparison, values)
    verdicts: list[bool] = []
    try:
        for value in values:
            verdicts.append(holds(comparison, value, is_numeric))
    except Incomparable as error:
        error.place = len(verdicts)
        raise
    return verdicts


def _holds_for_numbers(comparison: Comparison, values: list[float | None]) -> list[bool]:
    """Compares as floats, and leaves to `holds` only the values that are missing or very close."""
    limit = float(Decimal(str(comparison.value)))  # An int too large for a float becomes infinite.
    margin = abs(limit) * _RELATIVE_MARGIN + _ABSOLUTE_MARGIN
    low, high = limit - margin, limit + margin
    compare = _OPERATORS[comparison.operator]
    holds_exactly = functools.cache(lambda value: holds(comparison, value, is_numeric=True))
    return [
        compare(value, limit)
        if value is not None and (value < low or value > high)
        else holds_exactly(value)
        for value in values
    ]


def _is_null(wanted: Any) -> bool:
    return wanted is None or (isinstance(wanted, Word) and wanted.lower() == "none")


def _contains(value: Any, wanted: str) -> bool:
    """Returns Python's `wanted in value`: a part of a text, or a whole item of a list."""
    if isinstance(value, list | tuple):
        return wanted in [_searchable(item) for item in value]
    return wanted in _searchable(value)


def _searchable(value: Any) -> str:
    """Returns a value's text, which is empty if the value is missing."""
    if isinstance(value, bytes):
        value = value.decode(errors="replace")
    if _is_missing(value, wanted="", is_numeric=False):
        return ""
    if not isinstance(value, str):
        raise Incomparable(
            "`in` searches only text, or a list of texts. Use ==, or name a field that holds text."
        )
    return value


def _is_missing(value: Any, wanted: Any, is_numeric: bool) -> bool:
    if not isinstance(value, str):
        return value is None or value != value or value in ([], {})
    # Among text, 'NA' may be Namibia. A table that has only text can spell null in no other way.
    is_typed = is_numeric or isinstance(wanted, bool) or spellings.moment_of(wanted) is not None
    may_be_spelled = is_typed or (wanted is None and isinstance(value, Cell))
    return not value.strip() or (may_be_spelled and spellings.is_missing(value))


def _typed(value: Any, wanted: Any, is_ordered: bool) -> list[tuple[Any, Any]]:
    """Returns the pair (value, wanted) in one type, for each way in which they can be read."""
    if isinstance(value, bool) or isinstance(wanted, bool):
        truths = spellings.truth_of(value), spellings.truth_of(wanted)
        if None in truths:
            raise Incomparable("Compare a truth value with true or false.")
        return [truths]
    if isinstance(value, datetime.date):
        return _as_moments(value, wanted)
    if isinstance(value, str) and isinstance(wanted, str):
        return _as_text(value, wanted) if is_ordered else [(value, wanted)]
    if isinstance(value, str | int | float | Decimal):
        return _as_numbers(value, wanted)
    return _typed(str(value), wanted, is_ordered)


def _as_text(value: str, wanted: str) -> list[tuple[Any, Any]]:
    """Returns two texts ready to order: as dates or numbers if either spells one, or as text."""
    if spellings.moment_of(value) or spellings.moment_of(wanted):
        return _as_moments(value, wanted)
    if spellings.numbers_in(value) or spellings.numbers_in(wanted):
        return _as_numbers(value, wanted)
    is_fixed_width = any(form.fullmatch(value) and form.fullmatch(wanted) for form in _FIXED_WIDTH)
    if wanted[:1].isdigit() and not is_fixed_width:
        raise Incomparable(
            "Save dates as 2024-12-31, times as 09:30, and amounts as plain numbers."
        )
    return [(value, wanted)]


def _as_moments(value: Any, wanted: Any) -> list[tuple[Any, Any]]:
    if isinstance(wanted, str) and _YEAR_OR_MONTH.fullmatch(wanted):
        wanted = f"{wanted}-01-01"[: len("2024-01-01")]
    moments = spellings.moment_of(value), spellings.moment_of(wanted)
    if None in moments:
        raise Incomparable("Both must be dates in ISO 8601, quoted as '2024-12-31'.")
    return [moments]


def _as_numbers(value: Any, wanted: Any) -> list[tuple[Any, Any]]:
    values, wanted_numbers = exact_numbers(value), exact_numbers(wanted)
    if not wanted_numbers:
        raise Incomparable("It is a number, so compare it with a number, or with null.")
    if not values:
        raise Incomparable("It is no number. Correct the record, or the condition.")
    if spellings.is_percentage(value) and not isinstance(wanted, str) and abs(wanted) > 1:
        raise Incomparable(f"Write {wanted / 100:g} or '{wanted}%'.")
    return [(number, other) for number in values for other in wanted_numbers]


def exact_numbers(value: str | float | Decimal) -> list[Decimal]:
    """Returns the numbers that a value may stand for.

    They are exact, since a float cannot tell two long ids apart.
    """
    if isinstance(value, str):
        return spellings.numbers_in(value)
    if isinstance(value, float) and math.isfinite(value) and not value.is_integer():
        return [Decimal(_as_written(value))]
    return [Decimal(value)]


def _as_written(value: float) -> str:
    """Returns a float as it was written: '0.7' for a float32 column's 0.699999988."""
    import numpy as np

    return str(np.float32(value)) if float(np.float32(value)) == value else repr(value)
