"""The parts of the core that read stored rows, each beside its portable twin."""

import io
import random

import numpy as np
import pytest

from prep.formats import parquet_pages, parquet_schema, varints
from prep.formats.examples import example_parser, example_writer
from prep.formats.record_formats import Feature, Masked
from prep.rows import array_masking
from prep.rows.mask_settings import MaskSettings
from tests.core.test_twins import random_ids
from tests.support.steps import VOCABULARY


def random_examples(rng, features, bits, count):
    batch = {}
    for name, feature in features.items():
        shape = (count, feature.size)
        edges = (1 << rng.integers(0, bits, shape)) - rng.integers(0, 2, shape)
        batch[name] = rng.integers(0, feature.size + 1, count) if feature.is_prefix_mask else edges
    return example_writer.serialise(batch, features)


def mutated(rng, data):
    """The bytes with one flipped bit, or with a stretch removed or repeated."""
    start = rng.randrange(len(data))
    end = rng.choice([start + 1, rng.randint(start, len(data))])
    flipped = bytes([data[start] ^ 1 << rng.randrange(8)]) + data[start + 1 : end]
    return data[:start] + rng.choice([flipped, flipped, b"", 2 * data[start:end]]) + data[end:]


def parsed(records, features):
    try:
        columns = example_parser.parse(records, features)
    except ValueError as error:
        return str(error)
    return [(name, array.dtype, array.shape, array.tobytes()) for name, array in columns.items()]


@pytest.mark.parametrize("bits", [7, 15, 22])
@pytest.mark.parametrize("length", [8, 128, 6000])
def test_the_core_parses_all_that_we_write(native, both, length, bits):
    features = Masked(length, length // 7).features
    records = random_examples(np.random.default_rng(bits), features, bits, 5)
    compiled, portable = both(lambda: parsed(records, features))
    assert compiled == portable
    assert list(native.parse_examples(records, features)) == list(features)


def test_a_damaged_example_has_the_same_values_or_the_same_fault(both):
    rng, features = random.Random(0), Masked(8, 2).features
    records = random_examples(np.random.default_rng(0), features, 22, 20)
    damaged = [mutated(rng, rng.choice(records)) for _ in range(3000)]
    compiled, portable = both(lambda: [parsed([record], features) for record in damaged])
    assert compiled == portable
    assert {type(result) for result in compiled} == {str, list}


@pytest.mark.parametrize("size", range(1, 22))
def test_varints_of_any_length(both, size):
    def field(tag, content):
        return tag + varints.encode_one(len(content)) + content

    values = field(b"\x1a", field(b"\n", b"\xff" * (size - 1) + b"\x7f\x05"))
    record = field(b"\n", field(b"\n", field(b"\n", b"ids") + field(b"\x12", values)))
    compiled, portable = both(lambda: parsed([record], {"ids": Feature("int64", 2)}))
    assert compiled == portable
    assert isinstance(compiled, str) == (size > varints.MAX_BYTES)


@pytest.mark.parametrize("mode", ["word", "token", "span"])
def test_masks_with_a_key_for_each_row(both, mode):
    rng, settings = random.Random(0), MaskSettings(40, 6, 0.15, mode)
    bodies = [random_ids(rng, rng.randint(1, 38)).tobytes() for _ in range(30)]
    rows = VOCABULARY.row_layout(40).frame(bodies, VOCABULARY.dtype)
    keys = [0, 2**63 - 1, *(rng.getrandbits(63) for _ in rows[2:])]
    compiled, portable = both(lambda: array_masking.row_masker(settings, 2**62, VOCABULARY))
    assert compiled.__code__ is not portable.__code__
    compiled, portable = compiled(rows, keys), portable(rows, keys)
    assert list(compiled) == list(portable)
    for name, column in compiled.items():
        np.testing.assert_array_equal(column, portable[name], strict=True)


def test_parquet_pages_whole_or_damaged(native):
    rng, features, file = random.Random(0), {"ids": Feature("int64", 700)}, io.BytesIO()
    table = parquet_schema.table({"ids": np.ones((30, 700))}, features)  # It is mostly headers.
    parquet_schema.write(file, [table], features, 30)
    start, end = parquet_pages.page_index(parquet_schema.footer(file)).columns[0, 0]
    column, page_counts = file.getvalue()[start:end], set()
    for data in [column] * 50 + [mutated(rng, column) for _ in range(3000)]:
        first = rng.randrange(30 * 700)
        arguments = (data, first, first + 700, 30 * 700)
        pages = native.find_pages(*arguments)
        assert pages == parquet_pages.portable_find_pages(*arguments)
        page_counts.add(len(pages))
    assert page_counts >= {0, 1, 2}
