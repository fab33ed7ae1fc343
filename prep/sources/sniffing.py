"""Signs that a file which would be read as plain text is a table, or XML."""

import csv
import re
from collections import Counter
from typing import Any

from prep.sources import fields

_SAMPLE_CHARACTERS = 64 << 10
_SAMPLE_ROWS = 100
_SEPARATORS = ",\t;|"
_COLUMN_NAME = re.compile(r"([A-Za-z_][\w.:-]*( [\w.:-]+){0,2})?(?<![.:])", re.ASCII)
_MIN_AGREEMENT = 0.9  # The share of the rows that are as wide as the first.
_MIN_ROWS_UNDER_ANY_HEADER = 3
_MIN_ROWS_WITH_NO_HEADER = 10
_MIN_COLUMNS_WITH_NO_IDS = 3

_XML_START = re.compile(r"\ufeff?\s*+(?:<\?xml\b[^>]*>\s*+<|<[!a-z][^<>]*>\s*+<[a-z!])", re.I)
_CLOSING_TAG = re.compile(r"</[\w:.-]+>|/>")


def is_xml(opening: str) -> bool:
    """Whether it opens with two tags, and closes some. Prose with a few tags does not."""
    if not _XML_START.match(opening):
        return False
    lines = [line.strip() for line in opening[:_SAMPLE_CHARACTERS].splitlines() if line.strip()]
    in_tags = sum(line.startswith("<") or line.endswith(">") for line in lines)
    is_declared = opening.lstrip("\ufeff \t\r\n").startswith(("<?xml", "<mediawiki"))
    return bool(_CLOSING_TAG.search(opening)) and (is_declared or 2 * in_tags > len(lines))


def table_format(opening: str) -> tuple[str, bool] | None:
    """'csv' or 'tsv', and whether a header names its text. None if it is no table."""
    lines = opening[:_SAMPLE_CHARACTERS].lstrip("\ufeff\r\n").splitlines(keepends=True)
    for separator in _SEPARATORS if lines else ():
        if separator not in lines[0]:
            continue
        rows = _rows(lines, separator, is_cut=len(opening) >= _SAMPLE_CHARACTERS // 4)
        if not _are_even(rows):
            continue
        header = [cell.strip() for cell in rows[0]]
        has_header = all(map(_COLUMN_NAME.fullmatch, header)) and any(header)
        if has_header and any(fields.named(name, header) for name in fields.TEXT_NAMES):
            return "tsv" if separator == "\t" else "csv", True
        if _is_tight(rows, has_header):
            return "tsv" if separator == "\t" else "csv", False
    return None


def _rows(lines: list[str], separator: str, is_cut: bool) -> list[list[str]]:
    quoting: Any = csv.QUOTE_NONE if separator == "\t" else csv.QUOTE_MINIMAL
    try:
        rows = [row for row in csv.reader(lines, delimiter=separator, quoting=quoting) if row]
    except csv.Error:
        return []
    return (rows[:-1] if is_cut and len(rows) > 2 else rows)[:_SAMPLE_ROWS]


def _are_even(rows: list[list[str]]) -> bool:
    if len(rows) < 2 or len(rows[0]) < 2:
        return False
    return Counter(map(len, rows))[len(rows[0])] >= _MIN_AGREEMENT * len(rows)


def _is_tight(rows: list[list[str]], has_header: bool) -> bool:
    """Whether rows with no known column are a table. In prose, a space follows each comma."""
    if any(cell.startswith(" ") for row in rows[:_MIN_ROWS_WITH_NO_HEADER] for cell in row[1:]):
        return False
    is_indented = sum(not row[0] for row in rows[1:]) > len(rows) / 2
    if has_header and not is_indented:
        return len(rows) > _MIN_ROWS_UNDER_ANY_HEADER
    has_ids = all(row[0].isdigit() for row in rows)
    is_wide = len(rows[0]) >= _MIN_COLUMNS_WITH_NO_IDS and not is_indented
    return len(rows) >= _MIN_ROWS_WITH_NO_HEADER and (has_ids or is_wide)
