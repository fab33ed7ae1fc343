from pathlib import Path

import numpy as np
import pytest

import prep
from tests.support import text
from tests.support.builds import (
    digests,
    run,
)
from tests.support.text import CLS, MASK, PAD, SEP, UNK, processor


def test_a_trained_vocabulary_has_bigbirds_ids_and_loses_nothing(build):
    built = build(text.SAMPLE, tokenizer=None)
    pieces = processor(f"{built.folder}/spiece.model")
    names = ["<pad>", "[CLS]", "[SEP]", "[MASK]", "<unk>"]
    assert pieces.piece_to_id(names) == [PAD, CLS, SEP, MASK, UNK]
    unseen = "\u0416\u0443\u043a x\u00b2 \U0001f980 [MASK]"
    assert pieces.decode(pieces.encode(unseen)) == unseen and min(pieces.encode(unseen)) > UNK
    assert 400 < len(pieces) < 1000
    assert digests(built.folder) == digests(build(text.SAMPLE, tokenizer=None).folder)


def test_the_vocabulary_sample_is_bounded_and_comes_from_all_of_the_input(build, monkeypatch):
    from prep.tokenizers import training

    monkeypatch.setattr("prep.inputs.units.MIN_UNIT_BYTES", 50_000)
    monkeypatch.setattr("prep.engine.select.sampling.SAMPLE_BYTES", 30_000)
    seen, train = [], training.train
    monkeypatch.setattr(
        training, "train", lambda lines, *rest: seen.extend(lines) or train(lines, *rest)
    )
    numbered = (f"{n} {d}" for n, d in enumerate(text.documents(5000, sentences=(1, 2))))
    build("\n\n".join(numbered), tokenizer=None, format="text")
    assert 25_000 < sum(map(len, seen)) < 35_000
    assert np.bincount([int(line.split()[0]) // 500 for line in seen]).min() > 20


@pytest.mark.slow
def test_prep_vocab_trains_what_a_build_would_and_says_what_it_dropped(build, tmp_path):
    (data := tmp_path / "data").mkdir()
    (data / "en.txt").write_bytes(text.corpus(300).encode() + b"\ncaf\xe9\n")
    (data / "zh.txt").write_text(text.chinese(900), encoding="utf-8")
    inputs, out = sorted(data.iterdir()), tmp_path / "a.model"
    options = ["--temperature", 5, "--on_error", "skip", "--test_fraction", 0]
    done = run("vocab", *inputs, "--out", out, *options)
    assert "Dropped, undecodable document: 1." in done.stderr
    for temperature in (5, 1):
        built = build(inputs, tokenizer=None, temperature=temperature, on_error="skip")
        same = Path(built.folder, "spiece.model").read_bytes() == out.read_bytes()
        assert same == (temperature == 5)


def test_a_tiny_corpus_trains_a_vocabulary(build):
    assert build("Hi there.", tokenizer=None).manifest.counts.records == {"train": 1}


def test_too_small_a_size_is_refused(build):
    with pytest.raises(prep.UsageError, match="vocab_size 400 cannot hold"):
        build(f"a {text.chinese(2000)}", tokenizer=None, vocab_size=400)


def test_text_with_no_spaces_is_trained_on_in_parts_and_as_well(monkeypatch):
    from prep.tokenizers import loading, training

    def to_chinese(document):
        return "".join(chr(0x4E00 + ord(letter)) for letter in document if letter != " ")

    lines, held_out = (list(map(to_chinese, text.documents(400, seed))) for seed in (0, 1))
    whole = loading.parse(training.train(lines, 800), "whole")
    sizes, train = [], training.sentencepiece.SentencePieceTrainer.train

    def measured(sentence_iterator, **options):
        part = list(sentence_iterator)
        sizes.append(sum(map(len, part)))
        train(sentence_iterator=iter(part), **options)

    monkeypatch.setattr(training.sentencepiece.SentencePieceTrainer, "train", measured)
    monkeypatch.setattr(training, "_MAX_PART_COST", 170_000)
    in_parts = loading.parse(training.train(lines, 800), "in parts")
    assert max(sizes) < 31_000 and sum(sizes) == sum(map(len, lines)) > 90_000
    assert len(in_parts.names) == 800
    assert len(in_parts.encode(held_out).ids) < 1.02 * len(whole.encode(held_out).ids)

    sizes.clear()
    training.train(text.documents(2000), 800)  # Five times the text, but its words repeat.
    assert len(sizes) == 1
