"""`prep stats`."""

import json
import os
import random

import numpy as np
import pytest
import yaml

import prep
from tests.support import text
from tests.support.builds import run
from tests.support.files import delimited, jsonl, parquet
from tests.support.huggingface import WORDPIECES, ids_of, library
from tests.support.text import ROOT, processor

pytestmark = pytest.mark.slow

ENGLISH = [f" {d}\nEnd. " for d in text.documents(80)]
CHINESE = [text.chinese(50 + n, n) for n in range(40)]


@pytest.fixture
def languages(tmp_path):
    (folder := tmp_path / "data").mkdir()
    (folder / "en.jsonl").write_bytes(jsonl({"text": t} for t in [*ENGLISH, " ", None]))
    (folder / "zh.jsonl").write_bytes(jsonl({"text": t} for t in CHINESE))
    return folder


@pytest.fixture(scope="module")
def fallback(tmp_path_factory):
    path = tmp_path_factory.mktemp("fallback") / "fallback.model"
    run("vocab", text.SAMPLE, "--out", path, "--vocab_size", 600)
    assert "--overwrite" in run("vocab", text.SAMPLE, "--out", path, status=2).stderr
    return path


def measured(inputs, **options):
    return {
        (r["group"], r["tokenizer"]): r for r in prep.stats(prep.Config(inputs=inputs, **options))
    }


def test_figures_equal_a_plain_loop_and_unknowns_never_win(languages, model, fallback):
    rows = measured(languages / "*.jsonl", tokenizer=[model, fallback])
    for group, documents in {"en": ENGLISH, "zh": CHINESE}.items():
        for path in (model, fallback):
            row, lengths = (
                rows[group, path.name],
                [len(i) for i in processor(path).encode(documents)],
            )
            size = sum(len(document.encode()) for document in documents)
            assert (row["documents"], row["bytes"], row["tokens"]) == (
                len(documents),
                size,
                sum(lengths),
            )
            assert row["tokens_per_byte_low"] < sum(lengths) / size < row["tokens_per_byte_high"]
            assert row["tokens_p90"] == np.percentile(lengths, 90, method="inverted_cdf")
            built = processor(path).encode(
                [document.replace("\n", " ").rstrip() for document in documents]
            )
            assert row["estimated_tokens"] == sum(map(len, built)) and not row["sampled"]
    lossy, whole = rows["zh", model.name], rows["zh", fallback.name]
    assert lossy["tokens_per_byte"] < whole["tokens_per_byte"]
    assert (lossy["unknown_byte_share"], lossy["flagged"], lossy["best"]) == (1, True, False)
    assert (whole["fallback_byte_share"], whole["flagged"], whole["best"]) == (1, False, True)


def test_hugging_face_tokenizers_equal_their_library(languages, hub_model):
    paths = [hub_model(f"FacebookAI/{name}") for name in ("xlm-roberta-base", "roberta-base")]
    rows = measured(languages, tokenizer=paths)
    for path in paths:
        assert rows["data", path]["tokens"] == sum(
            map(len, ids_of(library(path), ENGLISH + CHINESE))
        )


def test_unknown_bytes_under_wordpiece(tmp_path):
    (tmp_path / "vocab.txt").write_text(WORDPIECES)
    (tmp_path / "a.txt").write_text("the cats purr. \u4e2d")
    (row,) = measured(tmp_path / "a.txt", tokenizer=tmp_path / "vocab.txt").values()
    assert (row["tokens"], row["unknown_byte_share"] * row["bytes"]) == (6, 7)


def test_a_language_field_and_the_cap(tmp_path, model):
    rows = [
        {"text": t, "meta": {"lang": lang}}
        for lang, texts in (("en", ENGLISH), ("zh", CHINESE))
        for t in texts
    ]
    (tmp_path / "a.parquet").write_bytes(parquet([*rows, {"text": "Hm.", "meta": {"lang": None}}]))
    by_group = measured(tmp_path, tokenizer=model, language_field="meta.lang", max_documents=10)
    assert {group: row["documents"] for (group, _), row in by_group.items()} == {
        "en": 10,
        "zh": 10,
        "unknown": 1,
    }
    assert by_group["en", model.name]["bytes"] == sum(map(len, ENGLISH[:10]))


