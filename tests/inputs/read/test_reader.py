"""Every input format gives the same documents."""

import gzip
import json

import pyarrow as pa
import pytest

from tests.support import text
from tests.support.files import COMPRESSORS, arrow, delimited, jsonl, parquet, tar, zipped

DOCUMENTS = [*text.documents(60), 'A "quoted" caf\u00e9,\nwith; a\ttab.']
ROWS = [{"id": n, "text": document} for n, document in enumerate(DOCUMENTS)]
PLAIN = "\n\n".join(DOCUMENTS).encode()
STORIES = {f"./stories/{n}.txt": d.encode() for n, d in enumerate(DOCUMENTS)}
FILES = {
    "a.jsonl": jsonl(ROWS),
    "lines.json": jsonl(ROWS),
    "unnamed": jsonl(ROWS),
    "array.json": json.dumps(ROWS).encode(),
    "indented.jsonl": json.dumps(ROWS, indent=2).encode(),
    "strings.json": json.dumps(DOCUMENTS).encode(),
    "wrapped.json": json.dumps({"version": 1, "data": ROWS}).encode(),
    "a.csv": delimited(ROWS),
    "a.tsv": delimited(ROWS, delimiter="\t"),
    "a.parquet": parquet(ROWS),
    "part-0": parquet(ROWS),
    "file.arrow": arrow(ROWS, pa.ipc.new_file),
    "stream.arrow": arrow(ROWS, pa.ipc.new_stream),
    "a.tar": tar(STORIES),
    "a.tgz": gzip.compress(tar(STORIES)),
    "a.zip": zipped(STORIES | {"__MACOSX/._0.txt": b"junk", "cover.png": b"junk"}),
    "mixed.tar.zst": COMPRESSORS["zst"](
        tar(
            {
                "a.jsonl.gz": gzip.compress(jsonl(ROWS[:9])),
                "b.zip": zipped({"c.parquet": parquet(ROWS[9:])}),
            }
        )
    ),
    "a.zip.gz": gzip.compress(zipped(STORIES)),
    "misnamed.txt": gzip.compress(PLAIN),
    **{f"a.txt.{end}": pack(PLAIN[:999]) + pack(PLAIN[999:]) for end, pack in COMPRESSORS.items()},
}


@pytest.mark.parametrize("name", FILES)
def test_documents_whole_or_in_parts(read, name, monkeypatch):
    assert read(name, FILES[name])[0] == DOCUMENTS
    assert read(name.upper(), FILES[name], unit_bytes=1500)[0] == DOCUMENTS
    monkeypatch.setattr("prep.inputs.read.streams.byte_streams.MAX_BLOCK_BYTES", 52)
    monkeypatch.setattr("prep.inputs.read.streams.byte_streams.FIRST_BLOCK_BYTES", 1500)
    assert read(name, FILES[name])[0] == DOCUMENTS


def test_the_records_are_the_same_from_every_format(build, tmp_path):
    expected = build(PLAIN.decode(), format="tokens").shard_digests()
    for name, data in FILES.items():
        (tmp_path / name).write_bytes(data)
        assert build(tmp_path / name, format="tokens").shard_digests() == expected, name
