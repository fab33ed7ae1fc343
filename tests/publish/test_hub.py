import fnmatch
import itertools
import json
import math
from collections import Counter

import pytest
import yaml

import prep
from prep.dataset.reader import DatasetReader
from prep.publish.hub import publish
from tests.support import text
from tests.support.builds import run

pytestmark = pytest.mark.slow


@pytest.mark.parametrize("format", ["masked", "text"])
def test_publishing_resumes_and_datasets_opens_it(hub, build, tmp_path, format):
    import datasets

    datasets.config.USE_PARQUET_EXPORT = False
    built = build(text.corpus(150), format=format, shard_size="15kB", test_fraction=0.1)
    shards, name = len(built.manifest.shards), f"me/{format}"
    hub.fail("POST .*/commit/", 400, after=2)
    with pytest.raises(prep.DataError, match="HTTP 400"):
        publish(DatasetReader(built.folder), f"hf://datasets/{name}", False, False)
    assert hub.repos[name].private and "README.md" not in hub.repos[name].files
    done = run("publish", built.folder, f"hf://datasets/{name}")
    assert f"{shards - 2} shard(s) sent, 2 already there" in done.stdout
    opened = datasets.load_dataset(name, cache_dir=str(tmp_path))
    assert set(opened) == {"train", "test"}
    for split in opened:
        for column, values in built.read(split).items():
            assert opened[split][:][column] == (
                built.texts(split) if format == "text" else values.tolist()
            )
    assert ".prep-unfinished" not in hub.repos[name].files


def test_no_local_name_is_published(hub, build, tmp_path):
    (folder := tmp_path / "secret-folder").mkdir()
    for name in ("secret-a.txt", "secret-b.txt", "secret.png"):
        (folder / name).write_text("Some text.")
    built = build(f"{folder}/*", out=tmp_path / "secret-out", format="tokens")
    assert built.manifest.counts.group_tokens and built.manifest.counts.examples
    publish(DatasetReader(built.folder), "hf://datasets/me/a", False, False)
    for name, data in hub.repos["me/a"].files.items():
        assert b"secret" not in name.encode() + data


def test_only_our_files_are_replaced_and_in_one_commit(hub, build):
    first, second = (
        DatasetReader(build(text.corpus(50, seed), format="tokens", shard_size="5kB").folder)
        for seed in (1, 2)
    )
    mine = {"notes.txt": b"Mine.", "data/validation-0.parquet": b"Mine too."}
    target = hub.add("me/a", mine)
    hub.fail("POST .*/commit/", 400, after=1)
    with pytest.raises(prep.DataError):
        publish(second, target, False, False)
    publish(first, target, False, False)
    before = dict(hub.repos["me/a"].files)
    assert len(before) == len(mine) + len(first.manifest.shards) + 5

    hub.fail("POST .*/preupload/", 400, after=2)
    with pytest.raises(prep.DataError):
        publish(second, target, False, True)
    assert hub.repos["me/a"].files == before
    publish(second, target, False, True)
    after = hub.repos["me/a"].files
    assert mine.items() <= after.items()
    assert len(after) == len(mine) + len(second.manifest.shards) + 5


def test_publishing_replaces_another_dataset_only_when_told(hub, build):
    first, second = (
        DatasetReader(build("One text.").folder),
        DatasetReader(build("Another text.").folder),
    )
    publish(first, "hf://datasets/me/a", True, False)
    assert not hub.repos["me/a"].private
    commit = hub.repos["me/a"].main
    assert (
        publish(first, "hf://datasets/me/a", True, False) == 0 and hub.repos["me/a"].main == commit
    )
    with pytest.raises(prep.UsageError, match="--overwrite"):
        publish(second, "hf://datasets/me/a", True, False)
    publish(second, "hf://datasets/me/a", True, True)
    (name,) = (name for name in hub.repos["me/a"].files if name.endswith(".parquet"))
    assert second.manifest.shards[0].crc32c in name
    with pytest.raises(prep.UsageError, match=r"README\.md"):
        publish(first, hub.add("me/b", {"README.md": "My own words."}), False, True)
    with pytest.raises(prep.UsageError, match=r"data/train-0\.parquet"):
        publish(first, hub.add("me/c", {"data/train-0.parquet": "Mine."}), False, True)


