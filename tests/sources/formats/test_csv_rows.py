"""A table is cut only where `csv.reader` ends a row, and so reads the same in any blocks."""

import csv
import gzip

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

import prep
from prep.sources.formats.csv_rows import Block, RowCutter, rows_of
from tests.support.files import delimited

LINES = st.lists(st.text('""",; a\\', max_size=8).map("{}\n".format), max_size=12)
ROWS = [{"id": n, "text": f'Row {n} says "a, b",\nand C:\\"x\\".'} for n in range(60_000)]


@given(LINES, st.sampled_from(",;\\"), st.booleans(), st.sampled_from([0, csv.QUOTE_NONE]))
@example(['a,"b\n', '""\n', '" c,"\n', 'd"\n'], ",", False, csv.QUOTE_MINIMAL)
def test_a_line_at_a_time_gives_a_row_at_a_time(lines, separator, skips_spaces, quoting):
    dialect = {"delimiter": separator, "skipinitialspace": skips_spaces, "quoting": quoting}
    expected = list(Block("".join(lines), 1, dialect).rows())
    blocks = RowCutter(dialect).to_the_end(lines)
    assert [list(block.rows()) for block in blocks] == [[row] for row in expected]
    halves = ["".join(lines[:5]), "".join(lines[5:])]
    assert list(rows_of(RowCutter(dialect).to_the_end(halves))) == expected


def test_a_rival_that_soon_fails_costs_no_copy_of_the_file(read, monkeypatch):
    monkeypatch.setattr("prep.sources.formats.csv_quoting.Spool", None)
    assert read("a.csv", delimited(ROWS))[0] == [row["text"] for row in ROWS]


def test_a_late_fault_is_named_by_its_line(read):
    with pytest.raises(prep.DataError, match="line 120002: its quotes do not pair"):
        read("a.csv", delimited(ROWS) + b'1,"Shut" too soon\n2,Fine.\n')


def test_a_small_table_that_is_cut_short_keeps_its_first_rows(read):
    data = gzip.compress(delimited(ROWS[:100]), 0)
    texts, _ = read("a.csv.gz", data[: len(data) // 2], on_error="skip")
    assert len(texts) > 40
    assert texts == [row["text"] for row in ROWS[: len(texts)]]
