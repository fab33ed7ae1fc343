"""What is particular to S3, and whole builds there, through the real s3fs."""

import json
import random
from pathlib import Path

import pytest

import prep
from prep import storage
from prep.dataset.lock import Lock
from prep.dataset.reader import DatasetReader
from prep.dataset.verify import verify
from prep.formats import names
from prep.publish import folder as to_folder
from prep.storage.entry import crc32c_of
from tests.support import text
from tests.support.builds import Interrupted, digests, run
from tests.support.s3_server import KEYS, error

pytestmark = pytest.mark.slow

CORPUS = text.corpus(200)
OPTIONS = {"shard_size": "50kB"}


@pytest.fixture
def source(tmp_path):
    (path := tmp_path / "a.txt").write_text(CORPUS)
    return path


@pytest.fixture
def expected(build, source):
    return digests(build(source, **OPTIONS).folder)


def test_all_folders_on_s3(build, s3, model, expected):
    s3.put("in/a.txt", CORPUS.encode())
    options = OPTIONS | {"tokenizer": s3.put("vocab/a.model", Path(model).read_bytes())}
    options |= {"work_dir": f"{s3.root}/work", "cache_dir": f"{s3.root}/cache"}
    for inputs in ("in", "in/*.txt", "in/a.txt"):
        build(f"{s3.root}/{inputs}", out=f"{s3.root}/out", **options)
    found = s3.digests("out")  # An input on S3 is listed by its ETag.
    assert found == expected | {"manifest.json": found["manifest.json"]} and not s3.digests("work")
    s3.log.clear()
    build(f"{s3.root}/in", out=f"{s3.root}/longer", **options | {"max_encoder_length": 128})
    assert not s3.requests(r"GET .*a\.txt")
    s3.put("in/a.txt", CORPUS.upper().encode())
    with pytest.raises(prep.UsageError, match="input changed"):
        build(f"{s3.root}/in", out=f"{s3.root}/out", **options)


@pytest.mark.parametrize(
    "fault",
    [error(503, "SlowDown"), error(409, "ConditionalRequestConflict"), "drop", "corrupt"],
    ids=["throttled", "conflict", "drop", "corrupt"],
)
def test_faults_lose_nothing(build, s3, source, expected, fault):
    s3.fail(f"PUT .*{names.LOCK}", fault)
    s3.fail("PUT .*staged/train", fault, times=2)
    build(source, out=f"{s3.root}/out", **OPTIONS)
    assert s3.digests("out") == expected and not any(fault.times for fault in s3.faults)


def test_a_download_that_is_cut_is_repeated_and_a_replaced_object_is_noticed(s3):
    entry = storage.stat(s3.put("a", b"0123456789"))
    s3.fail("GET", "cut")
    with storage.open_file(entry) as file:
        assert file.read(6) == b"012345"
        s3.put("a", b"abcdefghij")
        with pytest.raises(prep.DataError, match="changed while being read"):
            file.read()


def test_no_final_name_before_the_end_and_one_writer_at_a_time(build, inline, s3, source, expected):
    out, inline.stop_after = f"{s3.root}/out", len(inline.ran) + 2
    with pytest.raises(Interrupted):
        build(source, out=out, **OPTIONS)
    assert all(name.startswith(".") for name in s3.digests("out"))
    inline.stop_after, lock = None, Lock(out)
    with pytest.raises(prep.DataError, match="Another build"):
        build(source, out=out, **OPTIONS)
    lock.release(unfinished=True)
    build(source, out=out, **OPTIONS)
    assert s3.digests("out") == expected


def test_large_files_go_in_parts_and_none_is_left_behind(s3, tmp_path, monkeypatch):
    monkeypatch.setattr("prep.storage.s3._MAX_SINGLE_BYTES", 5 << 20)
    monkeypatch.setattr("prep.storage.s3._MIN_PART_BYTES", 5 << 20)
    (local := tmp_path / "a").write_bytes(data := random.Random(0).randbytes(6 << 20))
    s3.fail("PUT .*partNumber=2", error(403, "AccessDenied"))
    with pytest.raises(prep.DataError, match="s3:PutObject"):
        storage.move(str(local), f"{s3.root}/work/a")
    assert not s3.open_uploads()
    storage.move(str(local), f"{s3.root}/work/a")
    storage.move(f"{s3.root}/work/a", f"{s3.root}/b")
    assert storage.read(f"{s3.root}/b") == data and len(s3.requests("partNumber=2")) == 3
    assert storage.known_checksum(storage.stat(f"{s3.root}/b")) == crc32c_of(data)
    for key in ("work/killed", "mine"):
        s3.client.create_multipart_upload(Bucket=s3.name, Key=key)
    storage.remove_tree(f"{s3.root}/work")
    assert [upload["Key"] for upload in s3.open_uploads()] == ["mine"]


