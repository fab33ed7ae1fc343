"""CSV and TSV as people save them."""

import csv

import pytest
from hypothesis import given
from hypothesis import strategies as st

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
