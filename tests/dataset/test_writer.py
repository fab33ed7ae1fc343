"""The output folder never holds half a dataset, and loses nothing of the user's."""

import contextlib
import errno
import shutil
from pathlib import Path

import pytest

import prep
from prep import storage
from prep.dataset.reader import DatasetReader
from prep.dataset.writer import DatasetWriter
from tests.support import text
from tests.support.builds import Interrupted, digests
from tests.support.huggingface import WORDPIECES

CORPUS = text.corpus(120)


@pytest.fixture
def source(tmp_path):
    (tmp_path / "data").mkdir()
    (path := tmp_path / "data" / "a.txt").write_text(CORPUS)
    return path


def visible(folder):
    return sorted(path.name for path in Path(folder).glob("[!.]*"))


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


@pytest.mark.parametrize("step", range(1, 17))
def test_a_build_resumes_from_every_step_of_its_finish(build, source, tmp_path, monkeypatch, step):
    out, options = tmp_path / "out", {"format": "tokens", "shard_size": "20kB"}
    expected = digests(build(source, **options).folder)
    assert len(expected) == 16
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


def test_the_old_dataset_survives_a_failed_transfer(build, source):
    old = build(source, format="tokens")
    (shard,) = old.manifest.shards

    def failing_transfer(path):
        storage.write(path, b"Half of a new shard.")
        raise Interrupted

    with pytest.raises(Interrupted), DatasetWriter(old.folder) as writer:
        writer.add(shard, failing_transfer)
        writer.commit(old.manifest, {})
    DatasetReader(old.folder).require_complete(deep=True)


def test_a_rebuild_leaves_nothing_of_the_old_dataset(build, source, tmp_path):
    (tmp_path / "vocab.txt").write_text(WORDPIECES)
    options = {"format": "tokens", "tokenizer": tmp_path / "vocab.txt"}
    out = build(source, format="tokens", shard_size="20kB").folder
    build(source, out=out, overwrite=True, **options)
    assert digests(out) == digests(build(source, **options).folder)


@pytest.mark.parametrize("before", ["a dataset", "a failed build"])
def test_a_file_named_like_a_shard_is_not_ours(build, inline, source, tmp_path, before):
    (out := tmp_path / "out").mkdir()
    (mine := out / "validation.tfrecord-00000-of-00001").write_text("Mine.")
    inline.stop_after = 1 if before == "a failed build" else None
    with contextlib.suppress(Interrupted):
        build(source, out=out, format="text")
    inline.stop_after = None
    build(source, out=out, format="tokens", overwrite=before == "a dataset")
    assert mine.read_text() == "Mine."


def test_the_old_dataset_survives_a_full_destination(build, source, tmp_path, monkeypatch):
    old = build(source, format="tokens", shard_size="20kB")
    copies = iter([shutil.copyfile])

    def rename_across_disks(path, new_path):
        raise OSError(errno.EXDEV, "Invalid cross-device link")

    def no_space(path, new_path):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr("prep.storage.local.rename", rename_across_disks)
    monkeypatch.setattr("shutil.copyfile", lambda *paths: next(copies, no_space)(*paths))
    options = {"format": "text", "shard_size": "9kB", "work_dir": tmp_path / "other"}
    with pytest.raises(prep.DataError, match="No space left"):
        build(source, out=old.folder, overwrite=True, **options)
    DatasetReader(old.folder).require_complete(deep=True)


def test_the_users_files_in_a_scratch_folder_stay(build, source, tmp_path):
    for name in (".prep-work", ".prep-staged"):
        (tmp_path / "out" / name).mkdir(parents=True)
        (tmp_path / "out" / name / "notes.md").write_text("Mine.")
    build(source, out=tmp_path / "out", format="text")
    assert [path.name for path in (tmp_path / "out").glob(".*/*")] == ["notes.md"] * 2


def test_a_vocabulary_that_the_user_put_there_stays_theirs(build, source, tmp_path, model):
    (out := tmp_path / "out").mkdir()
    mine = Path(shutil.copy(model, out / "spiece.model"))
    options = {"out": out, "format": "tokens", "overwrite": True}
    build(source, tokenizer=mine, **options)
    with pytest.raises(prep.UsageError, match=r"spiece\.model"):
        build(source, tokenizer=None, **options)
    (tmp_path / "vocab.txt").write_text(WORDPIECES)
    build(source, tokenizer=tmp_path / "vocab.txt", **options)
    assert mine.read_bytes() == Path(model).read_bytes()
    mine.unlink()
    assert digests(build(source, **options).folder) == digests(
        build(source, format="tokens").folder
    )


@pytest.mark.parametrize("name", ["manifest.json", "spiece.model", "train.tfrecord-00000-of-00001"])
def test_a_failed_build_takes_no_name_that_it_did_not_write(build, inline, source, tmp_path, name):
    inline.stop_after = 1
    with pytest.raises(Interrupted):
        build(source, out=tmp_path / "out", format="tokens")
    inline.stop_after = None
    (tmp_path / "out" / name).write_text("Mine.")
    with pytest.raises(prep.UsageError, match=name):
        build(source, out=tmp_path / "out", format="tokens")


def test_a_dataset_that_lost_its_last_file_is_mended_but_not_replaced(build, source):
    out = build(source, format="tokens").folder
    before = digests(out)
    Path(out, "dataset_info.json").unlink()
    with pytest.raises(prep.UsageError, match="holds another dataset"):
        build(source, out=out, format="text")
    assert digests(build(source, out=out, format="tokens").folder) == before


def test_a_shard_that_would_be_replaced_is_no_input(build, source):
    out = Path(build(source, format="text").folder)
    (source.parent / "link.tfrecord").symlink_to(next(out.glob("train.*")))
    for inputs in ([source.parent], [*out.iterdir(), source]):
        with pytest.raises(prep.UsageError, match="is part of the dataset at --out"):
            build(inputs, out=out, format="text", overwrite=True)
    shutil.copy(source, out)
    build(list(out.iterdir()), out=out, format="tokens", overwrite=True)
