"""An export as an input: where it is found, and what becomes of its splits and ids."""

import itertools

import pytest

import prep
from tests.support import text
from tests.support.exports import rows_by_split
from tests.support.files import jsonl, write

PAGES = [f"Menu\n{n} {page}" for n, page in enumerate(text.documents(2000, sentences=(6, 8)))]


@pytest.fixture
def export(tmp_path, inline):
    """export(inputs, name, **options) -> the folder. A list of strings is a file's documents."""
    numbers = itertools.count()

    def run(inputs, name=None, **options):
        number = next(numbers)
        if isinstance(inputs, list) and isinstance(inputs[0], str):
            inputs = write(tmp_path / f"in{number}", {"a.jsonl": jsonl(map(record, inputs))})
        out = tmp_path / (name or f"out{number}")
        prep.build(prep.Config(inputs=inputs, out=out, format="documents", **options))
        return out

    return run


def record(page):
    return {"text": page}


def splits_by_id(folder):
    return {row["id"]: split for split, rows in rows_by_split(folder).items() for row in rows}


def sizes(folder):
    return {split: len(rows) for split, rows in rows_by_split(folder).items()}


@pytest.mark.parametrize("place", ["data", "data/clean", "data/2024/11"])
@pytest.mark.parametrize("pattern", ["", "/*", "/**"])
def test_an_export_and_the_files_beside_it_are_all_read(export, tmp_path, place, pattern):
    before = splits_by_id(export(PAGES[:40], place, test_fraction=0.3))
    write(tmp_path / "data", {"more.jsonl": jsonl(map(record, PAGES[40:45]))})
    folder = export(f"{tmp_path}/data{pattern}", test_fraction=0)
    after = splits_by_id(folder)
    assert before.items() < after.items() and len(after) == 45
    assert not prep.Manifest.read(folder).counts.passed_over


def test_hub_split_chooses_within_a_folder_that_holds_an_export(export, tmp_path):
    held_out = sizes(export(PAGES[:40], "data/clean", test_fraction=0.3))["test"]
    write(tmp_path / "data", {"more.txt": b"More."})
    assert sizes(export(tmp_path / "data", hub_split="test")) == {"test": held_out}


def test_an_export_under_a_held_out_name_is_not_trained_on(export, tmp_path):
    export(PAGES[:5], "data/train")
    export(PAGES[5:9], "data/test")
    with pytest.raises(prep.UsageError, match="is named like held-out data"):
        export(tmp_path / "data")


def test_a_missing_shard_of_an_export_within_a_folder_is_an_error(export, tmp_path):
    next(export(PAGES[:40], "data/clean", test_fraction=0.3).glob("test.*.parquet")).unlink()
    with pytest.raises(prep.DataError, match=r"test\.00000-of-00001\.parquet is missing"):
        export(tmp_path / "data")


@pytest.mark.parametrize("cleaning", [{}, {"max_line_repeats": 100}], ids=["as read", "edited"])
@pytest.mark.parametrize("before", [0, 0.005, 0.3])
def test_larger_fractions_add_to_the_splits_of_an_export(export, cleaning, before):
    first = export(PAGES, test_fraction=before, validation_fraction=before / 2, **cleaning)
    fractions = {"test_fraction": 0.5, "validation_fraction": 0.25}
    again = export(first, **fractions)
    assert sizes(again) == pytest.approx({"train": 500, "test": 1000, "validation": 500}, abs=60)
    held_out = {item for item in splits_by_id(first).items() if item[1] != "train"}
    assert held_out < splits_by_id(again).items()
    if not cleaning:
        assert splits_by_id(again) == splits_by_id(export(PAGES, **fractions))


@pytest.mark.parametrize("choice", [{"hub_split": "train"}, {}])
def test_a_fraction_is_of_the_part_of_an_export_that_is_read(export, choice):
    first = export(PAGES, test_fraction=0.5)
    split_sizes = sizes(export(first if choice else first / "train.*", test_fraction=0.2, **choice))
    assert split_sizes["test"] / sum(split_sizes.values()) == pytest.approx(0.2, abs=0.04)


