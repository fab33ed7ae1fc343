"""All the steps at once: their accounts, and the same bytes however they are run."""

import json
import os

import pytest

import prep
from prep.dataset import funnel_report
from prep.tokenizers import training
from tests.support import text
from tests.support.builds import Interrupted, digests, run
from tests.support.files import jsonl

GOOD = text.documents(80, sentences=(15, 20))
BENCHMARK = "Which planet is not larger than Earth, although its day lasts 243 of ours?"
PAGES = [
    *({"text": f"Menu\n{body}", "score": 1} for body in GOOD),
    *({"text": f"{body} Shared.", "score": 1} for body in GOOD[:7]),
    *({"text": f"Unwanted {number}", "score": 0} for number in range(6)),
    *({"text": f"Spam {number}", "score": 1} for number in range(5)),
    *({"text": f"Short {number}", "score": 1} for number in range(4)),
    *({"text": f"#tag {number} " * 60, "score": 1} for number in range(3)),
    *({"text": f"{body} {BENCHMARK}", "score": 1} for body in GOOD[:2]),
]


@pytest.fixture
def options(tmp_path, monkeypatch, model):
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    (tmp_path / "pages.jsonl").write_bytes(jsonl(PAGES))
    (tmp_path / "benchmark.txt").write_text(BENCHMARK)
    (tmp_path / "spam.py").write_text("def drop(text): return None if 'Spam' in text else text")
    return {
        "inputs": [str(tmp_path / "pages.jsonl")],
        "tokenizer": str(model),
        "format": "tokens",
        "max_encoder_length": 64,
        "test_fraction": 0,
        "where": "score > 0",
        "transform": "spam:drop",
        "max_line_repeats": 10,
        "min_words": 5,
        "quality": "gopher",
        "exclude": str(tmp_path / "benchmark.txt"),
        "dedup": "near",
        "max_tokens": "15k",
    }


def test_the_funnel_adds_up(build, options, small_units):
    counts = build(**options).manifest.counts
    assert [row[:2] for row in funnel_report.funnel(counts)[1:]] == [
        ["read", "107"],
        ["where", "-6"],
        ["transform", "-5"],
        ["max_line_repeats (80 lines)", "0"],
        ["min_words", "-4"],
        ["quality", "-3"],
        ["exclude", "-2"],
        ["dedup", "-7"],
        ["max_tokens", str(counts.documents - 80)],
        ["written", str(counts.documents)],
    ]
    assert counts.bytes_in == sum(len(page["text"].strip()) for page in PAGES)
    assert counts.bytes_in - counts.bytes_removed.total() == counts.text_bytes


def test_a_build_resumes_after_each_task(build, options, inline, tmp_path, monkeypatch):
    monkeypatch.setattr("prep.inputs.units.MIN_UNIT_BYTES", 30_000)
    expected, tasks = digests(build(**options).folder), list(inline.ran)
    inline.ran.clear()
    for count in range(1, len(tasks)):
        inline.stop_after = count
        with pytest.raises(Interrupted):
            build(**options, out=tmp_path / "out")
    inline.stop_after = None
    assert digests(build(**options, out=tmp_path / "out").folder) == expected
    assert inline.ran == tasks


def test_the_size_of_tables_does_not_show(build, options, request):
    expected = digests(build(**options).folder)
    request.getfixturevalue("tiny_tables")
    assert digests(build(**options).folder) == expected


def test_a_trained_vocabulary_sees_only_what_is_kept(build, options, monkeypatch):
    seen, train = [], training.train
    monkeypatch.setattr(
        training, "train", lambda lines, *rest: seen.extend(lines) or train(lines, *rest)
    )
    build(**options | {"tokenizer": None})
    assert sorted(" ".join(seen).split()) == sorted(" ".join(GOOD).split())


@pytest.mark.slow
def test_flags_and_beam_in_a_bucket(build, options, bucket):
    expected = digests(build(**options).folder)
    flags = [f"--{name}={value}" for name, value in options.items() if name != "inputs"]
    done = run("build", *options["inputs"], *flags, "--out", "flags")
    assert digests("flags") == expected and "Funnel" in done.stdout
    beam = ["--runner", "beam", "--beam_options", "runner=FnApiRunner"]
    run("build", *options["inputs"], *flags, *beam, "--out", "gs://bucket/out")
    assert bucket.digests("out") == expected


@pytest.mark.slow
def test_tfds_build(build, options):
    config = json.dumps(options | {"name": "mine"})
    flags = ["--imports", "tfds_builders", "--data_dir", "tfds", "--config", config]
    run("build", "local_text", *flags, program="tfds")
    assert prep.Manifest.read("tfds/local_text/mine/1.0.0") == build(**options).manifest


@pytest.mark.slow
def test_prep_vocab_trains_what_a_build_would(build, options):
    built = build(**options | {"tokenizer": None})
    names = ("where", "transform", "max_line_repeats", "min_words", "quality", "exclude", "dedup")
    os.mkdir("vocab")
    flags = [f"--{name}={options[name]}" for name in (*names, "test_fraction")]
    run("vocab", *options["inputs"], *flags, "--out", "vocab/spiece.model")
    assert digests("vocab").items() < digests(built.folder).items()
