import pytest
from wcwidth import wcswidth

from prep import display


@pytest.mark.parametrize(("count", "shown"), [(999_960, "1.0 MB"), (1_500_000, "1.5 MB")])
def test_a_size_never_rounds_to_a_thousand(count, shown):
    assert display.size(count) == shown


def test_a_table_lines_up_with_wide_characters():
    lines = display.table([["Name", "Count"], ["\u65e5\u672c\u8a9e", "1,000"], ["en", "007"]])
    assert len({wcswidth(line) for line in lines.splitlines()}) == 1
    assert lines.split()[-3:] == ["1,000", "en", "007"]


def test_a_long_list_says_how_many_more():
    assert display.listed(["a\n", "b", "c"], limit=2) == r"a\n, b and 1 more"
