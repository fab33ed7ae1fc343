"""The format `documents`."""

import datetime
import json
import shutil
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

import prep
from prep.formats import column_types
from prep.formats.parquet_documents import document_table
from tests.support import text
from tests.support.builds import run
from tests.support.exports import rows_by_split
from tests.support.files import jsonl, parquet, write

DOCUMENTS = [f"{n}\n{document}" for n, document in enumerate(text.documents(60))]
FILE_FORMATS = pytest.mark.parametrize("file_format", ["parquet", "jsonl"])


@pytest.fixture
def export(build):
    """As `build`. `by_split` has each split's rows."""

    def exported(inputs, **options):
        built = build(inputs, format="documents", tokenizer=None, **options)
        built.folder = Path(built.folder)
        built.by_split = rows_by_split(built.folder)
        return built

    return exported


@pytest.fixture
def corpus(tmp_path):
    rows = [{"text": document, "n": n} for n, document in enumerate(DOCUMENTS[:40])]
    files = {"web/a.jsonl": jsonl(rows * 2), "web/b.txt": "\n\n".join(DOCUMENTS[40:]).encode()}
    return write(tmp_path / "secret", files | {"web/c.py": b"  if x:\n\n\ty()\n"}) / "web"


@FILE_FORMATS
def test_cleaned_documents_come_out_whole_and_go_in_again(
    export, build, corpus, file_format, monkeypatch
):
    monkeypatch.setattr("prep.inputs.units.MIN_UNIT_BYTES", 3000)
    options = {"dedup": "exact", "test_fraction": 0.2}
    first = export(corpus, file_format=file_format, shard_size="5kB", **options)
    rows = [row for split in first.by_split.values() for row in split]
    assert sorted(row["text"] for row in rows) == sorted([*DOCUMENTS, "  if x:\n\n\ty()\n"])
    assert len({row["id"] for row in rows}) == len(rows) and len(first.manifest.shards) > 3
    assert {row["source"] for row in rows} == {"web"}
    assert all(row["text"] == DOCUMENTS[row["n"]] for row in rows if row["n"] is not None)

    again = export(first.folder, file_format=file_format, test_fraction=0.2)
    assert again.by_split == first.by_split
    direct, indirect = build(corpus, format="text", **options), build(first.folder, format="text")
    for split in ("train", "test"):
        assert sorted(direct.texts(split)) == sorted(indirect.texts(split))


def test_an_id_survives_a_move_an_added_file_and_an_edit_by_a_step(export, corpus, tmp_path):
    before = {row["id"] for row in export(corpus).by_split["train"]}
    moved = shutil.copytree(corpus, tmp_path / "elsewhere/other")
    (moved / "0.txt").write_text("One more.")
    after = export(moved, substitute_newline="|").by_split["train"]
    assert before == {row["id"] for row in after if row["text"] != "One more."}


@FILE_FORMATS
def test_fields_that_differ_or_disagree_are_all_kept(export, tmp_path, file_format):
    first = [{"text": "A.", "id": 7, "n": 1, "meta": {"a": 1}, "v": 1, "big": 2**70}]
    second = [{"text": "B.", "source": "x", "n": 2.5, "meta": {"b": ["c"]}, "v": "one"}]
    third = [{"text": "C.", "day": datetime.date(2020, 1, 2)}]
    files = {"a.jsonl": jsonl(first), "b.jsonl": jsonl(second), "c.parquet": parquet(third)}
    a, b, c = export(write(tmp_path / "in", files), file_format=file_format).by_split["train"]
    assert (a["original_id"], b["original_source"], a["n"], b["n"]) == (7, "x", 1, 2.5)
    assert (a["meta"]["a"], b["meta"]["b"], str(c["day"])) == (1, ["c"], "2020-01-02")
    assert [json.loads(cell) for cell in (a["v"], b["v"], a["big"])] == [1, "one", 2**70]


VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False) | st.text(max_size=3),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from("ab"), inner),
    max_leaves=6,
)


def without_nulls(value):
    if isinstance(value, dict):
        return {name: without_nulls(item) for name, item in value.items() if item is not None}
    return list(map(without_nulls, value)) if isinstance(value, list) else value


@given(st.lists(VALUES, min_size=1, max_size=4))
def test_any_values_fit_their_column(cells):
    types = column_types.common_type(
        *({"x": column_types.type_of_column(half)} for half in (cells[:1], cells[1:]))
    )
    stored = document_table({"x": cells}, types)["x"].to_pylist()
    if column_types.stored_type(types["x"]) == "string" and types["x"] != "string":
        stored = [cell and json.loads(cell) for cell in stored]
    assert without_nulls(stored) == without_nulls(cells)


@pytest.mark.slow
@FILE_FORMATS
def test_the_commands_work_on_them(export, corpus, tmp_path, file_format):
    folder = export(corpus, file_format=file_format, dedup="exact").folder
    for arguments, expected in [
        (["verify", folder], "61 documents"),
        (["inspect", folder], "Make rows of them"),
        (["inspect", folder, "--grep", DOCUMENTS[50][-40:]], "b.txt, line"),
        (["inspect", folder, "--dropped"], "kept: a.jsonl"),
        (["publish", folder, tmp_path / "copy"], "1 shard(s) sent"),
        (["verify", tmp_path / "copy"], "is valid"),
    ]:
        assert expected in run(*arguments).stdout
    assert not any(b"secret" in path.read_bytes() for path in (tmp_path / "copy").iterdir())
    shard = next(folder.glob(f"train.*.{file_format}"))
    shard.write_bytes(shard.read_bytes().replace(b"text", b"tExt"))
    assert shard.name in run("verify", folder, status=1).stderr


@pytest.mark.slow
@FILE_FORMATS
def test_datasets_opens_them(export, tmp_path, file_format):
    import datasets

    files = {"train.txt": b"A.", "test.jsonl": jsonl([{"text": "B.", "m": {"a": [{"b": 1}]}}])}
    built = export(write(tmp_path / "in", files), file_format=file_format)
    opened = datasets.load_dataset(str(built.folder), cache_dir=tmp_path / "cache")
    assert {split: rows.to_list() for split, rows in opened.items()} == built.by_split


@pytest.mark.parametrize("option", [{"tokenizer": "a"}, {"max_tokens": 9}, {"temperature": 2}])
def test_what_needs_tokens_is_refused(option):
    with pytest.raises(prep.UsageError, match="does not apply"):
        prep.Config(format="documents", **option)


def test_a_trainer_is_told_to_make_rows_first(export, corpus):
    with pytest.raises(prep.UsageError, match="holds documents, and no tokens"):
        prep.data_source(export(corpus).folder)


def test_a_changed_shard_is_no_input(export, corpus):
    folder = export(corpus, file_format="jsonl").folder
    shard = next(folder.glob("train.*.jsonl"))
    shard.write_bytes(shard.read_bytes().partition(b"\n")[2])
    with pytest.raises(prep.DataError, match="jsonl does not match its dataset's manifest"):
        export(folder)


def test_only_folders_within_the_input_are_fields(export, tmp_path):
    folder = write(
        tmp_path / "user=ann/in", {"lang=de/a.txt": b"Ja\nja.", "lang=en/a.txt": b"Yes."}
    )
    source = prep.Source(folder, substitute_newline="none")
    (row,) = export(source, where="lang == de", substitute_newline=" ").by_split["train"]
    assert row | {"id": ""} == {"text": "Ja\nja.", "id": "", "source": "in", "lang": "de"}


def test_tfrecords_cannot_hold_them():
    assert prep.Config(format="documents").file_format == "parquet"
    with pytest.raises(prep.UsageError, match="file_format tfrecord cannot hold the format doc"):
        prep.Config(format="documents", file_format="tfrecord")
