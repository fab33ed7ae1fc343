import pytest

import prep
from prep.config.settings import settings_for
from prep.inputs.find.discovery import DiscoverySettings, discover
from prep.inputs.layouts.held_out import below_workspace
from tests.support.files import write


@pytest.fixture
def splits(tmp_path, monkeypatch):
    names = ["dev/corpus/a.jsonl", "dev/b.jsonl", "corpus/dev/en/c.jsonl", "other/d.jsonl"]
    write(tmp_path, dict.fromkeys(names, b'{"text": "Some text."}'))
    monkeypatch.setenv("HOME", str(tmp_path))

    def of_files(name):
        config = prep.Config(inputs=[tmp_path / name, tmp_path / "other"])
        return [file.split for file in discover(settings_for(DiscoverySettings, config)).files]

    return of_files


def test_the_dev_folder_of_a_home_is_no_split(splits):
    assert splits("dev/corpus") == ["train", "train"]


@pytest.mark.parametrize(
    "name",
    ["dev/b.jsonl", "corpus/dev/en/c.jsonl", "corpus/dev/en", "corpus/dev/*/*.jsonl"],
)
def test_any_other_dev_folder_above_an_input_is_held_out_data(splits, name):
    with pytest.raises(prep.UsageError, match="held-out"):
        splits(name)


def test_a_home_may_be_a_link(splits, tmp_path, monkeypatch):
    (tmp_path / "link").symlink_to(tmp_path)
    monkeypatch.setenv("HOME", str(tmp_path / "link"))
    assert splits("dev/corpus") == ["train", "train"]


def test_shared_memory_is_no_split():
    assert below_workspace("dev/shm/a.jsonl", "/dev/shm/a.jsonl") == "shm/a.jsonl"
