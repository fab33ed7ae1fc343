"""CSV and TSV as people save them: any usual separator, titles above the header, empty rows."""

import contextlib
import csv
import itertools
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any, ClassVar

from prep.sources import fields, records
from prep.sources.decoding import Text
from prep.sources.formats.base import Items, TextFormat
from prep.sources.reading import MAX_RECORD_CHARACTERS, RECORD_TOO_LONG, Damage, Reading
from prep.sources.records import Record

_SEPARATORS = ",\t;|"
_EXCEL_HINT = re.compile(r'"?sep=(.)"?\s*')
_QUOTED_CELL = re.compile(r'"[^"]*"')
_ANY_SEPARATOR = re.compile(f"[{_SEPARATORS}]")
_NOT_A_SEPARATOR = re.compile(f"[^{_SEPARATORS}\n]+")
_SAMPLE_LINES = 500
_SAMPLE_CHARACTERS = 1 << 20
_MAX_TITLE_ROWS = 10
_SNIFFED_LINES = 10  # With no more than this, `csv.Sniffer` lets no line disagree.
_MAX_HEADER_CELL_CHARACTERS = 120

Row = list[str]
Dialect = dict[str, Any]  # Arguments of `csv.reader`.


class Csv(TextFormat):
    name = "csv"
    suffixes: ClassVar[tuple[str, ...]] = ("csv",)
    usual_separator = ","

    def read(self, text: Text, reading: Reading) -> Items:
        return records.detect_and_read(
            _records(text, self.usual_separator, reading), "line", reading
        )


class Tsv(Csv):
    name = "tsv"
    suffixes = ("tsv", "tab")
    usual_separator = "\t"


def _records(text: Text, usual_separator: str, reading: Reading) -> Iterator[Record]:
    csv.field_size_limit(MAX_RECORD_CHARACTERS)
    lines = (line + "\n" for line in text.lines())
    sample = _take_sample(lines)
    text_names = [reading.file.text_field] if reading.file.text_field else fields.TEXT_NAMES
    hint = _EXCEL_HINT.fullmatch(sample[0]) if sample else None
    if hint:
        sample[0] = "\n"
    found = hint[1] if hint else _sniff_separator(sample, text_names)
    separator = found or usual_separator
    dialect = _dialect(sample, separator, has_columns=found is not None)

    rows = _rows(itertools.chain(sample, lines), dialect, reading)
    for _ in itertools.islice(rows, _count_title_rows(sample, dialect, text_names)):
        reading.counts.drop("row above the header")
    _, header = next(rows, (0, []))
    header = _trimmed(header)
    if any(map(_is_sentence, header)):
        raise Damage("its first row is text, not a header; add one that names the columns")
    names = _distinct_names(header)
    for number, row in rows:
        if len(names) == 1:  # With one column there is nothing to separate.
            row = [separator.join(_trimmed(row))]
        if len(row) > len(names) and len(_trimmed(row)) > len(names):
            cause = f"{len(row)} cells under a header of {len(names)}; a quote may be missing"
            reading.damaged("damaged record", cause, "line", number)
        elif row[: len(header)] != header:  # Files joined with `cat` repeat their header.
            yield Record(number, dict(zip(names, row, strict=False)))


def _take_sample(lines: Iterator[str]) -> list[str]:
    sample = []
    size = 0
    for line in itertools.islice(lines, _SAMPLE_LINES):
        sample.append(line)
        size += len(line)
        if size > _SAMPLE_CHARACTERS:
            break
    return sample


def _sniff_separator(sample: list[str], text_names: Sequence[str]) -> str | None:
    """Asks `csv.Sniffer`, from each line that could be the header, since titles mislead it.

    It is shown the lines from there on, or failing that the line alone, for the rows may be
    ragged. None means a single column.
    """
    lines = [line for line in sample if line.strip(f"{_SEPARATORS} \n")]
    bare = [line.replace('"', "") for line in lines[: _MAX_TITLE_ROWS + 1]]
    top = range(len(bare))
    starts = [start for start in top if _is_header(_ANY_SEPARATOR.split(bare[start]), text_names)]
    starts = starts or [start for start in top if not _ends_sentence(bare[start])]
    for count, start in itertools.product((_SNIFFED_LINES, 1), starts):
        # It takes quadratic time over quotes, and only the separators outside them matter.
        unquoted = _QUOTED_CELL.sub("x", "".join(lines[start:]))
        outline = _NOT_A_SEPARATOR.sub("x", "\n".join(unquoted.split("\n", count)[:count]))
        with contextlib.suppress(csv.Error):
            return csv.Sniffer().sniff(outline, _SEPARATORS).delimiter
    return None


def _dialect(sample: list[str], separator: str, has_columns: bool) -> Dialect:
    dialect: Dialect = {"delimiter": separator}
    if has_columns and any(f'{separator} "' in line for line in sample[:3]):
        dialect["skipinitialspace"] = True
    if separator == "\t" and _has_loose_quotes(sample):
        dialect["quoting"] = csv.QUOTE_NONE
    return dialect


def _has_loose_quotes(sample: list[str]) -> bool:
    """Many TSV files never quote, so a cell may well start with a quotation mark."""
    try:
        list(csv.reader(sample, delimiter="\t", strict=True))
    except csv.Error as error:
        return "expected after" in str(error)
    return False


def _count_title_rows(sample: list[str], dialect: Dialect, text_names: Sequence[str]) -> int:
    """The header is the widest row that names the text; or else the first of the usual width."""
    rows = [row for row in map(_trimmed, csv.reader(sample, **dialect)) if row]
    if not rows:
        return 0
    top = rows[: _MAX_TITLE_ROWS + 1]
    headers = [row for row in top if _is_header(row, text_names)]
    if headers:
        return top.index(max(headers, key=len))
    ((usual_width, _),) = Counter(map(len, reversed(rows))).most_common(1)
    return next((index for index, row in enumerate(top) if len(row) >= usual_width), 0)


def _rows(lines: Iterator[str], dialect: Dialect, reading: Reading) -> Iterator[tuple[int, Row]]:
    """The rows that are not empty, each with the number of its first line."""
    reader = csv.reader(lines, strict=True, **dialect)
    while True:
        number = reader.line_num + 1
        try:
            row = next(reader)
        except StopIteration:
            return
        except csv.Error as error:
            if "limit" in str(error):
                raise Damage(f"the row on line {number} {RECORD_TOO_LONG}") from None
            reading.damaged("damaged record", f"its quotes do not pair ({error})", "line", number)
            continue
        if any(map(str.strip, row)):
            yield number, row


def _trimmed(row: Row) -> Row:
    """Without the empty cells at its end."""
    end = len(row)
    while end and not row[end - 1].strip():
        end -= 1
    return row[:end]


def _is_header(row: Row, text_names: Sequence[str]) -> bool:
    names_the_text = any(fields.named(name, row) for name in text_names)
    return names_the_text and not any(map(_is_sentence, row))


def _is_sentence(cell: str) -> bool:
    if len(cell) > _MAX_HEADER_CELL_CHARACTERS:
        return True
    return _ends_sentence(cell)


def _ends_sentence(text: str) -> bool:
    return text.count(" ") >= 2 and text.rstrip().endswith((".", "!"))


def _distinct_names(header: Row) -> list[str]:
    """['a', 'b', 'a'] -> ['a', 'b', 'a_3']."""
    names = []
    seen = set()
    for column, name in enumerate(map(str.strip, header), 1):
        names.append(f"{name}_{column}" if name and name in seen else name)
        seen.add(name)
    return names
