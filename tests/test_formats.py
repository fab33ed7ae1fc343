"""Every file format gives the same documents."""

import bz2
import gzip
import json
import lzma
import sys
import zipfile

import pyarrow as pa
import pytest

import prep
from tests.support import text
from tests.support.builds import read_documents
from tests.support.files import arrow, delimited, jsonl, parquet, tar, zipped

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

DOCUMENTS = [*text.documents(60), 'A "quoted" caf\u00e9,\nwith; a\ttab.']
ROWS = [{"id": n, "text": document} for n, document in enumerate(DOCUMENTS)]
COMPRESSORS = {"gz": gzip.compress, "bz2": bz2.compress, "xz": lzma.compress, "zst": zstd.compress}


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
    "mixed.tar.zst": zstd.compress(
        tar(
            {
                "a.jsonl.gz": gzip.compress(jsonl(ROWS[:9])),
                "b.zip": zipped({"c.parquet": parquet(ROWS[9:])}),
            }
        )
    ),
    "misnamed.txt": gzip.compress(PLAIN),
    **{f"a.txt.{end}": pack(PLAIN[:999]) + pack(PLAIN[999:]) for end, pack in COMPRESSORS.items()},
}


@pytest.fixture
def read(tmp_path):
    def from_bytes(name, data, **options):
        (tmp_path / name).write_bytes(data.encode() if isinstance(data, str) else data)
        return read_documents(tmp_path / name, **options)

    return from_bytes


@pytest.mark.parametrize("name", FILES)
def test_documents_whole_or_in_parts(read, name, monkeypatch):
    assert read(name, FILES[name])[0] == DOCUMENTS
    assert read(name.upper(), FILES[name], unit_bytes=1500)[0] == DOCUMENTS
    monkeypatch.setattr("prep.sources.streams.LARGEST_BLOCK", 52)
    monkeypatch.setattr("prep.sources.streams.FIRST_BLOCK", 1500)
    assert read(name, FILES[name])[0] == DOCUMENTS


def test_the_records_are_the_same_from_every_format(build, tmp_path):
    expected = build(PLAIN.decode(), format="tokens").shard_digests()
    for name, data in FILES.items():
        (tmp_path / name).write_bytes(data)
        assert build(tmp_path / name, format="tokens").shard_digests() == expected, name


def test_nulls_are_counted_and_never_become_words(read):
    rows = [{"text": "a", "meta": None}, {"text": "b", "meta": {"x": 1}}, {"text": None}]
    for name, data in {"a.jsonl": jsonl(rows), "a.parquet": parquet(rows)}.items():
        documents, counts = read(name, data)
        assert documents == ["a", "b"] and counts.dropped == {"record with no text": 1}


@pytest.mark.parametrize(
    ("name", "save"), [("a.jsonl", jsonl), ("a.csv", delimited), ("a.parquet", parquet)]
)
def test_the_text_field_is_found_or_asked_for(read, name, save):
    documents, counts = read(name, save([{"id": "x1", "story": "Once upon a time."}]))
    assert documents == ["Once upon a time."] and counts.text_fields == {"story": 1}
    assert read(name, save([{"code": "x1", "tale": "Once upon a time."}]))[0] == documents
    two = save([{"id": "x1", "question": "What is the time?", "answer": "It is late now."}])
    with pytest.raises(prep.UsageError, match=r"more than one field.*question, answer"):
        read(name, two)
    assert read(name, two, text_field="Answer")[0] == ["It is late now."]
    with pytest.raises(prep.UsageError, match=r"no field 'body'.*id, question, answer"):
        read(name, two, text_field="body")


@pytest.mark.parametrize(
    ("name", "save"),
    [
        ("a.jsonl", jsonl),
        ("a.parquet", parquet),
        ("a.arrow", lambda rows: arrow(rows, pa.ipc.new_file)),
    ],
)
def test_nested_fields_and_lists(read, name, save):
    turns = [{"role": "a", "said": "Hello."}, {"role": "b", "said": "Hi."}]
    data = save([{"page": {"body": "Deep in here.", "n": 1}, "lines": ["x", "y"], "turns": turns}])
    assert read(name, data)[0] == read(name, data, text_field="page.body")[0] == ["Deep in here."]
    assert read(name, data, text_field="lines")[0] == ["x\ny"]
    assert read(name, data, text_field="turns.said")[0] == ["Hello.\nHi."]


