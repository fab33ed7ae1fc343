"""What a build writes."""

import dataclasses
import itertools
import shutil
from collections import Counter
from pathlib import Path

import numpy as np
import pytest

import prep
from prep.cli import summary
from prep.dataset import verify as verification
from prep.dataset.reader import Dataset
from tests.support import text
from tests.support.builds import (
    assert_contract,
    digests,
    run,
    text_counts,
    token_counts,
    word_starts,
)
from tests.support.text import CLS, MASK, PAD, SEP, UNK, processor

DOCUMENTS = text.documents(400)
CORPUS = "\n\n".join(DOCUMENTS)


@pytest.mark.parametrize("packing", ["full", "document", "best_fit"])
@pytest.mark.parametrize("masking", ["word", "token", "span"])
def test_masked_records_keep_the_contract_and_every_token(build, model, packing, masking):
    built = build(CORPUS, packing=packing, masking=masking, max_encoder_length=512)
    rate = assert_contract(built.read(), None if masking == "token" else word_starts(model))
    assert 0.14 <= rate <= 0.155
    assert text_counts(built.rows()) == token_counts(model, DOCUMENTS)
    counts = built.manifest.counts
    assert counts.tokens_read == counts.tokens["train"] == token_counts(model, DOCUMENTS).total()
    assert counts.positions["train"] == (built.rows() != PAD).sum()
    assert packing == "document" or (built.rows() != PAD).mean() >= 0.95
    verification.verify(Dataset(built.folder), progress=False)


def test_tokens_are_the_masked_rows_unmasked(build):
    assert (build(CORPUS, format="tokens").rows() == build(CORPUS).rows()).all()


@pytest.mark.parametrize("length", [8, 64, 512])
def test_text_records_fit_a_row_and_keep_every_character(build, model, length):
    documents = [*DOCUMENTS[:100], text.chinese(900), "x" * 3000]
    built = build("\n\n".join(documents), format="text", max_encoder_length=length)
    passages = built.texts()
    assert all(0 < len(ids) <= length - 2 for ids in processor(model).encode(passages))
    assert Counter("".join("".join(passages).split())) == Counter(
        "".join("".join(documents).split())
    )
    assert all(any(passage in document for document in documents) for passage in passages)
    verification.verify(Dataset(built.folder), progress=False)


def test_text_is_cut_at_sentences_or_words(build, model):
    (document,) = text.documents(1, sentences=(900, 900))
    passages = build(document, format="text", max_encoder_length=512).texts()
    assert token_counts(model, passages) == token_counts(model, [document])
    assert all(passage.endswith(".") for passage in passages)
    assert np.median([len(ids) for ids in processor(model).encode(passages)]) > 460


@pytest.mark.parametrize("packing", ["full", "document", "best_fit"])
def test_documents_at_the_edges_of_a_row(build, model, packing):
    documents = [" ".join(["the"] * size) for size in (1, 61, 62, 63, 640)]
    built = build("\n\n".join(documents), packing=packing)
    assert_contract(built.read())
    assert text_counts(built.rows()) == {processor(model).piece_to_id("\u2581the"): 827}


@pytest.mark.parametrize("format", ["masked", "tokens", "text"])
@pytest.mark.parametrize(
    "line", ["Type [MASK] or [SEP] here [CLS].", "Type \uff3bMASK\uff3d here."]
)
def test_the_text_cannot_produce_a_special_id(build, model, format, line):
    assert MASK in processor(model).encode(line)
    built = build(line, format=format)
    if format == "text":
        ids = processor(model).encode(built.texts()[0])
    else:
        (row,) = built.rows()
        ids = row[row != PAD][1:-1].tolist()
    assert not {CLS, SEP, MASK, UNK} & set(ids)
    assert "MASK]" in processor(model).decode(ids)


def test_unspaced_text_keeps_its_tokens_and_its_mask_rate(build, tmp_path):
    (path := tmp_path / "zh.txt").write_text(text.chinese(2000))
    built = build(path, tokenizer=None, max_encoder_length=512)
    assert 0.14 <= assert_contract(built.read()) <= 0.16
    pieces = processor(f"{built.folder}/spiece.model")
    assert Counter("".join(pieces.decode(built.rows().tolist()))) == Counter(path.read_text())


def test_text_that_the_vocabulary_lacks_is_warned_of(build, tmp_path):
    (path := tmp_path / "zh.txt").write_text(text.chinese(2000))
    assert "50.0% of the tokens are <unk>" in " ".join(summary.warnings(build(path).manifest))


def test_many_lines_and_no_blank_one_get_a_hint(build):
    lines = "\n".join(text.documents(1000, sentences=(1, 1)))
    assert "--documents line" in " ".join(summary.warnings(build(lines).manifest))
    by_line = build(lines, documents="line").manifest
    assert by_line.counts.documents == 1000 and not list(summary.warnings(by_line))


