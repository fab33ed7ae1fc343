"""What a rerun keeps, refuses and redoes."""

import gzip
import json
import os
import random
import shutil
from pathlib import Path

import pytest

import prep
from prep.storage import local
from tests.support import text
from tests.support.builds import Interrupted, digests
from tests.support.faults import damage
from tests.support.files import jsonl, parquet, zipped

CORPUS = text.corpus(120)


@pytest.fixture
def source(tmp_path):
    (tmp_path / "data").mkdir()
    (path := tmp_path / "data" / "a.txt").write_text(CORPUS)
    return path


def visible(folder):
    return sorted(path.name for path in Path(folder).glob("[!.]*"))


def test_a_build_resumes_from_every_task(build, inline, source, tmp_path, monkeypatch):
    monkeypatch.setattr("prep.inputs.units.MIN_UNIT_BYTES", 15_000)
    monkeypatch.setattr("prep.engine.shuffle.sorted_runs.MAX_RUNS", 2)
    options = {"tokenizer": None, "format": "tokens", "shard_size": "20kB"}
    expected, tasks = digests(build(source, **options).folder), list(inline.ran)
    kinds = {task.split("-")[0].removesuffix(".json") for task in tasks}
    assert kinds == {"read", "census", "sample", "train", "scatter", "merge", "gather"}
    inline.ran.clear()
    for step in range(1, len(tasks)):
        inline.stop_after = step
        with pytest.raises(Interrupted):
            build(source, out=tmp_path / "out", **options)
        assert not visible(tmp_path / "out")
    inline.stop_after = None
    assert digests(build(source, out=tmp_path / "out", **options).folder) == expected
    assert inline.ran == tasks


def test_scratch_files_that_went_missing_are_made_again(build, inline, source, tmp_path):
    options = {"out": tmp_path / "out", "work_dir": tmp_path / "scratch", "shard_size": "30kB"}
    inline.stop_after = 3
    with pytest.raises(Interrupted):
        build(source, **options)
    next((tmp_path / "scratch").rglob("*.run")).unlink()
    next((tmp_path / "out").rglob("train.tfrecord-00000*")).unlink()
    inline.stop_after = None
    assert digests(build(source, **options).folder) == digests(
        build(source, shard_size="30kB").folder
    )
    assert not list((tmp_path / "scratch").iterdir())


def test_an_input_edited_during_the_build_is_noticed(build, inline, source):
    inline.before_task = lambda: source.write_text("New text.")
    with pytest.raises(prep.DataError, match=r"a\.txt changed while being read"):
        build(source)


def test_too_little_disk_is_said_up_front(build, inline, source, monkeypatch):
    monkeypatch.setattr("shutil.disk_usage", lambda _: shutil._ntuple_diskusage(9999, 0, 9999))
    with pytest.raises(prep.DataError, match=r"10\.0 kB free.*needs about"):
        build(source)
    assert not inline.ran


@pytest.fixture(params=["setting", "tokenizer", "text", "weight"])
def change(request, source, tmp_path):
    """Makes one change to a build, and returns its new arguments and what a refusal says."""

    def make():
        if request.param == "setting":
            return {"inputs": source, "random_seed": 1}, "random_seed was 12345 and is now 1"
        if request.param == "tokenizer":
            other = text.train_model(tmp_path / "other.model", user_defined_symbols=["[MASK]"])
            return {"inputs": source, "tokenizer": other}, "the tokenizer differs"
        if request.param == "weight":
            return {"inputs": prep.Source(source, weight=2)}, "how they are weighted"
        source.write_text(CORPUS.replace("a", "e"))
        return {"inputs": source}, r"input changed: a\.txt"

    return make


def test_the_same_build_is_kept(build, inline, source, tmp_path):
    first = build(source, out=tmp_path / "out", format="tokens")
    inline.ran.clear()
    source.touch()
    assert build(source, out=first.folder, format="tokens", workers=1).manifest == first.manifest
    assert not inline.ran


def test_another_build_is_refused_with_the_difference(build, source, change):
    out = build(source, format="tokens").folder
    before = digests(out)
    arguments, difference = change()
    with pytest.raises(prep.UsageError, match=f"{difference}.*--overwrite"):
        build(out=out, format="tokens", **arguments)
    assert digests(out) == before


