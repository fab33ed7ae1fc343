"""Signs that a file which would be read as plain text is a table, or XML."""

import csv
import re
from collections import Counter
from typing import Any

from prep.corpus import field_paths
from prep.inputs.read.records import text_fields

_SAMPLE_CHARACTERS = 64 << 10
_SAMPLE_ROWS = 100
_SEPARATORS = ",\t;|"
_COLUMN_NAME = re.compile(r"([A-Za-z_][\w.:-]*( [\w.:-]+){0,2})?(?<![.:])", re.ASCII)
_LABEL = re.compile(r"[a-z0-9_.-]+")  # A speaker's name has a capital.
_MAX_TITLE_LINES = 6
_MIN_AGREEMENT = 0.9  # The share of the rows that are as wide as the first.
_MIN_ROWS_UNDER_ANY_HEADER = 3
_MIN_ROWS_WITH_NO_HEADER = 10
_MIN_COLUMNS_WITH_NO_IDS = 3

_XML_START = re.compile(r"\ufeff?\s*+(?:<\?xml\b[^>]*>\s*+<|<[!a-z][^<>]*>\s*+<[a-z!])", re.I)
_ELEMENT = re.compile(r"<([a-z][\w:.-]*)\b.*</\1>", re.IGNORECASE)
_MIN_ELEMENTS = 2
_CLOSING_TAG = re.compile(r"</[\w:.-]+>|/>")


def is_xml(opening: str) -> bool:
    """Returns whether text opens with two tags or is lines within tags, and is not prose."""
    if not opening.lstrip("\ufeff \t\r\n").startswith("<") or not _CLOSING_TAG.search(opening):
        return False
    lines = [line.strip() for line in opening[:_SAMPLE_CHARACTERS].splitlines() if line.strip()]
    if not _XML_START.match(opening):
        elements = sum(bool(_ELEMENT.fullmatch(line)) for line in lines)
        return elements >= max(_MIN_ELEMENTS, _MIN_AGREEMENT * (len(lines) - 1))
    in_tags = sum(line.startswith("<") or line.endswith(">") for line in lines)
    is_declared = opening.lstrip("\ufeff \t\r\n").startswith(("<?xml", "<mediawiki"))
    return is_declared or 2 * in_tags > len(lines)


def table_format(opening: str) -> tuple[str, bool] | None:
    """Returns ('csv' or 'tsv', whether a header names the text), or None if it is no table."""
    lines = opening[:_SAMPLE_CHARACTERS].lstrip("\ufeff\r\n").splitlines(keepends=True)
    if len(lines) < 2:
        return None
    is_cut = len(opening) >= _SAMPLE_CHARACTERS // 4
    for start, first in enumerate(lines[: _MAX_TITLE_LINES + 1]):
        if start and not _may_name_text(first):  # Below a title, only a header is looked for.
            continue
        for separator in _SEPARATORS:
            rows = _rows(lines[start:], separator, is_cut) if separator in first else []
            if not _have_even_width(rows):
                continue
            name = "tsv" if separator == "\t" else "csv"
            header = [cell.strip() for cell in rows[0]]
            has_header = all(map(_COLUMN_NAME.fullmatch, header)) and any(header)
            names_text = any(
                field_paths.matching_name(known, header) for known in text_fields.TEXT_NAMES
            )
            if has_header and names_text and (not start or len(rows) > _MIN_ROWS_UNDER_ANY_HEADER):
                return name, True
            if not start and _looks_like_table(rows, has_header, separator):
                return name, False
    return None


def _may_name_text(line: str) -> bool:
    folded = line.casefold()
    return any(name in folded for name in text_fields.TEXT_NAMES)


def _rows(lines: list[str], separator: str, is_cut: bool) -> list[list[str]]:
    quoting: Any = csv.QUOTE_NONE if separator == "\t" else csv.QUOTE_MINIMAL
    spaces: Any = {"skipinitialspace": any(f'{separator} "' in line for line in lines[:3])}
    try:
        rows = [
            row for row in csv.reader(lines, delimiter=separator, quoting=quoting, **spaces) if row
        ]
    except csv.Error:
        return []
    return (rows[:-1] if is_cut and len(rows) > 2 else rows)[:_SAMPLE_ROWS]


def _have_even_width(rows: list[list[str]]) -> bool:
    """Returns whether most rows have one width above 1. A final comma makes no column."""
    if len(rows) < 2 or len(rows[0]) < 2 or not any(any(row[1:]) for row in rows):
        return False
    return Counter(map(len, rows))[len(rows[0])] >= _MIN_AGREEMENT * len(rows)


def _looks_like_table(rows: list[list[str]], has_header: bool, separator: str) -> bool:
    """Returns whether rows with no known column are a table. In prose, spaces follow commas."""
    is_counted = all(row[0].isdigit() for row in rows[has_header:])
    is_spaced = any(
        cell.startswith(" ") for row in rows[:_MIN_ROWS_WITH_NO_HEADER] for cell in row[1:]
    )
    if is_spaced and not (has_header and is_counted):
        return False
    is_indented = sum(not row[0] for row in rows[1:]) > len(rows) / 2
    if has_header and not is_indented:
        return len(rows) > _MIN_ROWS_UNDER_ANY_HEADER
    if len(rows) < _MIN_ROWS_WITH_NO_HEADER or is_indented:
        return False
    columns = list(zip(*rows, strict=False))
    if len(columns) >= _MIN_COLUMNS_WITH_NO_IDS:  # Chinese has no space after a comma.
        return any(all(map(str.isascii, column)) and any(column) for column in columns)
    has_labels = any(all(map(_LABEL.fullmatch, column)) for column in columns)
    return is_counted or (separator == "\t" and has_labels)
