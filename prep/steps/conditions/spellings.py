"""Numbers, truth values, dates and missing values, as ordinary files spell them."""

import datetime
import re
from collections.abc import Iterable
from decimal import Decimal

_MISSING = frozenset(
    ("na", "n/a", "<na>", "nan", "nat", "null", "none", "nil", "\\n", "-", "--", "?", ".")
) | frozenset(("#n/a", "#div/0!", "#value!", "#ref!", "#num!", "#name?", "#null!"))
_TRUTH = {
    **dict.fromkeys(("true", "t", "yes", "y", "1", "1.0"), True),
    **dict.fromkeys(("false", "f", "no", "n", "0", "0.0"), False),
}
_EXPONENT = r"(?:e[-+]?\d{1,4})?"
_WITH_POINT = re.compile(
    rf"[-+]?(?:(?:(?:\d+|[1-9]\d{{0,2}}(?:,\d{{3}})+)(?:\.\d*)?|\.\d+){_EXPONENT}|inf(?:inity)?)"
)
_WITH_COMMA = re.compile(rf"[-+]?(?:\d*|[1-9]\d{{0,2}}(?:\.\d{{3}})+),\d+{_EXPONENT}")
_POINTS_AS_THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2}(?:\.\d{3})+")
_CURRENCY = re.compile(r"\s*[$\u00a3\u00a5\u20ac]\s*")
_GROUP_SEPARATOR = re.compile(r"(?<=\d)[ \u00a0\u202f'\u2019](?=\d{3}(?!\d))")
_ISO_DATE = re.compile(r"\d{4}-\d\d-\d\d")
_MAX_NUMBER_CHARACTERS = 100


class Cell(str):
    """A value of a table that has only text, such as a CSV file."""


class CommaCell(Cell):
    """A cell of a column whose numbers have a decimal comma."""


class UnclearCell(Cell):
    """A cell of a column that does not show whether '1.234' has decimals or thousands."""


def is_missing(text: str) -> bool:
    """Returns whether a text spells a missing value, as 'N/A' does."""
    return text.strip().lower() in _MISSING


def truth_of(value: object) -> bool | None:
    """Returns the truth value that a spelling such as 'yes' or 0 stands for, or None."""
    return _TRUTH.get(str(value).strip().lower())


def _bare(text: str) -> str:
    """Returns a number without its currency, percent sign and spaces: '$1 234' -> '1234'."""
    if len(text) > _MAX_NUMBER_CHARACTERS:
        return ""
    text = _CURRENCY.sub("", text, 1).replace("\u2212", "-").strip().removesuffix("%")
    return _GROUP_SEPARATOR.sub("", text.rstrip().lower())


def numbers_in(text: str) -> list[Decimal]:
    """Returns the numbers that a text may stand for: none, one, or two, as for '1,234'."""
    bare, numbers = _bare(text), []
    if _WITH_POINT.fullmatch(bare):
        numbers.append(Decimal(bare.replace(",", "")))
    may_have_points = isinstance(text, CommaCell | UnclearCell) or not numbers
    if _WITH_COMMA.fullmatch(bare) or (may_have_points and _POINTS_AS_THOUSANDS.fullmatch(bare)):
        numbers.append(Decimal(bare.replace(".", "").replace(",", ".")))
    if isinstance(text, Cell) and not isinstance(text, UnclearCell):
        numbers = numbers[-1:] if isinstance(text, CommaCell) else numbers[:1]
    return [number / 100 for number in numbers] if is_percentage(text) else numbers


def is_percentage(text: object) -> bool:
    return isinstance(text, str) and text.rstrip().endswith("%")


def kind_of_cells(sample: Iterable[str], separator: str) -> type[Cell]:
    """Returns the class for a column's cells, which says how the column writes decimals.

    The first cell that can be read in only one way decides, or else the file's separator does.
    """
    usual = CommaCell if separator == ";" else Cell
    for cell in map(_bare, sample):
        has_point = _WITH_POINT.fullmatch(cell)
        has_comma = _WITH_COMMA.fullmatch(cell) or _POINTS_AS_THOUSANDS.fullmatch(cell)
        if has_comma and not has_point:
            return CommaCell
        if has_point and not has_comma and not cell.lstrip("+-").isdigit():
            return Cell
        if has_point and "." in cell and separator == ";":
            usual = UnclearCell
    return usual


def moment_of(value: object) -> datetime.datetime | None:
    """Returns the time of a date or an ISO 8601 text, or None. The default zone is UTC."""
    text = value.isoformat() if isinstance(value, datetime.date) else str(value).strip()
    if not _ISO_DATE.match(text):
        return None
    try:
        moment = datetime.datetime.fromisoformat(text.removesuffix(" UTC"))
    except ValueError:
        return None
    return moment.replace(tzinfo=moment.tzinfo or datetime.UTC)
