"""`packing: none`: a record for each document, with its markers and no padding."""

from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import prep
from prep.dataset import contract
from prep.dataset.reader import DatasetReader
from prep.dataset.verify import verify
from prep.formats import varints
from prep.formats.ragged import Ragged
from tests.support import text
from tests.support.builds import digests, run
from tests.support.unpacked import stored_records

DOCUMENTS = text.documents(120)
CORPUS = "\n\n".join(DOCUMENTS)
FILE_FORMATS = ["tfrecord", "array_record", "parquet", "mds"]
LENGTH = 64


@pytest.mark.parametrize("file_format", FILE_FORMATS)
@pytest.mark.parametrize("objective", ["mlm", "causal"])
def test_documents_stay_apart_and_no_token_is_lost(build, model, file_format, objective):
    options = {"file_format": file_format, "objective": objective, "shard_size": "8kB"}
    dataset = DatasetReader(str(build(CORPUS, packing="none", **options).folder))
    verify(dataset, progress=False)
    records, vocabulary = stored_records(dataset.folder), dataset.vocabulary
    first, last = (text.CLS, text.SEP) if objective == "mlm" else (vocabulary.bos, vocabulary.eos)
    marked = [(first, *ids, last) for ids in text.processor(model).encode(DOCUMENTS)]
    fitting = Counter(ids for ids in marked if len(ids) <= LENGTH)
    assert 0 < fitting.total() < len(marked) and fitting <= records
    assert max(map(len, records)) <= LENGTH and len(dataset.shards("train")) > 1

    def tokens(rows):
        return Counter(token for ids in rows for token in ids if token not in (first, last))

    assert tokens(records.elements()) == tokens(marked)


@pytest.mark.parametrize("file_format", FILE_FORMATS)
@pytest.mark.parametrize("objective", ["mlm", "causal"])
def test_our_readers_give_the_rows_of_packing_document(build, tmp_path, file_format, objective):
    (path := tmp_path / "a.txt").write_text(CORPUS)
    options = {"masking": "token"} if objective == "mlm" else {"objective": objective}  # As in mds.
    unpacked = build(path, packing="none", file_format=file_format, **options).folder
    padded = build(path, packing="document", format="tokens", **options).folder
    for read in (
        lambda folder: list(prep.data_source(folder)),
        lambda folder: list(prep.load(folder, training=False).as_numpy_iterator()),
    ):
        np.testing.assert_equal(read(unpacked), read(padded))


@pytest.mark.parametrize("file_format", ["tfrecord", "array_record"])
def test_tfds_reads_records_of_any_length(build, file_format):
    import tensorflow_datasets as tfds

    folder = build(CORPUS, packing="none", file_format=file_format).folder
    builder = tfds.builder_from_directory(folder)
    assert builder.info.features["input_ids"].shape == (None,)
    is_tfrecord = file_format == "tfrecord"
    records = (
        tfds.as_numpy(builder.as_dataset("train"))
        if is_tfrecord
        else builder.as_data_source("train")
    )
    assert Counter(tuple(r["input_ids"].tolist()) for r in records) == stored_records(folder)


def test_the_portable_path_writes_the_same_bytes(model, tmp_path, monkeypatch):
    (path := tmp_path / "a.txt").write_text(CORPUS)
    for core in "01":
        monkeypatch.setenv("PREP_CORE", core)
        run("build", path, "--tokenizer", model, "--packing", "none", "--out", tmp_path / core)
    assert digests(tmp_path / "0") == digests(tmp_path / "1")


@pytest.mark.parametrize(
    ("ids", "fault"),
    [
        ([text.CLS, 200, text.SEP, text.PAD], "is padded"),
        ([text.CLS, 200], "lacks its last marker"),
        ([text.CLS, 200, text.SEP, 200, text.SEP], "joins documents"),
        ([text.CLS, *[200] * LENGTH, text.SEP], "is longer than a row"),
    ],
)
def test_a_wrong_record_breaks_the_contract(build, ids, fault):
    dataset = DatasetReader(str(build(CORPUS, packing="none").folder))
    with pytest.raises(contract.BrokenRule, match=fault):
        contract.check({"input_ids": Ragged(np.array(ids), [len(ids)])}, dataset)


@pytest.mark.parametrize(
    "options",
    [
        {"packing": "none", "format": "masked"},
        {"packing": "none", "format": "text"},
        {"packing": "none", "format": "documents"},
        {"packing": "none", "file_format": "megatron"},
        {"file_format": "mds", "packing": "full"},
        {"file_format": "mds", "format": "masked"},
        {"file_format": "mds", "format": "text"},
        {"file_format": "mds", "format": "documents"},
        {"file_format": "mds", "shard_size": "3GB"},
    ],
)
def test_what_cannot_work_with_it_is_refused(options):
    with pytest.raises(prep.UsageError, match=r"packing|mds"):
        prep.Config(**options)


@given(st.lists(st.lists(st.integers(0, 300_000), min_size=1, max_size=9), min_size=1, max_size=9))
def test_ragged_rows_survive_varints_and_slices(rows):
    ragged = Ragged(np.concatenate(rows), list(map(len, rows)))
    decoded = Ragged(*varints.decode_ragged(varints.encode_ragged(ragged.values, ragged.offsets)))
    assert [row.tolist() for row in Ragged.concatenate([decoded[:2], decoded[2:]])] == rows
    assert ragged.padded(9, -1).tolist() == [row + [-1] * (9 - len(row)) for row in rows]