def test_copies_are_masked_and_shuffled_on_their_own(build):
    once, thrice = build(CORPUS), build(CORPUS, dupe_factor=3)
    rows = [row.tobytes() for row in thrice.rows()]
    assert Counter(rows) == Counter([row.tobytes() for row in once.rows()] * 3)
    assert len(np.unique(thrice.read()["input_ids"], axis=0)) > 0.99 * len(rows)
    assert sum(a == b for a, b in itertools.pairwise(rows)) < 10
    assert thrice.manifest.counts.tokens_repeated == 2 * once.manifest.counts.tokens_read


def test_no_text_is_in_both_splits(build):
    short = text.documents(500, sentences=(1, 1))
    built = build("\n\n".join(short * 2), format="text", test_fraction=0.2, max_encoder_length=512)
    train, test = built.texts("train"), built.texts("test")
    assert not set(train) & set(test)
    assert Counter(train + test) == Counter(short * 2)
    assert 150 < len(test) < 250


def test_the_shuffle_is_global(build, monkeypatch):
    monkeypatch.setattr("prep.sources.units.SMALLEST_UNIT", 2000)
    built = build("\n\n".join(f"line {n}" for n in range(4000)), format="text", shard_size="20kB")
    order = np.array([int(passage.split()[1]) for passage in built.texts()])
    assert sorted(order) == list(range(4000)) and len(built.manifest.splits["train"]) > 5
    assert abs(np.corrcoef(order, np.arange(4000))[0, 1]) < 0.06
    assert np.median(abs(np.diff(order))) > 1000


def test_shards_are_about_the_size_asked_for(build):
    for format in ("masked", "tokens", "text"):
        shards = build(CORPUS, format=format, shard_size="30kB").manifest.splits["train"]
        assert 20_000 < np.mean([shard.size for shard in shards]) < 33_000


def test_the_bytes_depend_on_the_seed_and_not_on_the_folder_or_the_buffers(
    build, tmp_path, monkeypatch
):
    monkeypatch.setattr("prep.sources.units.SMALLEST_UNIT", 20_000)
    (tmp_path / "a").mkdir()
    for number in range(3):
        (tmp_path / "a" / f"{number}.txt").write_text(text.corpus(150, number))
    first = build(tmp_path / "a", shard_size="100kB")
    shutil.copytree(tmp_path / "a", tmp_path / "elsewhere" / "b", copy_function=shutil.copy)
    monkeypatch.setattr("prep.engine.shuffle.MOST_RUNS", 2)
    monkeypatch.setattr("prep.engine.shuffle._READ_BYTES", 5000)
    second = build(tmp_path / "elsewhere" / "b", shard_size="100kB")
    assert digests(first.folder) == digests(second.folder)
    reseeded = build(tmp_path / "a", shard_size="100kB", random_seed=1)
    assert not set(reseeded.shard_digests().values()) & set(first.shard_digests().values())


@pytest.mark.parametrize("gap", [" ", ""])
def test_a_document_longer_than_a_piece_stays_one_document(build, model, tmp_path, gap):
    (path := tmp_path / "long.txt").write_text(gap.join(["water", "stone"] * 260_000))
    built = build(path, format="tokens", max_encoder_length=512)
    assert built.manifest.counts.documents == 1
    assert ((built.rows() == SEP).sum(axis=1) == 1).all()
    decoded = "".join(processor(model).decode(built.rows()[:, 1:].tolist())).replace("[SEP]", "")
    assert Counter(decoded.replace(" ", "")) == Counter("waterstone" * 260_000)


