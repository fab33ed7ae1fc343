import random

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
