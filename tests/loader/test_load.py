"""`prep.load`. CI runs some of these on TensorFlow 2.15."""

import itertools
import json
import os
import subprocess
import sys
from collections import Counter
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
import tensorflow as tf

import prep
from tests.support import text
from tests.support.builds import assert_contract, restored, text_counts, token_counts, word_starts
from tests.support.text import MASK, PAD, processor

pytestmark = pytest.mark.slow

DOCUMENTS = text.documents(150)
CORPUS = "\n\n".join(DOCUMENTS)
KINDS = ["masked", "tokens", "text", "files"]


@pytest.fixture
def load(build, model, tmp_path):
    def opener(kind, **options):
        if kind != "files":
            folder = build(CORPUS, format=kind, shard_size="40kB", **options).folder
            return lambda **more: prep.load(folder, **more)
        for number in range(3):
            (tmp_path / f"data_{number}.txt").write_text("\n\n".join(DOCUMENTS[number::3]))
        pattern = f"{tmp_path}/data_*.txt"
        return lambda **more: prep.load(pattern, tokenizer=model, max_encoder_length=64, **more)

    return opener


def joined(batches, real=True):
    batches = list(batches.as_numpy_iterator() if hasattr(batches, "take") else batches)
    whole = {name: np.concatenate([batch[name] for batch in batches]) for name in batches[0]}
    used = whole["masked_lm_weights"].any(axis=1) | (not real)
    return {name: values[used] for name, values in whole.items()}


def same(a, b):
    return all(np.array_equal(a[name], b[name]) for name in a)


def as_set(batch):
    return Counter(row.tobytes() for row in restored(batch))


@pytest.mark.parametrize("kind", KINDS)
def test_one_pass_shows_every_token_once_and_is_fixed(load, model, kind):
    opened = load(kind)
    dataset = opened(training=False, batch_size=31)
    assert {
        name: (spec.shape.as_list(), spec.dtype.name) for name, spec in dataset.element_spec.items()
    } == {
        "input_ids": ([31, 64], "int32"),
        "input_mask": ([31, 64], "int32"),
        "segment_ids": ([31, 64], "int32"),
        "masked_lm_positions": ([31, 9], "int32"),
        "masked_lm_ids": ([31, 9], "int32"),
        "masked_lm_weights": ([31, 9], "float32"),
        "next_sentence_labels": ([31, 1], "int32"),
    }
    assert opened(batch_size=31).element_spec == dataset.element_spec
    batch, padded = joined(dataset), joined(dataset, real=False)
    assert_contract(batch, word_starts(model))
    assert text_counts(restored(batch)) == token_counts(model, DOCUMENTS)
    filler = {name: values[len(batch["input_ids"]) :] for name, values in padded.items()}
    assert len(filler["input_ids"]) == -len(batch["input_ids"]) % 31 > 0
    assert not any(map(np.any, filler.values()))
    assert same(batch, joined(opened(training=False, batch_size=5)))


@pytest.mark.parametrize("kind", KINDS)
def test_each_epoch_has_all_rows_in_a_new_order(load, kind):
    opened = load(kind)
    rows = as_set(joined(opened(training=False)))
    dataset = opened(batch_size=rows.total(), seed=3).take(2)
    first, second = dataset.as_numpy_iterator()
    assert as_set(first) == as_set(second) == rows
    assert (restored(first) != restored(second)).any(axis=1).mean() > 0.95
    shown = [{row.tobytes() for row in epoch["input_ids"]} for epoch in (first, second)]
    repeats = len(shown[0] & shown[1]) / rows.total()
    assert repeats > 0.95 if kind == "masked" else repeats < 0.1
    assert same(first, next(dataset.as_numpy_iterator()))
    assert same(first, next(opened(batch_size=rows.total(), seed=3).as_numpy_iterator()))
    assert not same(first, next(opened(batch_size=rows.total(), seed=4).as_numpy_iterator()))
    assert as_set(joined(opened(epochs=2))) == rows + rows


