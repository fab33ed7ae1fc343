import datetime

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import prep
from tests.support.files import delimited, jsonl, parquet

ROWS = [
    {"text": "Row a", "score": 0.9, "lang": "en", "ok": True, "id": 2**60},
    {"text": "Row b", "score": 0.5, "lang": "pt-BR", "ok": False, "id": 2**60 + 1},
    {"text": "Row c", "score": 0.1, "lang": "en", "ok": False, "id": 3},
    {"text": "Row d", "score": None, "lang": None, "ok": None, "id": 4},
]


def letters(built):
    return "".join(text[-1] for text in built.kept)


@pytest.mark.parametrize(
    ("where", "kept"),
    [
        ("score >= 0.5", "ab"),
        ("score<0.5", "c"),
        ("lang == en and not Score > .5", "c"),
        ("lang != en", "bd"),
        ("lang in [de, 'pt-BR'] or ok == true", "ab"),
        ("lang not in (en,)", "bd"),
        ("score == null", "d"),
        (f"id == {2**60 + 1}", "b"),
        ("'t-B' in lang", "b"),
        ("'br' in lang or 'w c' in text", "c"),
        ("'n' not in lang", "bd"),
        (["score > -1", "lang == 'en'"], "ac"),
    ],
)
def test_a_condition_gives_the_same_in_each_format(curate, tmp_path, where, kept):
    for suffix, save in {"jsonl": jsonl, "csv": delimited, "parquet": parquet}.items():
        (path := tmp_path / f"a.{suffix}").write_bytes(save(ROWS))
        assert letters(curate(path, where=where)) == kept, suffix


@pytest.mark.parametrize(("suffix", "save"), [("jsonl", jsonl), ("parquet", parquet)])
def test_nested_fields_lists_and_partitions(curate, tmp_path, suffix, save):
    rows = [
        {"text": "Row a", "meta": {"stars": 5}, "tags": ["x", "y"]},
        {"text": "Row b", "meta": {"stars": 1}, "tags": ["y"]},
        {"text": "Row c", "meta": {"stars": 5}, "tags": []},
    ]
    for year in (2020, 2024):
        (tmp_path / f"table/year={year}").mkdir(parents=True)
        (tmp_path / f"table/year={year}/a.{suffix}").write_bytes(save(rows))
    where = "meta.stars > 2 and tags == y and year > 2021"
    assert letters(curate(tmp_path / "table", where=where)) == "a"


@pytest.mark.parametrize(("suffix", "save"), [("jsonl", jsonl), ("parquet", parquet)])
def test_in_finds_a_whole_item_of_a_list_and_refuses_a_number(curate, tmp_path, suffix, save):
    tags = {"a": ["news", None], "b": ["newsletter"], "c": [], "d": None}
    rows = [{"text": f"Row {key}", "meta": {"tags": tags[key]}, "year": 2024} for key in tags]
    (path := tmp_path / f"a.{suffix}").write_bytes(save(rows))
    assert letters(curate(path, where="'news' in meta.tags")) == "a"
    assert letters(curate(path, where="'news' not in meta.tags")) == "bcd"
    with pytest.raises(prep.UsageError, match=r"the field 'year' .* `in` searches only text"):
        curate(path, where="'20' in year")


def test_in_searches_all_of_a_long_text(curate, saved):
    rows = [{"text": "Some words. " * 200_000 + "casino a"}, {"text": "Row b"}]
    assert letters(curate(saved(rows), where="'casino' not in text")) == "b"


def test_searching_for_digits_does_not_make_a_field_numeric(curate, saved):
    rows = [{"text": "Row a", "code": "NA"}, {"text": "Row b", "code": "B12"}]
    assert letters(curate(saved(rows), where="'12' in code or code == null")) == "b"


@pytest.mark.parametrize(
    "where",
    ["tag in url", "lang in 'en,de'", "'a' in 'b'", "5 in ids", "'' in url", "url contains 'x'"],
)
def test_a_miswritten_search_is_shown_the_right_spelling(where):
    with pytest.raises(prep.UsageError, match="'/tag/' in url"):
        prep.Config(where=where)


def test_each_source_can_have_its_own(curate, saved, tmp_path):
    (tmp_path / "a.txt").write_text("Row z")
    inputs = [prep.Source(saved(ROWS), where="score > 0.6"), tmp_path / "a.txt"]
    assert letters(curate(inputs)) == "az"
    with pytest.raises(prep.UsageError, match=r"a\.txt, line 1: it has no fields"):
        curate([saved(ROWS), tmp_path / "a.txt"], where="score > 0.6")


