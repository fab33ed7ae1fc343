import io
import random

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from pyarrow import feather

import prep
from prep.counts import Counts
from prep.inputs.files import Part
from prep.inputs.find.discovery import DiscoverySettings, discover
from prep.inputs.read import reader
from prep.inputs.read.read_state import ReadSettings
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
    assert hub.sent < 23e6


def test_a_file_with_no_suffix_is_divided_too(tmp_path):
    (tmp_path / "part-0").write_bytes(parquet([{"text": f"Row {n}."} for n in range(70)]))
    (file,) = discover(DiscoverySettings([prep.Source(tmp_path)])).files
    second_half = Part(file, file.entry.size // 2, file.entry.size)
    documents = reader.read(second_half, ReadSettings(), Counts())
    assert [document.text for document in documents] == [f"Row {n}." for n in range(35, 70)]


def test_the_footers_total_is_not_trusted(read):
    data = parquet([{"text": f"Row {n}."} for n in range(3)])
    # The total is an i64 of 3, and the list of one row group follows it.
    wrong = data.replace(b"\x16\x06\x19\x1c\x19", b"\x16\x00\x19\x1c\x19")
    assert pq.ParquetFile(io.BytesIO(wrong)).metadata.num_rows == 0
    assert len(read("a.parquet", wrong)[0]) == 3


@pytest.mark.parametrize("name", ["a.parquet", "a.arrow"])
def test_columns_that_are_not_read_may_hold_anything(read, name):
    tales = [None] * 100 + ["It stands by the river."]
    far_future = pa.array([2**62] * 101, pa.timestamp("ms"))
    table = pa.table(
        {
            "page": pa.StructArray.from_arrays([pa.array(tales), far_future], ["tale", "seen"]),
            "pairs": pa.array([[("a", "b")]] * 101, pa.map_(pa.string(), pa.string())),
            "broken": pa.array([b"\xff"] * 101).view(pa.string()),
            "when": far_future,
        }
    )
    (pq.write_table if name == "a.parquet" else feather.write_feather)(
        table, buffer := io.BytesIO()
    )
    documents, counts = read(name, buffer.getvalue())
    assert (documents, counts.dropped.total()) == (tales[-1:], 100)
