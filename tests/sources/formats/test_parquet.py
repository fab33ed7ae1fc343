import random

import prep
from prep.counts import Counts
from prep.sources import reader
from prep.sources.discovery import DiscoverySettings, discover
from prep.sources.files import Part
from prep.sources.reading import ReadSettings
from tests.support.files import parquet
from tests.support.reading import stream_documents


def test_only_the_text_column_is_read_and_in_small_batches(hub):
    rng = random.Random(0)
    rows = [
        {"text": rng.randbytes(500_000).hex(), "unused": rng.randbytes(10**6)} for _ in range(20)
    ]
    data = parquet(rows, row_group_size=100, use_dictionary=False, write_batch_size=1)
    documents, _ = stream_documents(hub.add("org/big", {"a.parquet": data}))
    assert next(documents).text == rows[0]["text"]
    assert hub.sent < 7e6
    assert len(list(documents)) == 19
    assert hub.sent < 21e6


def test_a_file_with_no_suffix_is_divided_too(tmp_path):
    (tmp_path / "part-0").write_bytes(parquet([{"text": f"Row {n}."} for n in range(70)]))
    (file,) = discover(DiscoverySettings([prep.Source(tmp_path)])).files
    second_half = Part(file, file.entry.size // 2, file.entry.size)
    documents = reader.read(second_half, ReadSettings(), Counts())
    assert [document.text for document in documents] == [f"Row {n}." for n in range(35, 70)]
