"""`prep verify` names each kind of fault."""

import json
import os
from pathlib import Path

import pytest
import tensorflow as tf
from hypothesis import given, settings
from hypothesis import strategies as st

import prep
from prep.dataset import contract
from prep.dataset.reader import DatasetReader
from prep.dataset.verify import verify
from tests.support import text
from tests.support.builds import run
from tests.support.text import CLS, MASK, SEP, UNK

SHARD = "train.tfrecord-00000-of-00001"


def rewrite(folder, change):
    """Changes record 3, and frames it properly, so that only the contract can tell."""
    path = f"{folder}/{SHARD}"
    examples = [tf.train.Example.FromString(r.numpy()) for r in tf.data.TFRecordDataset(path)]
    change(
        {n: getattr(f, f.WhichOneof("kind")).value for n, f in examples[3].features.feature.items()}
    )
    with tf.io.TFRecordWriter(path) as writer:
        for example in examples:
            writer.write(example.SerializeToString())


def setting(name, index, value):
    return lambda features: features[name].__setitem__(index, value)


def show_at_first_prediction(value):
    return lambda features: setting("input_ids", features["masked_lm_positions"][0], value)(
        features
    )


@pytest.mark.parametrize(
    ("format", "change", "fault"),
    [
        ("masked", setting("input_ids", 0, SEP), r"does not open with \[CLS\]"),
        ("masked", setting("input_ids", 63, 200), r"does not close with \[SEP\]"),
        ("masked", setting("input_mask", 0, 0), "has a wrong input_mask"),
        ("masked", setting("segment_ids", 5, 1), "has segment ids"),
        ("masked", setting("next_sentence_labels", 0, 1), "has a next sentence label"),
        ("masked", setting("masked_lm_weights", 0, 0), "has no prediction"),
        ("masked", setting("masked_lm_weights", 2, 0.5), "has weights other than"),
        ("masked", setting("masked_lm_positions", 1, 0), "has positions that do not rise"),
        ("masked", setting("masked_lm_positions", 1, 64), "has a position outside"),
        ("masked", setting("masked_lm_ids", 0, SEP), "predicts a special token"),
        ("masked", lambda features: features["input_ids"].pop(), "does not have the features"),
        ("masked", setting("masked_lm_ids", 0, -1), "has an id outside"),
        ("masked", show_at_first_prediction(UNK), "shows a reserved id"),
        ("text", setting("text", 0, b"caf\xe9"), "is not UTF-8"),
        ("tokens", setting("input_ids", 4, 10**6), "has an id outside"),
        ("tokens", setting("input_ids", 4, MASK), "has a special token"),
        ("tokens", setting("input_ids", 4, CLS), "has a special token"),
        ("text", setting("text", 0, b""), "is empty"),
        ("text", setting("text", 0, b"the " * 62), "does not fit"),
        ("text", setting("text", 0, b"a [SEP]"), "holds a special token"),
    ],
)
def test_a_broken_rule_is_named_with_its_shard_and_record(build, format, change, fault):
    folder = build(text.corpus(20), format=format).folder
    rewrite(folder, change)
    with pytest.raises(prep.DataError, match=f"{SHARD}: record 3 {fault}"):
        verify(DatasetReader(folder), progress=False)


@pytest.fixture
def folder(build):
    return Path(build(text.corpus(20), format="tokens").folder)


def assert_refused(folder, message):
    with pytest.raises(prep.DataError, match=message):
        verify(DatasetReader(str(folder)), progress=False)


def test_a_wrong_count_in_the_manifest(folder):
    saved = json.loads((folder / "manifest.json").read_text())
    saved["counts"]["positions"]["train"] += 1
    (folder / "manifest.json").write_text(json.dumps(saved))
    assert_refused(folder, "but the manifest lists")


def test_a_stray_file_that_a_trainer_would_glob(folder):
    (folder / "train.tfrecord.bak").touch()
    assert_refused(folder, "trainers would read it")


def test_tfds_metadata_that_does_not_match(folder):
    (folder / "dataset_info.json").write_text('{"splits": []}')
    assert_refused(folder, "TFDS metadata")


def test_valid_records_that_are_not_those_built(folder):
    rewrite(
        folder, lambda features: features["input_ids"].__setitem__(4, features["input_ids"][4] ^ 1)
    )
    assert_refused(folder, "does not match its checksum")


def test_a_flipped_bit(folder):
    data = bytearray((folder / SHARD).read_bytes())
    data[20] ^= 1
    (folder / SHARD).write_bytes(data)
    assert_refused(folder, "record 0 fails its checksum")


def test_the_command_fails_on_a_shard_that_is_cut_short(folder):
    os.truncate(folder / SHARD, 15)
    assert f"{SHARD}: record 0 is cut short" in run("verify", folder, status=1).stderr


def test_a_word_that_is_masked_in_part(build):
    folder = Path(build(text.corpus(20), masking="token").folder)
    manifest = folder / "manifest.json"
    manifest.write_text(manifest.read_text().replace('"masking": "token"', '"masking": "word"'))
    assert_refused(folder, "masks part of a word")


def test_a_passage_may_reach_the_margin_exactly(build):
    dataset = DatasetReader(build("Some text.", format="text").folder)
    assert contract.check({"text": [b"the " * 61]}, dataset).tokens == 61


@pytest.mark.parametrize(
    ("built", "claimed", "fault"),
    [
        ({}, {"masked_lm_prob": 0.05}, "record 0 has more predictions than masked_lm_prob 0.05"),
        ({"masked_lm_prob": 0.02}, {"masked_lm_prob": 0.15}, "too few predictions"),
        ({}, {"packing": "document"}, "joins documents"),
        ({}, {"packing": "best_fit"}, "documents that fit in a row are cut"),
        ({"packing": "document"}, {"packing": "full"}, "rows are half empty"),
        ({"packing": "document"}, {"packing": "best_fit"}, "rows are half empty"),
    ],
)
def test_settings_that_are_not_those_of_the_records(build, built, claimed, fault):
    folder = Path(build(text.corpus(60, sentences=(1, 4)), max_encoder_length=256, **built).folder)
    saved = json.loads((folder / "manifest.json").read_text())
    saved["settings"] |= claimed
    (folder / "manifest.json").write_text(json.dumps(saved))
    assert_refused(folder, fault)


@pytest.mark.slow
@settings(max_examples=30)
@given(
    documents=st.integers(1, 60),
    weight=st.sampled_from([1, 1, 1.5]),
    options=st.fixed_dictionaries(
        {
            "format": st.sampled_from(["masked", "masked", "tokens", "text"]),
            "max_encoder_length": st.sampled_from([8, 20, 128]),
            "masking": st.sampled_from(["word", "token", "span"]),
            "masked_lm_prob": st.sampled_from([0.001, 0.15, 0.6, 1]),
            "max_predictions_per_seq": st.sampled_from([None, 1, 8]),
            "packing": st.sampled_from(["full", "document", "best_fit"]),
            "dupe_factor": st.sampled_from([1, 3]),
        }
    ),
)
def test_whatever_is_built_is_valid(build, tmp_path, documents, weight, options):
    (path := tmp_path / "a.txt").write_text(text.corpus(documents, sentences=(1, 5)))
    if options["format"] == "text":
        options |= {"packing": "full", "dupe_factor": 1}
    built = build(prep.Source(path, weight), **options)
    verify(DatasetReader(built.folder), progress=False)
