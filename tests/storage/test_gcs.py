"""Cloud Storage's faults, through the real gcsfs, against an emulator."""

import random

import pytest

import prep
from prep import storage


def test_a_large_upload_that_arrives_damaged_is_sent_again(bucket, tmp_path):
    (tmp_path / "shard").write_bytes(data := random.Random(0).randbytes(20 << 20))
    bucket.fail("uploadType=resumable.*upload_id", "corrupt", after=1)
    storage.move(str(tmp_path / "shard"), "gs://bucket/shard")
    assert not bucket.faults[0].times
    assert bucket.get("shard") == data


def test_a_request_that_stalls_is_given_up(bucket, monkeypatch):
    """The server does answer in the end, so only a timeout can make this fail."""
    monkeypatch.setenv("PREP_TIMEOUT", "0.2")
    monkeypatch.setenv("PREP_ATTEMPTS", "2")
    bucket.fail("/upload", "stall", times=99)
    with pytest.raises(prep.DataError, match="gave up after 2 attempts"):
        storage.write("gs://bucket/a", b"x")


@pytest.mark.parametrize("value", ["many", "-1", "inf"])
def test_a_wrong_number_of_attempts_is_named(bucket, monkeypatch, value):
    monkeypatch.setenv("PREP_ATTEMPTS", value)
    with pytest.raises(prep.UsageError, match="PREP_ATTEMPTS must be a number"):
        storage.stat("gs://bucket/a")


def test_a_listing_has_every_page(bucket):
    paths = [bucket.put(f"in/{number}.txt", b"x") for number in range(5)]
    bucket.page_size = 2
    for found in (storage.walk("gs://bucket/in"), storage.glob("gs://bucket/in/*.txt")):
        assert sorted(entry.path for entry in found) == paths
    assert len(bucket.requests("pageToken")) == 4


def test_a_write_that_is_damaged_on_the_way_replaces_nothing(bucket, monkeypatch):
    monkeypatch.setenv("PREP_ATTEMPTS", "2")
    path = bucket.put("a b/c&d", b"The old list.")
    bucket.fail("POST /upload", "corrupt", times=3)
    with pytest.raises(prep.DataError, match="arrived damaged"):
        storage.write(path, b"The new list.")
    assert storage.read(path) == b"The old list."
    storage.write(path, b"The new list.")
    assert storage.read(path) == b"The new list."
