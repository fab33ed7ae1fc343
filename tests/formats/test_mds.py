"""`file_format: mds`, whose splits are folders. tests/trainers/ reads it with MosaicML's code."""

import json
from pathlib import Path

import pytest

import prep
from prep import storage
from prep.dataset.reader import DatasetReader
from prep.dataset.verify import verify
from prep.publish import folder as publishing
from tests.support import text
from tests.support.builds import Interrupted, digests
from tests.support.unpacked import stored_records

OPTIONS = {"file_format": "mds", "test_fraction": 0.1, "shard_size": "16kB"}


@pytest.fixture
def corpus(tmp_path):
    (path := tmp_path / "a.txt").write_text(text.corpus(150))
    return path


def check(folder):
    verify(DatasetReader(str(folder)), progress=False)


def test_each_splits_index_lists_all_else_in_its_folder(build, corpus):
    built = build(corpus, **OPTIONS)
    for split in ("train", "test"):
        sizes = {path.name: path.stat().st_size for path in Path(built.folder, split).iterdir()}
        del sizes["index.json"]
        shards = json.loads(Path(built.folder, split, "index.json").read_text())["shards"]
        assert {s["raw_data"]["basename"]: s["raw_data"]["bytes"] for s in shards} == sizes
        assert sum(shard["samples"] for shard in shards) == built.manifest.counts.records[split]


def test_a_build_resumes_after_any_task_and_repeats_none(build, inline, corpus, tmp_path):
    expected, tasks = digests(build(corpus, **OPTIONS).folder), list(inline.ran)
    for done in range(len(tasks)):
        inline.ran, inline.stop_after, out = [], done, tmp_path / f"stopped{done}"
        with pytest.raises(Interrupted):
            build(corpus, out=out, **OPTIONS)
        assert not list(out.glob("[!.]*/*"))
        inline.stop_after = None
        assert digests(build(corpus, out=out, **OPTIONS).folder) == expected
        assert sorted(inline.ran) == sorted(tasks) and not (out / ".prep-staged").exists()


def test_no_index_is_there_while_shards_are_replaced(build, corpus, monkeypatch):
    out = build(corpus, **OPTIONS).folder
    options, move = OPTIONS | {"max_encoder_length": 32}, storage.move

    def move_until_second_shard(path, new_path):
        if "shard.00001" in new_path:
            raise Interrupted
        move(path, new_path)

    with monkeypatch.context() as patch, pytest.raises(Interrupted):
        patch.setattr(storage, "move", move_until_second_shard)
        build(corpus, out=out, overwrite=True, **options)
    assert not list(Path(out).glob("[!.]*/index.json"))
    build(corpus, out=out, overwrite=True, **options)
    assert digests(out) == digests(build(corpus, **options).folder)


def test_overwrite_removes_our_folders_and_keeps_the_users_files(build, corpus):
    out = build(corpus, **OPTIONS).folder
    Path(out, "train/notes.txt").write_text("mine")
    build(corpus, out=out, overwrite=True)
    assert digests(out).keys() == {*digests(build(corpus).folder), "train/notes.txt"}
    assert not Path(out, "test").exists()


@pytest.mark.parametrize("name", ["train", "train/index.json"])
def test_a_file_of_the_users_in_the_way_is_refused(build, corpus, tmp_path, name):
    (path := tmp_path / "out" / name).parent.mkdir(parents=True)
    path.write_text("mine")
    with pytest.raises(prep.UsageError, match=f"not known to be ours.*{name}"):
        build(corpus, out=tmp_path / "out", **OPTIONS)
    assert path.read_text() == "mine"


def test_its_files_are_never_taken_for_input(build, tmp_path):
    (data := tmp_path / "data").mkdir()
    (data / "a.txt").write_text(text.corpus(150))
    first = build(data, out=data / "out", **OPTIONS).manifest
    assert build(data, **OPTIONS).manifest.inputs["files"] == first.inputs["files"] == 1


@pytest.mark.parametrize("place", [0, 4, 8, 300, -1])
@pytest.mark.parametrize("pattern", ["test/shard.*", "train/index.json"])
def test_verify_finds_a_changed_byte(build, corpus, pattern, place):
    folder = build(corpus, **OPTIONS).folder
    (path,) = Path(folder).glob(pattern)
    data = bytearray(path.read_bytes())
    data[place] ^= 1
    path.write_bytes(data)
    with pytest.raises(prep.DataError, match=path.name):
        check(folder)


def test_verify_finds_a_missing_index(build, corpus):
    folder = build(corpus, **OPTIONS).folder
    Path(folder, "train/index.json").unlink()
    with pytest.raises(prep.DataError, match=r"index\.json is missing"):
        check(folder)


@pytest.mark.parametrize("service", ["bucket", "s3"])
def test_it_is_built_in_a_bucket_and_published_from_there(
    build, corpus, tmp_path, request, service
):
    server = request.getfixturevalue(service)
    out = f"{server.root}/out" if service == "s3" else "gs://bucket/out"
    build(corpus, out=out, **OPTIONS | {"shard_size": "8kB"})
    built = build(corpus, out=out, overwrite=True, **OPTIONS)
    check(out)
    local = build(corpus, **OPTIONS).folder
    assert {entry.path.removeprefix(f"{out}/") for entry in storage.walk(out)} == set(
        digests(local)
    )

    copy = str(tmp_path / "copy")
    assert publishing.publish(DatasetReader(out), copy, False) == len(built.manifest.shards)
    assert publishing.publish(DatasetReader(out), copy, False) == 0
    check(copy)
    assert stored_records(copy) == stored_records(local)


def test_it_goes_to_the_hub_as_parquet(build, corpus, hub):
    import pyarrow as pa
    import pyarrow.parquet as pq

    from prep.publish import hub as hub_publishing

    folder, target = str(build(corpus, **OPTIONS).folder), "hf://datasets/org/unpacked"
    hub_publishing.publish(DatasetReader(folder), target, public=False, overwrite=False)
    files = hub.repos["org/unpacked"].files
    (data,) = (files[name] for name in files if name.startswith("data/test-"))
    rows = pq.read_table(pa.BufferReader(data))["input_ids"].to_pylist()
    assert sorted(map(tuple, rows)) == sorted(stored_records(folder, "test").elements())


@pytest.mark.parametrize(
    "option",
    [
        {"masking": "span"},
        {"masking": "word"},
        {"mask_replacements": "1,0,0"},
        {"max_predictions_per_seq": 1},
    ],
    ids=str,
)
def test_masks_that_modernbert_cannot_make_are_left_to_our_readers(build, corpus, option):
    with pytest.raises(prep.UsageError, match="masks single tokens"):
        prep.Config(file_format="mds", **option)
    folder = build(corpus, file_format="mds").folder
    usual, other = (prep.data_source(folder, **options) for options in ({}, option))
    assert any((usual[n]["input_ids"] != other[n]["input_ids"]).any() for n in range(20))
