"""CSV and TSV as people save them."""

import csv
from unittest import mock

import pytest
from hypothesis import given
from hypothesis import strategies as st

import prep
from tests.support.files import delimited

TWO = ["First caf\u00e9, here.", "Second one."]
SAVED = {
    "commas": 'id,text\n1,"First caf\u00e9, here."\n2,Second one.\n',
    "semicolons": "ID;Text\r\n1;First caf\u00e9, here.\r\n2;Second one.",
    "decimal commas": "Prices, 2024\nprice;tale\n1,5;First caf\u00e9, here.\n2,5;Second one.\n",
    "comma in the header": "text;Price (EUR, net)\nFirst caf\u00e9, here.;3,5\nSecond one.;4,5\n",
    "tabs": "id\t TEXT \r1\tFirst caf\u00e9, here.\r2\tSecond one.\r",
    "bars": "id|text\n1|First caf\u00e9, here.\n2|Second one.\n",
    "hint": "sep=;\nid;text\n1;First caf\u00e9, here.\n2;Second one.\n",
    "unusual hint": "sep=^\nid^text\n1^First caf\u00e9, here.\n2^Second one.\n",
    "empty rows": 'My stories,\n,\nid,text\n1,"First caf\u00e9, here."\n,\n\n2,Second one.\n,\n',
    "empty column": 'Stories, 2024\n\nid,text,\n1,"First caf\u00e9, here.",\n2,Second one.,\n',
    "title": 'Export\nid,kind,tale\n1,a,"First caf\u00e9, here."\n2,b,Second one.\n',
    "title that says text": "Text\nid;text\n1;First caf\u00e9, here.\n2;Second one.\n",
    "joined": ',text\n0,"First caf\u00e9, here."\n,text\n1,Second one.\n',
    "spaces": 'id, text\n1, "First caf\u00e9, here."\n2, "Second one."\n',
    "one column": "text\nFirst caf\u00e9, here.\nSecond one.\n",
    "one column, unquoted": "tale\nFirst caf\u00e9, here.\nSecond one.\n",
    "one column of another name": 'tale\n"First caf\u00e9, here."\nSecond one.\n',
}


@pytest.mark.parametrize("layout", SAVED)
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_csv_as_people_save_it(read, layout, encoding):
    assert read("a.csv", SAVED[layout].encode(encoding))[0] == TWO


def test_a_single_column_keeps_its_punctuation(read):
    lines = ["It does three things:", "it reads the files;", "and then it stops,", "at last."]
    assert read("a.csv", "\n".join(["comment", *lines]))[0] == lines


def test_title_rows_are_counted(read):
    assert read("a.csv", SAVED["title"])[1].dropped == {"row above the header": 1}


def test_a_tsv_that_never_quotes(read):
    content = 'id\ttext\n1\t"Go," she said.\n2\tA 5" nail\n'
    assert read("a.tsv", content)[0] == ['"Go," she said.', 'A 5" nail']


@given(
    cells=st.lists(st.text("ab ,;|\t\"'\n", max_size=12), min_size=1, max_size=15),
    separator=st.sampled_from(",;|\t"),
    quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    column=st.sampled_from(["text", "tale"]),
)
def test_what_pythons_writer_saves_comes_back(read, cells, separator, quoting, column):
    texts = [f"Once upon a{cell}time." for cell in cells]
    rows = [{"id": number, column: text} for number, text in enumerate(texts)]
    assert read("a.csv", delimited(rows, delimiter=separator, quoting=quoting))[0] == texts


@pytest.mark.parametrize("layout", ["empty rows", "joined"])
def test_every_row_is_counted(read, layout):
    documents, counts = read("a.csv", SAVED[layout])
    assert len(documents) + counts.dropped.total() == len(SAVED[layout].split("\n")[1:-1]) - (
        layout != "joined"
    )


def test_a_data_row_that_says_text_is_no_header(read):
    content = "who,type,message\nann,text,see you at the station\nbob,text,yes\n"
    assert read("a.csv", content)[0] == ["see you at the station", "yes"]


def test_a_first_row_that_looks_like_data_needs_the_option(read):
    content = "1,Where does the river go?\n2,The mill stands by it.\n"
    with pytest.raises(prep.UsageError, match=r"a\.csv.*--csv_header no"):
        read("a.csv", content, on_error="skip")
    assert len(read("a.csv", content, csv_header="no")[0]) == 2
    assert len(read("a.csv", content, csv_header="no", text_field=2)[0]) == 2
    assert len(read("a.csv", content, csv_header="yes")[0]) == 1
    with pytest.raises(prep.UsageError, match="--csv_header no"):
        read("a.tsv", "pos\tGreat phone\nneg\tIt died at once\npos\tI like it\n")
    assert read("a.csv", "land,2019,review\nPeru,5,I like it\n")[0] == ["I like it"]
    with pytest.raises(prep.UsageError, match="--csv_header no"):
        read("a.csv", "ann,see you there\nbob,not if it rains\n")
    assert read("a.csv", "Date of birth,Remark\n1990,I like it\n")[0] == ["I like it"]


