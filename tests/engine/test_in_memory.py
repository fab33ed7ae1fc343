"""`prep.clean`."""

import itertools
import threading

import pytest

import prep
from tests.support import text
from tests.support.exports import rows_by_split
from tests.support.files import jsonl


def test_each_document_comes_back_in_order_with_its_fate():
    given = [
        "One two.",
        {"text": "One.", "url": "u"},
        " ",
        {"text": "One\r\ntwo three.", "n": 1},
        {"n": 2},
    ]
    results = [(d.text, d.dropped, d.fields) for d in prep.clean(given, min_words=2)]
    assert results == [
        ("One two.", None, {}),
        ("One.", "min_words: too few words", {"url": "u"}),
        ("", "record with no text", {}),
        ("One\ntwo three.", None, {"n": 1}),
        ("", "record with no text", {"n": 2}),
    ]


def test_one_string_is_one_document_and_shows_why_it_fails():
    (document,) = prep.clean("Too short.", quality="gopher", where="words > 0")
    assert document.dropped == "quality: too few words"
    assert document.fields == {"word_count": 2, "words": 2}


def test_it_agrees_with_a_build_of_the_same_config(build, tmp_path, monkeypatch):
    rows = [
        {"text": page} for page in [text.ENGLISH, text.GERMAN, text.ENGLISH, *text.documents(9)]
    ]
    (path := tmp_path / "a.jsonl").write_bytes(jsonl(rows))
    built = build(
        path, format="documents", tokenizer=None, language="en", dedup="near", signals=True
    )
    expected = [row | {"id": 0, "source": 0} for row in rows_by_split(built.folder)["train"]]
    (empty := tmp_path / "empty").mkdir()
    monkeypatch.chdir(empty)
    monkeypatch.setattr("tempfile.tempdir", str(empty))
    config = prep.Config(language="en", dedup="near", max_encoder_length=64)
    cleaned = list(prep.clean(rows, config, signals=True))
    kept = [d.fields | {"text": d.text, "id": 0, "source": 0} for d in cleaned if not d.dropped]
    assert kept == expected and cleaned[2].dropped == "dedup: near duplicate"
    assert not list(empty.iterdir())


def test_a_shipped_config_and_excluded_inputs(tmp_path):
    (path := tmp_path / "a.jsonl").write_bytes(jsonl([{"question": text.ENGLISH}]))
    cleaned = prep.clean([text.GERMAN, text.ENGLISH], "fineweb", quality=None, exclude=path)
    assert [document.dropped.partition(":")[0] for document in cleaned] == ["language", "exclude"]


def test_the_users_own_object_is_called_and_an_endless_input_is_taken_as_it_goes():
    seen, lock = [], threading.Lock()  # Which could not be sent to a worker.

    def note(document):
        with lock:
            seen.append(document.text)

    cleaned = prep.clean(map(str, itertools.count()), steps=[note])
    assert [next(cleaned).text, next(cleaned).text] == seen[:2] == ["0", "1"]


def test_faults():
    with pytest.raises(prep.UsageError, match="tokenizer does not apply"):
        prep.clean(["One."], tokenizer="a.model")
    with pytest.raises(prep.UsageError, match="record 2 is neither"):
        list(prep.clean(["One.", 5]))
    with pytest.raises(prep.UsageError, match="No record has the field 'scor'"):
        list(prep.clean([{"text": "One.", "score": 1}], where="scor > 0"))
    with pytest.raises(prep.DataError, match="record 1: the step lambda raised KeyError"):
        list(prep.clean(["One."], steps=lambda document: document.fields["url"]))


def test_an_endless_stream_is_cleaned_as_it_comes():
    class DropAll:
        def batch(self, documents):
            return [prep.Drop("no")] * len(documents)

    cleaned = prep.clean(itertools.repeat("A text."), steps=[DropAll])
    assert next(cleaned).dropped == "DropAll: no"