@pytest.mark.parametrize(
    ("where", "message"),
    [("scor > 1", "scor.*score"), ("lang > 1", "line 1: the field 'lang' is 'en'")],
)
def test_a_condition_that_cannot_be_judged(curate, saved, where, message):
    with pytest.raises(prep.UsageError, match=message):
        curate(saved(ROWS), where=where)


@pytest.mark.parametrize(
    "where", ["", "score", "score = 1", "1 < score", "a < 1 < b", "len(text) > 1", "a > b + 1"]
)
def test_only_comparisons_are_accepted(where):
    with pytest.raises(prep.UsageError, match="where must be comparisons such as"):
        prep.Config(where=where)


@pytest.mark.parametrize(
    ("where", "kept"),
    [
        ("score >= 0.7", "ab"),
        ("score == 0.9", "b"),
        ("time >= '2024-01-01T00:00:00'", "bc"),
        ("time > '2024-01-01T14:00+01:00'", "c"),
        ("day == '2024-01-01'", "b"),
        ("ok == 'true'", "a"),
    ],
)
def test_typed_columns(curate, tmp_path, where, kept):
    times = [datetime.datetime(year, 1, 1, 12) for year in (2023, 2024, 2025)]
    columns = {
        "text": ["Row a", "Row b", "Row c"],
        "score": pa.array([0.7, 0.9, 0.1], pa.float32()),
        "time": times,
        "day": [time.date() for time in times],
        "ok": [True, False, False],
    }
    pq.write_table(pa.table(columns), tmp_path / "a.parquet")
    assert letters(curate(tmp_path / "a.parquet", where=where)) == kept


def test_a_source_meets_its_own_condition_and_the_general_one(curate, saved):
    source = prep.Source(saved(ROWS), where="lang == en")
    assert letters(curate([source], where="score < 0.6")) == "c"


@pytest.mark.parametrize(
    ("suffix", "save"), [("jsonl", jsonl), ("csv", delimited), ("parquet", parquet)]
)
@pytest.mark.parametrize(
    ("where", "kept"),
    [
        ("n > '50'", "b"),
        ("lang != None", "ab"),
        ("lang is not null", "ab"),
        ("lang != none", "ab"),
        ("n >= 50 or n == null", "bc"),
        ("day >= '2024'", "b"),
        ("day < '2024-01-01T00:30+01:00'", "a"),
        ("n < limit", "has a field 'limit'"),
        ("n < most", "the field 'n' is .* compare it with a number"),
        ("lang > '5'", "the field 'lang' is 'en'.* no number"),
        ("lang < '2024-01-01'", "the field 'lang' is 'en'.* ISO 8601"),
        ("scor > 1 or scor == null", "No record has the field 'scor'.* lang, limit, n"),
    ],
)
def test_values_are_compared_by_type(curate, tmp_path, suffix, save, where, kept):
    rows = [
        {"text": "Row a", "n": 9, "limit": 5, "lang": "en", "day": "2023-12-31T23:00:00Z"},
        {"text": "Row b", "n": 100, "limit": 5, "lang": "de", "day": "2024-05-01"},
        {"text": "Row c", "n": None, "limit": 5, "lang": None, "day": None},
    ]
    (path := tmp_path / f"a.{suffix}").write_bytes(save(rows))
    if " " in kept:
        with pytest.raises(prep.UsageError, match=kept):
            curate(path, where=where)
    else:
        assert letters(curate(path, where=where)) == kept


@pytest.mark.parametrize(
    ("separator", "low", "high", "missing"),
    [
        (";", "0,2", "1,500", "#N/A"),
        (";", "0.2", "1 234,5", ""),
        (",", '"0,2"', '"1,500"', "NA"),
        ("\t", "\u22123", "2,000.5e-3", "NULL"),
        (",", "20%", "110 %", "nan"),
    ],
)
def test_numbers_as_people_spell_them(curate, tmp_path, separator, low, high, missing):
    rows = [("text", "score"), ("Row a", low), ("Row b", high), ("Row c", missing)]
    (path := tmp_path / "a.csv").write_text("\n".join(map(separator.join, rows)))
    assert letters(curate(path, where="score >= 0.5 and score < '1499'")) == "b"
    assert letters(curate(path, where="score == null")) == "c"


def test_only_an_ambiguous_spelling_is_refused(curate, saved):
    path = saved([{"text": "Row a", "n": "1,234", "country": "NA"}])
    assert letters(curate(path, where="n > 1 and country != null")) == "a"
    with pytest.raises(prep.UsageError, match=r"line 1: .* thousands or decimals"):
        curate(path, where="n > 500")


