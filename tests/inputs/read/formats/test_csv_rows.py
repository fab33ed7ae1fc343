"""A table is cut only where `csv.reader` ends a row, and so reads the same in any blocks."""

import csv
import gzip

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

import prep
from prep import storage
from prep.counts import Counts
from prep.inputs.files import File, Part
from prep.inputs.read import reader
from prep.inputs.read.formats.csv_rows import RowBlock, RowCutter, rows_of
from prep.inputs.read.read_state import ReadSettings
from prep.inputs.read.work_items import UnparsedRecords
from tests.support.files import delimited

LINES = st.lists(st.text('""",; a\\', max_size=8).map("{}\n".format), max_size=12)
ROWS = [{"id": n, "text": f'Row {n} says "a, b",\nand C:\\"x\\".'} for n in range(60_000)]


@given(LINES, st.sampled_from(",;\\"), st.booleans(), st.sampled_from([0, csv.QUOTE_NONE]))
@example(['a,"b\n', '""\n', '" c,"\n', 'd"\n'], ",", False, csv.QUOTE_MINIMAL)
def test_a_line_at_a_time_gives_a_row_at_a_time(lines, separator, skips_spaces, quoting):
    dialect = {"delimiter": separator, "skipinitialspace": skips_spaces, "quoting": quoting}
    expected = list(RowBlock("".join(lines), 1, dialect).rows())
    blocks = RowCutter(dialect).to_the_end(lines)
    assert [list(block.rows()) for block in blocks] == [[row] for row in expected]
    halves = ["".join(lines[:5]), "".join(lines[5:])]
    assert list(rows_of(RowCutter(dialect).to_the_end(halves))) == expected


def test_a_rival_that_soon_fails_costs_no_copy_of_the_file(read, monkeypatch):
    monkeypatch.setattr("prep.inputs.read.formats.csv_quoting.Spool", None)
    assert read("a.csv", delimited(ROWS))[0] == [row["text"] for row in ROWS]


def test_a_late_fault_is_named_by_its_line(read):
    with pytest.raises(prep.DataError, match="line 120002: its quotes do not pair"):
        read("a.csv", delimited(ROWS) + b'1,"Shut" too soon\n2,Fine.\n')


@pytest.mark.parametrize("separator", ",\t")
def test_a_small_table_that_is_cut_short_keeps_its_first_rows(read, separator):
    table = delimited(ROWS[:100], delimiter=separator)
    data = gzip.compress(table, 0)
    data = data[: data.index(b"and C", len(data) // 2)]  # Within a quoted cell.
    with pytest.raises(prep.DataError, match="gzip data is cut short"):
        read("a.csv.gz", data)
    texts, counts = read("a.csv.gz", data, on_error="skip")
    assert texts == [row["text"] for row in ROWS[: data.count(b"and C")]]
    assert list(counts.dropped) == ["damaged file (the rest of it)"]


SPARKS = '1,"Said \\"hi\\" once."\n'  # The standard cannot read it.
STANDARDS = '1,"C:\\"\n1,"Fine."\n'  # Spark's convention cannot.
PLAIN = "1,Plain.\n" * 100


@pytest.fixture
def short_trial(monkeypatch):
    monkeypatch.setattr("prep.inputs.read.streams.decoding._MAX_DECODED_BYTES", 100)
    monkeypatch.setattr("prep.inputs.read.formats.csv_quoting._TRIAL_CHARACTERS", 500)


@pytest.mark.parametrize(
    "rows",
    [
        SPARKS + '1,"Broken" here\n' + PLAIN + SPARKS,
        # The standard takes all that follows for one open cell.
        '1,"Said \\""\n' + '1,""broken\n' + PLAIN + SPARKS * 2,
    ],
)
def test_a_damaged_row_does_not_rule_out_sparks_convention(read, short_trial, rows):
    with pytest.raises(prep.DataError, match="line 3: its quotes"):
        read("a.csv", "id,text\n" + rows)


def test_where_damage_is_skipped_the_whole_file_decides(read, short_trial):
    texts, _ = read("a.csv", "id,text\n" + STANDARDS + PLAIN + SPARKS * 9, on_error="skip")
    assert texts[-9:] == ['Said "hi" once.'] * 9


@pytest.mark.parametrize(("language_field", "is_shared"), [(None, True), ("lang", False)])
def test_other_processes_can_parse_most_of_a_table(tmp_path, language_field, is_shared):
    data = delimited([row | {"lang": "en"} for row in ROWS])
    (tmp_path / "a.csv").write_bytes(data)
    part = Part(File(storage.stat(str(tmp_path / "a.csv")), "a.csv"), 0, len(data))
    items = reader.read_items(part, ReadSettings(language_field=language_field), Counts())
    shared = sum(item.size for item in items if isinstance(item, UnparsedRecords))
    assert (shared > 0.9 * len(data)) == is_shared