@pytest.mark.parametrize("kind", ["masked", "tokens", "files"])  # Hosts share `text` as `tokens`.
def test_hosts_share_the_split(load, kind):
    opened, hosts = load(kind), 3  # There are more shards of masked, and fewer of the others.
    shares = [
        opened(training=False, batch_size=1, num_hosts=hosts, host_index=h) for h in range(hosts)
    ]
    shares = [joined(share, real=False) for share in shares]
    sizes = [len(share["input_ids"]) for share in shares]
    assert max(sizes) == min(sizes)
    assert as_set(joined(shares)) == as_set(joined(opened(training=False)))
    trained = joined(opened(epochs=1, num_hosts=hosts, host_index=1))
    assert as_set(trained) == as_set(joined(shares[1:2]))


@pytest.mark.parametrize(
    ("count", "hosts", "options"), [(3000, 3, {"epochs": 2}), (1, 2, {"training": False})]
)
def test_hosts_take_equal_steps_through_a_text_file(model, tmp_path, count, hosts, options):
    documents = text.documents(count)
    (path := tmp_path / "a.txt").write_text("\n\n".join(documents))
    options |= {"tokenizer": model, "batch_size": 2, "num_hosts": hosts}
    shares = [joined(prep.load(path, host_index=h, **options), real=False) for h in range(hosts)]
    assert len({len(share["input_ids"]) for share in shares}) == 1
    rows = joined(shares, real=False)
    is_filler = ~rows["masked_lm_weights"].any(axis=1)
    assert is_filler.any() and not rows["input_mask"][is_filler].any()
    expected = token_counts(model, documents * options.get("epochs", 1))
    assert text_counts(restored(rows)) == expected
    positions = [share["input_mask"].sum() for share in shares]
    assert count == 1 or min(positions) > 0.85 * max(positions)


def test_input_context_and_estimator_params(load):
    opened = load("tokens")
    expected = joined(opened(batch_size=4, num_hosts=3, host_index=1).take(3))
    context = tf.distribute.InputContext(3, 1, num_replicas_in_sync=6)
    assert same(expected, joined(opened(batch_size=24, input_context=context).take(3)))
    tpu = SimpleNamespace(current_input_fn_deployment=lambda: ("/job:worker/task:1", 1, 3, 8))
    assert same(expected, joined(opened(params={"batch_size": 4, "context": tpu}).take(3)))


@pytest.mark.parametrize("kind", ["tokens", "files"])  # tests/releases restores the other kinds.
def test_a_checkpoint_resumes_at_the_next_batch(load, tmp_path, kind):
    opened = load(kind)
    iterator = iter(opened(batch_size=300, shuffle_buffer=100))
    saves, batches = [], []
    for step in range(6):  # Through more than one epoch, and more than one block of masks.
        saves.append(tf.train.Checkpoint(data=iterator).write(f"{tmp_path}/save/{step}"))
        batches.append(next(iterator))
    dataset = opened(batch_size=300, shuffle_buffer=100)
    for step, save in enumerate(saves):
        resumed = iter(dataset)
        tf.train.Checkpoint(data=resumed).read(save).assert_consumed()
        assert all(map(same, batches[step:], resumed))


@pytest.mark.parametrize("kind", KINDS)
def test_the_graph_serialises_and_runs_from_its_bytes(load, tmp_path, kind):
    opened = load(kind)
    with tf.Graph().as_default() as graph:
        ids = tf.compat.v1.data.make_one_shot_iterator(opened(batch_size=3)).get_next()["input_ids"]
        tf.identity(ids, "ids")
    serialised = graph.as_graph_def().SerializeToString()
    assert b"PyFunc" not in serialised
    fresh = tf.Graph()
    with fresh.as_default(), tf.compat.v1.Session() as session:
        tf.import_graph_def(tf.compat.v1.GraphDef.FromString(serialised), name="")
        ids = session.run("ids:0")
    assert (ids == next(opened(batch_size=3).as_numpy_iterator())["input_ids"]).all()


