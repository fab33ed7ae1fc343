"""What a user is told after a build."""

import re

import pytest

import prep
from prep import display
from prep.dataset import advice
from prep.report import summary
from tests.support import text
from tests.support.text import PAD, SEP


def line_of(description, name):
    (line,) = re.findall(rf"^{name} +(.*)", description, re.M)
    return line


def test_the_figures_are_those_of_the_records(build):
    built = build(text.corpus(1200, sentences=(1, 2)), packing="document", test_fraction=0.1)
    description = summary.describe(built.manifest, built.folder)
    assert line_of(description, "Documents").startswith("1,200 (")
    assert line_of(description, "Dropped") == "nothing"
    total = 0
    for split in ("train", "test"):
        rows = built.rows(split)
        tokens = (rows > SEP).sum()
        expected = [f"{len(rows):,}", f"{tokens:,}", f"{(rows != PAD).mean():.1%}", "1"]
        assert line_of(description, split).split()[:4] == expected
        total += tokens
    assert line_of(description, "Tokens") == f"{total:,} read, {total:,} written"


def test_what_was_dropped_replaced_and_skipped_is_said(build, tmp_path):
    (data := tmp_path / "data").mkdir()
    (data / "a.jsonl").write_bytes(b'{"text": "caf\xe9"}\n{"text": ""}\n{"text": null}')
    (data / "b.png").write_bytes(b"x")
    description = summary.describe(build(data, on_error="replace", format="text").manifest, "out")
    assert line_of(description, "Dropped") == "record with no text: 2"
    assert line_of(description, "Replaced") == "1 undecodable characters"
    assert line_of(description, "Skipped") == "files: not text: 1 (b.png)"


def test_each_sources_share_is_shown(build, tmp_path):
    for name in "ab":
        (tmp_path / f"{name}.txt").write_text("the " * 10)
    sources = [prep.Source(tmp_path / "a.txt", 3), tmp_path / "b.txt"]
    description = summary.describe(build(sources, format="tokens").manifest, "out")
    assert line_of(description, "a").split() == ["30", "75.0%"]
    assert line_of(description, "Tokens") == "20 read + 20 repeated, 40 written"


@pytest.mark.parametrize(
    ("content", "options", "warning"),
    [
        (f"{text.chinese(2000)} ", {}, "50.0% of the tokens are <unk>"),
        ("The water.", {"test_fraction": 0.001}, "No document fell in the test split"),
        (
            "The water.",
            {"test_fraction": 0.001, "format": "documents", "tokenizer": None},
            "No document fell in",
        ),
    ],
    ids=["unknown", "no test split", "an export with none"],
)
def test_what_is_worth_a_look_is_warned_of(build, content, options, warning):
    (message,) = advice.warnings(build(content, **{"format": "tokens"} | options).manifest)
    assert warning in message


@pytest.mark.parametrize("options", [{}, {"file_format": "mds"}, {"objective": "causal"}], ids=str)
def test_only_the_original_bigbird_misses_a_test_split(build, options):
    built = build(text.corpus(40), test_fraction=0, validation_fraction=0.3, **options)
    assert ("original BigBird" in "".join(advice.warnings(built.manifest))) == (not options)


def test_a_missing_test_split_is_to_be_mended_in_the_export(build):
    export = build("The water.", format="documents", tokenizer=None, test_fraction=0.001)
    (first,) = advice.warnings(export.manifest)
    (second,) = advice.warnings(build(export.folder, format="tokens", test_fraction=0.001).manifest)
    assert "made the export" in second and "made the export" not in first


def test_an_ordinary_build_has_no_warning(build):
    built = build("The water.\n" * 1000, format="tokens", documents="line")
    assert not list(advice.warnings(built.manifest))


def test_a_build_from_python_warns_too(build, caplog):
    build(f"{text.chinese(2000)} ", format="tokens")
    (record,) = caplog.records
    assert record.name == "prep" and "of the tokens are <unk>" in record.message


@pytest.mark.parametrize("items", [50, 50_000])
def test_the_rest_of_a_broken_json_array_is_measured(build, tmp_path, caplog, items):
    rest = '{"text": oops}' + ', {"text": "Lost words."}' * items + "]"
    (path := tmp_path / "a.json").write_text('[{"text": "Kept."}, ' + rest)
    manifest = build(path, on_error="skip", format="text").manifest
    assert manifest.counts.lost_bytes == len(rest)
    size = display.size(len(rest))
    assert line_of(summary.describe(manifest, "out"), "Lost").startswith(f"at least {size}")
    assert f"At least {size} of input was lost" in caplog.text
