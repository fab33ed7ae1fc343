"""CSV and TSV as people save them: any usual separator, titles above the header, empty rows."""

import functools
import itertools
import re
from collections.abc import Iterable, Iterator
from typing import ClassVar, NamedTuple

from prep.corpus.origin import Known
from prep.errors import UsageError
from prep.inputs.read.formats import csv_layout, csv_quoting
from prep.inputs.read.formats.base import Items, TextFormat
from prep.inputs.read.formats.csv_layout import CsvLayout, Row, trimmed
from prep.inputs.read.formats.csv_rows import ParsedRow, RowBlock, lines_of, rows_of
from prep.inputs.read.read_state import ReadState
from prep.inputs.read.records import kept_fields, record_batches, record_reading, text_fields
from prep.inputs.read.records.record_batches import RecordFields
from prep.inputs.read.records.record_reading import Record
from prep.inputs.read.streams import byte_streams
from prep.inputs.read.streams.decoding import DecodedText
from prep.inputs.read.work_items import Parsed, UnparsedRecords
from prep.steps.conditions import spellings

_SEPARATORS = ",\t;|"
_EXCEL_HINT = re.compile(r'"?sep=(.)"?\s*')
_SAMPLE_LINES = 500
_SAMPLE_CHARACTERS = 1 << 20


class _Columns(NamedTuple):
    header: Row  # As the file has it; empty if it has none.
    names: Row
    separator: str


class Csv(TextFormat):
    name = "csv"
    suffixes: ClassVar[tuple[str, ...]] = ("csv",)
    usual_separator = ","

    def read(self, text: DecodedText, reading: ReadState) -> Items:
        layout, blocks = _layout_and_blocks(text, self.usual_separator, reading)
        shares_the_rest = False

        def own_blocks() -> Iterator[RowBlock]:
            while not shares_the_rest and (block := next(blocks, None)):
                yield block

        rows = _rows(own_blocks(), reading)
        if reading.file.text_field == text_fields.ALL_STRINGS:
            yield from record_reading.detect_and_read(
                _items(rows, layout), "line", reading, Known.SCHEMA
            )
            return
        columns = _take_columns(rows, layout, reading)
        chosen, found = record_reading.detect_fields(
            _records(rows, columns, reading), reading, known=Known.SCHEMA
        )
        if chosen is None:
            return
        if reading.settings.reads_fields:
            chosen, found = _with_cell_kinds(chosen, iter(found), layout, reading)
        # One reader must hold the languages to their limit, and know where a sample is cut.
        shares_the_rest = not (chosen.language or reading.meter.is_sample)
        yield from record_batches.documents(found, chosen, "line", reading)
        for block in blocks:
            parse = functools.partial(_parse, block, columns, chosen)
            yield UnparsedRecords.deferred(parse, reading, len(block.text))


class Tsv(Csv):
    name = "tsv"
    suffixes = ("tsv", "tab")
    usual_separator = "\t"


def _with_cell_kinds(
    chosen: RecordFields, rows: Iterator[Record], layout: CsvLayout, reading: ReadState
) -> tuple[RecordFields, Iterator[Record]]:
    """Notes how the first rows spell each column's numbers. Returns the rows as they were, too."""
    sample, rows = byte_streams.first_pieces(rows, _SAMPLE_LINES, _share_of_sampled_rows)
    kinds = []
    for name in chosen.schema.names:
        if name not in chosen.schema.text_names and kept_fields.is_wanted(name, reading.settings):
            cells = (row.value.get(name, "") for row in sample)
            kinds.append((name, spellings.kind_of_cells(cells, layout.separator).__name__))
    return chosen._replace(schema=chosen.schema._replace(cell_kinds=tuple(kinds))), rows