@pytest.mark.parametrize(
    ("name", "save"),
    [
        ("a.jsonl", jsonl),
        ("a.parquet", parquet),
        ("a.csv", delimited),
        ("a.txt", lambda rows: "\n\n".join(row["text"] for row in rows).encode()),
    ],
)
def test_estimates_are_near_the_real_build(build, tmp_path, model, name, save):
    (path := tmp_path / name).write_bytes(save([{"text": d} for d in text.documents(4000)]))
    (row,) = measured(path, tokenizer=model, max_documents=500).values()
    manifest = build(path, max_encoder_length=512, substitute_newline="").manifest
    assert row["sampled"] and row["estimated_tokens"] == pytest.approx(
        manifest.counts.tokens_read, rel=0.08
    )
    assert row["estimated_records"] == pytest.approx(manifest.counts.records["train"], rel=0.08)
    assert row["estimated_disk_bytes"] == pytest.approx(manifest.shards[0].size, rel=0.15)


def test_the_fineweb_config_reads_little_of_a_hub_with_that_layout(hub, tmp_path):
    names = yaml.safe_load((ROOT / "configs/fineweb2_hq.yaml").read_text())["hub_config"]
    rows = [
        {"text": d, "embeddings": random.Random(0).randbytes(2000)} for d in text.documents(300)
    ]
    data = parquet(rows, row_group_size=100, use_dictionary=False, compression="none")
    configs = [
        {"config_name": n, "data_files": [{"split": "train", "path": f"{n}/*"}]}
        for n in [*names, "other"]
    ]
    files = {f"{name}/000_{n:05}.parquet": data for name in [*names, "other"] for n in range(5)}
    hub.add(
        "epfml/FineWeb2-HQ",
        files | {"README.md": f"---\n{yaml.safe_dump({'configs': configs})}---\n"},
    )
    hub.add("meta-llama/Llama-3.1-8B", {"vocab.txt": WORDPIECES})
    run("stats", "--config", "fineweb2_hq", "--max_documents", 20, "--json", tmp_path / "a.json")
    figures = json.loads((tmp_path / "a.json").read_text())
    assert len(set(names)) == 20 and [(r["group"], r["documents"]) for r in figures] == [
        (n, 20) for n in sorted(names)
    ]
    assert figures[0]["estimated_tokens"] == pytest.approx(
        figures[0]["tokens"] * 1500 / 20, rel=0.25
    )
    assert hub.sent < 0.05 * 20 * 5 * len(data) and not hub.requests("other")


def test_a_field_that_is_no_language_is_refused(tmp_path, model):
    (tmp_path / "a.jsonl").write_bytes(jsonl({"text": "a", "id": n} for n in range(10_001)))
    with pytest.raises(prep.UsageError, match="limit of 10,000 languages"):
        measured(tmp_path, tokenizer=model, language_field="id")


def test_a_pipe_is_written_to_and_not_replaced(languages, model, tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    reader = os.open(pipe, os.O_RDONLY | os.O_NONBLOCK)
    run("stats", languages, "--tokenizer", model, "--json", pipe)
    assert json.loads(os.read(reader, 1 << 16))[0]["group"] == "data" and pipe.is_fifo()
    os.close(reader)


@pytest.mark.parametrize("newline", [" ", ""])
def test_estimates_follow_the_newline_rule_of_a_build(build, tmp_path, model, newline):
    (path := tmp_path / "a.txt").write_text(text.corpus(100).replace(" the ", "\nthe "))
    built = build(path, tokenizer=None, format="tokens", substitute_newline=newline)
    (row,) = measured(path, tokenizer=built.folder, substitute_newline=newline).values()
    assert row["estimated_tokens"] == built.manifest.counts.tokens_read
    assert (row["tokens"] > row["estimated_tokens"]) == bool(newline)
