"""The output folder: what is reused, refused, kept and resumed."""

import shutil
from pathlib import Path

import pytest

import prep
from prep import storage
from prep.dataset.lock import Claim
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


def test_the_same_build_is_kept_and_a_different_one_refused(build, inline, source, tmp_path):
    out = tmp_path / "out"
    first, ran, before = build(source, out=out).manifest, len(inline.ran), digests(out)
    source.touch()
    assert build(source, out=out, workers=1).manifest == first and len(inline.ran) == ran
    with pytest.raises(prep.UsageError, match=r"random_seed was 12345 and is now 1.*--overwrite"):
        build(source, out=out, random_seed=1)
    with pytest.raises(prep.UsageError, match="the tokenizer differs"):
        build(source, out=out, tokenizer=None)
    source.write_text(CORPUS.replace("a", "e"))
    with pytest.raises(prep.UsageError, match=r"input changed: a\.txt"):
        build(source, out=out)
    assert digests(out) == before


def test_the_old_dataset_survives_a_failed_rebuild(build, inline, source, tmp_path):
    out = tmp_path / "out"
    build(source, out=out, shard_size="30kB")
    before = {name: (out / name).read_bytes() for name in visible(out)}
    inline.stop_after = len(inline.ran) + 2  # After one of the new shards.
    with pytest.raises(Interrupted):
        build(source, out=out, shard_size="60kB", overwrite=True)
    assert {name: (out / name).read_bytes() for name in visible(out)} == before
    inline.stop_after = None
    build(source, out=out, shard_size="60kB", overwrite=True)
    assert digests(out) == digests(build(source, shard_size="60kB").folder)


def test_nothing_of_the_users_is_deleted_or_replaced(build, source, tmp_path, model):
    (out := tmp_path / "out").mkdir()
    (out / "notes.md").write_text("mine")
    for name in ("manifest.json", "features.json", "spiece.model", "train.tfrecord-00000-of-00009"):
        (out / name).write_text('{"mine": 1}')
        with pytest.raises(prep.PrepError, match=name):
            build(source, out=out, overwrite=True)
        assert sorted(p.name for p in out.iterdir()) == sorted(["notes.md", name])
        (out / name).unlink()
    shutil.copy(model, out / "spiece.model")
    build(source, out=out, tokenizer=out / "spiece.model")
    build(source, out=out, format="text", overwrite=True)
    assert (out / "notes.md").read_text() == "mine"
    with pytest.raises(prep.UsageError, match="is a file"):
        build(source, out=source)


@pytest.mark.parametrize("place", [".", "out"])
def test_output_among_the_input_is_never_read(build, source, place):
    first = build(source.parent, out=source.parent / place).manifest
    assert build(source.parent, out=source.parent / place).manifest == first
    assert build(source.parent, out=source.parent / "another").manifest == first
    assert build(source.parent / "**").manifest == first


def test_a_build_resumes_from_every_task(build, inline, source, tmp_path, monkeypatch):
    monkeypatch.setattr("prep.sources.units.SMALLEST_UNIT", 15_000)
    monkeypatch.setattr("prep.engine.shuffle.MOST_RUNS", 2)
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


@pytest.mark.parametrize("step", range(1, 8))
def test_a_build_resumes_from_every_step_of_its_finish(build, source, tmp_path, monkeypatch, step):
    out, options = tmp_path / "out", {"format": "tokens", "shard_size": "20kB"}
    expected = digests(build(source, **options).folder)
    assert len(expected) == 7
    steps = iter(range(1, 99))

    def failing(real):
        def call(*arguments):
            is_final = any(isinstance(a, str) and Path(a).parent == out for a in arguments)
            if is_final and next(steps) >= step:
                raise Interrupted
            real(*arguments)

        return call

    with monkeypatch.context() as patch, pytest.raises(Interrupted):
        patch.setattr(storage, "move", failing(storage.move))
        patch.setattr(storage, "write", failing(storage.write))
        build(source, out=out, **options)
    with pytest.raises(prep.DataError, match="unfinished"):
        prep.Manifest.read(out)
    assert digests(build(source, out=out, **options).folder) == expected


def test_work_from_other_settings_or_inputs_is_never_reused(build, inline, source, tmp_path):
    inline.stop_after = 2
    with pytest.raises(Interrupted):
        build(source, out=tmp_path / "out", shard_size="30kB")
    inline.stop_after = None
    source.write_text(CORPUS.replace("a", "e"))
    resumed = build(source, out=tmp_path / "out", shard_size="30kB")
    assert digests(resumed.folder) == digests(build(source, shard_size="30kB").folder)


def test_scratch_files_that_went_missing_are_made_again(build, inline, source, tmp_path):
    options = {"out": tmp_path / "out", "work_dir": tmp_path / "scratch", "shard_size": "30kB"}
    inline.stop_after = 3
    with pytest.raises(Interrupted):
        build(source, **options)
    for pattern in ("*.run", "train.tfrecord-00000*"):
        next((tmp_path / "scratch").rglob(pattern)).unlink()
    inline.stop_after = None
    assert digests(build(source, **options).folder) == digests(
        build(source, shard_size="30kB").folder
    )
    assert not list((tmp_path / "scratch").iterdir())


def test_an_input_edited_during_the_build_is_noticed(build, inline, source, monkeypatch):
    monkeypatch.setattr(
        inline, "warm_up", lambda prepare=None: prepare and source.write_text("New text.")
    )
    with pytest.raises(prep.DataError, match=r"a\.txt changed while being read"):
        build(source)


@pytest.mark.parametrize("locks", [True, False])
def test_two_builds_cannot_share_a_folder(build, source, tmp_path, monkeypatch, locks):
    def unsupported(*_):
        raise OSError(38, "Function not implemented")

    if not locks:
        monkeypatch.setattr("fcntl.flock", unsupported)
    claim = Claim(str(tmp_path / "out"))
    with pytest.raises(prep.DataError, match="Another build is writing"):
        build(source, out=tmp_path / "out")
    claim.release(unfinished=True)
    assert len(digests(build(source, out=tmp_path / "out").folder)) == 5


def test_too_little_disk_is_said_up_front(build, inline, source, monkeypatch):
    monkeypatch.setattr("shutil.disk_usage", lambda _: shutil._ntuple_diskusage(9999, 0, 9999))
    with pytest.raises(prep.DataError, match=r"10\.0 kB free.*needs about"):
        build(source)
    assert not inline.ran
