r"""The three ways to put a quote in a cell, and which of them a table uses.

    double      "He said ""hi"" once."      The standard.
    backslash   "He said \"hi\" once."      Spark's.
    none        He said "hi" once.          Most TSV.

Up to the first row that they could read differently, the choice does not matter. It is then made
from all the rest of the file, so that it does not depend on where a telling row lies.
"""

import csv
import functools
import math
import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from prep.corpus.document import Spool
from prep.errors import UsageError
from prep.sources.formats.csv_layout import Dialect, Row, trimmed
from prep.sources.read_state import RECORD_TOO_LONG, Damage, Reading

_ESCAPE = re.compile(r'\\([\\"])')
_RUNS_ON = re.compile(r"[A-Z][^\n]*[a-z,] ?\n[a-z]")
_SPOOLED_CHARACTERS = 1 << 20  # At a time.


class Parsed(NamedTuple):
    """A row and the number of its first line. If `fault` is set, it could not be read."""

    number: int
    cells: Row
    fault: str = ""


class _Fit(NamedTuple):
    faults: int
    rows: int
    joined_rows: int  # Those that span lines.
    breaks_a_sentence: bool  # Whether a cell runs on over a line's end, as a row would not.


def rows(lines: Iterator[str], dialect: Dialect, width: int, reading: Reading) -> Iterator[Parsed]:
    """Every row of a table whose header has `width` cells."""
    if reading.settings.csv_quoting:
        yield from _parse(lines, dialect, reading.settings.csv_quoting)
        return
    separator = dialect["delimiter"]
    rival = "none" if separator == "\t" else "backslash"
    taken: list[str] = []  # The lines of the latest row.
    for row in _parse(_recorded(lines, taken), dialect, "double"):
        if any(_could_differ(line, rival) for line in taken):
            rest, damage = _spooled([*taken], lines, reading)
            quoting = _choose(rest, dialect, width, rival, row.number, reading)
            yield from _parse(_lines_of(rest), dialect, quoting, row.number)
            if damage:
                raise damage
            return
        taken.clear()
        yield row


def _recorded(lines: Iterator[str], taken: list[str]) -> Iterator[str]:
    for line in lines:
        taken.append(line)
        yield line


def _could_differ(line: str, rival: str) -> bool:
    if rival == "backslash":
        return '"' in line and bool(_ESCAPE.search(line))
    return line.startswith('"') or '\t"' in line


def _parse(
    lines: Iterable[str], dialect: Dialect, quoting: str, first: int = 1
) -> Iterator[Parsed]:
    if quoting == "backslash":
        lines = map(_with_quotes_doubled, lines)
    dialect = dialect | {"quoting": csv.QUOTE_NONE if quoting == "none" else csv.QUOTE_MINIMAL}
    reader = csv.reader(lines, strict=True, **dialect)
    while True:
        number = first + reader.line_num
        try:
            yield Parsed(number, next(reader))
        except StopIteration:
            return
        except csv.Error as error:
            if "limit" in str(error):
                raise Damage(f"the row on line {number} {RECORD_TOO_LONG}") from None
            yield Parsed(number, [], f"its quotes do not pair ({error}); see --csv_quoting")


def _with_quotes_doubled(line: str) -> str:
    """The reader's own `escapechar` would also take the backslash out of C:\\new."""
    return (
        _ESCAPE.sub(lambda found: '""' if found[1] == '"' else "\\", line) if '"' in line else line
    )


def _spooled(
    taken: list[str], lines: Iterator[str], reading: Reading
) -> tuple[Spool, Damage | None]:
    """All the lines that can be read, and the damage that ends them."""
    spool, damage = Spool(reading.settings.spool_folder), None
    size = 0
    try:
        for line in lines:
            taken.append(line)
            size += len(line)
            if size > _SPOOLED_CHARACTERS:
                spool.append("".join(taken))
                taken, size = [], 0
    except Damage as found:
        damage = found
    spool.append("".join(taken))
    return spool, damage


def _lines_of(spool: Spool) -> Iterator[str]:
    return (f"{line}\n" for chunk in spool for line in chunk.split("\n")[:-1])


def _fit(spool: Spool, dialect: Dialect, width: int, quoting: str, max_faults: float) -> _Fit:
    """How the rows read, up to the first fault past `max_faults`.

    A row is a fault if it is broken, has another width, or lacks the id that the first has.
    """
    faults = count = joined = 0
    has_ids, breaks_a_sentence = None, False
    try:
        for row in _parse(_lines_of(spool), dialect, quoting):
            count += 1
            long_cells = [cell for cell in row.cells if "\n" in cell]
            joined += bool(long_cells)
            breaks_a_sentence |= any("\n\n" in cell or _RUNS_ON.match(cell) for cell in long_cells)
            if row.fault:
                faults += 1
            elif row.cells and width > 1:
                has_id = row.cells[0].isdigit()
                has_ids = has_id if has_ids is None else has_ids
                has_width = len(trimmed(row.cells)) <= width <= len(row.cells)
                if not has_width or (has_ids and not has_id):
                    faults += 1
            if faults > max_faults:
                break
    except Damage:  # An open quote has run on to the limit.
        faults += 1
    return _Fit(faults, count, joined, breaks_a_sentence)


def _choose(
    spool: Spool, dialect: Dialect, width: int, rival: str, number: int, reading: Reading
) -> str:
    """The standard, unless the rival fits better."""
    fit = functools.partial(_fit, spool, dialect, width)
    standard = fit("double", max_faults=0)
    other = fit(rival, max_faults=math.inf if standard.faults else 0)
    if standard.faults and other.faults:
        standard = fit("double", max_faults=other.faults)
    is_tie = standard.faults == other.faults and standard.rows != other.rows
    if is_tie and width == 1:  # A lone column has no width to go wrong, so other signs decide.
        if rival != "none" or any('""' in chunk for chunk in spool):
            return "double"
        if standard.joined_rows == 1 and not standard.breaks_a_sentence:
            return rival
    if is_tie:
        raise UsageError(
            f"{reading.place('line', number)}: from here on, a quote either opens a cell of "
            "several lines or is only text. Set --csv_quoting double for the first, or "
            f"{rival} for the second."
        )
    return rival if other.faults < standard.faults else "double"
