"""No output option replaces an input, another output or a file of a dataset."""

import os
from pathlib import Path

import pytest

import prep
from prep.formats import ownership
from tests.support.builds import run


@pytest.fixture
def source(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (path := tmp_path / "c.txt").write_text("Some text.")
    return path


@pytest.mark.parametrize(
    "spelling", ["c.txt", "./c.txt", "here/c.txt", "no/../c.txt", "soft", "hard"]
)
def test_an_input_is_known_under_any_spelling(source, spelling):
    os.symlink(".", "here")
    os.symlink(source, "soft")
    os.link(source, "hard")
    with pytest.raises(prep.UsageError, match=r"--csv would replace .*c\.txt, which is an input"):
        ownership.check_outputs({"csv": spelling}, [str(source)])
    ownership.check_outputs({"csv": "other.csv"}, [str(source)])


def test_two_outputs_differ_unless_they_are_a_device(source):
    with pytest.raises(prep.UsageError, match="--csv and --json both name"):
        ownership.check_outputs({"csv": "a", "json": "./a"}, [])
    ownership.check_outputs({"csv": os.devnull, "json": os.devnull}, [])


def test_a_file_of_a_dataset_is_no_output(build):
    folder = build("Some text.", format="text").folder
    with pytest.raises(prep.UsageError, match="is part of a dataset"):
        ownership.check_outputs({"json": f"{folder}/manifest.json"}, [])


@pytest.mark.slow
@pytest.mark.parametrize("option", ["csv", "json", "html", "per_document"])
def test_stats_replaces_none_of_what_it_reads(source, model, option):
    Path("mine").write_bytes(Path(model).read_bytes())
    Path("job").write_text("tokenizer: ./mine")
    for name in ("c.txt", "mine", "job"):
        before = Path(name).read_bytes()
        done = run("stats", ".", "--config", "job", f"--{option}", name, status=2)
        assert "which is an input" in done.stderr and Path(name).read_bytes() == before


@pytest.mark.parametrize("name", ["spiece.model", "tokenizer_config.json"])
def test_stats_replaces_nothing_in_a_tokenizers_folder(source, model, name):
    Path("spiece.model").write_bytes(Path(model).read_bytes())
    with pytest.raises(prep.UsageError, match="which is an input"):
        prep.stats(prep.Config(inputs=source, tokenizer="."), per_document=name)


def test_vocab_replaces_no_file_unasked(source):
    Path("mine").write_text("Mine.")
    assert "exists" in run("vocab", source, "--out", "no/../mine", status=2).stderr


def test_vocab_does_not_replace_its_input(source):
    source = source.rename("notes")
    assert "is an input" in run("vocab", source, "--out", source, "--overwrite", status=2).stderr
