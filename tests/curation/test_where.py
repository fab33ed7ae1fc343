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