TWO = ["First caf\u00e9, here.", "Second one."]


@pytest.mark.parametrize(
    "content",
    [
        'id,text\n1,"First caf\u00e9, here."\n2,Second one.\n',
        "ID;Text\r\n1;First caf\u00e9, here.\r\n2;Second one.",
        "id\t TEXT \r1\tFirst caf\u00e9, here.\r2\tSecond one.\r",
        "id|text\n1|First caf\u00e9, here.\n2|Second one.\n",
        "sep=;\nid;text\n1;First caf\u00e9, here.\n2;Second one.\n",
        'My stories,\n,\nid,text\n1,"First caf\u00e9, here."\n,\n\n2,Second one.\n,\n',
        'Stories, 2024\n\nid,text,\n1,"First caf\u00e9, here.",\n2,Second one.,\n',
        'Export\nid,kind,tale\n1,a,"First caf\u00e9, here."\n2,b,Second one.\n',
        ',text\n0,"First caf\u00e9, here."\n,text\n1,Second one.\n',
        'id, text\n1, "First caf\u00e9, here."\n2, "Second one."\n',
        "text\nFirst caf\u00e9, here.\nSecond one.\n",
    ],
    ids=range(11),
)
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_csv_as_people_save_it(read, content, encoding):
    assert read("a.csv", content.encode(encoding))[0] == TWO


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_json_lines_as_people_save_them(read, encoding):
    content = '\r\n{"Text": "First caf\u00e9, here."},\r\n \r\n{"Text": "Second one."}'
    assert read("a.jsonl", content.encode(encoding))[0] == TWO


def test_a_tsv_that_never_quotes(read):
    assert read("a.tsv", 'id\ttext\n1\t"Go," she said.\n2\tA 5" nail\n')[0] == [
        '"Go," she said.',
        'A 5" nail',
    ]


