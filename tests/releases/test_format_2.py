"""What release 0.2.0 stored still opens. These fixtures are never regenerated."""

import hashlib
import itertools
import json
import shutil

import pytest
import tensorflow as tf

import prep
from prep.dataset.reader import DatasetReader
from prep.dataset.verify import verify
from tests.support import text
from tests.support.builds import digests, run

STORED = text.ROOT / "tests/fixtures/v2"
FIRST_RELEASE = text.ROOT / "tests/fixtures/v1"
DATASETS = [
    "array_record",
    "causal",
    "causal_bpe",
    "curated",
    "parquet",
    "published",
    "text",
    "tfds_build",
    "wordpiece",
]
# A saved iterator holds its files' absolute paths. This one leads to the fixtures in any checkout.
HERE = "/proc/self/cwd"
ITERATORS = {
    "causal": {"path": f"{HERE}/causal", "boundaries": True},
    "mixture": {"path": [f"{HERE}/array_record", f"{HERE}/parquet"], "weights": [3, 1]},
    "finite": {
        "path": f"{HERE}/curated",
        "num_hosts": 2,
        "host_index": 1,
        "epochs": 400,
        "remask": True,
    },
    "parquet": {"path": f"{HERE}/causal_bpe"},
}


def iterator(name):
    return iter(prep.load(batch_size=4, shuffle_buffer=8, seed=3, **ITERATORS[name]))


def digest(batches):
    found = hashlib.sha256()
    for batch in itertools.islice(batches, 2000):  # Well past the batches saved with it.
        for name in sorted(batch):
            found.update(batch[name].numpy().tobytes())
    return found.hexdigest()


@pytest.mark.parametrize("name", DATASETS)
def test_a_dataset_opens_whole(name):
    dataset = DatasetReader(str(STORED / name))
    verify(dataset, progress=False)
    for split, expected in dataset.manifest.counts.positions.items():
        source = prep.data_source(STORED / name, split)
        for records in (source, prep.load(STORED / name, split, training=False)):
            assert sum(int(tf.reduce_sum(own["input_mask"])) for own in records) == expected


def test_rows_that_cannot_be_masked_still_verify():
    assert "is valid" in run("verify", STORED / "no_mask").stdout


def test_a_trace_and_a_funnel_are_still_shown():
    shown = run("inspect", STORED / "curated").stdout
    assert "Funnel" in shown and "from pages.jsonl, line" in shown
    assert "kept: pages.jsonl" in run("inspect", STORED / "curated", "--dropped").stdout


@pytest.mark.parametrize("stored", [FIRST_RELEASE / "tokens", STORED / "text"], ids=["1", "2"])
def test_a_build_leaves_an_earlier_releases_dataset_whole(build, tmp_path, stored):
    out = shutil.copytree(stored, tmp_path / "out")
    options = {"out": out, "tokenizer": out / "spiece.model", "format": stored.name}
    with pytest.raises(prep.UsageError, match=r"built by an earlier release.*--overwrite"):
        build(FIRST_RELEASE / "iterators/input.txt", **options)
    assert digests(out) == digests(stored)
    build(FIRST_RELEASE / "iterators/input.txt", overwrite=True, **options)
    verify(DatasetReader(str(out)), progress=False)


@pytest.mark.slow
@pytest.mark.parametrize("name", ITERATORS)
def test_a_saved_iterator_resumes_at_its_next_batch(monkeypatch, name):
    monkeypatch.chdir(STORED)
    batches = iterator(name)
    tf.train.Checkpoint(data=batches).read(f"iterators/{name}").assert_consumed()
    expected = {}
    for path in (STORED / "iterators").glob("*.json"):
        expected |= json.loads(path.read_text())
    assert digest(batches) == expected[name]
