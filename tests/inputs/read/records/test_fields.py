import pyarrow as pa
import pytest

import prep
from tests.support.files import arrow, delimited, jsonl, parquet


def test_nulls_are_counted_and_never_become_words(read):
    rows = [{"text": "a", "meta": None}, {"text": "b", "meta": {"x": 1}}, {"text": None}]
    for name, data in {"a.jsonl": jsonl(rows), "a.parquet": parquet(rows)}.items():
        documents, counts = read(name, data)
        assert documents == ["a", "b"] and counts.dropped == {"record with no text": 1}


@pytest.mark.parametrize(
    ("name", "save"), [("a.jsonl", jsonl), ("a.csv", delimited), ("a.parquet", parquet)]
)
def test_the_text_field_is_found_or_asked_for(read, name, save):
    documents, counts = read(name, save([{"id": "x1", "story": "Once upon a time."}]))
    assert documents == ["Once upon a time."] and counts.text_fields == {"story": 1}
    assert read(name, save([{"code": "x1", "tale": "Once upon a time."}]))[0] == documents
    two = save([{"id": "x1", "question": "What is the time?", "answer": "It is late now."}])
    with pytest.raises(prep.UsageError, match=r"more than one field.*question, answer"):
        read(name, two)
    assert read(name, two, text_field="Answer")[0] == ["It is late now."]
    with pytest.raises(prep.UsageError, match=r"no field 'body'.*id, question, answer"):
        read(name, two, text_field="body")


@pytest.mark.parametrize(
    ("name", "save"),
    [
        ("a.jsonl", jsonl),
        ("a.parquet", parquet),
        ("a.arrow", lambda rows: arrow(rows, pa.ipc.new_file)),
    ],
)
def test_nested_fields_and_lists(read, name, save):
    turns = [{"role": "a", "said": "Hello."}, {"role": "b", "said": "Hi."}]
    data = save([{"page": {"body": "Deep in here.", "n": 1}, "lines": ["x", "y"], "turns": turns}])
    assert read(name, data)[0] == read(name, data, text_field="page.body")[0] == ["Deep in here."]
    assert read(name, data, text_field="lines")[0] == ["x\ny"]
    assert read(name, data, text_field="turns.said")[0] == ["Hello.\nHi."]


@pytest.mark.parametrize(
    ("name", "save"), [("a.jsonl", jsonl), ("a.parquet", parquet), ("a.csv", delimited)]
)
def test_several_fields_are_joined(read, name, save):
    rows = [{"Title": "A", "body": "One.", "x,y": "z"}, {"Title": None, "body": "Two.", "x,y": "z"}]
    for text_field in ("title,body", ["title", "body"]):
        assert read(name, save(rows), text_field=text_field)[0] == ["A\nOne.", "Two."]
    assert read(name, save(rows), text_field="x,y")[0] == ["z", "z"]


@pytest.mark.parametrize(
    "row",
    [
        {"content": "x1", "source": "It stands by the river."},
        {"text": "x1", "source": "It is a mill."},
        {"target": "Es ist eine.", "source": "It is a mill."},
    ],
)
@pytest.mark.parametrize(("name", "save"), [("a.jsonl", jsonl), ("a.parquet", parquet)])
def test_prose_is_not_left_unread_by_default(read, row, name, save):
    with pytest.raises(prep.UsageError, match=f"--text_field .*: {', '.join(row)}"):
        read(name, save([row] * 3), unit_bytes=50)
    titled = {"title": "A fairly short one", "body": "It stands by the river."}
    assert read(name, save([titled]))[0] == [titled["body"]]
