"""`prep build --dry_run`."""

import gzip

import pytest

import prep
from prep.engine import forecast
from tests.support import text
from tests.support.builds import run
from tests.support.files import jsonl


def test_a_small_input_is_foreseen_exactly_and_nothing_is_written(build, model, tmp_path):
    (path := tmp_path / "a.txt").write_text(text.corpus(200))
    flags = ["--tokenizer", model, "--test_fraction", 0, "--max_unknown", 1, "--dedup", "near"]
    shown = run("build", path, *flags, "--out", tmp_path / "out", "--dry_run").stdout
    assert list(tmp_path.iterdir()) == [path]
    tokens = build(path).manifest.counts.tokens["train"]
    assert f"{tokens:,} in train" in shown and "What dedup will remove" in shown


@pytest.mark.slow
def test_the_tokens_of_large_inputs_are_within_a_tenth(build, model, tmp_path):
    documents = text.documents(3000) * 10
    (tmp_path / "a.txt").write_text("\n\n".join(documents))
    rows = jsonl([{"text": one} for one in documents])
    (tmp_path / "b.jsonl.gz").write_bytes(gzip.compress(rows, 1))
    inputs = [tmp_path / "a.txt", {"path": tmp_path / "b.jsonl.gz", "weight": 2}]
    options = {"format": "tokens", "test_fraction": 0, "max_unknown": 1}
    found = forecast.of(prep.Config(inputs=inputs, tokenizer=model, out=tmp_path / "o", **options))
    assert found.sampled_bytes < sum(one.size for one in found.inputs)
    tokens = build(inputs, **options).manifest.counts.tokens["train"]
    assert found.counts.tokens["train"] == pytest.approx(tokens, rel=0.1)


def test_it_meets_the_refusals_of_the_build(build, model, tmp_path):
    (path := tmp_path / "a.jsonl").write_bytes(jsonl([{"text": "Some text."}]))
    common = {"inputs": path, "tokenizer": model, "max_unknown": 1}
    with pytest.raises(prep.PrepError, match="score"):
        forecast.of(prep.Config(out=tmp_path / "o", where="score > 1", **common))
    with pytest.raises(prep.UsageError, match="overwrite"):
        forecast.of(prep.Config(out=build(path).folder, masking="span", **common))