def test_a_default_or_an_equal_fraction_moves_no_document(export, caplog):
    for before, options in [(0, {}), (0.3, {}), (0.3, {"test_fraction": 0.3})]:
        first = export(PAGES, test_fraction=before, max_line_repeats=100)
        assert splits_by_id(export(first, **options)) == splits_by_id(first)
    assert not caplog.messages
    assert "test" in sizes(export(export(PAGES, test_fraction=0), test_fraction=0.005))


def test_a_smaller_fraction_is_refused_unless_another_input_takes_it(export, tmp_path):
    first = export(PAGES[:200], test_fraction=0.3)
    with pytest.raises(prep.UsageError, match=r"test_fraction is 0\.1, but .* holds out 0\.3"):
        export(first, test_fraction=0.1)
    more = write(tmp_path / "more", {"a.jsonl": jsonl(map(record, PAGES[200:400]))})
    assert sizes(export([first, more], test_fraction=0.1))["test"] > sizes(first)["test"]


def test_a_fraction_that_no_input_takes_is_reported(export, tmp_path, caplog):
    export(write(tmp_path / "d", {"train.txt": b"A.", "test.txt": b"B."}), test_fraction=0.5)
    assert "so test_fraction holds out nothing" in caplog.text


@pytest.mark.parametrize(("dedup", "ending"), [("exact", ""), ("near", " Updated.")])
def test_an_export_wins_over_a_newer_crawl_that_repeats_it(export, tmp_path, dedup, ending):
    november = export(PAGES[:100], "b_november", test_fraction=0.2)
    pages = [page + ending for page in PAGES[50:150]]
    december = write(tmp_path / "a_december", {"a.jsonl": jsonl(map(record, pages))})
    inputs = [december, prep.Source(november)]
    after = splits_by_id(export(inputs, dedup=dedup, test_fraction=0.2))
    assert splits_by_id(november).items() < after.items() and len(after) == 150


def test_the_training_text_of_any_split_dataset_wins_over_a_copy_that_could_be_held_out(
    export, tmp_path
):
    files = {"a/new.jsonl": jsonl(record(f"{page} Updated.") for page in PAGES[:50])}
    files |= {"b/train.jsonl": jsonl(map(record, PAGES[:50])), "b/test.txt": b"Held out."}
    write(tmp_path, files)
    folder = export([tmp_path / "a", tmp_path / "b"], dedup="near", test_fraction=0.5)
    assert sizes(folder) == {"train": 50, "test": 1}


def test_the_fraction_that_an_export_was_built_with_is_never_refused(export, tmp_path):
    files = {"train.jsonl": jsonl(map(record, PAGES[:50])), "test.txt": b"A.\n\nB.\n\nC.\n\nD."}
    first = export(write(tmp_path / "own", files), test_fraction=0.001)
    assert splits_by_id(export(first, test_fraction=0.001)) == splits_by_id(first)


@pytest.mark.parametrize("file_format", ["parquet", "jsonl"])
def test_steps_see_into_a_column_that_is_stored_as_json(export, tmp_path, file_format):
    rows = [
        {"text": f"Page {n}.", "metadata": {"url": f"//site{n % 2}.org", "year": year}}
        for n, year in enumerate([2020, 2021, "unknown", 2023])
    ]
    write(tmp_path, {"a.jsonl": jsonl(rows), "blocked.txt": b"site1.org"})
    first = export(tmp_path / "a.jsonl", file_format=file_format, test_fraction=0)
    for options in (
        {"block_domains": tmp_path / "blocked.txt"},
        {"where": "metadata.url != '//site1.org'"},
    ):
        kept = rows_by_split(export(first, **options))["train"]
        assert [row["text"] for row in kept] == ["Page 0.", "Page 2."]
    assert rows_by_split(export(first, file_format=file_format)) == rows_by_split(first)
