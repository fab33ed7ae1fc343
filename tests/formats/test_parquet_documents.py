"""A Parquet file of documents holds its rows, in bytes that no batch's end shows in."""

import io
from unittest import mock

import pyarrow.parquet as pq
from hypothesis import given
from hypothesis import strategies as st

from prep.corpus.texts import Texts
from prep.formats import column_types, parquet_documents
from prep.formats.base import Checksummed
from tests.corpus.strategies import TEXTS, VALUES, divisions

TYPED = {
    "integer": st.integers(-(2**63) + 1, 2**63 - 1),
    "float": st.floats(),
    "bool": st.booleans(),
    "string": TEXTS,
    "bytes": st.binary(max_size=4),
    "date": st.dates(),
    "list": st.lists(st.none() | TEXTS, max_size=2),
    "struct": st.builds(lambda a, b: {"a": a, "b": b}, st.none() | TEXTS, st.lists(st.binary())),
}
CELLS = {name: st.none() | values for name, values in TYPED.items()}
ROWS = st.lists(
    st.fixed_dictionaries({"text": TEXTS, "mixed": VALUES, **CELLS}), min_size=1, max_size=6
)


def written(batches, types):
    with parquet_documents.writing(Checksummed(file := io.BytesIO()), types) as add:
        for rows in batches:
            cells = {name: [row[name] for row in rows] for name in types}
            add(cells | {"text": Texts(cells["text"])})
    return file.getvalue()


@given(ROWS, st.sampled_from([1, 300, 700, 1 << 20]), st.data())
def test_its_bytes_do_not_depend_on_the_batches(rows, row_group_bytes, data):
    rows = rows * 3
    types = {name: column_types.type_of_column([row[name] for row in rows]) for name in rows[0]}
    limits = {"_ROW_GROUP_BYTES": row_group_bytes, "_MAX_HELD_TABLES": 2}
    with mock.patch.multiple(parquet_documents, **limits):
        whole = written([rows], types)
        assert written(data.draw(divisions(rows)), types) == whole
        assert written([[row] for row in rows], types) == whole
    names = ["text", *TYPED]
    actual = pq.ParquetFile(io.BytesIO(whole)).read(names).to_pylist()
    assert repr(actual) == repr([{name: row[name] for name in names} for row in rows])
