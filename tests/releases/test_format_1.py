"""What release 0.1.0 stored still opens. These fixtures are never regenerated."""

import hashlib
import itertools
import json
import shutil

import pytest
import tensorflow as tf

import prep
from tests.support import text
from tests.support.builds import digests, run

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


@pytest.mark.parametrize("format", FORMATS)
def test_the_command_that_built_a_dataset_finds_it_up_to_date(inline, tmp_path, format):
    out = shutil.copytree(STORED / format, tmp_path / "out")
    config = prep.Config(
        inputs=[shutil.copy(STORED / "iterators/input.txt", tmp_path / "data_harbour.txt")],
        out=out,
        format=format,
        max_encoder_length=64,
        shard_size=8000,
        test_fraction=0.2,
    )
    assert prep.build(config) == prep.Manifest.read(STORED / format)
    assert not inline.ran
    assert digests(out) == digests(STORED / format)


def test_that_holds_where_its_inputs_are_now_read_otherwise(inline, tmp_path, caplog):
    out = shutil.copytree(STORED / "tokens", tmp_path / "out")
    (folder := tmp_path / "in").mkdir()
    source = shutil.copy(STORED / "iterators/input.txt", folder / "data_harbour.txt")
    options = {"format": "tokens", "max_encoder_length": 64, "shard_size": 8000, "out": out}
    options |= {"test_fraction": 0.2}
    prep.build(prep.Config(inputs=[folder, {"path": source, "weight": 5}], **options))
    assert not inline.ran and "built by an earlier release" in caplog.text
    (folder / "_delta_log").mkdir()
    (folder / "_delta_log/0.bin").touch()  # Now refused, and then skipped.
    assert prep.build(prep.Config(inputs=[folder], **options)).splits and "Delta" in caplog.text
    with pytest.raises(prep.UsageError, match="holds another dataset"):
        prep.build(prep.Config(inputs=[{"path": source, "weight": 5}], **options))


@pytest.mark.parametrize("address", ["gs://bucket/in", "gs://bucket/in/*.txt"])
def test_that_holds_for_inputs_under_a_customer_managed_key(inline, bucket, tmp_path, address):
    bucket.has_managed_key = True
    data = (STORED / "iterators/input.txt").read_bytes()
    bucket.put("in/data_harbour.txt", data)
    out = shutil.copytree(STORED / "tokens", tmp_path / "out")
    manifest = json.loads((out / "manifest.json").read_text())
    manifest["inputs"] |= {  # As that release wrote them for this bucket.
        "fingerprint": "959a5286c87044557d5357216fd29353df46314114ac1634e9d872eab1c14269",
        "listed": {"data_harbour.txt": "3210:7HhYclhqI+3qBjomPTJ1Sg=="},
    }
    (out / "manifest.json").write_text(json.dumps(manifest))
    options = {"format": "tokens", "max_encoder_length": 64, "shard_size": 8000}
    config = prep.Config(inputs=[address], out=out, test_fraction=0.2, **options)
    assert prep.build(config).splits and not inline.ran

    bucket.put("in/data_harbour.txt", data.upper())
    with pytest.raises(prep.UsageError, match="input changed"):
        prep.build(config)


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
