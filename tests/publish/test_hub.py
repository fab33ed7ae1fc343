import pytest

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
    assert b"input0" not in hub.repos[name].files["manifest.json"]


def test_publishing_replaces_other_files_only_when_told(hub, build):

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
        publish(first, hub.add("me/b", {"README.md": "My own words."}), False, False)
