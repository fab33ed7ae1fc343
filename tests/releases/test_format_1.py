"""What release 0.1.0 stored still opens. These fixtures are never regenerated."""

import hashlib
import itertools
import json

import pytest
import tensorflow as tf

import prep
from tests.support import text
from tests.support.builds import run

pytestmark = pytest.mark.slow

STORED = text.ROOT / "tests/fixtures/v1"
FORMATS = ["masked", "tokens", "text"]
# A saved iterator holds its files' absolute paths. This one leads to the fixtures in any checkout.
HERE = "/proc/self/cwd"


@pytest.mark.parametrize("format", FORMATS)
def test_a_dataset_verifies(format):
    run("verify", STORED / format)


@pytest.mark.parametrize("format", FORMATS)
@pytest.mark.parametrize("split", ["train", "test"])
def test_a_dataset_loads_whole(format, split):
    batches = prep.load(STORED / format, split, training=False)
    positions = sum(int(tf.reduce_sum(batch["input_mask"])) for batch in batches)
    assert positions == prep.Manifest.read(STORED / format).counts.positions[split]


@pytest.mark.parametrize("kind", [*FORMATS, "files", "files_by_host"])
def test_a_saved_iterator_resumes_at_its_next_batch(monkeypatch, kind):
    monkeypatch.chdir(STORED)
    options = {"path": f"{HERE}/{kind}"}
    if kind.startswith("files"):
        options = {
            "path": f"{HERE}/iterators/input.txt",
            "tokenizer": "masked/spiece.model",
            "max_encoder_length": 64,
        }
    expected = json.loads((STORED / "iterators/next_batches.json").read_text())
    if kind == "files_by_host":
        options |= {"num_hosts": 2, "host_index": 1, "epochs": 2000}
        expected = json.loads((STORED / "iterators/next_batches_by_host.json").read_text())
    iterator = iter(prep.load(batch_size=4, shuffle_buffer=8, seed=3, **options))
    tf.train.Checkpoint(data=iterator).read(f"iterators/{kind}").assert_consumed()
    digest = hashlib.sha256()
    for batch in itertools.islice(iterator, 2000):  # Well past the batches saved with it.
        for name in sorted(batch):
            digest.update(batch[name].numpy().tobytes())
    assert digest.hexdigest() == expected[kind]
