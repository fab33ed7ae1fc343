"""Datasets of format version 2 still open. These fixtures are never regenerated."""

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
from tests.support.builds import digests

STORED = text.ROOT / "tests/fixtures/v2"
FIRST_RELEASE = text.ROOT / "tests/fixtures/v1"
COMMANDS = {
    "causal": {"objective": "causal"},
    "array_record": {"format": "tokens", "file_format": "array_record"},
    "parquet": {"file_format": "parquet"},
}
# A saved iterator holds its files' absolute paths. This one leads to the fixtures in any checkout.
HERE = "/proc/self/cwd"
ITERATORS = {
    "causal": {"path": f"{HERE}/causal", "boundaries": True},
    "mixture": {"path": [f"{HERE}/array_record", f"{HERE}/parquet"], "weights": [3, 1]},
}


def config(name, out):
    return prep.Config(
        inputs=FIRST_RELEASE / "iterators/input.txt",
        tokenizer=FIRST_RELEASE / "masked/spiece.model",
        out=out,
        max_encoder_length=64,
        test_fraction=0,
        **COMMANDS[name],
    )


def iterator(name):
    return iter(prep.load(batch_size=4, shuffle_buffer=8, seed=3, **ITERATORS[name]))


def digest(batches):
    found = hashlib.sha256()
    for batch in itertools.islice(batches, 2000):  # Well past the batches saved with it.
        for name in sorted(batch):
            found.update(batch[name].numpy().tobytes())
    return found.hexdigest()


@pytest.mark.parametrize("name", COMMANDS)
def test_a_dataset_opens_whole(name):
    dataset = DatasetReader(str(STORED / name))
    verify(dataset, progress=False)
    for records in (prep.data_source(STORED / name), prep.load(STORED / name, training=False)):
        positions = sum(int(tf.reduce_sum(own["input_mask"])) for own in records)
        assert positions == dataset.manifest.counts.positions["train"]


@pytest.mark.parametrize("name", COMMANDS)
def test_the_command_that_built_a_dataset_finds_it_up_to_date(inline, tmp_path, name):
    out = shutil.copytree(STORED / name, tmp_path / "out")
    assert prep.build(config(name, out)).format_version == 2
    assert not inline.ran and digests(out) == digests(STORED / name)


@pytest.mark.slow
@pytest.mark.parametrize("name", ITERATORS)
def test_a_saved_iterator_resumes_at_its_next_batch(monkeypatch, name):
    monkeypatch.chdir(STORED)
    batches = iterator(name)
    tf.train.Checkpoint(data=batches).read(f"iterators/{name}").assert_consumed()
    assert digest(batches) == json.loads((STORED / "iterators/next_batches.json").read_text())[name]
