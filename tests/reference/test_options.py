"""Every option takes effect wherever it is accepted, and what takes effect is part of the keys.

A new option fails the first test until it has a case here, or is listed as shaping no dataset.
"""

import dataclasses
import itertools
from pathlib import Path

import pytest

import prep
from tests.steps.quality.texts import shuffled_prose
from tests.support import crawls, pdfs, text
from tests.support.builds import digests
from tests.support.fasttext_models import classifier
from tests.support.files import jsonl, write
from tests.support.topics import about

# These say where, with what or whether a dataset is built, and not what it holds.
SHAPE_NO_DATASET = {
    *("out", "overwrite", "work_dir", "cache_dir", "max_unknown", "max_documents"),
    *("workers", "memory", "runner", "scheduler", "cluster", "beam_options"),
}
FORMATS = {
    "masked": {},
    "tokens": {"format": "tokens"},
    "text": {"format": "text"},
    "causal": {"objective": "causal"},
    "unpacked": {"file_format": "mds"},
    "flat": {"file_format": "megatron"},
    "documents": {"format": "documents", "file_format": "jsonl", "tokenizer": None},
}


@dataclasses.dataclass
class Case:
    """A value of an option, and an input and other options with which it changes the result."""

    value: object
    path: str = "pages.jsonl"
    beside: dict = dataclasses.field(default_factory=dict)
    source: dict = dataclasses.field(default_factory=dict)
    other_input: str | None = None


SCORED = {"classifier": "a.bin", "classifier_label": "sea", "where": "classifier_score > 0.6"}
BALANCED = {"language_field": "lang", "temperature": 5}
CASES = {
    "inputs": Case(["table.csv"]),
    "path": Case("table.csv"),
    "listed_files": Case("1", "list/crawl.paths"),
    "format": Case("text"),
    "objective": Case("causal"),
    "file_format": Case("parquet"),
    "tokenizer": Case(text.ROOT / "tests/fixtures/v1/masked/spiece.model"),
    "vocab_size": Case(450, beside={"tokenizer": None}),
    "bos_token": Case(""),
    "eos_token": Case("<s>"),
    "max_encoder_length": Case(32),
    "max_predictions_per_seq": Case(2),
    "masked_lm_prob": Case(0.05),
    "masking": Case("token"),
    "mask_replacements": Case("1,0,0"),
    "packing": Case("document"),
    "dupe_factor": Case(2),
    "input_format": Case("text"),
    "document_separator": Case("---", "notes.txt"),
    "documents": Case("line", "notes.txt"),
    "extract": Case("all", "page.html"),
    "crawl_pdfs": Case(True, "crawl.warc"),
    "substitute_newline": Case(" and "),
    "text_field": Case("title"),
    "csv_header": Case(False, "table.csv", {"text_field": "1"}),
    "csv_quoting": Case("none", "table.csv"),
    "language_field": Case("lang", "mislabelled.jsonl", {"quality": "gopher"}),
    "hub_config": Case("second", "repository"),
    "hub_split": Case("train", "split"),
    "encoding": Case("latin-1", "notes.txt"),
    "on_error": Case("replace", "damaged.txt", {"on_error": "skip"}),
    "id_field": Case("url"),
    "pii": Case("mask"),
    "block_domains": Case("domains.txt"),
    "language": Case("en"),
    "min_language_score": Case(0.99, beside={"language": "de,en"}),
    "language_model": Case("languages.bin", beside={"language": "de"}),
    "classifier": Case("b.bin", beside=SCORED),
    "classifier_label": Case("shop", beside=SCORED),
    "where": Case("lang == en"),
    "transform": Case("string:capwords"),
    "max_line_repeats": Case(5),
    "min_words": Case(30),
    "quality": Case("gopher"),
    "quality_limits": Case({"word_count": {"min": 2}}, beside={"quality": "gopher"}),
    "quality_reference": Case(
        "good.jsonl", "icelandic.jsonl", {"quality": "gopher", "language_field": "lang"}
    ),
    "signals": Case(True, "counted.jsonl", {"where": "word_count > 30"}),
    "exclude": Case("benchmark.jsonl"),
    "dedup": Case("exact"),
    "dedup_against": Case(
        "split/train.jsonl", beside={"dedup": "near", "dedup_against": "more.jsonl"}
    ),
    "dedup_spans": Case(100),
    "like": Case("sea.jsonl", "topics.jsonl", {"like": "shop.jsonl", "keep_top": 0.3}),
    "keep_top": Case(0.3, beside={"keep_top": 0.6, "rank_by": "words"}),
    "rank_by": Case("lowest words", beside={"keep_top": 0.5, "rank_by": "words"}),
    "steps": Case([{"min_words": 30}]),
    "keep_dropped": Case(True, beside={"min_words": 30}),
    "max_tokens": Case(1000),
    "test_fraction": Case(0.3),
    "validation_fraction": Case(0.3),
    "split_by": Case("title", beside={"test_fraction": 0.3}),
    "temperature": Case(5, beside={"language_field": "lang"}),
    "max_repeats": Case(1, beside=BALANCED),
    "random_seed": Case(1, beside={"test_fraction": 0.3}),
    "shard_size": Case("1kB", other_input="table.csv"),
    "weight": Case(0.5),
    "share": Case(0.4, other_input="more.jsonl"),
    "split": Case("test", other_input="more.jsonl"),
    "name": Case("other", beside={"min_words": 30, "keep_dropped": True}),
}
OF_JOBS = {field.name for field in dataclasses.fields(prep.Config)} - SHAPE_NO_DATASET
OF_SOURCES = {field.name for field in dataclasses.fields(prep.Source)}
PLACES = [(name, "job") for name in sorted(OF_JOBS)] + [(n, "source") for n in sorted(OF_SOURCES)]

