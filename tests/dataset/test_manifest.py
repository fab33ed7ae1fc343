"""A manifest is validated where it is opened, whatever opens it."""

import functools
import json
import operator
import shutil
from pathlib import Path

import pytest

import prep
from prep.dataset.manifest import read_manifest_file, to_json
from prep.dataset.reader import DatasetReader
from tests.support import text
from tests.support.huggingface import WORDPIECES

FIXTURES = text.ROOT / "tests/fixtures"
STORED = FIXTURES / "v1/masked"
REMOVED = object()


def edit(folder, place, value):
    """`place` is a path such as 'splits/train/0/size'."""
    path = Path(folder, "manifest.json")
    saved = json.loads(path.read_text())
    *parents, last = (int(key) if key.isdigit() else key for key in place.split("/"))
    owner = functools.reduce(operator.getitem, parents, saved)
    if value is REMOVED:
        del owner[last]
    else:
        owner[last] = value
    path.write_text(json.dumps(saved))


@pytest.fixture
def folder(build):
    return build(text.corpus(60), format="tokens", shard_size="8kB", test_fraction=0.2).folder


@pytest.mark.parametrize(
    ("place", "value", "fault"),
    [
        ("splits/train/1", REMOVED, r"shard\(s\) of train have \d+ records, but its count is"),
        ("splits/test", REMOVED, r"the 0 shard\(s\) of test"),
        ("splits/train/0/records", 0, "but its count is"),
        ("splits/train/0/records", "12", r"Expected `int`, got `str`.*\.records"),
        ("splits/train/0/size", 0, "records in 0 bytes"),
        ("splits/train/0/name", "../a", "shard 0 of train is called '../a'"),
        ("splits/train/0/crc32c", "none", "crc32c"),
        ("counts/tokens_read", 0, "0 tokens read"),
        ("counts/documents", 0, "0 documents cannot have"),
        ("counts/documents", True, "got `bool`"),
        ("counts/unknown_tokens", 10**9, "more tokens are unknown"),
        ("counts/positions/train", 10**9, "cannot hold"),
        ("counts/records/train", -1, r">= 0 .* at `\$.counts.records.train`"),
        ("counts/records/train", "1", r"got `str` - at `\$.counts.records`"),
        ("counts/lost_bytes", 2**62, r"at `\$.counts.lost_bytes`"),
        ("inputs/files", 0, r">= 1 - at `\$.inputs.files`"),
        ("tokenizer/size", REMOVED, r"missing required field `size` - at `\$.tokenizer`"),
        ("tokenizer/ids/pad", None, r"got `null` - at `\$.tokenizer.ids.pad`"),
        ("settings/max_encoder_length", "64", "max_encoder_length is '64'"),
        ("settings/packing", "tight", "packing must be"),
        ("tokenizer/ids/mask", 10**6, "the mask id, 1000000, is outside"),
        ("tokenizer/file", "notes.md", "a vocabulary file"),
        ("inputs", REMOVED, "missing required field `inputs`"),
        ("format_version", "1", "format_version"),
    ],
)
def test_an_inconsistency_is_named(folder, place, value, fault):
    edit(folder, place, value)
    with pytest.raises(prep.DataError, match=f"manifest.json is damaged: .*{fault}"):
        prep.Manifest.read(folder)


@pytest.mark.parametrize(
    ("place", "value", "fault"),
    [("tokenizer/size", 1, "it has a tokenizer"), ("counts/documents", 0, "0 documents are not")],
)
def test_an_inconsistency_in_an_export_is_named(tmp_path, place, value, fault):
    folder = shutil.copytree(FIXTURES / "v3/documents_jsonl", tmp_path / "out")
    edit(folder, place, value)
    with pytest.raises(prep.DataError, match=f"manifest.json is damaged: {fault}"):
        prep.Manifest.read(folder)


@pytest.mark.parametrize(
    "path", sorted(FIXTURES.glob("*/*/manifest.json")), ids=lambda path: path.parent.name
)
def test_a_released_manifest_can_be_written_again(path):
    saved, again = (
        json.loads(path.read_text()),
        json.loads(to_json(read_manifest_file(str(path.parent)))),
    )
    counts = saved.pop("counts")  # Some of the others have been retired since.
    assert all(counts[name] == again["counts"][name] for name in ("documents", "records", "tokens"))
    assert saved.items() <= again.items()


def test_copies_that_were_not_written_are_missed(tmp_path):
    edit(folder := shutil.copytree(STORED, tmp_path / "out"), "settings/dupe_factor", 3)
    with pytest.raises(prep.DataError, match="too few tokens were written for dupe_factor 3"):
        prep.Manifest.read(folder)


def places(value, place=()):
    keys = value if isinstance(value, dict) else range(len(value)) if type(value) is list else ()
    for key in keys:
        yield "/".join(map(str, (*place, key)))
        yield from places(value[key], (*place, key))


@pytest.mark.slow
def test_no_value_anywhere_gives_a_raw_exception(tmp_path):
    from prep.report import summary

    folder = shutil.copytree(STORED, tmp_path / "copy")
    original = (folder / "manifest.json").read_text()
    refused = 0
    for place in places(json.loads(original)):
        for value in (REMOVED, None, 0, "x", [], {}):
            (folder / "manifest.json").write_text(original)
            edit(folder, place, value)
            try:
                dataset = DatasetReader(str(folder))
                dataset.require_complete()
                summary.describe(dataset.manifest, "out")
            except prep.DataError:
                refused += 1
    assert refused > 300


@pytest.mark.parametrize("role", ["pad", "cls", "sep", "mask", "unk"])
@pytest.mark.parametrize("kind", ["new", "wordpiece", "released"])
def test_special_ids_are_held_against_the_vocabulary(build, tmp_path, kind, role):
    (tmp_path / "vocab.txt").write_text(WORDPIECES)
    options = {"tokenizer": tmp_path / "vocab.txt"} if kind == "wordpiece" else {}
    folder = build("Some text.", format="tokens", **options).folder
    if kind == "released":
        folder = str(shutil.copytree(STORED, tmp_path / "copy"))
    edit(folder, f"tokenizer/ids/{role}", 5)
    with pytest.raises(prep.DataError, match=f"the {role} id, 5, is not that of its {role} token"):
        DatasetReader(folder).require_metadata()


def test_a_folder_under_the_home(build, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    built = build("Some text.", format="text", out=tmp_path / "data")
    assert prep.Manifest.read("~/data") == built.manifest
