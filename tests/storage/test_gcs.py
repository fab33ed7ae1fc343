"""Cloud Storage's faults, through the real gcsfs, against an emulator."""

import gzip
import random

import pytest

import prep
from prep import storage
from prep.dataset.reader import DatasetReader
from prep.dataset.verify import verify
from tests.support import text
from tests.support.reading import read_documents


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
    for listing in (storage.walk("gs://bucket/in"), storage.glob("gs://bucket/in/*.txt")):
        assert sorted(entry.path for entry in listing) == paths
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


CORPUS = text.corpus(300)


def test_a_bucket_with_a_customer_managed_key(build, bucket):
    bucket.has_managed_key = True
    for _ in range(2):
        built = build(bucket.put("a.txt", CORPUS.encode()), format="text", out="gs://bucket/out")
    verify(DatasetReader(built.folder), progress=False)
    assert built.manifest.counts.documents == 300


def test_a_transcoded_object_is_read_as_it_is_stored(bucket):
    path = bucket.put("a.txt", gzip.compress(CORPUS.encode()))
    bucket.gzipped.add("a.txt")
    assert read_documents(path, unit_bytes=2000)[0] == text.documents(300)


def test_a_range_that_is_ignored_is_an_error(bucket):
    path, bucket.ignores_ranges = bucket.put("a.txt", CORPUS.encode()), True
    for start, end in ((0, 5), (5, 10), (5, None)):
        with pytest.raises(prep.DataError, match="not the range"):
            storage.read(path, start, end)


def test_an_object_that_is_replaced_between_two_reads(bucket):
    file = storage.open_file(storage.stat(bucket.put("a.txt", b"The old text.")))
    assert file.read(4) == b"The "
    bucket.put("a.txt", b"The new text.")
    with pytest.raises(prep.DataError, match="changed while being read"):
        file.read(3)


def test_a_missing_permission_to_replace_fails_before_the_work(build, inline, bucket):
    bucket.may_delete = False
    with pytest.raises(prep.DataError, match=r"roles/storage\.objectUser"):
        build("Some text.", format="text", out="gs://bucket/out")
    assert not inline.ran


def test_revoked_credentials_are_tried_once(bucket, monkeypatch):
    import fsspec.config
    from google.oauth2.credentials import Credentials

    secrets = {"refresh_token": "a", "client_id": "b", "client_secret": "c"}
    revoked = Credentials(None, token_uri=f"{bucket.url}/token", **secrets)
    monkeypatch.setitem(fsspec.config.conf, "gs", {"token": revoked})
    monkeypatch.setitem(fsspec.config.conf, "gcs", {"token": revoked})
    bucket.fail("POST /token", 400, times=99)
    with pytest.raises(prep.DataError, match="expired or revoked"):
        storage.read("gs://bucket/a")
    assert len(bucket.log) == 1


def test_only_one_layer_retries(bucket, monkeypatch):
    monkeypatch.setenv("PREP_ATTEMPTS", "1")
    bucket.fail("GET", 503, times=99)
    with pytest.raises(prep.DataError, match="gave up after 1 attempts"):
        storage.read("gs://bucket/a")
    assert len(bucket.log) == 1


def test_a_steady_transfer_may_outlast_the_timeout(bucket, monkeypatch):
    monkeypatch.setenv("PREP_TIMEOUT", "1")
    monkeypatch.setenv("PREP_ATTEMPTS", "1")
    bucket.fail("GET", "trickle")
    assert storage.read(bucket.put("a", b"x" * 20)) == b"x" * 20


@pytest.mark.parametrize("pattern", ["in/*", "in/*.txt", "in/s*", "in/**/sub", "*/*/b.txt"])
def test_a_glob_matches_as_on_disk(bucket, tmp_path, pattern):
    for name in ("in/a.txt", "in/sub/b.txt", "in/sub/deep/c.txt"):
        bucket.put(name, b"x")
        storage.write(f"{tmp_path}/{name}", b"x")
    remote, local = (
        sorted(entry.path.removeprefix(root) for entry in storage.glob(f"{root}/{pattern}"))
        for root in ("gs://bucket", str(tmp_path))
    )
    assert remote == local != []


def test_a_transcoded_card_and_tokenizer(build, bucket, model):
    card = "---\nconfigs:\n- config_name: default\n  data_files: {train: a.txt, test: b.txt}\n---\n"
    files = {"in/README.md": card.encode(), "in/a.txt": b"One.", "in/b.txt": b"Two."}
    for name, data in (files | {"a.model": model.read_bytes()}).items():
        bucket.put(name, gzip.compress(data))
        bucket.gzipped.add(name)
    built = build("gs://bucket/in", format="text", tokenizer="gs://bucket/a.model")
    assert (built.texts(), built.texts("test")) == (["One."], ["Two."])
