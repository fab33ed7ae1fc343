"""Fields that are valid JSON, and that Python or Arrow cannot hold as they are."""

import json
from pathlib import Path

import pyarrow.parquet as pq
import pytest

LONG_NUMBER = "9" * 5000


def rows_of(folder, file_format):
    path = Path(folder, f"train.00000-of-00001.{file_format}")
    if file_format == "parquet":
        return pq.read_table(path).to_pylist()
    return list(map(json.loads, path.read_text().splitlines()))


@pytest.mark.parametrize("file_format", ["parquet", "jsonl"])
def test_a_very_long_number_and_a_name_that_is_not_unicode(build, tmp_path, file_format):
    odd = f'"n": {LONG_NUMBER}, "m": [{LONG_NUMBER}], "a\\ud800": 1, "a\\ud801": 2'
    (path := tmp_path / "a.jsonl").write_text(
        f'{{"text": "Kept", {odd}}}\n{{"text": "Dropped", "n": -{LONG_NUMBER}, "b\\ud800": 1}}'
    )
    steps = {"where": "n > 0", "pii": "mask", "keep_dropped": True, "cache_dir": tmp_path / "cache"}
    for _ in range(2):
        built = build(path, format="documents", file_format=file_format, tokenizer=None, **steps)
        (row,) = rows_of(built.folder, file_format)
        assert (json.loads(row["n"]), json.loads(row["m"])) == (LONG_NUMBER, [LONG_NUMBER])
        assert (row["a\\ud800"], row["a\\ud801"]) == (1, 2)


def test_a_very_long_number_in_a_notebook(curate, tmp_path):
    path = tmp_path / "a.ipynb"
    path.write_text(f'{{"cells": [{{"source": ["x = 1"], "execution_count": {LONG_NUMBER}}}]}}')
    assert curate(path).kept == ["x = 1"]