def test_masking_options_default_to_the_manifests(load):
    opened = load("tokens", masked_lm_prob=0.3, max_predictions_per_seq=30)
    assert assert_contract(joined(opened(training=False))) == pytest.approx(0.3, abs=0.01)
    lower = joined(opened(training=False, masked_lm_prob=0.1, max_predictions_per_seq=7))
    assert lower["masked_lm_ids"].shape[1] == 7
    assert assert_contract(lower) == pytest.approx(0.1, abs=0.01)


def test_a_masked_dataset_keeps_its_masks_unless_asked(build):
    built = build(CORPUS)
    assert same(built.read(), joined(prep.load(built.folder, training=False)))
    for change in ({"remask": True}, {"masking": "token"}):
        again = joined(prep.load(built.folder, training=False, **change))
        assert (restored(again) == built.rows()).all() and not same(built.read(), again)


def test_text_records_can_be_loaded_at_a_shorter_length(load, model):
    batch = joined(load("text")(training=False, max_encoder_length=16))
    assert text_counts(restored(batch)) == token_counts(model, DOCUMENTS)


def test_the_graph_cuts_rows_as_the_build_does(build, model, tmp_path):
    (path := tmp_path / "a.txt").write_text(f"{CORPUS}\n\nType [MASK] or [SEP].\n\n{'x' * 300}")
    loaded = restored(
        joined(prep.load(path, tokenizer=model, max_encoder_length=64, training=False))
    )
    assert sorted(loaded.tolist()) == sorted(build(path).rows().tolist())
    assert not (loaded == MASK).any()


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be"])
@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
def test_text_files_however_saved(model, tmp_path, monkeypatch, encoding, newline):
    monkeypatch.setattr("prep.loader.text_files.MAX_BLOCK_BYTES", 4000)
    documents = [d.replace(" ", "\n", 1) + " caf\u00e9" for d in DOCUMENTS[:40]] + [
        "\u00e9 " * 3500
    ]
    (path := tmp_path / "a.txt").write_text("\n\n".join(documents), encoding, newline=newline)
    batch = joined(prep.load(path, tokenizer=model, training=False, max_encoder_length=2048))
    assert text_counts(restored(batch)) == token_counts(model, documents)
    rows = processor(model).decode(restored(batch)[:, 1:].tolist())
    whole = {part.strip() for row in rows for part in row.split("[SEP]")}
    assert {d.replace("\n", " ") for d in documents[:40]} <= whole


def test_text_files_that_cannot_be_loaded(model, tmp_path):
    def attempt(name, data, **options):
        (tmp_path / name).write_bytes(data)
        return joined(prep.load(tmp_path / name, training=False, **{"tokenizer": model} | options))

    with pytest.raises(prep.UsageError, match="pass a tokenizer"):
        attempt("a.txt", b"Some text.", tokenizer=None)
    with pytest.raises(prep.UsageError, match=r"a\.jsonl.*prep build"):
        attempt("a.jsonl", b'{"text": "a"}')
    with pytest.raises(prep.UsageError, match="no split test, only train"):
        attempt("a.txt", b"Some text.", split="test")
    for data in (b'{"text": "a"}', b"WARC/1.0\r\n", b'<doc id="1" title="A">\nA\n</doc>'):
        with pytest.raises(prep.UsageError, match="part cannot be loaded as it is"):
            attempt("part", data)
    with pytest.raises(prep.UsageError, match="git lfs pull"):
        attempt("a.txt", b"version https://git-lfs.github.com/spec/v1\nsize 5000\n")
    with pytest.raises(prep.DataError, match="too little text"):
        attempt("a.txt", b" \n\n")
    with pytest.raises(prep.DataError, match=r"a\.txt is not valid UTF-8"):
        attempt("a.txt", b"caf\xe9 au lait")
    late = CORPUS.encode() + b" caf\xe9 au lait"
    with pytest.raises(tf.errors.InvalidArgumentError, match=r"a\.txt.*not valid UTF-8"):
        attempt("a.txt", late)
    assert (attempt("a.txt", late, on_error="replace")["input_ids"] != PAD).any()


