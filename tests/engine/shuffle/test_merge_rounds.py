import pytest

from prep.engine.shuffle.merge_rounds import merge_in_rounds


@pytest.mark.parametrize(
    ("runs", "expected"),
    [
        ("abc", []),
        ("abcd", [["ab", "cd"]]),
        ("abcdefghi", [["abc", "def", "ghi"]]),
        ("abcdefghij", [["abc", "def", "ghi", "j"], ["abcdef", "ghij"]]),
    ],
)
def test_runs_are_merged_in_small_groups_until_they_are_few(runs, expected):
    rounds = []

    def merge_round(groups):
        rounds.append(["".join(group) for group in groups])
        return rounds[-1]

    final = merge_in_rounds(list(runs), 3, merge_round)
    assert rounds == expected
    assert len(final) <= 3 and "".join(final) == runs
