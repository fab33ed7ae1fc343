import random

import pytest

from prep.formats.record_formats import Tokens
from prep.tokenstats import figures, report


def row_of(documents):
    """From each document's bytes and tokens."""
    sums = figures.Sums()
    for size, tokens in documents:
        sums.add([[count] for count in figures.Measured(size, size, tokens)])
    return figures.row("en", "a.model", sums, sums.total.bytes, Tokens(512, 75))


@pytest.mark.parametrize("count", [3, 30])
def test_each_end_of_the_interval_misses_the_truth_once_in_forty(count):
    rng = random.Random(0)
    rows = [row_of((2000, round(rng.gauss(600, 60))) for _ in range(count)) for _ in range(2000)]
    assert 30 < sum(row["tokens_per_byte_low"] > 0.3 for row in rows) < 70
    assert 30 < sum(row["tokens_per_byte_high"] < 0.3 for row in rows) < 70


def test_the_table_shows_the_margin_that_students_t_gives():
    # Ratios of 0.2, 0.3 and 0.4 have a standard error of 0.0577, and t is 4.303.
    header, cells = report.cells([row_of([(100, 20), (100, 30), (100, 40)])])
    shown = dict(zip(header, cells, strict=True))
    assert shown["Tok/byte"] == "0.3000"
    assert float(shown["95% +/-"]) == pytest.approx(0.2484, rel=0.02)


def test_one_document_has_no_interval():
    row = row_of([(100, 20)])
    assert (row["tokens_per_byte_low"], row["tokens_per_byte_high"]) == (None, None)


def test_lengths_are_binned_by_powers_of_two():
    assert row_of([(9, 1), (9, 4), (9, 7), (9, 8)])["length_histogram"] == [1, 0, 2, 1]
