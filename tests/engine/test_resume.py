"""What a rerun keeps, refuses and redoes."""

import shutil
from pathlib import Path

import pytest

import prep
from tests.support import text
from tests.support.builds import Interrupted, digests

CORPUS = text.corpus(120)


@pytest.fixture
def source(tmp_path):
    (tmp_path / "data").mkdir()
    (path := tmp_path / "data" / "a.txt").write_text(CORPUS)
    return path


def visible(folder):
    return sorted(path.name for path in Path(folder).glob("[!.]*"))


def test_a_build_resumes_from_every_task(build, inline, source, tmp_path, monkeypatch):
    monkeypatch.setattr("prep.sources.units.MIN_UNIT_BYTES", 15_000)
    monkeypatch.setattr("prep.engine.shuffle.MAX_RUNS", 2)
    options = {"tokenizer": None, "format": "tokens", "shard_size": "20kB"}
    expected, tasks = digests(build(source, **options).folder), list(inline.ran)
    kinds = {task.split("-")[0].removesuffix(".json") for task in tasks}
    assert kinds == {"census", "sample", "train", "scatter", "merge", "gather"}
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