@pytest.mark.parametrize("file_format", ["tfrecord", "parquet", "array_record"])
def test_the_readers(build, s3, source, file_format):
    local, remote = str(build(source, file_format=file_format).folder), f"{s3.root}/data"
    to_folder.publish(DatasetReader(local), remote, overwrite=False)
    verify(DatasetReader(remote), progress=False)
    for index in (0, -1):
        here, there = (prep.data_source(path)[index]["input_ids"] for path in (local, remote))
        assert here.tolist() == there.tolist()
    here, there = (
        next(iter(prep.load(path, batch_size=4, training=False))) for path in (local, remote)
    )
    assert here["input_ids"].numpy().tolist() == there["input_ids"].numpy().tolist()


def test_a_copy_by_another_tool_is_checked_by_its_content(build, s3, source):
    files = {path.name: path.read_bytes() for path in Path(build(source).folder).iterdir()}
    for name, data in files.items():
        s3.put(f"data/{name}", data)
    assert "prep publish" in run("inspect", f"{s3.root}/data").stdout
    verify(DatasetReader(f"{s3.root}/data"), progress=False)
    shard = json.loads(files["manifest.json"])["splits"]["train"][0]["name"]
    s3.put(f"data/{shard}", files[shard][::-1])
    with pytest.raises(prep.DataError, match="damaged"):
        verify(DatasetReader(f"{s3.root}/data"), progress=False)


@pytest.mark.parametrize("has_keys", [True, False])
def test_anonymous_access(s3, monkeypatch, has_keys):
    if has_keys:
        monkeypatch.setenv("FSSPEC_S3_ANON", "true")
    for name in () if has_keys else KEYS:
        monkeypatch.delenv(name)
    signed, answer = [], s3.answer
    s3.answer = lambda request: signed.append("Authorization" in request.headers) or answer(request)
    s3.fail("GET .*private", error(403, "AccessDenied"))
    assert storage.read(s3.put("public", b"text", ACL="public-read")) == b"text"
    with pytest.raises(prep.DataError, match="No credentials are in use"):
        storage.read(f"{s3.root}/private")
    assert signed == [False]


@pytest.mark.parametrize("refused", [["quoted"], ["bare"], ["quoted", "bare"]], ids=" and ".join)
def test_a_failed_build_resumes_however_the_server_matches_etags(
    build, inline, s3, source, expected, refused
):
    s3.refused_etags, out, inline.stop_after = refused, f"{s3.root}/out", len(inline.ran) + 2
    with pytest.raises(Interrupted):
        build(source, out=out, **OPTIONS)
    assert "until" not in json.loads(storage.read(f"{out}/{names.LOCK}"))
    inline.stop_after = None
    build(source, out=out, **OPTIONS)
    assert s3.digests("out") == expected


@pytest.mark.parametrize("refused", [["quoted"], ["bare"], ["quoted", "bare"]], ids=" and ".join)
def test_a_changed_object_is_not_replaced_however_the_server_matches_etags(s3, refused):
    s3.refused_etags, entry = refused, storage.stat(s3.put("a", b"first"))
    storage.replace(entry, b"second")
    with pytest.raises(FileExistsError):
        storage.replace(entry, b"third")
    assert storage.read(entry.path) == b"second"


def test_the_spelling_of_etags_is_learnt_once(s3):
    s3.refused_etags = ["quoted"]
    with storage.open_file(storage.stat(s3.put("a", b"abc"))) as file:
        assert [file.read(1) for _ in range(3)] == [b"a", b"b", b"c"]
    assert len(s3.requests("GET")) == 4


def test_keys_in_the_settings_of_fsspec_are_used(s3, monkeypatch):
    import fsspec.config

    monkeypatch.setitem(
        fsspec.config.conf, "s3", dict(zip(("key", "secret"), KEYS.values(), strict=True))
    )
    for name in KEYS:
        monkeypatch.delenv(name)
    s3.is_private = True
    assert storage.read(s3.put("a", b"text")) == b"text"
