"""A row from its pages is the row that was written, or is left to Arrow."""

import io

import numpy as np
import pytest

from prep.formats import parquet_pages, parquet_schema
from prep.formats.record_formats import Feature

ROWS = 9


def written(size, rows=ROWS):
    """The values, the bytes of their column, and the features."""
    features = {"ids": Feature("int64", size)}
    values = np.random.default_rng(size).integers(50, size=(rows, size))
    file = io.BytesIO()
    parquet_schema.write(file, [parquet_schema.table({"ids": values}, features)], features, rows)
    start, end = parquet_pages.page_index(parquet_schema.footer(file)).columns[0, 0]
    return values, file.getvalue()[start:end], features


@pytest.mark.parametrize(("size", "rows"), [(1, 9000), (75, 200), (700, 20), (4096, 3), (9999, 3)])
def test_each_row_is_found_wherever_the_pages_end(size, rows):
    values, column, features = written(size, rows)
    decoded = [parquet_pages.row([column], number, rows, features) for number in range(rows)]
    np.testing.assert_equal(np.concatenate([row["ids"] for row in decoded]), values)


def test_no_flipped_bit_gives_another_row():
    values, column, features = written(700)
    refused = 0
    for place in range(len(column)):
        damaged = bytearray(column)
        damaged[place] ^= 1 << place % 8
        try:
            decoded = parquet_pages.row([bytes(damaged)], ROWS - 1, ROWS, features)
        except parquet_schema.FAULTS:
            decoded = None
        refused += decoded is None
        assert decoded is None or (decoded["ids"][0] == values[-1]).all()
    assert 0 < refused < len(column)
