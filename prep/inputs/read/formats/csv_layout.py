"""Finds a table's separator and its header, from its first lines."""

import contextlib
import csv
import re
import sys
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from prep.corpus import field_paths
from prep.inputs.read.records import text_fields

_MAX_TITLE_ROWS = 10
_MAX_HEADER_CELL_CHARACTERS = 120
_MIN_AGREEMENT = 0.5
_NUMBER = re.compile(r"\s*-?\d+([.,]\d+)?\s*")

Row = list[str]
Dialect = dict[str, Any]  # Arguments of `csv.reader`.


class CsvLayout(NamedTuple):
    """How some lines read with one separator.

    Attributes:
      dialect: The dialect used. `csv_quoting` decides the quoting anew, from the whole file.
      title_rows: The rows above the header that are not empty.
      names_text: Whether the header has a name that the text's column could have.
      agreement: The share of the rows that are as wide as the header.
      width: The number of cells in the header.
      is_header_like_data: Whether it holds a sentence, a value of its column, or prose and an id.
    """

    dialect: Dialect
    title_rows: int = 0
    names_text: bool = False
    agreement: float = 0
    width: int = 0
    is_header_like_data: bool = False

    @property
    def separator(self) -> str:
        return self.dialect["delimiter"]

    @property
    def has_columns(self) -> bool:
        return self.width > 1 and self.agreement > _MIN_AGREEMENT


def reader(lines: Iterable[str], **dialect: Any) -> Any:
    """Returns a `csv.reader` without the limit of 128 Ki characters a cell. We limit whole rows."""
    csv.field_size_limit(sys.maxsize)
    return csv.reader(lines, **dialect)


def detect(lines: list[str], separators: str, text_names: Sequence[str]) -> CsvLayout:
    """Returns the layout that fits a table's first lines best.

    It rules out the separators that lose the text's column, and lets `csv.Sniffer` choose.

    Left to itself, the sniffer is misled by titles, and finds a separator in one column of prose.

    Args:
      lines: The first lines of the file.
      separators: The characters to try, the likeliest first.
      text_names: What the text's column may be called.
    """
    layouts = [_layout(lines, separator, text_names) for separator in dict.fromkeys(separators)]
    layouts = [layout for layout in layouts if layout.names_text] or layouts
    layouts.sort(key=lambda layout: (layout.agreement, layout.width), reverse=True)
    tables = {layout.separator: layout for layout in layouts if layout.has_columns}
    if len(tables) > 1:
        sniffer = csv.Sniffer()
        sniffer.preferred = list(tables)
        with contextlib.suppress(csv.Error):
            return tables[sniffer.sniff(_outline(lines), "".join(tables)).delimiter]
    # With one column, the first is the separator that cuts the fewest rows.
    return next(iter(tables.values()), layouts[0])


def _outline(lines: list[str]) -> str:
    """Returns the lines without quoted text, over which the sniffer takes quadratic time."""
    outside_quotes = "".join(lines).split('"')[::2]
    return "".join(outside_quotes).replace("'", "")


def _layout(lines: list[str], separator: str, text_names: Sequence[str]) -> CsvLayout:
    dialect = _dialect(lines, separator)
    rows = [row for row in reader(lines, **dialect) if trimmed(row)]
    if not rows:
        return CsvLayout(dialect)
    # The header is the widest row that names the text, or else the first of the usual width.
    top = [trimmed(row) for row in rows[: _MAX_TITLE_ROWS + 1]]
    headers = [
        row
        for index, row in enumerate(top)
        if _names_text(row, text_names) and not _is_under_a_header(rows, index, text_names)
    ]
    if headers:
        title_rows = top.index(max(headers, key=len))
    else:
        ((usual_width, _),) = Counter(len(trimmed(row)) for row in reversed(rows)).most_common(1)
        title_rows = next((index for index, row in enumerate(top) if len(row) >= usual_width), 0)
    widths = [len(row) for row in rows[title_rows:]]
    agreement = widths.count(widths[0]) / len(rows)
    is_like_data = _is_like_data(rows[title_rows], rows[title_rows + 1 :])
    return CsvLayout(dialect, title_rows, bool(headers), agreement, widths[0], is_like_data)


def _is_under_a_header(rows: list[Row], index: int, text_names: Sequence[str]) -> bool:
    """Returns whether a row that seems to name the text is data, such as `1,text,see you soon`."""
    row = trimmed(rows[index])
    if not any(len(trimmed(above)) >= len(row) for above in rows[:index]):
        return False
    column = next(position for position, cell in enumerate(row) if _names_text([cell], text_names))
    recurs = any(
        other[column : column + 1] == [row[column]] and trimmed(other) != row for other in rows
    )
    return recurs or any(_NUMBER.fullmatch(cell) or text_fields.is_prose(cell) for cell in row)


def _is_like_data(row: Row, rows_below: list[Row]) -> bool:
    if any(map(_is_sentence, row)):
        return True
    has_prose = any(map(text_fields.is_prose, row))
    others = [below for below in rows_below if below != row]  # Joined files repeat their header.
    for column, cell in enumerate(row):
        cells_below = [below[column] for below in others if column < len(below)]
        if _NUMBER.fullmatch(cell):  # A year may well name a column.
            if has_prose and all(map(_NUMBER.fullmatch, cells_below[:1])):
                return True
        elif cell.strip() and cell in cells_below:
            return True
    return (
        has_prose and bool(others) and all(map(_fits_its_column, row, zip(*others, strict=False)))
    )


def _fits_its_column(cell: str, cells_below: Sequence[str]) -> bool:
    """Returns whether a cell is like those below: a number if they are, and not far shorter."""
    filled = [below for below in cells_below if below.strip()]
    if filled and all(map(_NUMBER.fullmatch, filled)):
        return bool(_NUMBER.fullmatch(cell))
    return 2 * len(cell) >= min(map(len, filled), default=0)


def _dialect(lines: list[str], separator: str) -> Dialect:
    dialect: Dialect = {"delimiter": separator}
    if any(f'{separator} "' in line for line in lines[:3]):
        dialect["skipinitialspace"] = True
    if separator == "\t" and _has_loose_quotes(lines):
        dialect["quoting"] = csv.QUOTE_NONE
    return dialect


def _has_loose_quotes(lines: list[str]) -> bool:
    """Returns whether a TSV has quotes that are only text. Many such files never quote."""
    try:
        list(reader(lines, delimiter="\t", strict=True))
    except csv.Error as error:
        return "expected after" in str(error)
    return False


def _names_text(row: Row, text_names: Sequence[str]) -> bool:
    return any(field_paths.matching_name(name, row) for name in text_names) and not any(
        map(_is_sentence, row)
    )


def trimmed(row: Row) -> Row:
    """Returns a row without the empty cells at its end."""
    end = len(row)
    while end and not row[end - 1].strip():
        end -= 1
    return row[:end]


def _is_sentence(cell: str) -> bool:
    """Returns whether a cell is too much like prose to name a column."""
    if len(cell) > _MAX_HEADER_CELL_CHARACTERS:
        return True
    return cell.count(" ") >= 2 and cell.rstrip().endswith((".", "!"))
