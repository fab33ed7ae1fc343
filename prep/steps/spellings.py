"""Numbers, truth values, dates and missing values, as ordinary files spell them."""

import datetime
import re
from collections.abc import Iterable
from decimal import Decimal

_MISSING = frozenset(
    ("na", "n/a", "#n/a", "<na>", "nan", "nat", "null", "none", "nil", "\\n", "-", "--", "?", ".")
)
_TRUTH = {
    **dict.fromkeys(("true", "t", "yes", "y", "1", "1.0"), True),
    **dict.fromkeys(("false", "f", "no", "n", "0", "0.0"), False),
}
_EXPONENT = r"(?:e[-+]?\d{1,4})?"
_WITH_POINT = re.compile(
    rf"[-+]?(?:(?:(?:\d+|[1-9]\d{{0,2}}(?:,\d{{3}})+)(?:\.\d*)?|\.\d+){_EXPONENT}|inf(?:inity)?)"
)
_WITH_COMMA = re.compile(rf"[-+]?(?:\d*|[1-9]\d{{0,2}}(?:\.\d{{3}})+),\d+{_EXPONENT}")
_GROUP_SEPARATOR = re.compile(r"(?<=\d)[ \u00a0\u202f'\u2019](?=\d{3}(?!\d))")
_ISO_DATE = re.compile(r"\d{4}-\d\d-\d\d")
_MAX_NUMBER_CHARACTERS = 100


class Cell(str):
    """A value of a table that has only text, such as a CSV file."""


class CommaCell(Cell):
    """A cell of a column whose numbers have a decimal comma."""


def is_missing(text: str) -> bool:
    return text.strip().lower() in _MISSING


def truth_of(value: object) -> bool | None:
    return _TRUTH.get(str(value).strip().lower())


def _bare(text: str) -> str:
    text = text.replace("\u2212", "-").strip().removesuffix("%").rstrip().lower()
    return _GROUP_SEPARATOR.sub("", text) if len(text) <= _MAX_NUMBER_CHARACTERS else ""


def numbers_in(text: str) -> list[Decimal]:
    """The numbers that a text may stand for: none, one, or two for such as '1,234'."""
    bare, found = _bare(text), []
    if _WITH_POINT.fullmatch(bare):
        found.append(Decimal(bare.replace(",", "")))
    if _WITH_COMMA.fullmatch(bare):
        found.append(Decimal(bare.replace(".", "").replace(",", ".")))
    if isinstance(text, Cell):
        found = found[-1:] if isinstance(text, CommaCell) else found[:1]
    return [number / 100 for number in found] if is_percentage(text) else found


def is_percentage(text: object) -> bool:
    return isinstance(text, str) and text.rstrip().endswith("%")


def kind_of_cells(sample: Iterable[str], separator: str) -> type[Cell]:
    """By the cells of a column that can be read in only one way; or else by the separator."""
    for cell in map(_bare, sample):
        has_point, has_comma = _WITH_POINT.fullmatch(cell), _WITH_COMMA.fullmatch(cell)
        if has_comma and not has_point:
            return CommaCell
        if has_point and not has_comma and not cell.lstrip("+-").isdigit():
            return Cell
    return CommaCell if separator == ";" else Cell


def moment_of(value: object) -> datetime.datetime | None:
    """Of a date, or of text in ISO 8601. With no zone, that is UTC."""
    text = value.isoformat() if isinstance(value, datetime.date) else str(value).strip()
    if not _ISO_DATE.match(text):
        return None
    try:
        moment = datetime.datetime.fromisoformat(text.removesuffix(" UTC"))
    except ValueError:
        return None
    return moment.replace(tzinfo=moment.tzinfo or datetime.UTC)
