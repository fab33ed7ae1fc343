"""What format version 3 added still opens. These fixtures are never regenerated."""

import pytest

import prep
from prep.dataset.reader import DatasetReader
from prep.dataset.verify import verify
from tests.support import text
from tests.support.reading import by_split

STORED = text.ROOT / "tests/fixtures/v3"


@pytest.mark.parametrize("name", ["documents_parquet", "documents_jsonl"])
def test_documents_open_whole_and_are_an_input(name):
    dataset = DatasetReader(str(STORED / name))
    verify(dataset, progress=False)
    found, _ = by_split(STORED / name)
    assert {split: len(texts) for split, texts in found.items()} == dataset.manifest.counts.records
    assert dataset.manifest.counts.documents == 24


def test_rows_with_shares_open_whole():
    dataset = DatasetReader(str(STORED / "shares"))
    verify(dataset, progress=False)
    counts = dataset.manifest.counts
    positions = sum(row["input_mask"].sum() for row in prep.data_source(STORED / "shares"))
    assert positions == counts.positions["train"]
    assert counts.share_tokens.total() == counts.tokens["train"]


@pytest.mark.parametrize("name", ["megatron", "bin"])
def test_flat_files_and_dropped_documents_open_whole(name):
    dataset = DatasetReader(str(STORED / name))
    verify(dataset, progress=False)
    assert dataset.manifest.counts.records.total() == 12
