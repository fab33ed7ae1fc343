"""`where`: judges a record by its own fields, before its text is looked at."""

import dataclasses
import datetime
import decimal
import math
import operator
from collections.abc import Mapping
from typing import Any

from prep.corpus.changes import Change
from prep.corpus.document import BadDocument, Document
from prep.errors import UsageError
from prep.options import conditions
from prep.options.conditions import Comparison, Condition
from prep.options.declaration import stage_option
from prep.steps.base import Step

_OPERATORS = {
    "==": operator.eq,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}
_BOOLEANS = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}


@dataclasses.dataclass(frozen=True)
class Where(Step):
    """A source's condition holds beside the job's. Its files have both, joined."""

    where: str | None = stage_option(
        None,
        conditions.joined,
        "Keep the records whose fields meet a condition, such as 'score >= 0.5'",
    )

    def change(self, document: Document) -> Change | None:
        if document.judged is None:
            error = UsageError(
                "it has no fields for --where to judge. In a config file, give `where` to just the "
                "inputs that have them."
            )
            raise BadDocument(document, error)
        try:
            holds = _holds(conditions.parse(document.file.where), document.judged)
        except ValueError as fault:
            raise BadDocument(document, UsageError(f"{fault}. Correct it, or --where.")) from None
        return None if holds else Change("the condition does not hold")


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
    if isinstance(value, float) and math.isfinite(value) and not value.is_integer():
        value = _as_written(value)
    return _like(wanted, value), wanted


def _as_written(value: float) -> float:
    """0.7 for a float32 column's 0.699999988."""
    import numpy as np

    return float(str(np.float32(value))) if float(np.float32(value)) == value else value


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
