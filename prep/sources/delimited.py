"""CSV and TSV as people save them: any usual separator, titles above the header, empty rows."""

import csv
import itertools
import re
from collections import Counter
from collections.abc import Iterator
from typing import Any, NamedTuple

from prep.sources import decoding, fields
from prep.sources.model import LARGEST_RECORD, Damage, Reading

_SAMPLE_LINES = 500
_SAMPLE_CHARACTERS = 1 << 20
_MOST_TITLE_ROWS = 10


class _Layout(NamedTuple):
    fit: tuple[bool, bool, float, int]  # The greater the likelier.
    dialect: dict[str, Any]
    titles: int  # Rows with something in them above the header.


def records(texts: Iterator[str], usual_separator: str, reading: Reading) -> fields.Records:
    csv.field_size_limit(LARGEST_RECORD)
    lines = (line + "\n" for line in decoding.lines(texts, reading))
    sample, size = [], 0
    for line in itertools.islice(lines, _SAMPLE_LINES):
        sample.append(line)
        if (size := size + len(line)) > _SAMPLE_CHARACTERS:
            break
    separators = dict.fromkeys(usual_separator + ",\t;|")
    if sample and (hint := re.fullmatch(r'"?sep=(.)"?\s*', sample[0])):  # Excel's convention.
        separators, sample[0] = {hint[1]: None}, "\n"
    layout = max((_layout(sample, s, reading) for s in separators), key=lambda one: one.fit)
    rows = _rows(itertools.chain(sample, lines), layout.dialect, reading)
    for _ in itertools.islice(rows, layout.titles):
        reading.counts.dropped["row above the header"] += 1
    _, header = next(rows, (0, []))
    header = _trimmed(header)
    if any(map(_is_sentence, header)):
        raise Damage("its first row is text, not a header; add one that names the columns")
    names = _distinct(header)
    for number, row in rows:
        if len(names) == 1:  # With one column there is nothing to separate.
            row = [layout.dialect["delimiter"].join(_trimmed(row))]
        if len(row) > len(names) and len(_trimmed(row)) > len(names):
            cause = f"{len(row)} cells under a header of {len(names)}; a quote may be missing"
            reading.damaged("damaged record", cause, "line", number)
        elif row[: len(header)] != header:  # Files joined with `cat` repeat their header.
            yield number, dict(zip(names, row, strict=False))


def _rows(
    lines: Iterator[str], dialect: dict[str, Any], reading: Reading
) -> Iterator[tuple[int, list[str]]]:
    reader = csv.reader(lines, strict=True, **dialect)
    while True:
        number = reader.line_num + 1
        try:
            row = next(reader)
        except StopIteration:
            return
        except csv.Error as error:
            if "limit" in str(error):
                raise Damage(f"the row on line {number} {decoding.TOO_LARGE}") from None
            reading.damaged("damaged record", f"its quotes do not pair ({error})", "line", number)
        else:
            if any(map(str.strip, row)):
                yield number, row


def _layout(sample: list[str], separator: str, reading: Reading) -> _Layout:
    """How the sample reads with this separator."""
    dialect: dict[str, Any] = {"delimiter": separator}
    if any(f'{separator} "' in line for line in sample[:3]):
        dialect["skipinitialspace"] = True
    if separator == "\t" and _has_loose_quotes(sample):
        dialect["quoting"] = csv.QUOTE_NONE
    rows = [row for row in csv.reader(sample, **dialect) if any(map(str.strip, row))]
    if not rows:
        return _Layout((False, False, 0, 0), dialect, 0)
    top = [_trimmed(row) for row in rows[: _MOST_TITLE_ROWS + 1]]
    wanted = [reading.file.text_field] if reading.file.text_field else fields.TEXT_NAMES
    headers = [
        row
        for row in top
        if any(fields.named(name, row) for name in wanted) and not any(map(_is_sentence, row))
    ]
    if headers:
        titles = top.index(max(headers, key=len))
    else:
        width = Counter(len(_trimmed(row)) for row in reversed(rows)).most_common(1)[0][0]
        titles = next((i for i, row in enumerate(top) if len(row) >= width), 0)
    width = len(rows[titles])
    agreeing = sum(len(row) == width for row in rows[titles:]) / len(rows)
    return _Layout((bool(headers), width > 1 and agreeing > 0.5, agreeing, width), dialect, titles)


def _has_loose_quotes(sample: list[str]) -> bool:
    """Many TSV files never quote, so a cell may well start with a quotation mark."""
    try:
        list(csv.reader(sample, delimiter="\t", strict=True))
    except csv.Error as error:
        return "expected after" in str(error)
    return False


def _trimmed(row: list[str]) -> list[str]:
    end = len(row)
    while end and not row[end - 1].strip():
        end -= 1
    return row[:end]


def _is_sentence(cell: str) -> bool:
    return len(cell) > 120 or (cell.count(" ") >= 2 and cell.rstrip().endswith((".", "!")))


def _distinct(header: list[str]) -> list[str]:
    names = [name.strip() for name in header]
    return [f"{n}_{i + 1}" if n and n in names[:i] else n for i, n in enumerate(names)]
