"""`prep build --dry_run`."""

import functools
import gzip
import io
import json
import random

import pyarrow.feather
import pyarrow.parquet
import pytest

import prep
from prep.engine.forecast import dry_run, windows
from prep.tokenizers import loading
from tests.support import text
from tests.support.builds import run
from tests.support.files import jsonl, zipped


def test_a_small_input_is_foreseen_exactly_and_nothing_is_written(build, model, tmp_path):
    (path := tmp_path / "a.txt").write_text(text.corpus(200))
    flags = ["--tokenizer", model, "--test_fraction", 0, "--max_unknown", 1, "--dedup", "near"]
    shown = run("build", path, *flags, "--out", tmp_path / "out", "--dry_run").stdout
    assert list(tmp_path.iterdir()) == [path]
    tokens = build(path).manifest.counts.tokens["train"]
    assert f"{tokens:,} in train" in shown and "What dedup will remove" in shown


def in_one_piece(write, texts):
    data = io.BytesIO()
    write(pyarrow.table({"text": texts}), data)
    return data.getvalue()


def records(texts):
    return jsonl([{"text": document} for document in texts])


SAVED = {
    "paragraphs.txt": lambda texts: "\n\n".join(texts).encode(),
    "no_blank_line.txt": lambda texts: "\n".join(texts).encode(),
    "a.jsonl.gz": lambda texts: gzip.compress(records(texts), 1),
    "long_first.jsonl": lambda texts: records([" ".join(texts[:900]), *texts[900:]]),
    "array.json": lambda texts: json.dumps([{"text": document} for document in texts]).encode(),
    "a.parquet": functools.partial(in_one_piece, pyarrow.parquet.write_table),
    "a.arrow": functools.partial(in_one_piece, pyarrow.feather.write_feather),
    "one.zip": lambda texts: zipped({"a.jsonl": records(texts)}),
    "many.zip": lambda texts: zipped(
        {f"{place}.txt": document for place, document in enumerate(texts)}
    ),
}


@pytest.fixture(scope="module")
def growing():
    """5 MB of distinct documents, of which the first are far shorter than the last."""
    words, draw = " ".join(text.documents(300)).split(), random.Random(0)
    return [" ".join(draw.choices(words, k=20 + place // 2)) for place in range(2000)]


@pytest.mark.parametrize("name", SAVED)
def test_a_small_sample_gives_the_tokens_within_a_tenth(
    model, tmp_path, monkeypatch, growing, name
):
    monkeypatch.setattr(windows, "_WINDOWS", 4)
    (tmp_path / name).write_bytes(SAVED[name](growing))
    inputs = [{"path": tmp_path / name, "weight": 2}]
    options = {"format": "tokens", "test_fraction": 0, "max_unknown": 1}
    forecast = dry_run.estimate_build(
        prep.Config(inputs=inputs, tokenizer=model, out=tmp_path / "o", **options)
    )
    assert forecast.sampled_bytes < forecast.inputs[0].size / 2
    tokens = len(loading.load(str(model)).encode(growing).ids)
    assert forecast.counts.tokens["train"] == pytest.approx(2 * tokens, rel=0.1)


def test_it_meets_the_refusals_of_the_build(build, model, tmp_path):
    (path := tmp_path / "a.jsonl").write_bytes(jsonl([{"text": "Some text."}]))
    common = {"inputs": path, "tokenizer": model, "max_unknown": 1}
    with pytest.raises(prep.PrepError, match="score"):
        dry_run.estimate_build(prep.Config(out=tmp_path / "o", where="score > 1", **common))
    with pytest.raises(prep.UsageError, match="overwrite"):
        dry_run.estimate_build(prep.Config(out=build(path).folder, masking="span", **common))


@pytest.mark.parametrize("packed", [False, True])
def test_long_documents_count_for_their_bytes(model, tmp_path, growing, packed):
    books = [" ".join(growing[start::4]) for start in range(4)]
    for number in range(8):
        data = records(["A short one.", *books[number % 3 :]])
        (tmp_path / f"{number}.jsonl").write_bytes(gzip.compress(data, 1) if packed else data)
    options = {"format": "documents", "out": tmp_path.with_name(f"{tmp_path.name}-out")}
    forecast = dry_run.estimate_build(prep.Config(inputs=tmp_path, **options))
    size = sum(len(book) for number in range(8) for book in books[number % 3 :])
    assert not forecast.is_whole and forecast.counts.text_bytes == pytest.approx(size, rel=0.1)


def test_a_refusal_says_that_it_saw_only_the_start(tmp_path, monkeypatch, growing):
    monkeypatch.setattr(windows, "_WINDOWS", 4)
    rows = [{"text": document, "year": place} for place, document in enumerate(growing)]
    (path := tmp_path / "a.jsonl.gz").write_bytes(gzip.compress(jsonl(rows), 1))
    config = prep.Config(inputs=path, where="year > 1990", format="documents", out=tmp_path / "o")
    with pytest.raises(prep.DataError, match=r"only the start of a\.jsonl\.gz"):
        dry_run.estimate_build(config)


def test_the_disk_has_room_for_what_is_kept_aside(tmp_path, growing):
    (path := tmp_path / "a.jsonl").write_bytes(records(growing))
    options = {"inputs": path, "min_words": 1000, "format": "documents", "out": tmp_path / "o"}
    without, kept = (
        dry_run.estimate_build(prep.Config(keep_dropped=on, **options)) for on in (False, True)
    )
    assert kept.disk_bytes > without.disk_bytes + path.stat().st_size / 4