@pytest.mark.parametrize(
    "rows",
    [
        ['"It opens here.', "Between.", 'It closes here."', "After."],
        ["Before.", '"Never closed.', "After."],
        ['"Go," she said.', '"Stay.', 'Please."'],
    ],
)
def test_a_stray_quote_in_a_lone_column_joins_no_rows(read, rows):
    assert read("a.tsv", "\n".join(["text", *rows]))[0] == rows


def test_a_lone_column_that_a_writer_quoted(read):
    cells = ['Two\nlines, "quoted".', "One."]
    assert read("a.tsv", delimited([{"text": cell} for cell in cells], delimiter="\t"))[0] == cells
    with pytest.raises(prep.UsageError, match="--csv_quoting"):
        read("a.tsv", 'text\n"One\ntwo."\n"Three\nfour."\n')
    with pytest.raises(prep.UsageError, match="--csv_quoting"):
        read("a.tsv", 'text\n"A cell that\nruns on."\nAnother.\n')


@pytest.mark.parametrize("rows_before", [0, 2000])
@pytest.mark.parametrize(
    ("name", "rows", "expected"),
    [
        (
            "a.csv",
            [r'"He said \"hi\", C:\new"', r'"Ends in \\"'],
            ['He said "hi", C:\\new', "Ends in \\"],
        ),
        ("a.csv", [r'"C:\"', r'"a \""b"" c"'], ["C:\\", r'a \"b" c']),
        ("a.tsv", ['"Whole."', '"Go," she said.'], ['"Whole."', '"Go," she said.']),
        ("a.tsv", ['"Never closed', "Next."], ['"Never closed', "Next."]),
        ("a.tsv", ['"Two\nlines, ""quoted"""'], ['Two\nlines, "quoted"']),
    ],
)
def test_quoting_is_the_same_however_late_it_shows(read, name, rows, expected, rows_before):
    separator = "," if name == "a.csv" else "\t"
    cells = ["text", *["Plain."] * rows_before, *rows]
    content = "".join(f"n{separator}{cell}\n" for cell in cells)
    assert read(name, content)[0][rows_before:] == expected


@pytest.mark.parametrize("rows_before", [0, 2000])
def test_a_quote_that_may_join_rows_needs_the_option(read, rows_before):
    content = "id\ttext\n" + "0\tPlain.\n" * rows_before + '1\t"Opens.\n2\tA "" b.\n3\tCloses."\n'
    with pytest.raises(prep.UsageError, match=f"line {rows_before + 2}: .*quote.*--csv_quoting"):
        read("a.tsv", content)
    assert len(read("a.tsv", content, csv_quoting="none")[0]) == rows_before + 3
    assert len(read("a.tsv", content, csv_quoting="double")[0]) == rows_before + 1


@pytest.mark.parametrize("first_cell", ["", "1\t"])
@pytest.mark.parametrize(
    ("cell", "count"), [('"Says ""hi"",\nand goes on."', 2), ('"Only quoted."', 20)]
)
def test_a_quoted_tsv_that_is_cut_short_is_not_read_as_unquoted(read, first_cell, cell, count):
    whole = "id\t" * bool(first_cell) + "text\n" + f"{first_cell}{cell}\n" * count
    with pytest.raises(prep.DataError, match="quotes do not pair"):
        read("a.tsv", whole[:-4])
    assert read("a.tsv", whole[:-4], on_error="skip")[0] == read("a.tsv", whole)[0][:-1]


def _as_spark_writes(cell):
    if not set(cell) & set('",\n'):
        return cell
    return '"{}"'.format(cell.replace("\\", "\\\\").replace('"', '\\"'))


@given(st.lists(st.text('a"\\,\n', max_size=9).map("x{}y".format), max_size=8), st.integers(1, 40))
def test_what_spark_saves_comes_back(read, cells, block_bytes):
    cells = [*cells, 'He said "hi" to us.']
    rows = (f"{number},{_as_spark_writes(cell)}\n" for number, cell in enumerate(cells))
    with mock.patch("prep.inputs.read.streams.decoding._MAX_DECODED_BYTES", block_bytes):
        assert read("a.csv", "id,text\n" + "".join(rows))[0] == cells


def test_what_python_saves_with_an_escape_character_comes_back(read):
    cells = ['"Go" she said.', 'He said "hi", twice.', 'In C:\\ "it" lies.']
    rows = [{"id": number, "text": cell} for number, cell in enumerate(cells)]
    assert read("a.csv", delimited(rows, doublequote=False, escapechar="\\"))[0] == cells
