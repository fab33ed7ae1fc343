"""The masker. These tests also run on TensorFlow 2.15."""

import numpy as np
import pytest
import tensorflow as tf
from hypothesis import given, settings
from hypothesis import strategies as st

from prep.rows.mask_settings import MaskSettings
from prep.rows.masking import Masker, unmask
from prep.tokenizers import traits
from tests.support.builds import assert_contract
from tests.support.steps import CLS, INNER, MASK, PAD, SEP, SPECIAL_IDS, VOCABULARY, WORD

MODES = ["word", "token", "span"]
ONE_TOKEN_WORDS = np.tile([CLS, *[WORD] * 126, SEP], (4000, 1))


def mask(rows, predictions, probability=0.15, mode="word", seed=0):
    masker = Masker(MaskSettings(rows.shape[1], predictions, probability, mode), VOCABULARY)
    masked = masker(tf.constant(rows, tf.int32), tf.constant([1, seed], tf.int64))
    return {name: value.numpy() for name, value in masked.items()}


def random_rows(rng, count, length, longest_word):
    rows = np.zeros((count, length), np.int32)
    for row in rows:
        body = []
        while len(body) < length:
            body += [WORD] + [INNER] * rng.randrange(longest_word)
            if rng.random() < 0.1:
                body.append(SEP)
        body = body[: rng.choice([length - 2, rng.randint(1, length - 2)])]
        body = [CLS, *body] if body[-1] == SEP else [CLS, *body, SEP]
        row[: len(body)] = body
    return rows


@pytest.mark.parametrize("mode", MODES)
@settings(max_examples=30)
@given(
    rng=st.randoms(use_true_random=True),
    length=st.sampled_from([8, 33, 128]),
    probability=st.sampled_from([0.01, 0.15, 0.4, 1]),
    predictions=st.sampled_from([1, 5, 32, 128]),
    longest_word=st.sampled_from([1, 3, 12]),
)
def test_the_contract_and_the_budget_hold(
    mode, rng, length, probability, predictions, longest_word
):
    predictions = min(predictions, length)
    rows = random_rows(rng, 40, length, longest_word)
    batch = mask(rows, predictions, probability, mode, rng.getrandbits(32))
    word_starts = None if mode == "token" else VOCABULARY.has_trait(traits.STARTS_WORD)
    assert_contract(batch, word_starts, **SPECIAL_IDS)
    assert (unmask(batch).numpy() == rows).all()
    budget = np.clip(np.round(probability * (rows > MASK).sum(axis=1)), 1, predictions)
    taken = batch["masked_lm_weights"].sum(axis=1)
    if mode == "token" or longest_word == 1:
        assert (taken <= budget).all() and (taken == budget).mean() >= 0.95
    else:  # Only a single word may exceed the budget, where none fits it.
        words = (batch["masked_lm_ids"] == WORD).sum(axis=1)
        assert ((taken <= budget) | (words == 1)).all()


@pytest.mark.parametrize("mode", MODES)
def test_predicted_tokens_show_80_10_10(mode):
    batch = mask(ONE_TOKEN_WORDS, 19, mode=mode)
    shown = np.take_along_axis(batch["input_ids"], batch["masked_lm_positions"], 1)
    assert (shown == MASK).mean() == pytest.approx(0.8, abs=0.01)
    assert (shown == WORD).mean() == pytest.approx(0.1, abs=0.01)
    assert set(shown[shown != MASK]) == set(np.flatnonzero(~VOCABULARY.has_trait(traits.RESERVED)))


@pytest.mark.parametrize("mode", MODES)
def test_every_position_is_as_likely(mode):
    hits = np.bincount(mask(ONE_TOKEN_WORDS, 19, mode=mode)["masked_lm_positions"].ravel())[1:]
    assert abs(hits / hits.mean() - 1).max() < 0.17


@pytest.mark.parametrize(("mode", "adjacent"), [("word", 0.15), ("token", 0.15), ("span", 0.7)])
def test_only_spans_come_in_runs(mode, adjacent):
    positions = mask(ONE_TOKEN_WORDS, 19, mode=mode)["masked_lm_positions"]
    assert (np.diff(positions) == 1).mean() == pytest.approx(adjacent, abs=0.04)


@pytest.mark.parametrize(
    ("mode", "pieces", "taken"), [("word", 8, 8), ("word", 9, 16), ("token", 8, 14)]
)
def test_a_word_of_up_to_eight_pieces_is_masked_whole(mode, pieces, taken):
    rows = np.tile([CLS, *([WORD] + [INNER] * (pieces - 1)) * 12, SEP], (50, 1))
    assert (mask(rows, 40, mode=mode)["masked_lm_weights"].sum(axis=1) == taken).all()


def test_one_seeded_output_is_pinned():
    """If this changes, so do the bytes of every dataset."""
    batch = mask(np.array([[CLS, *range(10, 30), SEP, PAD, PAD]]), 4, seed=7)
    assert batch["masked_lm_positions"].tolist() == [[3, 10, 17, 0]]


@pytest.mark.parametrize(
    ("predictions", "warning"), [(75, ""), (20, "3.9%. For 15%, set it to 76")]
)
def test_a_cap_that_lowers_the_rate_is_warned_of(caplog, predictions, warning):
    MaskSettings(512, predictions).warn_of_cap()
    assert warning in caplog.text and bool(caplog.text) == bool(warning)


@pytest.mark.parametrize("mode", MODES)
def test_the_draws_are_enough_for_long_rows(mode):
    rows = np.tile([CLS, *[WORD] * 4094, SEP], (200, 1))
    assert (mask(rows, 600, mode=mode)["masked_lm_weights"] == 1).all()


def test_a_word_that_fits_exactly_tops_the_budget_up():
    rows = np.tile([CLS, *[WORD, INNER, WORD] * 20, SEP], (500, 1))
    assert (mask(rows, 9)["masked_lm_weights"] == 1).all(axis=1).mean() > 0.99
