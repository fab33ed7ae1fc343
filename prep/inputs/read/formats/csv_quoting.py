r"""The three ways to put a quote in a cell, and which of them a table uses.

    double      "He said ""hi"" once."      The standard.
    backslash   "He said \"hi\" once."      Spark's.
    none        He said "hi" once.          Most TSV.

Up to the first row that they could read differently, the choice does not matter. It is then made
from all the rest of the file, so that it does not depend on where a telling row lies. Only a rival
that soon meets a row which would stop the build is ruled out at once.
"""

import contextlib
import csv
import functools
import itertools
import math
import re
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

from prep.corpus.document import Spool
from prep.errors import UsageError
from prep.inputs.read.formats.csv_layout import Dialect, trimmed
from prep.inputs.read.formats.csv_rows import RowBlock, RowCutter, lines_of, rows_of
from prep.inputs.read.read_state import Damage, ReadState
from prep.inputs.read.streams import byte_streams

_ESCAPE = re.compile(r'\\([\\"])')
_RUNS_ON = re.compile(r"[A-Z][^\n]*[a-z,] ?\n[a-z]")
_TRIAL_CHARACTERS = 2 << 20
_QUOTED_ROWS_PER_FAULT = 10


class _Fit(NamedTuple):
    """How well a table reads under one quoting."""

    faults: int
    rows: int
    joined_rows: int  # Those that span lines.
    breaks_a_sentence: bool  # Whether a cell runs on over a line's end, as a row would not.


def blocks(
    texts: Iterator[str], dialect: Dialect, width: int, state: ReadState
) -> Iterator[RowBlock]:
    """Yields a table's rows in blocks, under the quoting that fits.

    `width` is the number of cells in the header. Each of `texts` ends in LF.
    """
    if state.settings.csv_quoting:
        yield from _blocks_as(state.settings.csv_quoting, texts, dialect)
        return
    rival = "none" if dialect["delimiter"] == "\t" else "backslash"
    cutter = RowCutter(_with_quoting("double", dialect))
    for text in texts:
        agreed = _agreed_size(text, rival)
        yield from cutter.add(text[:agreed])
        if agreed < len(text):
            rest = itertools.chain([cutter.take_held() + text[agreed:]], texts)
            yield from _disputed_blocks(rest, dialect, width, rival, cutter.number, state)
            return
    yield from cutter.to_the_end(())


def _with_quoting(quoting: str, dialect: Dialect) -> Dialect:
    return dialect | {"quoting": csv.QUOTE_NONE if quoting == "none" else csv.QUOTE_MINIMAL}


def _blocks_as(
    quoting: str, texts: Iterable[str], dialect: Dialect, number: int = 1, is_cut: bool = False
) -> Iterator[RowBlock]:
    if quoting == "backslash":
        texts = _with_quotes_doubled(texts, dialect)
    return RowCutter(_with_quoting(quoting, dialect), number).to_the_end(texts, is_cut)


def _with_quotes_doubled(texts: Iterable[str], dialect: Dialect) -> Iterator[str]:
    r"""Rewrites backslash quoting as double quoting.

    The csv module's `escapechar` is not used, since it would also change C:\new.
    """
    separator = re.escape(dialect["delimiter"])
    spaces = " *+" if dialect.get("skipinitialspace") else ""
    quoted = r'"(?:[^"\\]++|\\.|"")*+(?P<closing>")?'
    # An unquoted cell with an escaped quote, as Python's own writer leaves it.
    bare = rf'(?P<bare>[^\n{separator}]*?\\"[^\n{separator}]*+)'
    cells = re.compile(rf"(?<![^\n{separator}]){spaces}(?:{quoted}|{bare})", re.DOTALL)
    open_quote = ""  # Stands for the start of a cell that runs on from the text before.

    def doubled(cell: re.Match[str]) -> str:
        nonlocal open_quote
        if cell["bare"]:
            return '"' + _ESCAPE.sub(r"\1", cell["bare"]).replace('"', '""') + '"'
        open_quote = "" if cell["closing"] else '"'
        return _ESCAPE.sub(lambda escape: '""' if escape[1] == '"' else "\\", cell[0])

    for text in texts:
        skipped = len(open_quote)
        yield cells.sub(doubled, open_quote + text)[skipped:]


