"""`words`, `bytes` and `domain` are fields once something names them."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

import prep
from prep.corpus import measures, words
from tests.support import steps
from tests.support.files import delimited, jsonl, parquet

ROWS = [
    {"text": "One two", "url": "https://WWW.A.org:80/x"},
    {"text": "One two three", "url": "http://me:secret@blog.a.org/"},
    {"text": "Caf\u00e9 one two three", "url": "b.org/y?z"},
    {"text": "One", "url": None},
]
FORMATS = {"jsonl": jsonl, "csv": delimited, "parquet": parquet}


@given(st.lists(st.text("ab \t\n\x1c\x00\u00a0\u4e2d", max_size=8), min_size=1, max_size=5))
def test_words_are_counted_alike_in_a_batch_and_alone(texts):
    batch = steps.batch(*map(steps.document, texts))
    assert measures.word_counts(batch).tolist() == list(map(words.count, texts))


@pytest.mark.parametrize("is_cached", [False, True])
@pytest.mark.parametrize("suffix", FORMATS)
@pytest.mark.parametrize(
    ("where", "kept"),
    [
        ("words >= 3", [1, 2]),
        ("bytes == 19", [2]),
        ("domain in ['a.org', 'b.org']", [0, 2]),
        ("'a.org' in domain", [0, 1]),
        ("domain == null", [3]),
        ("'three' not in text", [0, 3]),
    ],
)
def test_where_can_name_them(curate, tmp_path, where, kept, suffix, is_cached):
    (path := tmp_path / f"a.{suffix}").write_bytes(FORMATS[suffix](ROWS))
    built = curate(path, where=where, cache_dir=tmp_path / "cache" if is_cached else None)
    assert built.kept == sorted(ROWS[number]["text"] for number in kept)


def test_plain_text_has_words_and_bytes_but_no_domain(curate, tmp_path):
    (path := tmp_path / "a.txt").write_text("One two\n\nOne two three")
    assert curate(path, where="words > 2 and bytes < 99 and 'two' in text").kept == [
        "One two three"
    ]
    with pytest.raises(prep.UsageError, match="no fields for --where"):
        curate(path, where="domain != 'a.org'")


def test_a_domain_needs_some_address(curate, saved):
    with pytest.raises(prep.UsageError, match="No record has the field 'domain'"):
        curate(saved(["One two"]), where="domain != 'a.org'")


def test_a_records_own_field_wins(export, saved):
    rows = [{"text": "One two", "words": 50}, {"text": "One two three", "words": 1}]
    (row,) = export(saved(rows), where="words > 2").rows
    assert (row["text"], row["words"]) == ("One two", 50)


def test_an_export_and_its_dropped_table_have_those_that_are_named(export, saved):
    built = export(saved(ROWS), where="words >= 3 and domain != 'b.org'", keep_dropped=True)
    assert [(row["words"], row["domain"]) for row in built.rows] == [(3, "blog.a.org")]
    assert [(row["words"], row["domain"]) for row in built.dropped] == [
        (2, "a.org"),
        (4, "b.org"),
        (1, None),
    ]
    assert "bytes" not in built.rows[0]


@pytest.mark.parametrize("file_format", ["parquet", "jsonl"])
def test_an_exports_measures_are_taken_anew_after_an_edit(export, saved, file_format):
    def shorten(document):
        return prep.Edit(text=document.text.partition(".")[0])

    texts = ["One. Two three four.", "One two three. Four."]
    first = export(saved(texts), where="words > 2", file_format=file_format)
    judged = export(first.folder, steps=[shorten, {"where": "words > 2"}])
    assert [(row["text"], row["words"]) for row in judged.rows] == [("One two three", 3)]
    assert [row["words"] for row in export(first.folder, steps=[shorten]).rows] == [1, 3]

    theirs = export(saved([{"text": texts[0], "words": 9}]), where="words > 2")
    assert [row["words"] for row in export(theirs.folder, steps=[shorten]).rows] == [9]


@pytest.mark.parametrize("host", ["www.spam.com", "Spam.com", "https://spam.com/"])
def test_a_domain_that_no_page_can_have_is_refused(host):
    page = {"text": "A text.", "url": "https://www.spam.com/x"}
    with pytest.raises(prep.UsageError, match=r"write 'spam\.com'"):
        list(prep.clean([page], where=f"domain != '{host}'"))
    assert not next(prep.clean([page | {"domain": host}], where=f"domain == '{host}'")).dropped