@pytest.mark.parametrize(("suffix", "save"), [("jsonl", jsonl), ("parquet", parquet)])
def test_a_list_of_spans_cannot_be_compared(curate, tmp_path, suffix, save):
    rows = [{"text": "Row a", "a": {"q": None}}, {"text": "Row b", "a": {"q": [[0, 31, 0.1]]}}]
    (path := tmp_path / f"a.{suffix}").write_bytes(save(rows))
    place = "line 2" if suffix == "jsonl" else "row 2"
    with pytest.raises(prep.UsageError, match=f"{place}: the field 'a.q' .* list of lists"):
        curate(path, where="a.q >= 0.5")


def test_a_field_may_be_left_out_of_records_and_files(curate, saved):
    without = [{"text": "Row x"}] * 1100
    folder = saved(without, "data/a.jsonl").parent
    saved([*without, {"text": "Row a", "score": 1}], "data/b.jsonl")
    for inputs in (folder, folder / "*.jsonl"):
        assert letters(curate(inputs, where="score > 0")) == "a"


@pytest.mark.parametrize("is_cached", [False, True])
def test_a_whole_source_without_the_field_is_refused(curate, saved, tmp_path, is_cached):
    options = {"cache_dir": tmp_path / "cache"} if is_cached else {}
    rated = saved(
        [{"text": "Row a", "toxic": False}, {"text": "Row b", "toxic": True}], "d/a.jsonl"
    )
    unrated = saved(["Row c"], "d/b.jsonl")
    assert letters(curate(tmp_path / "d/*.jsonl", where="toxic != true", **options)) == "ac"
    with pytest.raises(prep.UsageError, match=r"b\.jsonl: no record has the field 'toxic'"):
        curate([rated, unrated], where="toxic != true", **options)
    where = "toxic != true or toxic == null"
    assert letters(curate([rated, unrated], where=where, **options)) == "ac"
    inputs = [prep.Source(rated, where="toxic != true"), unrated]
    assert letters(curate(inputs, **options)) == "ac"


def test_each_record_may_spell_its_fields_in_its_own_way(curate, saved):
    rows = [
        *[{"text": "Row x", "meta": {"toxic": True}, "lang": "en"}] * 10,
        {"text": "Row y", "Meta": {"Toxic": True}},
        {"Text": "Row a", "Lang": "de"},
        {"content": "Row b", "lang": "de"},
    ]
    built = curate(saved(rows), where="meta.toxic != true", language_field="lang")
    assert letters(built) == "ab" and built.counts.documents_in["de"] == 2
    assert letters(curate(saved(rows[9:]))) == "abxy"
    assert letters(curate(saved(rows[9:]), text_field="text")) == "axy"


def test_a_mistyped_field_stops_a_large_build_at_its_start(curate, saved, monkeypatch, inline):
    monkeypatch.setattr("prep.engine.checks.first_look._MIN_INPUT_BYTES", 0)
    monkeypatch.setattr("prep.engine.checks.where_check._RECORDS_TO_REFUSE", 100)
    with pytest.raises(prep.UsageError, match="None of 200 sampled records has the field 'scor'"):
        curate(saved(ROWS * 50), where="scor != 1")
    assert not inline.ran


@pytest.mark.parametrize(
    ("cells", "where", "kept"),
    [
        (["12,5", "1.234", "2.500,75"], "v >= 900", "bc"),
        (["800", "1.234", "950"], "v >= 900", "thousands or decimals"),
        (["$900", "$1,200.00", "$80"], "v > '$100'", "ab"),
        (["#DIV/0!", "3", "1"], "v > 2", "b"),
        (["12/31/2023", "11/5/2024"], "v >= '2/1/2024'", "Save dates as"),
        (["9:30", "10:15"], "v < '11:00'", "times as 09:30"),
        (["09:30", "12:15"], "v < '11:00'", "a"),
        (["CC-2023-50", "CC-2024-10"], "v >= 'CC-2024'", "b"),
    ],
)
def test_nothing_is_put_in_a_wrong_order(curate, tmp_path, cells, where, kept):
    rows = (f"Row {letter};{cell}" for letter, cell in zip("abc", cells, strict=False))
    (path := tmp_path / "a.csv").write_text("\n".join(["text;v", *rows]))
    if " " in kept:
        with pytest.raises(prep.UsageError, match=kept):
            curate(path, where=where)
    else:
        assert letters(curate(path, where=where)) == kept
