"""Short documents that are read a column at a time are those that are read one by one."""

import json
import random

import pytest

from prep.corpus import batches
from prep.corpus.document import as_json
from prep.inputs.read.formats import json as json_format
from prep.inputs.read.formats import text as plain_text
from tests.support.files import parquet
from tests.support.reading import stream_documents
from tests.support.steps import document

ATOMS = ["word", "caf\u00e9", " ", "\t", "\n", "\n", "\n\n", "\r\n", "\u3000", "\n=\n"]
ODD_LINES = [
    *("", "{", '{"text": null}', '{"text": 5}', '{"text": ["a", "b"]}', '{"text": "\\ud800"}'),
    *('{"text": "a"} {"text": "b"}', '{"text": "a", "n": NaN}', '"bare"', '{"text": "a\tb"}'),
    '{"text": "a", "deep": ' + "[" * 300 + "]" * 300 + "}",
]


def read(path, **options):
    documents, counts = stream_documents(path, on_error="skip", **options)
    return [(document.id, document.text) for document in documents], counts


@pytest.mark.parametrize("options", [{"documents": "line"}, {}, {"document_separator": "="}])
def test_text(tmp_path, monkeypatch, options):
    (path := tmp_path / "a.txt").write_text("".join(random.Random(0).choices(ATOMS, k=100_000)))
    in_columns = read(path, **options)
    monkeypatch.setattr(plain_text, "_MIN_CHARACTERS_AT_ONCE", 10**9)
    assert in_columns == read(path, **options) and len(in_columns[0]) > 5000


@pytest.mark.parametrize("odd_line", ODD_LINES, ids=lambda line: line[:30])
def test_records(tmp_path, monkeypatch, odd_line):
    rng = random.Random(0)
    rows = [{"text": "".join(rng.choices(ATOMS, k=4))} for _ in range(4000)]
    lines = list(map(json.dumps, rows))
    lines.insert(3500, odd_line)
    (tmp_path / "a.jsonl").write_text("\n".join(lines))
    (tmp_path / "b.parquet").write_bytes(parquet(rows[:500], row_group_size=200))
    in_columns = read(tmp_path)
    monkeypatch.setattr(json_format, "_strict_values", lambda text: None)
    assert in_columns == read(tmp_path) and len(in_columns[0]) > 2000


@pytest.mark.parametrize("name", ["a.txt", '100%d "caf\u00e9"]', "\udcff"])
def test_ids(name):
    origin = document().origin
    origin = origin._replace(file=origin.file._replace(name=name), member=name, first_byte=7)
    batch = batches.Batch.from_texts(origin, ["a", "b"], [3, 12])
    expected = [json.loads(as_json(document.id)) for document in batch]
    assert list(map(json.loads, batch.json_ids())) == expected