@pytest.mark.parametrize(
    ("name", "content", "message", "kept"),
    [
        (
            "a.jsonl",
            '{"text": "a"}\n{"text": "b\n{"text": "c"}',
            "line 2: not valid JSON",
            ["a", "c"],
        ),
        (
            "a.jsonl",
            '{"text": "a"}\n{"text": 5}',
            "line 2: the field 'text' holds something",
            ["a"],
        ),
        ("a.jsonl", '{"text": "a"}\n{"text": "\\ud83d"}', "line 2: .*not valid Unicode", ["a"]),
        ("a.jsonl", '{"text": "a"}\n{"m": ' + "[" * 201 + "]" * 201 + "}", "line 2: nested", ["a"]),
        ("a.jsonl", '{"text": "a"}\n' + "[" * 10**6, "line 2: nested deeper", ["a"]),
        ("a.json", '[{"text": "a"},\n{"text": "b"}', "line 2 is cut short", ["a", "b"]),
        ("a.json", '[{"text": "a"},\n' + "[" * 10**6, "line 2 is nested deeper", ["a"]),
        ("a.csv", "id,text\n1,a\n2,b, c\n3,d\n", "line 3: 3 cells under a header of 2", ["a", "d"]),
        ("a.csv", 'id,text\n1,a\n2,"b\n3,d\n', "line 3: its quotes do not pair", ["a"]),
        ("a.csv", "1,It was a dark night.\n2,And then it rained.\n", "not a header", []),
        ("a.parquet", FILES["a.parquet"][:-20], "not readable as Parquet", []),
        ("a.zip", FILES["a.zip"][:-200], "zip archive is cut short", []),
        (
            "a.tar",
            FILES["a.tar"][:512] + FILES["a.tar"][512:][: -(-len(DOCUMENTS[0]) // 512) * 512],
            "cut short",
            DOCUMENTS[:1],
        ),
        (
            "a.zip",
            zipped({"a.tar": tar({"a.tar": tar({"a.tar": tar(STORIES)})})}),
            "limit of 3",
            [],
        ),
    ],
    ids=range(14),
)
def test_damage_is_named_or_counted(read, name, content, message, kept):
    with pytest.raises(prep.DataError, match=f"{name}.*{message}.*--on_error skip"):
        read(name, content)
    documents, counts = read(name, content, on_error="skip")
    assert documents == kept and counts.dropped.total() == 1


@pytest.mark.parametrize("end", COMPRESSORS)
def test_a_compressed_file_cut_short(read, end):
    data = COMPRESSORS[end](PLAIN)[:-300]
    with pytest.raises(prep.DataError, match=rf"a\.txt\.{end}: .*cut short"):
        read(f"a.txt.{end}", data)
    documents, counts = read(f"a.txt.{end}", data, on_error="skip")
    assert documents == DOCUMENTS[: len(documents)] and counts.dropped.total() == 1


@pytest.mark.parametrize(
    ("name", "start"), [("a.jsonl", b'{"text": "'), ("a.json", b'["'), ("a.csv", b'text\n"')]
)
def test_a_record_past_the_limit_is_refused_without_reading_on(read, name, start):
    endless = gzip.compress(start) + gzip.compress(b"a" * (8 << 20)) * 2000  # 16 GB.
    with pytest.raises(prep.DataError, match="limit of 64 Mi characters"):
        read(f"{name}.gz", endless)


def test_only_the_text_column_is_read_and_in_small_batches(hub):
    import random

    from prep.counts import Counts
    from prep.sources import discovery, reader, units
    from prep.sources.model import Meter

    rng = random.Random(0)
    rows = [
        {"text": rng.randbytes(500_000).hex(), "unused": rng.randbytes(10**6)} for _ in range(20)
    ]
    data = parquet(rows, row_group_size=100, use_dictionary=False, write_batch_size=1)
    config = prep.Config(inputs=hub.add("org/big", {"a.parquet": data}))
    (part,) = units.plan(discovery.discover(config).files)[0].parts
    documents = reader.read(part, config, Counts(), Meter())
    assert next(documents).text == rows[0]["text"] and hub.sent < 7e6
    assert len(list(documents)) == 19 and hub.sent < 21e6


def test_small_files_are_grouped_so_that_rows_stay_full(build, tmp_path):
    stories = {f"{n}.txt": d.encode() for n, d in enumerate(text.documents(2000, sentences=(1, 2)))}
    (path := tmp_path / "a.zip").write_bytes(zipped(stories))
    zipfile.ZipFile(path).extractall(tmp_path / "loose")
    for source in (path, tmp_path / "loose"):
        counts = build(source, max_encoder_length=512, format="tokens").manifest.counts
        assert (
            counts.documents == 2000
            and counts.positions["train"] > 0.95 * 512 * counts.records["train"]
        )


def test_a_prepared_tfds_dataset(build, tmp_path, monkeypatch):
    import numpy as np
    import tensorflow_datasets as tfds

    features = tfds.features.FeaturesDict(
        {"article": tfds.features.Text(), "id": tfds.features.Text(), "meta": {"n": np.int64}}
    )
    examples = [{"article": d, "id": f"id{n}", "meta": {"n": n}} for n, d in enumerate(DOCUMENTS)]
    monkeypatch.setattr(tfds.core.DatasetInfo, "initialize_from_bucket", lambda self: None)
    tfds.dataset_builders.store_as_tfds_dataset(
        name="news",
        version="1.2.0",
        config="en",
        features=features,
        split_datasets={
            "train": list(enumerate(examples[5:])),
            "test": list(enumerate(examples[:5])),
        },
        data_dir=str(tmp_path),
        download_config=tfds.download.DownloadConfig(try_download_gcs=False),
    )
    monkeypatch.setenv("TFDS_DATA_DIR", str(tmp_path))
    for address in ("tfds://news", "tfds://news/en:1.2.0"):
        assert sorted(read_documents(address)[0]) == sorted(DOCUMENTS)
    built = build("tfds://news/en", format="text", max_encoder_length=512, test_fraction=0.5)
    assert sorted(built.texts("test")) == sorted(DOCUMENTS[:5])
    with pytest.raises(prep.UsageError, match=r"these configs are: en:1\.2\.0"):
        read_documents("tfds://news/de")
    with pytest.raises(prep.UsageError, match="tfds build absent"):
        read_documents("tfds://absent")