def test_unfinished_work_of_another_build_is_never_reused(build, inline, source, tmp_path, change):
    options = {"format": "tokens", "shard_size": "10kB"}
    inline.stop_after = 2
    with pytest.raises(Interrupted):
        build(source, out=tmp_path / "out", **options)
    inline.stop_after = None
    options |= change()[0]
    assert digests(build(out=tmp_path / "out", **options).folder) == digests(
        build(**options).folder
    )


@pytest.fixture
def small_units(monkeypatch):
    monkeypatch.setattr("prep.inputs.units.MIN_UNIT_BYTES", 10_000)
    monkeypatch.setattr("prep.engine.shuffle.sorted_runs.MAX_RUNS", 2)


def test_work_on_a_truncated_input_is_not_reused(build, inline, source, tmp_path, small_units):
    inline.before_task = lambda: inline.ran and os.truncate(source, len(CORPUS) // 2)
    with pytest.raises(prep.DataError, match=r"a\.txt changed while being read"):
        build(source, out=tmp_path / "out", format="tokens")
    inline.before_task = lambda: None
    source.write_text(CORPUS)
    resumed = build(source, out=tmp_path / "out", format="tokens")
    assert digests(resumed.folder) == digests(build(source, format="tokens").folder)


@pytest.mark.parametrize("pattern", ["merge*.run", "scatter*.json", "merge*.json", "spiece.model"])
@pytest.mark.parametrize("seed", range(3))
def test_damaged_scratch_is_redone(build, inline, source, tmp_path, small_units, pattern, seed):
    options = {"format": "tokens", "shard_size": "10kB"}
    expected = digests(build(source, **options).folder)
    inline.stop_after = 2 * len(inline.ran) - 2
    with pytest.raises(Interrupted):
        build(source, out=tmp_path / "out", **options)
    inline.stop_after = None
    damage(min((tmp_path / "out").rglob(pattern)), random.Random(seed))
    assert digests(build(source, out=tmp_path / "out", **options).folder) == expected


@pytest.mark.parametrize("name", ["a.txt", "a.jsonl.gz", "a.parquet", "a.zip"])
def test_a_failed_read_is_never_skipped(build, inline, tmp_path, monkeypatch, name):
    rows = [{"text": document} for document in text.documents(50)]
    contents = {"txt": CORPUS.encode(), "gz": gzip.compress(jsonl(rows)), "parquet": parquet(rows)}
    contents["zip"] = zipped({"a.txt": CORPUS.encode()})
    (path := tmp_path / name).write_bytes(contents[name.rpartition(".")[2]])
    options = {"format": "tokens", "on_error": "skip"}
    with monkeypatch.context() as patch, pytest.raises(prep.DataError, match="could not be read"):
        patch.setattr("prep.storage.local.open_file", unreadable)
        build(path, out=tmp_path / "out", **options)
    resumed = build(path, out=tmp_path / "out", **options)
    assert digests(resumed.folder) == digests(build(path, **options).folder)


def unreadable(entry):
    """The real class over a descriptor that the system refuses to read."""
    file = local._InputFile(entry.path)
    write_only = os.open(entry.path, os.O_WRONLY)
    os.dup2(write_only, file.fileno())
    os.close(write_only)
    return file


@pytest.mark.parametrize("name", ["spiece.model", "features.json", "train.tfrecord-00000-of-00001"])
@pytest.mark.parametrize("harm", [os.remove, lambda path: os.truncate(path, 9)])
def test_a_damaged_dataset_is_not_up_to_date(build, source, name, harm):
    out = build(source, format="tokens").folder
    expected = digests(out)
    harm(Path(out, name))
    with pytest.raises(prep.DataError, match=f"{name}.*--overwrite"):
        build(source, out=out, format="tokens")
    assert digests(build(source, out=out, format="tokens", overwrite=True).folder) == expected


def test_an_option_that_a_manifest_lacks_counts_as_its_default(build, source):
    built = build(source, format="tokens")
    saved = json.loads((path := Path(built.folder, "manifest.json")).read_text())
    del saved["settings"]["max_repeats"], saved["settings"]["masking"]
    path.write_text(json.dumps(saved))
    assert build(source, out=built.folder, format="tokens").manifest.splits == built.manifest.splits
    with pytest.raises(prep.UsageError, match="max_repeats was 100 and is now 5"):
        build(source, out=built.folder, format="tokens", max_repeats=5)