def test_newlines_are_substituted_as_asked(build):
    assert build("One two.\nThree.", format="text").texts() == ["One two. Three."]
    assert build("One two.\nThree.", format="text", substitute_newline="").texts() == [
        "One two.\nThree."
    ]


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

    monkeypatch.setattr("prep.sources.units.SMALLEST_UNIT", 50_000)
    monkeypatch.setattr("prep.engine.sampling.SAMPLE_BYTES", 30_000)
    seen, train = [], training.train
    monkeypatch.setattr(
        training, "train", lambda lines, size: seen.extend(lines) or train(lines, size)
    )
    numbered = (f"{n} {d}" for n, d in enumerate(text.documents(5000, sentences=(1, 2))))
    build("\n\n".join(numbered), tokenizer=None, format="text")
    assert 25_000 < sum(map(len, seen)) < 35_000
    assert np.bincount([int(line.split()[0]) // 500 for line in seen]).min() > 20


def test_prep_vocab_trains_what_a_build_would_and_says_what_it_left_out(build, tmp_path):
    (data := tmp_path / "data").mkdir()
    (data / "en.txt").write_bytes(text.corpus(300).encode() + b"\ncaf\xe9\n")
    (data / "zh.txt").write_text(text.chinese(900), encoding="utf-8")
    inputs, out = sorted(data.iterdir()), tmp_path / "a.model"
    options = ["--temperature", 5, "--on_error", "skip", "--test_fraction", 0]
    done = run("vocab", *inputs, "--out", out, *options)
    assert "Left out, undecodable document: 1." in done.stderr
    for temperature in (5, 1):
        built = build(inputs, tokenizer=None, temperature=temperature, on_error="skip")
        same = Path(built.folder, "spiece.model").read_bytes() == out.read_bytes()
        assert same == (temperature == 5)


def test_a_tiny_corpus_trains_a_vocabulary_and_too_small_a_size_is_refused(build):
    assert build("Hi there.", tokenizer=None).manifest.counts.records == {"train": 1}
    with pytest.raises(prep.UsageError, match="vocab_size 400 cannot hold"):
        build(f"a {text.chinese(2000)}", tokenizer=None, vocab_size=400)


def test_a_model_with_no_mask_token(build, tmp_path, caplog):
    plain = text.train_model(tmp_path / "plain.model", model_type="unigram")
    with pytest.raises(prep.UsageError, match=r"no mask token.*prep vocab"):
        build(tmp_path / "never-read.txt", tokenizer=plain)
    build(CORPUS, tokenizer=plain, format="text")
    assert "fixed ids" in caplog.text
    built = build(CORPUS, tokenizer=plain, format="tokens")
    assert text_counts(built.rows(), special=(1, 2)) == token_counts(plain, DOCUMENTS)
    verification.verify(Dataset(built.folder), progress=False)


def test_nothing_left_for_training_is_an_error(build):
    with pytest.raises(prep.DataError, match="--test_fraction 0"):
        build("One document.", test_fraction=0.99)


def test_weights_sample_and_repeat_the_training_split_alone(build, tmp_path):
    own = {}
    for seed, name in enumerate(("rare", "plain", "common")):
        own[name] = [f"{name} {d}" for d in text.documents(1000, seed, sentences=(1, 1))]
        (tmp_path / f"{name}.txt").write_text("\n\n".join(own[name]))
    sources = [
        prep.Source(tmp_path / f"{n}.txt", w) for n, w in zip(own, (0.3, 1, 2.5), strict=True)
    ]
    options = {"format": "text", "test_fraction": 0.1, "max_encoder_length": 128}
    built, even = build(sources, **options), build([s.path for s in sources], **options)
    assert sorted(built.texts("test")) == sorted(even.texts("test"))
    uses = Counter(built.texts())
    for name, weight in zip(own, (0.3, 1, 2.5), strict=True):
        times = [uses[d] for d in even.texts() if d.startswith(name)]
        assert set(times) == {int(weight), -int(-weight // 1)}
        assert np.mean(times) == pytest.approx(weight, abs=0.05)
    counts = built.manifest.counts
    assert counts.tokens_read + counts.tokens_repeated == counts.tokens.total()
    assert counts.group_tokens.total() == counts.tokens["train"]
    assert "common" in summary.describe(built.manifest, built.folder)
    reseeded = build([dataclasses.replace(sources[0])], random_seed=2, **options)
    assert set(reseeded.texts()) != {d for d in uses if d.startswith("rare")}


def test_copies_of_a_document_never_share_a_row(build, model, tmp_path):
    (path := tmp_path / "a.txt").write_text("\n\n".join(f"line {n} ends" for n in range(200)))
    rows = build([prep.Source(path, weight=3)], format="tokens", packing="best_fit").rows()
    for row in processor(model).decode(rows[:, 1:].tolist()):
        assert max(Counter(filter(None, row.split("[SEP]"))).values()) == 1


def test_temperature_rebalances_languages_and_the_vocabulary(build, tmp_path):
    import json

    greek = str.maketrans("abcdefghijklmnopqrstuvwx", "".join(map(chr, range(0x3B1, 0x3C9))))
    rows = [{"text": d, "lang": "en"} for d in text.documents(2700, 1, sentences=(2, 2))]
    rows += [{"text": d, "lang": "xx"} for d in text.documents(300, 2, sentences=(2, 2))]
    (path := tmp_path / "a.jsonl").write_text("\n".join(map(json.dumps, rows)))
    options = {"language_field": "lang", "format": "tokens"}
    before = build(path, **options).manifest.counts.group_tokens
    after = build(path, temperature=2, **options).manifest.counts.group_tokens
    assert after["xx"] / after["en"] == pytest.approx(
        (before["xx"] / before["en"]) ** 0.5, rel=0.06
    )
    assert after.total() == pytest.approx(before.total(), rel=0.03)

    for row in rows[2700:]:
        row["text"] = row["text"].translate(greek)
    path.write_text("\n".join(map(json.dumps, rows)))

    def greek_pieces(temperature):
        built = build(path, tokenizer=None, vocab_size=700, temperature=temperature, **options)
        pieces = processor(f"{built.folder}/spiece.model")
        return sum(pieces.id_to_piece(i)[-1] >= "\u03b1" for i in range(len(pieces)))

    assert greek_pieces(100) > 1.3 * greek_pieces(1)
