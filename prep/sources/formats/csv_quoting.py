r"""The three ways to put a quote in a cell, and which of them a table uses.

    double      "He said ""hi"" once."      The standard.
    backslash   "He said \"hi\" once."      Spark's.
    none        He said "hi" once.          Most TSV.

Up to the first row that they could read differently, the choice does not matter. It is then made
from all the rest of the file, so that it does not depend on where a telling row lies. Only a rival
that soon meets a row which would stop the build is ruled out at once.
"""

import csv
import itertools
import math
import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from prep.corpus.document import Spool
from prep.errors import UsageError
from prep.sources import streams
from prep.sources.formats.csv_layout import Dialect, trimmed
from prep.sources.formats.csv_rows import Block, RowCutter, lines_of, rows_of
from prep.sources.read_state import Damage, Reading

_ESCAPE = re.compile(r'\\([\\"])')
_RUNS_ON = re.compile(r"[A-Z][^\n]*[a-z,] ?\n[a-z]")
_TRIAL_CHARACTERS = 2 << 20


class _Fit(NamedTuple):
    faults: int
    rows: int
    joined_rows: int  # Those that span lines.
    breaks_a_sentence: bool  # Whether a cell runs on over a line's end, as a row would not.


def blocks(texts: Iterator[str], dialect: Dialect, width: int, reading: Reading) -> Iterator[Block]:
    """All the rows of a table whose header has `width` cells. Each text ends in LF."""
    if reading.settings.csv_quoting:
        yield from _blocks_as(reading.settings.csv_quoting, texts, dialect)
        return
    rival = "none" if dialect["delimiter"] == "\t" else "backslash"
    cutter = RowCutter(_with_quoting("double", dialect))
    for text in texts:
        agreed = _agreed_size(text, rival)
        yield from cutter.add(text[:agreed])
        if agreed < len(text):
            rest = itertools.chain([cutter.take_held() + text[agreed:]], texts)
            yield from _disputed(rest, dialect, width, rival, cutter.number, reading)
            return
    yield from cutter.to_the_end(())


def _with_quoting(quoting: str, dialect: Dialect) -> Dialect:
    return dialect | {"quoting": csv.QUOTE_NONE if quoting == "none" else csv.QUOTE_MINIMAL}


def _blocks_as(
    quoting: str, texts: Iterable[str], dialect: Dialect, number: int = 1
) -> Iterator[Block]:
    if quoting == "backslash":
        texts = ("".join(map(_with_quotes_doubled, lines_of(text))) for text in texts)
    return RowCutter(_with_quoting(quoting, dialect), number).to_the_end(texts)


def _with_quotes_doubled(line: str) -> str:
    """The reader's own `escapechar` would also take the backslash out of C:\\new."""
    return (
        _ESCAPE.sub(lambda found: '""' if found[1] == '"' else "\\", line) if '"' in line else line
    )


def _agreed_size(text: str, rival: str) -> int:
    """Of the lines before the first that the rival could read differently."""
    if not _could_differ(text, rival):
        return len(text)
    agreed = itertools.takewhile(lambda line: not _could_differ(line, rival), lines_of(text))
    return sum(map(len, agreed))


def _could_differ(lines: str, rival: str) -> bool:
    if rival == "backslash":
        return '"' in lines and bool(_ESCAPE.search(lines))
    return lines.startswith('"') or '\t"' in lines or '\n"' in lines


def _disputed(
    texts: Iterator[str], dialect: Dialect, width: int, rival: str, number: int, reading: Reading
) -> Iterator[Block]:
    """The rest of a table, from the row on line `number`."""
    trial, texts = streams.first_pieces(texts, _TRIAL_CHARACTERS)
    if reading.settings.on_error == "fail" and _rules_out(rival, trial, dialect, width):
        yield from _blocks_as("double", texts, dialect, number)
        return
    spool, damage = Spool(reading.settings.spool_folder), None
    try:
        for text in texts:
            spool.append(text)
    except Damage as found:
        damage = found
    quoting = _choose(spool, dialect, width, rival, number, reading)
    yield from _blocks_as(quoting, spool, dialect, number)
    if damage:
        raise damage


def _rules_out(rival: str, texts: list[str], dialect: Dialect, width: int) -> bool:
    """Whether the rival cannot read some row, and the standard reads well to beyond it."""
    # The last block may be a row that goes on after these texts.
    *rivals_blocks, _ = _blocks_as(rival, texts, dialect)
    *standard_blocks, unjudged = _blocks_as("double", texts, dialect)
    broken = next((row for row in rows_of(rivals_blocks) if row.fault), None)
    if broken is None or broken.number >= unjudged.number:
        return False
    return not _fit(standard_blocks, width, max_faults=0).faults


def _fit(table: Iterable[Block], width: int, max_faults: float) -> _Fit:
    """How the rows read, up to the first fault past `max_faults`.

    A row is a fault if it is broken, has another width, or lacks the id that the first has.
    """
    faults = count = joined = 0
    has_ids, breaks_a_sentence = None, False
    try:
        for row in rows_of(table):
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

    def fit(quoting: str, max_faults: float) -> _Fit:
        return _fit(_blocks_as(quoting, spool, dialect), width, max_faults)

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
