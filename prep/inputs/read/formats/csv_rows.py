"""Cuts a table's text into blocks of whole rows, which any process can then parse."""

import csv
import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from prep.inputs.read.formats import csv_layout
from prep.inputs.read.formats.csv_layout import Dialect, Row
from prep.inputs.read.read_state import MAX_RECORD_CHARACTERS, RECORD_TOO_LONG, Damage
from prep.inputs.read.streams.decoding import count_newlines


class ParsedRow(NamedTuple):
    """A row and the number of its first line. If `fault` is set, it could not be read."""

    number: int
    cells: Row
    fault: str = ""


class RowBlock(NamedTuple):
    """Rows that each end in LF, the number of their first line, and how to read them."""

    text: str
    number: int
    dialect: Dialect

    def rows(self) -> Iterator[ParsedRow]:
        reader = csv_layout.reader(lines_of(self.text), strict=True, **self.dialect)
        while True:
            number = self.number + reader.line_num
            try:
                yield ParsedRow(number, next(reader))
            except StopIteration:
                return
            except csv.Error as error:
                yield ParsedRow(number, [], f"its quotes do not pair ({error}); see --csv_quoting")


def lines_of(text: str) -> Iterator[str]:
    """Yields the lines of a text with their ends. Only LF ends a line here."""
    return (f"{line}\n" for line in text.split("\n")[:-1])


def _whole_rows(dialect: Dialect) -> re.Pattern[str]:
    """Returns a pattern for the rows that `csv.reader` would finish. It is ten times as fast."""
    if dialect["quoting"] == csv.QUOTE_NONE:
        return re.compile("(?s).*")
    separator = re.escape(dialect["delimiter"])
    spaces = " *+" if dialect.get("skipinitialspace") else ""
    quoted = '"[^"]*+(?:""[^"]*+)*+"'
    bare = f'(?!")[^{separator}\n]*+'
    # After a closing quote, anything but a separator is a fault, which ends the row with its line.
    cells = f"(?:{spaces}(?:{quoted}|{bare}){separator})*+{spaces}(?:{quoted}[^\n]*+|{bare})"
    return re.compile(f"(?:{cells}\n)*+")


class RowCutter:
    """Cuts lines into blocks of whole rows, holding back a row whose quote is still open.

    Attributes:
      number: The number of the first line that is in no block yet.
    """

    def __init__(self, dialect: Dialect, number: int = 1) -> None:
        self.number = number
        self._dialect = dialect
        self._pattern = _whole_rows(dialect)
        self._held: list[str] = []
        self._held_size = 0

    def add(self, lines: str) -> Iterator[RowBlock]:
        """Takes lines that each end in LF, and yields the rows that they complete."""
        open_quote = '"' if self._held else ""  # It stands for all that is held.
        match = self._pattern.match(open_quote + lines)
        assert match
        end = max(match.end() - len(open_quote), 0)
        if end:
            yield self._block(self.take_held() + lines[:end])
        if end < len(lines):
            self._held.append(lines[end:])
            self._held_size += len(lines) - end
        if self._held_size > MAX_RECORD_CHARACTERS:
            raise Damage(f"the row on line {self.number} {RECORD_TOO_LONG}")

    def take_held(self) -> str:
        """Removes and returns the lines that were held back."""
        lines, self._held, self._held_size = self._held, [], 0
        return "".join(lines)

    def to_the_end(self, rest: Iterable[str], is_cut: bool = False) -> Iterator[RowBlock]:
        """Yields all remaining blocks. A row that never ends is a fault, unless `is_cut`."""
        for lines in rest:
            yield from self.add(lines)
        if self._held and not is_cut:
            yield self._block(self.take_held())

    def _block(self, text: str) -> RowBlock:
        block = RowBlock(text, self.number, self._dialect)
        self.number += sum(count_newlines([text]))
        return block


def rows_of(blocks: Iterable[RowBlock]) -> Iterator[ParsedRow]:
    for block in blocks:
        yield from block.rows()
