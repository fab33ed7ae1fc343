"""`cache_dir`, and the keys that decide what is the same work."""

import importlib.metadata
import os
import random
import subprocess
import time

import pytest

import prep
from prep.runners import keys
from tests.support import faults, text
from tests.support.builds import Interrupted, command, digests
from tests.support.files import jsonl, write

DOCUMENTS = [f"Menu\n{document}" for document in text.documents(90)]
CLEANING = {"format": "tokens", "dedup": "near", "max_line_repeats": 20, "min_words": 12}


@pytest.fixture
def corpus(tmp_path, small_units):
    rows = [{"text": document, "n": n} for n, document in enumerate(DOCUMENTS)]
    folder = write(tmp_path / "in", {"b.jsonl": jsonl(rows[:50]), "c.jsonl": jsonl(rows[40:80])})
    time.sleep(0.05)  # A file that was only just written is checksummed each time.
    return folder


@pytest.fixture
def cached(build, inline, tmp_path):
    """Builds with the cache and without, which must agree. Returns the kinds of task that ran."""

    def run(inputs, **options):
        expected = digests(build(inputs, **options).folder)
        inline.ran.clear()
        assert digests(build(inputs, cache_dir=tmp_path / "cache", **options).folder) == expected
        return [task.split("-")[0] for task in inline.ran]

    return run


@pytest.mark.parametrize(
    "other",
    [
        {"max_encoder_length": 32},
        {"tokenizer": None},
        {"max_tokens": 900, "test_fraction": 0.2},
        {"format": "documents", "tokenizer": None},
    ],
    ids=str,
)
def test_a_later_build_reads_no_input_and_runs_no_step(
    cached, build, corpus, tmp_path, monkeypatch, other
):
    assert {"read", "dedup", "max_line_repeats"} <= set(cached(corpus, **CLEANING))
    assert not {"read", "dedup", "max_line_repeats"} & set(cached(corpus, **CLEANING | other))

    def guarded(path, *arguments, real=open, **options):
        assert not str(path).startswith(str(corpus))
        return real(path, *arguments, **options)

    monkeypatch.setattr("builtins.open", guarded)
    build(corpus, cache_dir=tmp_path / "cache", **CLEANING | other)


@pytest.mark.parametrize("masks", ["keep", "mask"])
@pytest.mark.parametrize(
    "other",
    [
        {"min_words": 20},
        {"where": "n > 9 and words > 9"},
        {"where": None, "keep_dropped": True, "format": "documents", "tokenizer": None},
        {"quality": "gopher", "quality_limits": {"word_count": {"min": 9}}, "signals": True},
        {"language": "all", "steps": [lambda document: prep.Edit(text=document.text.upper())]},
    ],
    ids=lambda other: " ".join(other),
)
def test_another_step_or_limit_reads_no_input(cached, corpus, other, masks):
    options = {"format": "tokens", "pii": masks, "where": "n > 5", "min_words": 12}
    assert "read" in cached(corpus, **options)
    assert "read" not in cached(corpus, **options | other)


def test_steps_run_only_on_an_added_file_and_from_the_one_that_changed(cached, corpus):
    options = {"format": "tokens", "language": "all", "where": "n > 5"}
    units = cached(corpus, **options).count("step") // 2
    assert cached(corpus, **options | {"where": "n > 9"}).count("step") == units > 1
    write(corpus, {"a.jsonl": jsonl([{"text": DOCUMENTS[-1], "n": 99}])})
    assert cached(corpus, **options).count("step") == 2


def test_a_plain_build_is_the_same_from_a_cache(cached, corpus):
    assert "read" in cached(corpus, format="tokens")
    assert "read" not in cached(prep.Source(corpus, weight=2), format="text")


def test_an_address_in_an_unused_field_leaves_the_manifest_the_same(cached, saved):
    rows = [{"text": document, "by": "jo@harbour.org"} for document in DOCUMENTS]
    assert "read" in cached(saved(rows), format="tokens", pii="mask")


def test_only_an_added_file_is_read_and_dedup_spans_all(cached, corpus):
    cached(corpus, **CLEANING)
    write(corpus, {"a.jsonl": jsonl({"text": document} for document in DOCUMENTS[78:82])})
    assert cached(corpus, **CLEANING).count("read") == 1


def test_an_edit_that_keeps_the_size_and_the_time_is_seen(cached, corpus):
    cached(corpus, **CLEANING)
    path = corpus / "b.jsonl"
    before = path.stat()
    path.write_bytes(path.read_bytes().replace(b"the", b"thy"))
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert "read" in cached(corpus, **CLEANING)


