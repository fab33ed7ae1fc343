"""`prep verify` and `prep inspect`, and datasets of released formats."""

import os
from pathlib import Path

import pytest
import tensorflow as tf

import prep
from prep.cli import inspection
from prep.dataset import verify as verification
from prep.dataset.reader import Dataset
from tests.support import text
from tests.support.builds import run
from tests.support.text import CLS, MASK, SEP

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
        ("tokens", setting("input_ids", 4, 10**6), "has an id outside"),
        ("tokens", setting("input_ids", 4, MASK), "has a special token"),
        ("tokens", setting("input_ids", 4, CLS), "has a special token"),
        ("text", setting("text", 0, b""), "is empty"),
        ("text", setting("text", 0, b"the " * 63), "does not fit"),
        ("text", setting("text", 0, b"a [SEP]"), "holds a special token"),
    ],
)
def test_a_broken_rule_is_named_with_its_shard_and_record(build, format, change, fault):
    folder = build(text.corpus(20), format=format).folder
    rewrite(folder, change)
    with pytest.raises(prep.DataError, match=f"{SHARD}: record 3 {fault}"):
        verification.verify(Dataset(folder), progress=False)


def test_damaged_bytes_strays_and_wrong_counts(build):
    folder = Path(build(text.corpus(20), format="tokens").folder)

    def fails(message):
        with pytest.raises(prep.DataError, match=message):
            verification.verify(Dataset(str(folder)), progress=False)

    manifest = (folder / "manifest.json").read_text()
    tokens = prep.Manifest.read(folder).counts.tokens["train"]
    (folder / "manifest.json").write_text(manifest.replace(f": {tokens}", f": {tokens + 1}"))
    fails("but the manifest lists")
    (folder / "manifest.json").write_text(manifest)
    (stray := folder / "train.tfrecord.bak").touch()
    fails("trainers would read it")
    stray.unlink()
    rewrite(folder, setting("input_ids", 4, 300))
    fails("does not match its checksum|bytes, not")
    data = bytearray((folder / SHARD).read_bytes())
    data[20] ^= 1
    (folder / SHARD).write_bytes(data)
    fails("record 0 fails its checksum")
    os.truncate(folder / SHARD, 15)
    assert f"{SHARD}: record 0 is cut short" in run("verify", folder, status=1).stderr


def test_inspect_shows_labels_with_and_without_colour(build):
    dataset = Dataset(
        build(
            "The water is clear.", masked_lm_prob=1, masking="token", max_predictions_per_seq=20
        ).folder
    )
    (plain,), (coloured,) = (inspection.show(dataset, "train", 3, c) for c in (False, True))
    assert plain.endswith("=> The water is clear.} [SEP]") and "\n[CLS] {" in plain
    assert "\x1b" not in plain and "\x1b[1;33m{" in coloured


def test_inspect_keeps_any_terminal_safe(build):
    ascii_only = os.environ | {"PYTHONIOENCODING": "ascii"}
    shown = run("inspect", build("A bell \x1b[2J \u00e9", format="text").folder, env=ascii_only)
    assert r"A bell \x1b[2J \xe9" in shown.stdout and "Documents" in shown.stdout
    assert all(line.startswith("Warning") for line in shown.stderr.splitlines())