def _share_of_sampled_rows(row: Record) -> int:
    return max(1, _SAMPLE_LINES * sum(map(len, row.value.values())) // _SAMPLE_CHARACTERS)


def _layout_and_blocks(
    text: DecodedText, usual_separator: str, reading: ReadState
) -> tuple[CsvLayout, Iterator[RowBlock]]:
    texts: Iterator[str] = (f"{lines.text}\n" for lines in text.whole_lines())
    first_texts, texts = byte_streams.first_pieces(texts, _SAMPLE_LINES, _share_of_sample)
    sample = _take_sample(itertools.chain.from_iterable(map(lines_of, first_texts)))
    hint = _EXCEL_HINT.fullmatch(sample[0]) if sample else None
    if hint:
        sample[0] = "\n"
        texts = itertools.chain(["\n" + next(texts).partition("\n")[2]], texts)
    separators = hint[1] if hint else usual_separator + _SEPARATORS
    layout = csv_layout.detect(
        sample, separators, text_fields.wanted_names(reading.file.text_field)
    )
    return layout, csv_quoting.blocks(texts, layout.dialect, layout.width, reading)


def _take_columns(rows: Iterator[ParsedRow], layout: CsvLayout, reading: ReadState) -> _Columns:
    if reading.settings.csv_header is False:
        names = [str(column) for column in range(1, layout.width + 1)]
        return _Columns([], names, layout.separator)
    header = _take_header(rows, layout, reading)
    return _Columns(header, _distinct_names(header), layout.separator)


def _parse(
    block: RowBlock, columns: _Columns, chosen: RecordFields, reading: ReadState
) -> Iterator[Parsed]:
    found = _records(_rows([block], reading), columns, reading)
    return record_batches.documents(found, chosen, "line", reading)


def _records(rows: Iterator[ParsedRow], columns: _Columns, reading: ReadState) -> Iterator[Record]:
    header, names, separator = columns
    for number, row, _ in rows:
        if len(names) == 1:  # With one column there is nothing to separate.
            row = [separator.join(trimmed(row))]
        if len(row) > len(names) and len(trimmed(row)) > len(names):
            cause = f"{len(row)} cells under a header of {len(names)}; a quote may be missing"
            reading.damaged("damaged record", cause, "line", number)
        elif header and row[: len(header)] == header:  # As in files that were joined with `cat`.
            reading.counts.drop("repeated header")
        else:
            yield Record(number, dict(zip(names, row, strict=False)))


def _items(rows: Iterator[ParsedRow], layout: CsvLayout) -> Iterator[Record]:
    """Every row that may be an excluded item: all but a header that has no phrase in it."""
    names: Row = []
    for place, (number, row, _) in enumerate(rows):
        may_be_header = place == layout.title_rows and not layout.is_header_like_data
        if may_be_header and (layout.names_text or not any(map(text_fields.is_prose, row))):
            names = _distinct_names(row)
        else:
            yield Record(
                number, dict(zip(names, row, strict=True)) if len(names) == len(row) else row
            )


def _take_header(rows: Iterator[ParsedRow], layout: CsvLayout, reading: ReadState) -> Row:
    for _ in itertools.islice(rows, layout.title_rows):
        reading.counts.drop("row above the header")
    header = trimmed(next(rows, ParsedRow(0, [])).cells)
    if reading.settings.csv_header or layout.names_text:
        return header
    if layout.is_header_like_data:
        raise UsageError(
            f"{reading.place()}: its first row looks like data, not a header. If it is data, set "
            "--csv_header no; if not, --csv_header yes."
        )
    return header


def _share_of_sample(text: str) -> int:
    """In lines, of which very long ones count as several."""
    return max(text.count("\n"), _SAMPLE_LINES * len(text) // (_SAMPLE_CHARACTERS + 1))


def _take_sample(lines: Iterator[str]) -> list[str]:
    sample = []
    size = 0
    for line in itertools.islice(lines, _SAMPLE_LINES):
        sample.append(line)
        size += len(line)
        if size > _SAMPLE_CHARACTERS:
            break
    return sample


def _rows(blocks: Iterable[RowBlock], reading: ReadState) -> Iterator[ParsedRow]:
    """The rows that are whole and not empty. A blank line is no row."""
    for row in rows_of(blocks):
        if row.fault:
            reading.damaged("damaged record", row.fault, "line", row.number)
        elif any(map(str.strip, row.cells)):
            yield row
        elif row.cells:
            reading.counts.drop("record with no text")


def _distinct_names(header: Row) -> list[str]:
    """['a', 'b', 'a'] -> ['a', 'b', 'a_3']."""
    names = []
    seen = set()
    for column, name in enumerate(map(str.strip, header), 1):
        names.append(f"{name}_{column}" if name and name in seen else name)
        seen.add(name)
    return names
