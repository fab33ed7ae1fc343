"""Builds from and to Cloud Storage, through the real gcsfs, against an emulator."""

import json
import os
import subprocess
import sys
import time
from pathlib import Path

import pytest

import prep
from prep.formats.names import trace_name
from tests.support import text
from tests.support.builds import Interrupted, digests, run

pytestmark = pytest.mark.slow

CORPUS = text.corpus(200)
OUT = "gs://bucket/out"
OPTIONS = {"shard_size": "50kB"}
UPLOAD = r"(POST|PUT) /upload"


@pytest.fixture
def source(tmp_path):
    (path := tmp_path / "a.txt").write_text(CORPUS)
    return path


@pytest.fixture
def expected(build, source):
    return digests(build(source, **OPTIONS).folder)


def test_input_tokenizer_and_output_in_a_bucket(build, bucket, model, expected, tmp_path):
    bucket.put("in/a.txt", CORPUS.encode())
    tokenizer = bucket.put("vocab/a.model", Path(model).read_bytes())
    for inputs in ("gs://bucket/in", "gs://bucket/in/*.txt", "gs://bucket/in/a.txt"):
        build(inputs, out=OUT, tokenizer=tokenizer, **OPTIONS)
    assert bucket.digests("out") == expected
    assert not list(tmp_path.glob("prep-*/*"))


@pytest.mark.parametrize("fault", [503, 429, "drop", "corrupt"])
def test_faults_lose_nothing(build, bucket, source, expected, fault):
    bucket.fail(UPLOAD, fault, times=2, after=2)
    if fault != "corrupt":
        bucket.fail(r"GET /download.*a\.txt", fault)
    build(bucket.put("a.txt", CORPUS.encode()), out=OUT, **OPTIONS)
    assert bucket.digests("out") == expected and not any(fault.times for fault in bucket.faults)


def test_a_lost_connection_resumes_with_only_the_rest(build, inline, bucket, source, expected):
    bucket.fail(UPLOAD, 403, times=99, after=8)
    with pytest.raises(prep.DataError, match="Forbidden"):
        build(source, out=OUT, **OPTIONS)
    time.sleep(0.3)  # Uploads that were under way.
    assert all(name.startswith(".") for name in bucket.digests("out"))  # Nothing that is globbed.
    there = bucket.digests("out/.prep-staged")
    sent = {name for name in there if "tfrecord" in name and trace_name(name) in there}
    assert sent
    bucket.faults.clear()
    lease = json.loads(bucket.get("out/.prep-unfinished"))
    bucket.put("out/.prep-unfinished", json.dumps(lease | {"until": 0}).encode())  # It has lapsed.
    inline.ran.clear()
    build(source, out=OUT, **OPTIONS)
    assert bucket.digests("out") == expected
    assert not {task.removeprefix("gather-").removesuffix(".json") for task in inline.ran} & sent
    assert not any(task.startswith("scatter") for task in inline.ran)


def test_the_old_dataset_survives_a_failed_rebuild(build, inline, bucket, source, expected):
    build(source, out=OUT, **OPTIONS)
    inline.stop_after = len(inline.ran) + 3
    with pytest.raises(Interrupted):
        build(source, out=OUT, overwrite=True, random_seed=1, **OPTIONS)
    assert expected.items() <= bucket.digests("out").items()
    inline.stop_after = None
    build(source, out=OUT, overwrite=True)
    assert bucket.digests("out") == digests(build(source).folder)


def test_a_bucket_that_cannot_be_written_fails_before_the_work(build, inline, bucket, source):
    with pytest.raises(prep.DataError, match="no such bucket"):
        build(source, out="gs://absent/out")
    bucket.fail(UPLOAD, 403)
    with pytest.raises(prep.DataError, match=r"gs://bucket/out.*your access"):
        build(source, out=OUT)
    assert not inline.ran


def test_tensorflow_and_our_commands_read_from_the_bucket(build, bucket, source, tmp_path):
    built = build(source, **OPTIONS)
    run("publish", built.folder, OUT)
    assert "is valid" in run("verify", OUT).stdout
    assert "[MASK]" in run("inspect", OUT).stdout
    code = f"""if True:
        import tensorflow as tf, prep
        print(sum(1 for _ in tf.data.TFRecordDataset(tf.io.gfile.glob("{OUT}/train.tfrecord*"))))
        print(sum(int(tf.reduce_sum(b["input_mask"])) for b in prep.load("{OUT}", training=False)))
    """
    environment = os.environ | bucket.tensorflow_environment(tmp_path)
    done = subprocess.run(
        [sys.executable, "-c", code], env=environment, capture_output=True, text=True, timeout=200
    )
    counts = built.manifest.counts
    assert done.stdout.split() == [str(counts.records["train"]), str(counts.positions["train"])], (
        done.stderr
    )


def test_an_input_that_is_replaced_during_the_build_is_named(build, inline, bucket, monkeypatch):
    monkeypatch.setattr("prep.inputs.units.MIN_UNIT_BYTES", 20_000)
    path = bucket.put("a.txt", CORPUS.encode())
    inline.before_task = lambda: inline.ran and bucket.put("a.txt", CORPUS.upper().encode())
    with pytest.raises(prep.DataError, match=r"gs://bucket/a\.txt changed while being read"):
        build(path, format="tokens")