def test_publishing_the_same_records_again_keeps_an_edited_card(hub, build):
    dataset = DatasetReader(build("One text.", format="tokens").folder)
    publish(dataset, "hf://datasets/me/a", False, False)
    files = dict(hub.repos["me/a"].files)
    files["README.md"] += b"My licence."
    files["manifest.json"] += b"\n"  # As another release might have written it.
    publish(dataset, hub.add("me/b", files), False, False)
    assert hub.repos["me/b"].files["README.md"] == files["README.md"]


def test_many_shards_stay_within_the_limits(hub, build, tmp_path, monkeypatch):
    import datasets

    monkeypatch.setattr(datasets.config, "USE_PARQUET_EXPORT", False)
    monkeypatch.setattr("prep.publish.hub._FILES_PER_FOLDER", 3)
    monkeypatch.setattr("prep.publish.hub._USUAL_COMMITS", 1)
    monkeypatch.setattr("prep.publish.hub._MAX_FILES_PER_COMMIT", 4)
    (scratch := tmp_path / "scratch").mkdir()
    built = build(text.corpus(200), format="tokens", shard_size="4kB")
    monkeypatch.setattr("tempfile.tempdir", str(scratch))
    held, answer = [], hub.answer
    monkeypatch.setattr(
        hub, "answer", lambda own: held.append(len(list(scratch.glob("*/*")))) or answer(own)
    )
    publish(DatasetReader(built.folder), "hf://datasets/me/many", False, False)
    shards = len(built.manifest.shards)
    assert shards > 8 and len(hub.requests("/commit/")) == math.ceil(shards / 4) + 1
    assert max(held) == 1
    folders = Counter(name.rpartition("/")[0] for name in hub.repos["me/many"].files if "/" in name)
    assert max(folders.values()) == 3
    opened = datasets.load_dataset("me/many", split="train", cache_dir=str(tmp_path))
    assert sorted(opened["input_ids"]) == sorted(built.rows().tolist())


def test_a_large_replacement_takes_small_commits_and_never_mixes(hub, build, monkeypatch):
    monkeypatch.setattr("prep.publish.hub._MAX_FILES_PER_COMMIT", 7)
    datasets = [
        DatasetReader(build(text.corpus(50, seed), format="tokens", shard_size="3kB").folder)
        for seed in (1, 2)
    ]
    target = "hf://datasets/me/a"
    publish(datasets[0], target, False, False)
    first_commit = len(hub.repos["me/a"].commits) - 1
    for dataset in (datasets[1], datasets[0]):
        for failing in (2, len(dataset.manifest.shards) - 1):  # Before the new card, and after.
            hub.fail("POST .*/commit/", 400, after=failing)
            with pytest.raises(prep.DataError):
                publish(dataset, target, False, True)
        publish(dataset, target, False, True)
        assert len(hub.repos["me/a"].files) == len(dataset.manifest.shards) + 6
    states = list(hub.repos["me/a"].commits.values())[first_commit:]
    for before, files in itertools.pairwise(states):
        assert len({name for name, _ in before.items() ^ files.items()}) <= 8
        card = yaml.safe_load(files["README.md"].split(b"---")[1])
        (pattern,) = (entry["path"] for entry in card["configs"][0]["data_files"])
        listed = json.loads(files["manifest.json"])["splits"]["train"]
        found = [name.rpartition("-")[2] for name in sorted(fnmatch.filter(files, pattern))]
        assert found == [f"{shard['crc32c']}.parquet" for shard in listed]