def _agreed_size(text: str, rival: str) -> int:
    """Returns the length of the lines before the first that the rival could read differently."""
    if not _could_differ(text, rival):
        return len(text)
    agreed = itertools.takewhile(lambda line: not _could_differ(line, rival), lines_of(text))
    return sum(map(len, agreed))


def _could_differ(lines: str, rival: str) -> bool:
    if rival == "backslash":
        return bool(_ESCAPE.search(lines))
    return lines.startswith('"') or '\t"' in lines or '\n"' in lines


def _disputed_blocks(
    texts: Iterator[str], dialect: Dialect, width: int, rival: str, number: int, state: ReadState
) -> Iterator[RowBlock]:
    """Yields the rest of a table from line `number`, where the two quotings may differ."""
    trial, texts = byte_streams.first_pieces(texts, _TRIAL_CHARACTERS)
    if state.settings.on_error == "fail" and _rules_out(rival, trial, dialect, width):
        yield from _blocks_as("double", texts, dialect, number)
        return
    spool, damage = Spool(state.settings.spool_folder), None
    try:
        for text in texts:
            spool.append(text)
    except Damage as error:
        if state.settings.on_error == "fail":
            raise
        damage = error
    is_cut = bool(damage) or state.meter.sample_exhausted
    table = functools.partial(_blocks_as, texts=spool, dialect=dialect, is_cut=is_cut)
    yield from table(_choose_quoting(table, width, rival, number, state), number=number)
    if damage:
        raise damage


def _rules_out(rival: str, texts: list[str], dialect: Dialect, width: int) -> bool:
    """Returns whether the rival fails on a row that the standard quoting reads, and reads past."""
    # The last block may be a row that goes on after these texts.
    *rivals_blocks, _ = _blocks_as(rival, texts, dialect)
    *standard_blocks, unjudged = _blocks_as("double", texts, dialect)
    broken = next((row for row in rows_of(rivals_blocks) if row.fault), None)
    if broken is None or broken.number >= unjudged.number:
        return False
    return not _measure_fit(standard_blocks, width, max_faults=0).faults


def _measure_fit(table: Iterable[RowBlock], width: int, max_faults: float) -> _Fit:
    """Measures how well the rows read, stopping at the first fault past `max_faults`.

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


def _has_a_writers_quotes(table: Iterable[RowBlock]) -> bool:
    """Returns whether so many rows are well quoted that broken ones must be damage."""
    faults = quoted = doubled = 0
    with contextlib.suppress(Damage):
        for block in table:
            lines = block.text.split("\n")
            for row in block.rows():
                first_line = lines[row.number - block.number]
                if row.fault:
                    faults += 1
                elif _could_differ(first_line, "none"):
                    quoted += 1
                    doubled += '""' in first_line
    return faults > 0 and (doubled >= faults or quoted >= _QUOTED_ROWS_PER_FAULT * faults)


def _choose_quoting(
    table: Callable[[str], Iterator[RowBlock]],
    width: int,
    rival: str,
    number: int,
    state: ReadState,
) -> str:
    """Returns "double", unless the rival fits better. `table` gives the rows under a quoting."""

    def fit(quoting: str, max_faults: float) -> _Fit:
        return _measure_fit(table(quoting), width, max_faults)

    standard = fit("double", max_faults=0)
    other = fit(rival, max_faults=math.inf if standard.faults else 0)
    if standard.faults and other.faults:
        standard = fit("double", max_faults=other.faults)
    is_tie = standard.faults == other.faults and standard.rows != other.rows
    if is_tie and width == 1:  # A lone column has no width to go wrong, so other signs decide.
        if rival != "none" or any('""' in block.text for block in table(rival)):
            return "double"
        if standard.joined_rows == 1 and not standard.breaks_a_sentence:
            return rival
    if is_tie:
        raise UsageError(
            f"{state.place('line', number)}: from here on, a quote either opens a cell of "
            "several lines or is only text. Set --csv_quoting double for the first, or "
            f"{rival} for the second."
        )
    if other.faults >= standard.faults:
        return "double"
    # With no quoting, a row can hardly be broken, so that fitting better proves little.
    return "double" if rival == "none" and _has_a_writers_quotes(table("double")) else rival
