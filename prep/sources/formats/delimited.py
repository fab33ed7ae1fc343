"""CSV and TSV as people save them: any usual separator, titles above the header, empty rows."""

import csv
import itertools
import re
from collections.abc import Iterator
from typing import ClassVar

from prep.sources import fields, records
from prep.sources.decoding import Text
from prep.sources.formats import csv_layout
from prep.sources.formats.base import Items, TextFormat
from prep.sources.formats.csv_layout import Dialect, Row, is_sentence, trimmed
from prep.sources.reading import MAX_RECORD_CHARACTERS, RECORD_TOO_LONG, Damage, Reading
from prep.sources.records import Record

_SEPARATORS = ",\t;|"
_EXCEL_HINT = re.compile(r'"?sep=(.)"?\s*')
_SAMPLE_LINES = 500
_SAMPLE_CHARACTERS = 1 << 20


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
    separators = hint[1] if hint else usual_separator + _SEPARATORS
    layout = csv_layout.detect(sample, separators, text_names)

    rows = _rows(itertools.chain(sample, lines), layout.dialect, reading)
    for _ in itertools.islice(rows, layout.title_rows):
        reading.counts.drop("row above the header")
    _, header = next(rows, (0, []))
    header = trimmed(header)
    if any(map(is_sentence, header)):
        raise Damage("its first row is text, not a header; add one that names the columns")
    names = _distinct_names(header)
    for number, row in rows:
        if len(names) == 1:  # With one column there is nothing to separate.
            row = [layout.separator.join(trimmed(row))]
        if len(row) > len(names) and len(trimmed(row)) > len(names):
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


def _distinct_names(header: Row) -> list[str]:
    """['a', 'b', 'a'] -> ['a', 'b', 'a_3']."""
    names = []
    seen = set()
    for column, name in enumerate(map(str.strip, header), 1):
        names.append(f"{name}_{column}" if name and name in seen else name)
        seen.add(name)
    return names
