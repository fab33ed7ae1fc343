"""CSV and TSV as people save them: any usual separator, titles above the header, empty rows."""

import functools
import itertools
import re
from collections.abc import Iterable, Iterator
from typing import ClassVar, NamedTuple

from prep.corpus.origin import SchemaCertainty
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

    def read(self, text: DecodedText, state: ReadState) -> Items:
        layout, blocks = _layout_and_blocks(text, self.usual_separator, state)
        defers_the_rest = False

        def blocks_to_parse_here() -> Iterator[RowBlock]:
            while not defers_the_rest and (block := next(blocks, None)):
                yield block

        rows = _rows(blocks_to_parse_here(), state)
        if state.file.text_field == text_fields.ALL_STRINGS:
            yield from record_reading.detect_and_read(
                _all_rows_as_records(rows, layout), "line", state, SchemaCertainty.SCHEMA
            )
            return
        columns = _take_columns(rows, layout, state)
        fields, records = record_reading.detect_fields(
            _records(rows, columns, state), state, known=SchemaCertainty.SCHEMA
        )
        if fields is None:
            return
        if state.settings.reads_fields:
            fields, records = _with_cell_kinds(fields, iter(records), layout, state)
        # One reader must hold the languages to their limit, and know where a sample is cut.
        defers_the_rest = not (fields.language or state.meter.is_sample)
        yield from record_batches.documents(records, fields, "line", state)
        for block in blocks:
            parse = functools.partial(_parse, block, columns, fields)
            yield UnparsedRecords.deferred(parse, state, len(block.text))


class Tsv(Csv):
    name = "tsv"
    suffixes = ("tsv", "tab")
    usual_separator = "\t"


def _with_cell_kinds(
    fields: RecordFields, rows: Iterator[Record], layout: CsvLayout, state: ReadState
) -> tuple[RecordFields, Iterator[Record]]:
    """Returns `fields` with how each column spells its numbers, and the unconsumed rows."""
    sample, rows = byte_streams.first_pieces(rows, _SAMPLE_LINES, _share_of_sampled_rows)
    kinds = []
    for name in fields.schema.names:
        if name not in fields.schema.text_names and kept_fields.is_wanted(name, state.settings):
            cells = (row.value.get(name, "") for row in sample)
            kinds.append((name, spellings.kind_of_cells(cells, layout.separator).__name__))
    return fields._replace(schema=fields.schema._replace(cell_kinds=tuple(kinds))), rows


def _share_of_sampled_rows(row: Record) -> int:
    return max(1, _SAMPLE_LINES * sum(map(len, row.value.values())) // _SAMPLE_CHARACTERS)


def _layout_and_blocks(
    text: DecodedText, usual_separator: str, state: ReadState
) -> tuple[CsvLayout, Iterator[RowBlock]]:
    texts: Iterator[str] = (f"{lines.text}\n" for lines in text.whole_lines())
    first_texts, texts = byte_streams.first_pieces(texts, _SAMPLE_LINES, _share_of_sample)
    sample = _take_sample(itertools.chain.from_iterable(map(lines_of, first_texts)))
    hint = _EXCEL_HINT.fullmatch(sample[0]) if sample else None
    if hint:
        sample[0] = "\n"
        texts = itertools.chain(["\n" + next(texts).partition("\n")[2]], texts)
    separators = hint[1] if hint else usual_separator + _SEPARATORS
    layout = csv_layout.detect(sample, separators, text_fields.wanted_names(state.file.text_field))
    return layout, csv_quoting.blocks(texts, layout.dialect, layout.width, state)


def _take_columns(rows: Iterator[ParsedRow], layout: CsvLayout, state: ReadState) -> _Columns:
    if state.settings.csv_header is False:
        names = [str(column) for column in range(1, layout.width + 1)]
        return _Columns([], names, layout.separator)
    header = _take_header(rows, layout, state)
    return _Columns(header, _distinct_names(header), layout.separator)


def _parse(
    block: RowBlock, columns: _Columns, fields: RecordFields, state: ReadState
) -> Iterator[Parsed]:
    records = _records(_rows([block], state), columns, state)
    return record_batches.documents(records, fields, "line", state)


def _records(rows: Iterator[ParsedRow], columns: _Columns, state: ReadState) -> Iterator[Record]:
    header, names, separator = columns
    for number, row, _ in rows:
        if len(names) == 1:  # With one column there is nothing to separate.
            row = [separator.join(trimmed(row))]
        if len(row) > len(names) and len(trimmed(row)) > len(names):
            cause = f"{len(row)} cells under a header of {len(names)}; a quote may be missing"
            state.damaged("damaged record", cause, "line", number)
        elif header and row[: len(header)] == header:  # As in files that were joined with `cat`.
            state.counts.drop("repeated header")
        else:
            yield Record(number, dict(zip(names, row, strict=False)))


def _all_rows_as_records(rows: Iterator[ParsedRow], layout: CsvLayout) -> Iterator[Record]:
    """Yields every row that may be an item to exclude: all but a header without prose."""
    names: Row = []
    for index, (number, row, _) in enumerate(rows):
        may_be_header = index == layout.title_rows and not layout.is_header_like_data
        if may_be_header and (layout.names_text or not any(map(text_fields.is_prose, row))):
            names = _distinct_names(row)
        else:
            yield Record(
                number, dict(zip(names, row, strict=True)) if len(names) == len(row) else row
            )


def _take_header(rows: Iterator[ParsedRow], layout: CsvLayout, state: ReadState) -> Row:
    for _ in itertools.islice(rows, layout.title_rows):
        state.counts.drop("row above the header")
    header = trimmed(next(rows, ParsedRow(0, [])).cells)
    if state.settings.csv_header or layout.names_text:
        return header
    if layout.is_header_like_data:
        raise UsageError(
            f"{state.place()}: its first row looks like data, not a header. If it is data, set "
            "--csv_header no; if not, --csv_header yes."
        )
    return header


def _share_of_sample(text: str) -> int:
    """Returns how many of the sample's lines a text uses. A very long line counts as several."""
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


def _rows(blocks: Iterable[RowBlock], state: ReadState) -> Iterator[ParsedRow]:
    """Yields the rows that are whole and not empty, and counts the others. Ignores blank lines."""
    for row in rows_of(blocks):
        if row.fault:
            state.damaged("damaged record", row.fault, "line", row.number)
        elif any(map(str.strip, row.cells)):
            yield row
        elif row.cells:
            state.counts.drop("record with no text")


def _distinct_names(header: Row) -> list[str]:
    """Makes column names distinct: ['a', 'b', 'a'] -> ['a', 'b', 'a_3']."""
    names = []
    seen = set()
    for column, name in enumerate(map(str.strip, header), 1):
        names.append(f"{name}_{column}" if name and name in seen else name)
        seen.add(name)
    return names