def test_another_release_shares_nothing(cached, corpus, monkeypatch):
    cached(corpus, **CLEANING)
    monkeypatch.setattr("prep.engine.job.cache.product_key", lambda: "other")
    assert "read" in cached(corpus, **CLEANING)


def test_a_step_is_not_taken_from_another_sources_work(cached, corpus):
    inputs = [corpus / "b.jsonl", prep.Source(corpus / "c.jsonl", min_words=40)]
    inputs.append(prep.Source(write(corpus, {"d.txt": b"Short."}) / "d.txt", min_words="none"))
    cached(inputs, max_line_repeats=20)
    assert "min_words" in cached(inputs, max_line_repeats=20, min_words=40)


@pytest.fixture
def upgrade(monkeypatch):
    """upgrade(library) makes it seem that another release of that is installed."""

    def pretend(library, real=importlib.metadata.version):
        monkeypatch.setattr(
            "importlib.metadata.version", lambda name: "999" if name == library else real(name)
        )
        keys.installation.cache_clear()

    yield pretend
    keys.installation.cache_clear()


@pytest.mark.parametrize(("library", "is_read"), [("turbohtml", True), ("gcsfs", False)])
def test_an_upgrade_that_may_change_the_bytes_spoils_a_cache(
    cached, corpus, upgrade, library, is_read
):
    cached(corpus, **CLEANING)
    upgrade(library)
    assert ("read" in cached(corpus, **CLEANING)) == is_read


def test_such_an_upgrade_starts_an_unfinished_build_again(build, inline, corpus, tmp_path, upgrade):
    inline.stop_after = 3
    with pytest.raises(Interrupted):
        build(corpus, out=tmp_path / "out", **CLEANING)
    finished, inline.ran, inline.stop_after = inline.ran, [], None
    upgrade("sentencepiece")
    build(corpus, out=tmp_path / "out", **CLEANING)
    assert inline.ran[:3] == finished


def test_damage_is_made_again_and_the_users_files_stay(cached, corpus, tmp_path):
    write(tmp_path / "cache", {"mine.txt": b"Mine.", "a.partial": b"Mine too."})
    rng = random.Random(0)
    for _ in range(5):
        cached(corpus, **CLEANING)
        files = sorted((tmp_path / "cache").glob(".prep-cache/*/*"))
        for path in rng.sample(files, len(files) // 3):
            faults.damage(path, rng)
    assert {path.name for path in (tmp_path / "cache").iterdir()} == {
        "mine.txt",
        "a.partial",
        ".prep-cache",
    }


CHANGES = [
    {"min_words": 30},
    {"dedup": "exact"},
    {"max_line_repeats": 95},
    {"random_seed": 1},
    {"where": "n > 9"},
    {"id_field": "n"},
    {"language_field": "n"},
    {"substitute_newline": " x "},
    {"test_fraction": 0.3},
    {"max_tokens": 1200},
    {"source": {"name": "zz"}},
    {"source": {"weight": 2}},
    {"source": {"share": 0.5}},
    {"source": {"split": "test"}},
    {"source": {"min_words": 25}},
    {"source": {"substitute_newline": " y "}},
]


@pytest.mark.parametrize("seed", range(4))
def test_whatever_changes_the_bytes_changes_the_key(cached, build, corpus, tmp_path, seed):
    rng, options, source = random.Random(seed), dict(CLEANING), {}

    def inputs():
        return [prep.Source(corpus / "b.jsonl", **source), corpus / "c.jsonl"]

    for change in rng.sample(CHANGES, 6):
        before = build(inputs(), **options)
        source = change.get("source", source)
        options |= {name: value for name, value in change.items() if name != "source"}
        cached(inputs(), **options)
        if build(inputs(), **options).shard_digests() != before.shard_digests():
            with pytest.raises(prep.UsageError, match="holds another dataset"):
                build(inputs(), out=before.folder, **options)


@pytest.mark.slow
def test_two_builds_share_a_cache_at_once(corpus, model, tmp_path):
    common = [corpus, "--tokenizer", model, "--max_unknown", 1, "--format", "tokens"]
    common += ["--dedup", "near", "--cache_dir", tmp_path / "cache"]
    running = [
        subprocess.Popen(command("build", *common, "--out", tmp_path / name)) for name in "ab"
    ]
    assert [process.wait(300) for process in running] == [0, 0]
    assert digests(tmp_path / "a") == digests(tmp_path / "b")
