"""Our writer and parser of `tf.train.Example`, against protobuf's own classes."""

import numpy as np
import pytest
import tensorflow as tf
from hypothesis import given
from hypothesis import strategies as st

from prep.formats.examples import example_parser, example_writer
from prep.formats.record_formats import Feature, Masked, Text

LISTS = {bytes: "bytes_list", float: "float_list", int: "int64_list"}


def example(**lists):
    feature = {name: {LISTS[type(values[0])]: {"value": values}} for name, values in lists.items()}
    return tf.train.Example(features={"feature": feature})


def assert_same(records, expected):
    assert list(map(tf.train.Example.FromString, records)) == expected
    assert list(map(len, records)) == [message.ByteSize() for message in expected]


@pytest.mark.parametrize("bits", [0, 7, 8, 14, 15, 21, 22])
@pytest.mark.parametrize("length", [8, 127, 128, 6000])
def test_masked_records_are_written_with_ids_of_every_width(bits, length):
    rng = np.random.default_rng(bits)
    features = Masked(length, int(rng.integers(1, length))).features
    batch, rows = {}, {}
    for name, feature in features.items():
        if feature.is_prefix_mask:
            batch[name] = rng.integers(0, feature.size + 1, 3)
            rows[name] = (np.arange(feature.size) < batch[name][:, None]).astype(feature.dtype)
        else:
            shape = (3, feature.size)
            edges = (1 << rng.integers(0, bits + 1, shape)) - 1
            rows[name] = np.where(rng.random(shape) < 0.5, edges, (edges + 1) >> 1)
            batch[name] = rows[name].astype(np.int32)
    expected = [example(**{k: v[row].tolist() for k, v in rows.items()}) for row in range(3)]
    assert_same(example_writer.serialise(batch, features), expected)


def test_text_is_written_at_every_size_that_lengthens_a_header():
    texts = [b"\0" * size for near in (1, 100, 16_350) for size in range(near, near + 40)]
    records = example_writer.serialise({"text": texts}, Text(8, 1).features)
    assert_same(records, [example(text=[text]) for text in texts])


FEATURES = {"ids": Feature("int64", 3), "w": Feature("float32", 2), "s": Feature("string", None)}
VALID = {"ids": [1, 2, 3], "w": [1.0, 0.0], "s": [b"a"]}
RECORDS = st.fixed_dictionaries(
    {
        "ids": st.lists(st.integers(-(2**63), 2**63 - 1), min_size=3, max_size=3),
        "w": st.lists(st.floats(width=32, allow_nan=False), min_size=2, max_size=2),
        "s": st.lists(st.binary(), min_size=1, max_size=1),
    }
)


@given(st.lists(RECORDS, min_size=1, max_size=4))
def test_the_parser_reads_what_protobuf_writes(records):
    batch = example_parser.parse([example(**row).SerializeToString() for row in records], FEATURES)
    assert batch["ids"].tolist() == [row["ids"] for row in records]
    assert batch["w"].tolist() == [row["w"] for row in records]
    assert batch["s"] == [row["s"][0] for row in records]


@pytest.mark.parametrize(
    "change",
    [
        {"ids": [1, 2]},
        {"ids": [1.0] * 3},
        {"w": [1.0]},
        {"w": [1, 1]},
        {"s": [b"", b""]},
        {"s": []},
    ],
)
def test_the_parser_refuses_what_tensorflow_refuses(change):
    record = example(**{k: v for k, v in (VALID | change).items() if v}).SerializeToString()
    spec = {k: tf.io.FixedLenFeature([f.size or 1], f.dtype) for k, f in FEATURES.items()}
    with pytest.raises(tf.errors.InvalidArgumentError):
        tf.io.parse_example([record], spec)
    with pytest.raises(ValueError):
        example_parser.parse([record], FEATURES)


def test_a_short_record_cannot_borrow_from_a_long_one():
    records = [example(**VALID | {"ids": ids}).SerializeToString() for ids in ([1] * 2, [1] * 4)]
    with pytest.raises(ValueError, match="not 3 integers"):
        example_parser.parse(records, FEATURES)