def test_a_folder_of_text_keeps_its_splits(model, tmp_path):
    files = {"train.txt": DOCUMENTS[0], "test.txt": DOCUMENTS[1], "LICENSE": DOCUMENTS[2]}
    for name, document in files.items():
        (tmp_path / name).write_text(document)
    for split in ("train", "test"):
        batch = joined(prep.load(tmp_path, split, tokenizer=model, training=False))
        assert text_counts(restored(batch)) == token_counts(model, [files[f"{split}.txt"]])


def flip(path, at=200):
    data = bytearray(path.read_bytes())
    data[at] ^= 1
    path.write_bytes(data)


SHARD = "train.tfrecord-00000-of-00001"


@pytest.mark.parametrize(
    ("harm", "message"),
    [
        (lambda out: (out / "dataset_info.json").unlink(), "unfinished"),
        (lambda out: (out / SHARD).unlink(), f"{SHARD} is missing"),
        (lambda out: os.truncate(out / SHARD, 100), f"{SHARD} has 100 bytes"),
        (lambda out: flip(out / SHARD), f"{SHARD} does not match its checksum"),
        (lambda out: flip(out / "spiece.model"), "not the vocabulary"),
        (lambda out: (out / "manifest.json").write_text("{"), "manifest.json is damaged"),
        (
            lambda out: (out / "manifest.json").write_text(json.dumps({"format_version": 99})),
            "Upgrade",
        ),
    ],
)
def test_a_damaged_dataset_is_refused_up_front(build, harm, message):
    out = Path(build(CORPUS, format="tokens").folder)
    harm(out)
    with pytest.raises(prep.DataError, match=message):
        prep.load(out)


def test_a_mismatch_is_refused_up_front(load, tmp_path):
    opened, other = load("tokens"), text.train_model(tmp_path / "other.model", model_type="bpe")
    for options, message in [
        ({"max_encoder_length": 128}, "rows of 64 tokens, not 128"),
        ({"tokenizer": other}, "another tokenizer"),
        ({"split": "validation"}, "It has: train"),
        ({"num_hosts": 2, "host_index": 2}, "host_index must be"),
        ({"num_hosts": 10**6}, "too few"),
        ({"masked_lm_prob": 15}, "from 0.001 to 1"),
        ({"documents": "line"}, "does not apply"),
    ]:
        with pytest.raises(prep.UsageError, match=message):
            opened(**options)


def test_it_runs_under_tensorflow_1_behaviour(build, model, tmp_path):
    """As BigBird runs it."""
    (path := tmp_path / "a.txt").write_text(CORPUS)
    code = """if True:
        import sys, tensorflow.compat.v1 as tf, prep
        tf.disable_v2_behavior()
        for path in sys.argv[2:]:
            data = prep.load(path, tokenizer=sys.argv[1], max_encoder_length=64, batch_size=2)
            batch = tf.Session().run(tf.data.make_one_shot_iterator(data).get_next())
            print(batch["input_ids"][:, 0])
    """
    arguments = [model, path, build(path, format="text").folder]
    done = subprocess.run([sys.executable, "-c", code, *arguments], capture_output=True, text=True)
    assert done.stdout.split("\n")[:2] == list(itertools.repeat("[65 65]", 2)), done.stderr


def test_source_files_are_not_cut_at_blank_lines(model, tmp_path):
    (tmp_path / "a.py").write_text("the water\n\nthe boat\n")
    (tmp_path / "b.txt").write_text("the water\n\nthe boat\n")
    rows = restored(joined(prep.load(tmp_path, tokenizer=model, training=False)))
    assert (rows == text.SEP).sum(axis=1).tolist() == [1, 2]
