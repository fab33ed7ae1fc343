"""A document has an id of its own, and it comes whole or not at all."""

import gzip
import json
import tracemalloc

import pyarrow as pa
import pytest

from prep.corpus.document import CHUNK_CHARACTERS, DocumentId, into_chunks
from tests.support import text
from tests.support.files import arrow, delimited, jsonl, parquet, tar, zipped
from tests.support.reading import stream_documents

DOCUMENTS = text.documents(40)
ROWS = [{"text": document} for document in DOCUMENTS]
PLAIN = "\n\n".join(DOCUMENTS).encode()
FILES = {
    "a.txt": PLAIN,
    "a.txt.gz": gzip.compress(PLAIN),
    "wide.txt": PLAIN.decode().encode("utf-16"),
    "a.jsonl": jsonl(ROWS),
    "one line.json": json.dumps(ROWS).encode(),
    "a.csv": delimited(ROWS),
    "a.parquet": parquet(ROWS),
    "file.arrow": arrow(ROWS, pa.ipc.new_file),
    "stream.arrow": arrow(ROWS, pa.ipc.new_stream),
    "a.zip": zipped({f"{n}.txt": document for n, document in enumerate(DOCUMENTS)}),
}


@pytest.fixture
def documents_of(tmp_path):
    def read(name, data, **options):
        (tmp_path / name).write_bytes(data)
        return list(stream_documents(tmp_path / name, **options)[0])

    return read


@pytest.mark.parametrize("name", FILES)
@pytest.mark.parametrize("unit_bytes", [None, 900])
def test_ids_are_distinct(documents_of, name, unit_bytes):
    ids = [document.id for document in documents_of(name, FILES[name], unit_bytes=unit_bytes)]
    assert len(set(ids)) == len(DOCUMENTS)


@pytest.mark.parametrize(
    ("name", "data", "second"),
    [
        ("a.txt", "\u00e9\r\n\r\n\r\n  b".encode(), ("", "line", 4, 0)),
        ("a.txt.gz", gzip.compress(b"a\na\n\n\nb"), ("", "line", 5, 0)),
        ("a.jsonl", b'{"text": "a"}\n\n{"text": "b"}', ("", "line", 3, 0)),
        ("a.json", b'\n["a", "b"]', ("", "line", 2, 1)),
        ("a.csv", b'text\n"a\na"\nb', ("", "line", 4, 0)),
        ("a.parquet", parquet([{"text": None}, *ROWS[:2]]), ("", "row", 3, 0)),
        ("a.tar", tar({"b.zip": zipped({"c.txt": b"a\n\nb"})}), ("b.zip/c.txt", "line", 3, 0)),
    ],
    ids=range(7),
)
def test_an_id_says_where_the_document_starts(documents_of, name, data, second):
    assert documents_of(name, data)[1].id == DocumentId(name, *second)


def test_chunks_end_before_white_space_and_lose_nothing():
    whole = "word  \n" * 400_000 + "x" * (CHUNK_CHARACTERS + 5)
    chunks = into_chunks(whole)
    assert "".join(chunks) == whole
    assert max(map(len, chunks)) == CHUNK_CHARACTERS
    assert chunks[0].endswith("word") and chunks[1].startswith("  \nword")


def test_a_long_document_is_one_and_can_be_read_twice(documents_of):
    long = "A line.\n" * 500_000
    first, second, third = documents_of("a.txt", f"One.\n\n{long}\nTwo.".encode())
    assert (first.text, third.text) == ("One.", "Two.")
    assert "".join(second.chunks()) == "".join(second.chunks()) == long.rstrip()
    assert (second.id.number, third.id.number) == (3, 500_004)


def test_a_long_document_with_one_bad_byte_is_dropped_whole(read):
    data = b"One.\n\n" + b"Some words.\n" * 300_000 + b"caf\xe9\n\nTwo."
    documents, counts = read("a.txt", data, on_error="skip")
    assert (documents, counts.dropped) == (["One.", "Two."], {"undecodable document": 1})


@pytest.mark.slow
def test_a_huge_document_is_not_held_in_memory(documents_of):
    data = gzip.compress(b"Some words here\n" * (1 << 16)) * 100
    tracemalloc.start()
    try:
        (document,) = documents_of("a.txt.gz", data)
        size = document.size()
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert size == (100 << 20) - 1
    assert peak < 40 << 20
