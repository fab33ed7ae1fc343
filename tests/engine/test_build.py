"""What a build writes."""

import itertools
import shutil
from collections import Counter

import numpy as np
import pytest

import prep
from prep.dataset.reader import DatasetReader
from prep.dataset.verify import verify
from tests.support import text
from tests.support.builds import (
    assert_contract,
    digests,
    text_counts,
    token_counts,
    word_starts,
)
from tests.support.text import CLS, MASK, PAD, SEP, UNK, processor

DOCUMENTS = text.documents(400)
CORPUS = "\n\n".join(DOCUMENTS)


@pytest.mark.parametrize("packing", ["full", "document", "best_fit"])
def test_every_token_is_written_once_and_counted(build, model, packing):
    built = build(CORPUS, packing=packing, max_encoder_length=512)
    assert text_counts(built.rows()) == token_counts(model, DOCUMENTS)
    counts = built.manifest.counts
    assert counts.tokens_read == counts.tokens["train"] == token_counts(model, DOCUMENTS).total()
    assert counts.positions["train"] == (built.rows() != PAD).sum()


@pytest.mark.parametrize(
    ("packing", "joins", "cuts"),
    [("full", True, True), ("document", False, False), ("best_fit", True, False)],
)
def test_the_packing_asked_for_is_used(build, packing, joins, cuts):
    """Each document would fit in a row."""
    rows = build(CORPUS, packing=packing, format="tokens", max_encoder_length=512).rows()
    spans = (rows == SEP).sum()
    assert (spans > len(rows), spans > len(DOCUMENTS)) == (joins, cuts)
    assert ((rows != PAD).mean() >= 0.95) == joins


@pytest.mark.parametrize("masking", ["word", "token", "span"])
def test_masked_records_keep_the_contract_and_hide_their_labels(build, model, masking):
    built = build(CORPUS, masking=masking, max_encoder_length=512)
    batch = built.read()
    rate = assert_contract(batch, None if masking == "token" else word_starts(model))
    assert 0.14 <= rate <= 0.155
    hidden = (batch["input_ids"] == MASK).sum() / batch["masked_lm_weights"].sum()
    assert hidden == pytest.approx(0.8, abs=0.02)
    verify(DatasetReader(built.folder), progress=False)


@pytest.mark.parametrize(("masking", "run"), [("token", 1.18), ("word", 2.35), ("span", 6.8)])
def test_the_masking_asked_for_is_used(build, model, masking, run):
    """By the mean length of a run of predicted tokens, in a text whose words have two each."""
    assert len(processor(model).encode("theX")) == 2
    batch = build("theX " * 50_000, masking=masking, max_encoder_length=512).read()
    used = batch["masked_lm_weights"] == 1
    continued = (np.diff(batch["masked_lm_positions"]) == 1) & used[:, 1:]
    assert used.sum() / (used.sum() - continued.sum()) == pytest.approx(run, rel=0.1)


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
    verify(DatasetReader(built.folder), progress=False)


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
    monkeypatch.setattr("prep.inputs.units.MIN_UNIT_BYTES", 2000)
    built = build("\n\n".join(f"line {n}" for n in range(4000)), format="text", shard_size="20kB")
    order = np.array([int(passage.split()[1]) for passage in built.texts()])
    assert sorted(order) == list(range(4000)) and len(built.manifest.splits["train"]) > 5
    assert abs(np.corrcoef(order, np.arange(4000))[0, 1]) < 0.06
    assert np.median(abs(np.diff(order))) > 1000


@pytest.mark.slow
def test_shards_are_about_the_size_asked_for(build):
    for format in ("masked", "tokens", "text"):
        shards = build(CORPUS, format=format, shard_size="30kB").manifest.splits["train"]
        assert 20_000 < np.mean([shard.size for shard in shards]) < 33_000


@pytest.mark.parametrize("gap", [" ", ""])
def test_a_document_longer_than_a_chunk_stays_one_document(build, model, tmp_path, gap):
    (path := tmp_path / "long.txt").write_text(gap.join(["water", "stone"] * 260_000))
    built = build(path, format="tokens", max_encoder_length=512)
    assert built.manifest.counts.documents == 1
    assert ((built.rows() == SEP).sum(axis=1) == 1).all()
    decoded = "".join(processor(model).decode(built.rows()[:, 1:].tolist())).replace("[SEP]", "")
    assert Counter(decoded.replace(" ", "")) == Counter("waterstone" * 260_000)


def test_nothing_left_for_training_is_an_error(build):
    with pytest.raises(prep.DataError, match="--test_fraction 0"):
        build("One document.", test_fraction=0.99)


@pytest.fixture
def three_files(tmp_path, monkeypatch):
    monkeypatch.setattr("prep.inputs.units.MIN_UNIT_BYTES", 20_000)
    (folder := tmp_path / "a").mkdir()
    for number in range(3):
        (folder / f"{number}.txt").write_text(text.corpus(150, number))
    return folder


def test_the_bytes_do_not_depend_on_the_inputs_folder(build, three_files, tmp_path):
    moved = shutil.copytree(three_files, tmp_path / "elsewhere" / "b", copy_function=shutil.copy)
    assert digests(build(three_files).folder) == digests(build(moved).folder)


def test_the_bytes_do_not_depend_on_merging(build, inline, three_files, monkeypatch):
    unmerged = build(three_files, shard_size="100kB")
    monkeypatch.setattr("prep.engine.shuffle.sorted_runs.MAX_RUNS", 2)
    assert digests(build(three_files, shard_size="100kB").folder) == digests(unmerged.folder)
    assert any(task.startswith("merge") for task in inline.ran)


def test_the_seed_changes_the_order_and_the_masks(build):
    first, second = build(CORPUS), build(CORPUS, random_seed=1)
    assert (first.rows() != second.rows()).any(axis=1).mean() > 0.95
    assert (
        build("the " * 60).read()["input_ids"]
        != build("the " * 60, random_seed=1).read()["input_ids"]
    ).any()


@pytest.mark.parametrize(("substitute", "expected"), [(" ", "One. Two."), ("", "One.\nTwo.")])
def test_newlines_are_substituted_as_asked(build, substitute, expected):
    assert build(" One.\nTwo.", format="text", substitute_newline=substitute).texts() == [expected]


def test_a_file_of_white_space_is_an_error_and_leaves_no_dataset(build, tmp_path):
    with pytest.raises(prep.DataError, match=r"\.txt: no text was found"):
        build(" \n\n", out=tmp_path / "out")
    assert not list((tmp_path / "out").glob("[!.]*"))


def test_two_tokenizers_are_refused(build, model):
    with pytest.raises(prep.UsageError, match="one tokenizer"):
        build("Some text.", tokenizer=[model, model])