_CARD = """---
configs:
- {config_name: first, data_files: a.jsonl, default: true}
- {config_name: second, data_files: b.jsonl}
---
"""


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    prose = text.documents(60)
    texts = [f"Menu\n{document}" for document in prose[:40]]
    texts += [texts[0], "Ask jo@harbour.org about the ferry.", "A bench.", text.GERMAN]
    pages = [
        {"text": own, "title": f"No{n}", "lang": "en" if n % 9 else "de", "url": f"//s{n % 2}.org"}
        for n, own in enumerate(texts)
    ]
    first, second = (jsonl({"text": own} for own in part) for part in (prose[:9], prose[9:]))
    files = {
        "pages.jsonl": jsonl(pages),
        "more.jsonl": second,
        "counted.jsonl": jsonl(page | {"word_count": 99} for page in pages),
        "table.csv": b'1\n"The ferry leaves at seven."\n"It is late."\n',
        "notes.txt": "Caf\u00e9 one.\nTwo.\n\nThree.\n---\nFour.".encode(),
        "damaged.txt": b"Whole.\n\nBro\xffken.",
        "page.html": f"<nav><a href=/>Home</a></nav><main><p>{text.ENGLISH}</p></main>".encode(),
        "crawl.warc": crawls.record("<p>A page.")
        + crawls.record(
            pdfs.pdf(pdfs.column(text.ENGLISH)), http={"Content-Type": "application/pdf"}
        ),
        "list/crawl.paths": b"a.jsonl\nb.jsonl\n",
        "repository/README.md": _CARD.encode(),
        **{f"{folder}/a.jsonl": first for folder in ("list", "repository")},
        **{f"{folder}/b.jsonl": second for folder in ("list", "repository")},
        "split/train.jsonl": first,
        "split/test.jsonl": second,
        "benchmark.jsonl": jsonl([{"question": prose[3]}]),
        "topics.jsonl": jsonl({"text": own} for own in about("sea", 60) + about("shop", 60)),
        **{
            f"{topic}.jsonl": jsonl({"text": own} for own in about(topic, 60, seed=1))
            for topic in ("sea", "shop")
        },
        "good.jsonl": jsonl({"text": own} for own in shuffled_prose("is", 70)),
        "icelandic.jsonl": jsonl(
            {"text": own, "lang": "is"} for own in shuffled_prose("is", 9, seed=1) + prose[:9]
        ),
        "mislabelled.jsonl": jsonl(
            page | {"lang": "de"} if n % 2 else page for n, page in enumerate(pages)
        ),
        "domains.txt": b"s1.org\n",
        "a.bin": classifier({"sea": ["ferry.", "the"], "shop": ["bench.", "A"]}),
        "b.bin": classifier({"sea": ["bench.", "A"], "shop": ["ferry.", "the"]}),
        "languages.bin": classifier({"de": ["bench.", "A"], "en": ["ferry.", "the"]}),
    }
    return write(tmp_path_factory.mktemp("options"), files)


def result(folder):
    """All but the files that only describe a dataset, and the masks that a reader then makes."""
    described = ("manifest.json", "dataset_info.json", "features.json", "tokenizer_config.json")
    found = {name: digest for name, digest in digests(folder).items() if name not in described}
    settings = prep.Manifest.read(folder).settings
    if settings["format"] in ("tokens", "text") and settings["objective"] == "mlm":
        rows = itertools.islice(prep.data_source(folder, training=False), 8)
        found["masks"] = [row["input_ids"].tolist() for row in rows]
    return found


def test_every_option_has_a_case():
    assert CASES.keys() == OF_JOBS | OF_SOURCES


def jobs(name, place, format):
    """The options of a job without the case's value, and with it."""
    case = CASES[name]
    others = [case.other_input] if case.other_input else []
    without = FORMATS[format] | case.beside | {"inputs": [{"path": case.path}, *others]}
    if place == "job":
        return without, without | {name: case.value}
    return without, without | {"inputs": [{"path": case.path, name: case.value}, *others]}


def is_refused(options):
    try:
        prep.Config(**options)
    except prep.UsageError:
        return True
    return False


@pytest.mark.parametrize(("name", "place"), PLACES)
def test_an_option_is_accepted_somewhere(name, place):
    assert not all(is_refused(jobs(name, place, format)[1]) for format in FORMATS)


def accepted():
    for (name, place), format in itertools.product(PLACES, FORMATS):
        without, with_it = jobs(name, place, format) if name in CASES else ({}, {})
        is_implied = (name, format) in {("objective", "flat"), ("masking", "unpacked")}
        if without != with_it and not is_implied and not is_refused(with_it):
            is_quick = format == "documents"
            yield pytest.param(name, place, format, marks=() if is_quick else pytest.mark.slow)


@pytest.mark.parametrize(("name", "place", "format"), list(accepted()))
def test_it_changes_the_result_and_the_keys(
    build, data, tmp_path, monkeypatch, name, place, format
):
    monkeypatch.chdir(data)
    monkeypatch.setattr("prep.inputs.units.MIN_UNIT_BYTES", 6000)
    without, with_it = jobs(name, place, format)
    before = build(**without, cache_dir=tmp_path / "cache").folder
    after = result(build(**with_it).folder)
    assert after != result(before)
    assert after == result(build(**with_it, cache_dir=tmp_path / "cache").folder)
    with pytest.raises(prep.UsageError, match="holds another dataset"):
        build(**with_it, out=Path(before))
