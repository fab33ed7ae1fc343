"""Our serialised records, against protobuf's own classes."""

import numpy as np
import pytest
import tensorflow as tf

from prep.records import example as tfexample
from prep.records import formats as schema


def example(**lists):
    kinds = {
        bytes: lambda values: {"bytes_list": {"value": values}},
        float: lambda values: {"float_list": {"value": values}},
        int: lambda values: {"int64_list": {"value": values}},
    }
    feature = {name: kinds[type(values[0])](values) for name, values in lists.items()}
    return tf.train.Example(features={"feature": feature})


def assert_same(records, expected):
    assert list(map(tf.train.Example.FromString, records)) == expected
    assert list(map(len, records)) == [one.ByteSize() for one in expected]


@pytest.mark.parametrize("bits", [0, 7, 8, 14, 15, 21, 22])
def test_masked_records_with_ids_of_every_width(bits):
    rng = np.random.default_rng(bits)
    for length in (8, 127, 128, 6000):
        features = schema.features("masked", length, int(rng.integers(1, length)))
        batch, rows = {}, {}
        for name, feature in features.items():
            if feature.is_step:
                batch[name] = rng.integers(0, feature.size + 1, 3)
                rows[name] = (np.arange(feature.size) < batch[name][:, None]).astype(feature.dtype)
            else:
                shape = (3, feature.size)
                edges = (1 << rng.integers(0, bits + 1, shape)) - 1
                rows[name] = np.where(rng.random(shape) < 0.5, edges, (edges + 1) >> 1)
                batch[name] = rows[name].astype(np.int32)
        expected = [example(**{k: v[row].tolist() for k, v in rows.items()}) for row in range(3)]
        assert_same(tfexample.serialise(batch, features), expected)


def test_text_of_every_size_that_lengthens_a_heading():
    texts = [b"\0" * size for near in (1, 100, 16_350) for size in range(near, near + 40)]
    records = tfexample.serialise({"text": texts}, schema.features("text", 8, 1))
    assert_same(records, [example(text=[text]) for text in texts])
