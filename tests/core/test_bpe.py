"""Byte-level BPE in the core, beside the library."""

import functools
import itertools
import json
import random
from pathlib import Path

import pytest
import tokenizers
from hypothesis import given, settings
from hypothesis import strategies as st

from prep.tokenizers import core_bpe
from tests.support import text

pytestmark = pytest.mark.skipif(
    hasattr(tokenizers.Tokenizer, "compile"), reason="from version 1.0 on, the library is used"
)

PARTS = [
    *"a Z19'stlvemd\n\t\r.-\0\x04\x1c\x85\u00a0\u3000\u00e9\u00bd\u4e2d\u0663",
    "  ",
    "<s>",
    "'ll",
]
TEXTS = st.lists(st.sampled_from(PARTS) | st.text(max_size=3), max_size=40).map("".join)


@functools.cache
def trained(splits_digits):
    """Most bytes that its text lacks have no token."""
    splitters = tokenizers.pre_tokenizers
    library = tokenizers.Tokenizer(tokenizers.models.BPE())
    byte_level = splitters.ByteLevel(add_prefix_space=False)
    digits = splitters.Digits(individual_digits=True)
    library.pre_tokenizer = (
        splitters.Sequence([digits, byte_level]) if splits_digits else byte_level
    )
    lines = [*text.documents(50), "".join(random.Random(0).choices(PARTS, k=20_000))]
    trainer = tokenizers.trainers.BpeTrainer(special_tokens=["<s>"], show_progress=False)
    library.train_from_iterator(lines, trainer)
    return library.to_str()


@functools.cache
def twins(spec):
    library = tokenizers.Tokenizer.from_str(spec)
    library.encode_special_tokens = True
    return core_bpe.encoder_for(spec.encode()), library


def assert_equal_ids(spec, texts):
    encoder, library = twins(spec)
    ids, offsets = encoder.encode(texts)
    found = [ids[start:end].tolist() for start, end in itertools.pairwise(offsets)]
    assert found == [library.encode(one, add_special_tokens=False).ids for one in texts]


@settings(max_examples=300)
@given(texts=st.lists(TEXTS, max_size=3), splits_digits=st.booleans())
def test_any_text(texts, splits_digits):
    assert_equal_ids(trained(splits_digits), texts)


def test_long_words():
    assert_equal_ids(trained(False), ["a" * 50_000, " " * 50_000 + "a", "st" * 7 + "\0"])


@pytest.mark.parametrize("repo", ["FacebookAI/roberta-base", "HuggingFaceTB/SmolLM2-135M-Instruct"])
def test_real_models(hub_model, repo):
    rng = random.Random(0)
    characters = [chr(rng.choice([0, 0xE000]) + rng.randrange(0xD800)) for _ in range(5000)]
    mixed = ["".join(rng.choices(PARTS * 100 + characters, k=100)) for _ in range(300)]
    assert_equal_ids(Path(hub_model(repo)).read_text("utf-8"), [*text.documents(50), *mixed])


@pytest.mark.parametrize(
    "change",
    [
        lambda spec: spec.update(normalizer={"type": "NFC"}),
        lambda spec: spec["pre_tokenizer"].update(add_prefix_space=True),
        lambda spec: spec["pre_tokenizer"].update(use_regex=False),
        lambda spec: spec["model"].update(ignore_merges=True),
        lambda spec: spec["model"].update(unk_token="<s>"),
        lambda spec: spec["added_tokens"][0].update(special=False),
    ],
)
def test_any_other_tokenizer_is_left_to_the_library(change):
    spec = json.loads(trained(False))
    change(spec)
    assert core_bpe.encoder_for(json.dumps(spec).encode()) is None
