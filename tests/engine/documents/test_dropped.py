"""`keep_dropped`."""

from pathlib import Path

import pyarrow.parquet
import pytest

from prep import storage
from prep.dataset.reader import DatasetReader
from prep.dataset.verify import verify
from tests.support import text
from tests.support.builds import run
from tests.support.files import jsonl

DOCUMENTS = [document.replace("\n", " ") for document in text.documents(60, sentences=(8, 12))]


def rows_in(folder, pattern):
    (path,) = (file for file in Path(folder).glob(pattern) if file.suffix in (".pq", ".parquet"))
    return pyarrow.parquet.read_table(path).to_pylist()


@pytest.fixture
def inputs(tmp_path):
    rows = [{"text": document, "score": n} for n, document in enumerate(DOCUMENTS)]
    copies = [{"text": DOCUMENTS[7]}, {"text": DOCUMENTS[9] + " Yes."}]
    (tmp_path / "a.jsonl").write_bytes(jsonl(rows))
    (tmp_path / "b.jsonl").write_bytes(jsonl([record | {"score": 99} for record in copies]))
    return [tmp_path / "a.jsonl", tmp_path / "b.jsonl"]


@pytest.mark.parametrize("output", [{}, {"format": "documents", "tokenizer": None}])
def test_each_drop_has_its_text_reason_and_survivor(build, inputs, output):
    folder = build(inputs, keep_dropped=True, where="score >= 2", dedup="near", **output).folder
    everything = build(inputs, format="documents", tokenizer=None).folder
    ids = {row["text"]: row["id"] for row in rows_in(everything, "train.*") if row["source"] == "a"}
    rows = {row["text"]: row for row in rows_in(folder, "dropped.*")}
    assert {document: (row["step"], row["survivor_id"]) for document, row in rows.items()} == {
        DOCUMENTS[0]: ("where", None),
        DOCUMENTS[1]: ("where", None),
        DOCUMENTS[7]: ("dedup", ids[DOCUMENTS[7]]),
        DOCUMENTS[9] + " Yes.": ("dedup", ids[DOCUMENTS[9]]),
    }
    assert rows[DOCUMENTS[1]]["id"] == ids[DOCUMENTS[1]]
    assert rows[DOCUMENTS[7]]["survivor_place"] == "a.jsonl, line 8"
    verify(DatasetReader(str(folder)), progress=False)


def test_it_changes_no_record_and_is_not_published(build, inputs, bucket):
    kept, plain = (build(inputs, dedup="near", keep_dropped=keep).folder for keep in (True, False))
    name = "train.tfrecord-00000-of-00001"
    assert Path(kept, name).read_bytes() == Path(plain, name).read_bytes()
    run("publish", kept, target := "gs://bucket/copy")
    copy = DatasetReader(target)
    verify(copy, progress=False)
    assert not any("dropped" in name for name in storage.files_by_name(target))
