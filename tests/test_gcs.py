"""Cloud Storage, through the real gcsfs, against an emulator."""

import json
import os
import subprocess
import sys
import time
from pathlib import Path

import pytest

import prep
from prep.dataset.lock import Claim
from prep.dataset.reader import Dataset
from prep.publish import folder
from tests.support import text
from tests.support.builds import Interrupted, digests, run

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
    assert not bucket.requests("copyTo|rewriteTo|compose|moveTo")
    assert not list(tmp_path.glob("prep-*/*"))


@pytest.mark.parametrize("fault", [503, 429, "drop", "corrupt"])
def test_faults_lose_nothing(build, bucket, source, expected, fault):
    bucket.fail(UPLOAD, fault, times=2, after=2)
    if fault != "corrupt":
        bucket.fail(r"GET /download.*a\.txt", fault)
    build(bucket.put("a.txt", CORPUS.encode()), out=OUT, **OPTIONS)
    assert bucket.digests("out") == expected and not any(fault.times for fault in bucket.faults)


def test_a_large_upload_goes_in_chunks_and_is_checked(bucket, tmp_path):
    from prep.storage import gcs

    (path := tmp_path / "shard").write_bytes(data := os.urandom(20 << 20))
    bucket.fail("uploadType=resumable.*upload_id", "corrupt", after=1)
    gcs.upload(str(path), "gs://bucket/shard")
    assert bucket.get("shard") == data and len(bucket.requests("upload_id")) == 6


def test_a_lost_connection_resumes_with_only_the_rest(build, inline, bucket, source, expected):
    bucket.fail(UPLOAD, 403, times=99, after=3)
    with pytest.raises(prep.DataError, match="Forbidden"):
        build(source, out=OUT, **OPTIONS)
    time.sleep(0.3)  # Uploads that were under way.
    sent = {name for name in bucket.digests("out") if "tfrecord" in name}
    assert len(sent) == 2 and "dataset_info.json" not in bucket.digests("out")
    bucket.faults.clear()
    bucket.put("out/.prep-unfinished", b"{}")  # As when its lease has lapsed.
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


def test_a_stall_ends_in_an_error(build, bucket, source, monkeypatch):
    monkeypatch.setenv("PREP_TIMEOUT", "0.3")
    monkeypatch.setenv("PREP_ATTEMPTS", "2")
    bucket.fail(UPLOAD, "stall", times=99)
    with pytest.raises(prep.DataError, match="gave up after 2 attempts"):
        build(source, out=OUT)


def test_two_builds_cannot_share_a_place(build, inline, bucket, source, monkeypatch):
    def lease(seconds):
        holder = {"host": "elsewhere", "pid": 1, "id": "x", "until": time.time() + seconds}
        bucket.put("out/.prep-unfinished", json.dumps(holder).encode())

    claim = Claim(OUT)
    with pytest.raises(prep.DataError, match="Another build"):
        build(source, out=OUT)
    claim.release(unfinished=True)
    lease(60)
    with pytest.raises(prep.DataError, match=r"from elsewhere.*lapses in"):
        build(source, out=OUT)
    lease(-1)
    monkeypatch.setattr(inline, "warm_up", lambda prepare=None: prepare and lease(60))
    with pytest.raises(prep.DataError, match="has taken it over"):
        build(source, out=OUT)
    assert "dataset_info.json" not in bucket.digests("out")


def test_publishing_skips_what_is_there(build, bucket, source, expected):
    dataset = Dataset(build(source, **OPTIONS).folder)
    assert folder.publish(dataset, OUT, False) == len(dataset.manifest.shards)
    assert folder.publish(dataset, OUT, False) == 0
    bucket.put(f"out/{dataset.manifest.shards[1].name}", b"damaged")
    assert folder.publish(dataset, OUT, False) == 1
    assert bucket.digests("out") == expected
    other = Dataset(build(source, format="text").folder)
    with pytest.raises(prep.UsageError, match="--overwrite"):
        folder.publish(other, OUT, False)
    folder.publish(other, OUT, True)
    assert bucket.digests("out") == digests(other.folder)


def test_tensorflow_and_our_commands_read_from_the_bucket(build, bucket, source, tmp_path):
    built = build(source, **OPTIONS)
    run("publish", built.folder, OUT)
    assert "is sound" in run("verify", OUT).stdout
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


def test_tfds_build_with_beam_into_a_bucket(bucket, source, model, expected):
    config = {"name": "mine", "inputs": [str(source)], "tokenizer": str(model), "test_fraction": 0}
    config |= {"max_encoder_length": 64, **OPTIONS}
    beam = "runner=FnApiRunner,direct_running_mode=multi_processing,direct_num_workers=2"
    flags = [
        "--data_dir",
        "gs://bucket/tfds",
        "--beam_pipeline_options",
        beam,
        "--config",
        json.dumps(config),
    ]
    run("build", "local_text", "--imports", "tfds_builders", *flags, program="tfds")
    written = bucket.digests("tfds/local_text/mine/1.0.0")
    assert written | {"dataset_info.json": ""} == expected | {"dataset_info.json": ""}
    assert bucket.requests(r"scatter-0-0\.run") and not bucket.requests(
        "copyTo|rewriteTo|incomplete"
    )
