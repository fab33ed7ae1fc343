"""Exports, curation, mixtures and other trainers' files hold what `pinned_contents.json` says.

A library decides the bytes of Parquet and ArrayRecord, so those are pinned by their decoded rows.
An export has a digest for each column, so that a failure says what moved.
"""

import gzip
import json
from pathlib import Path

import pytest

import prep
from tests.releases.pins import STORED_MODEL, assert_pinned, digest
from tests.support import crawls, fasttext_models, text
from tests.support.builds import digests
from tests.support.exports import rows_by_split, rows_of
from tests.support.files import delimited, jsonl, tar, write

PINS = Path(__file__).with_name("pinned_contents.json")
PROSE = [document.replace(". ", ".\n", 2) for document in text.documents(90, 11, (3, 16))]


def page(number):
    paragraphs = "".join(f"<p>{line}</p>" for line in PROSE[number].splitlines())
    body = f"<nav><a href=/>Home</a></nav><main><h1>Page {number}</h1>{paragraphs}</main>"
    head = f"WARC-Type: response\r\nWARC-Target-URI: http://site{number % 3}.test/{number}\r\n"
    head += "WARC-Date: 2024-01-02T03:04:05Z\r\nContent-Type: application/http\r\n"
    status = "404 Not Found" if number % 10 == 9 else "200 OK"
    response = f"HTTP/1.1 {status}\r\nContent-Type: text/html\r\n\r\n<html><body>{body}"
    return crawls.framed(response.encode(), head.encode())


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    texts = [
        *(f"Menu\n{document}" if n % 2 else document for n, document in enumerate(PROSE[:40])),
        *(PROSE[3], PROSE[6].upper(), PROSE[8] + " Yes.", "Buy now. " * 40, text.GERMAN),
        f"{PROSE[41]} Write to jo@harbour.org.",
    ]
    web = [
        {"text": document, "id": n, "score": n / 10, "meta": {"tags": ["a", str(n)]}}
        for n, document in enumerate(texts)
    ]
    table = [
        {"title": f'No. {n}, "quoted"', "text": document, "year": 2000 + n}
        for n, document in enumerate(PROSE[42:55])
    ]
    members = {"lang=en/a.txt": "\n\n".join(PROSE[55:60]).encode(), "b.py": b"if x:\n\ty()\n"}
    files = {
        "web.jsonl": jsonl(web),
        "table.csv": delimited(table),
        "notes.tar": tar(members),
        "crawl.warc.gz": b"".join(gzip.compress(page(n), mtime=0) for n in range(60, 90)),
        "benchmark.jsonl": jsonl({"question": document} for document in PROSE[10:14]),
        "blocked.txt": b"site1.test\n",
        "classifier.bin": fasttext_models.classifier({"sea": ["ferry"], "shop": ["bench"]}),
    }
    return write(tmp_path_factory.mktemp("pinned"), files)


ALL = ["web.jsonl", "table.csv", "notes.tar", "crawl.warc.gz"]
SHARES = [{"path": "web.jsonl", "share": 0.3}, {"path": "table.csv", "share": 0.7}]
EXPORTS = {
    "parquet": {"inputs": ALL},
    "jsonl": {"inputs": ALL, "file_format": "jsonl", "validation_fraction": 0.1},
    "csv": {"inputs": ["table.csv"], "text_field": "title,text", "where": "year > 2002"},
    "warc": {"inputs": ["crawl.warc.gz"], "block_domains": "blocked.txt"},
    "warc, all text": {"inputs": ["crawl.warc.gz"], "extract": "all"},
    "gopher": {"quality": "gopher", "keep_dropped": True},
    "c4": {"quality": "c4"},
    "fineweb": {"quality": "fineweb", "language": "en", "dedup": "near", "keep_dropped": True},
    "pii": {"pii": "mask"},
    "classifier": {"classifier": "classifier.bin", "classifier_label": "sea"},
    "exclude": {"exclude": "benchmark.jsonl", "keep_dropped": True},
    "lines": {"max_line_repeats": 5, "min_words": 30, "dedup": "exact", "keep_dropped": True},
    "weight": {"inputs": [{"path": "web.jsonl", "weight": 0.5}], "keep_dropped": True},
}
ROWS = {
    "share": {"inputs": SHARES, "format": "tokens", "max_tokens": "12k"},
    "causal": {"inputs": ALL, "objective": "causal"},
    "causal, best fit": {"objective": "causal", "packing": "best_fit", "bos_token": ""},
    "megatron": {"inputs": ALL, "file_format": "megatron"},
    "bin": {"inputs": [{"path": "web.jsonl", "weight": 1.5}], "file_format": "bin"},
    "masked, in parquet": {"file_format": "parquet"},
    "text, in parquet": {"file_format": "parquet", "format": "text"},
    "tokens, in array_record": {"file_format": "array_record", "format": "tokens"},
    "curated": {"quality": "gopher", "exclude": "benchmark.jsonl", "keep_dropped": True},
}


def by_column(rows):
    """A score is rounded, since its last digits depend on the processor."""
    columns = {name: [row.get(name) for row in rows] for name in rows[0]}
    for name in columns.keys() & {"language_score", "classifier_score"}:
        columns[name] = [score and round(score, 2) for score in columns[name]]
    return " ".join(f"{name}:{digest(cells)[:6]}" for name, cells in columns.items())


def accounts(built):
    counts = json.loads(Path(built.folder, "manifest.json").read_text())["counts"]
    found = {"counts": digest({name: count for name, count in counts.items() if count})}
    for path in Path(built.folder).glob("dropped.*"):
        found["dropped"] = by_column(rows_of(path))
    return found


@pytest.mark.parametrize("name", EXPORTS)
def test_an_export_is_as_pinned(build, data, monkeypatch, name):
    monkeypatch.chdir(data)
    options = {"inputs": ["web.jsonl"], "test_fraction": 0.2} | EXPORTS[name]
    built = build(format="documents", tokenizer=None, **options)
    splits = {split: by_column(rows) for split, rows in rows_by_split(built.folder).items()}
    assert_pinned(PINS, f"documents: {name}", splits | accounts(built))


@pytest.mark.parametrize("name", ROWS)
def test_rows_are_as_pinned(build, data, monkeypatch, name):
    monkeypatch.chdir(data)
    options = {"inputs": ["web.jsonl"], "test_fraction": 0.2} | ROWS[name]
    built = build(tokenizer=STORED_MODEL, **options)
    found = {}
    for file, checksum in sorted(digests(built.folder).items()):
        if file.endswith(".parquet"):
            found[file] = by_column(rows_of(Path(built.folder, file)))
        elif ".array_record" in file:
            source = prep.data_source(built.folder, split=file.partition(".")[0], training=False)
            found[file] = digest([row["input_ids"].tolist() for row in source])
        elif ".tfrecord" in file or file.endswith((".bin", ".idx")):
            found[file] = checksum[:16]
    assert_pinned(PINS, f"rows: {name}", found | accounts(built))
