"""What format version 3 added still opens. These fixtures are never regenerated."""

import json

import pytest
import tensorflow as tf

import prep
from prep.dataset.reader import DatasetReader
from prep.dataset.verify import verify
from tests.releases.test_format_2 import HERE, digest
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


@pytest.mark.slow
def test_an_iterator_with_a_raised_mask_rate_resumes_with_the_predictions_that_it_had(monkeypatch):
    monkeypatch.chdir(STORED)
    predictions = prep.Manifest.read("shares").settings["max_predictions_per_seq"]
    options = {"masked_lm_prob": 0.3, "max_predictions_per_seq": predictions}
    batches = iter(prep.load(f"{HERE}/shares", batch_size=4, shuffle_buffer=8, seed=3, **options))
    tf.train.Checkpoint(data=batches).read("iterators/raised_rate").assert_consumed()
    expected = json.loads((STORED / "iterators/next_batches.json").read_text())
    assert digest(batches) == expected["raised_rate"]
