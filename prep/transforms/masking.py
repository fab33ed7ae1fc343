"""The masker: TensorFlow graph ops with stateless randomness, for the build and the loader alike.

It never sorts a row. It draws word numbers with replacement and keeps each word's first draw,
which puts words in a uniformly random order at a cost that follows the predictions, not the row.
"""

import math

import numpy as np
import tensorflow as tf

from prep.tokenizers import vocabulary as v
from prep.tokenizers.vocabulary import Vocabulary

_MEAN_SPAN_WORDS = 3
_ROUNDS = 2  # The second tops a row up with words that still fit.

Features = dict[str, tf.Tensor]


class Masker:
    """Turns a batch of padded rows into the seven features.

        rows                  [CLS]  un  ##happy  cats  [SEP]  pad
        input_ids             [CLS]  [MASK] [MASK] cats [SEP]  pad
        input_mask            1      1   1        1     1      0
        masked_lm_positions   1  2  0
        masked_lm_ids         un ##happy 0
        masked_lm_weights     1  1  0

    A row's budget is min(predictions, max(1, round(probability x text tokens))). Only when no
    word of the row fits the budget is one taken that exceeds it. A row with no text gets nothing.
    """

    def __init__(
        self, vocabulary: Vocabulary, length: int, predictions: int, probability: float, mode: str
    ) -> None:
        self._vocabulary = vocabulary
        self._length = length
        self._predictions = predictions
        self._probability = probability
        self._mode = mode
        # n draws from w words find w (1 - exp(-n / w)) of them. The row that needs most draws
        # is the longest one whose budget `predictions` does not cap.
        needed = -math.log1p(-min(probability, 0.9999)) * min(length, predictions / probability)
        self._draws = math.ceil(1.25 * needed + 40 if mode == "span" else 1.1 * needed + 16)

    def __call__(self, rows: tf.Tensor, seed: tf.Tensor) -> Features:
        """`rows` is int32 [batch, length]; `seed` is int64 [2]."""
        batch, length = tf.shape(rows)[0], self._length
        seeds = tf.unstack(tf.random.stateless_uniform([4, 2], seed, None, None, tf.int64))
        flat = tf.reshape(rows, [-1])
        row_starts = tf.range(batch + 1) * length
        traits = tf.gather(self._vocabulary.traits & (v.SPECIAL | v.STARTS_WORD), flat)
        is_text = traits < v.SPECIAL
        starts, ends = self._words(traits, is_text)
        sizes, edges = ends - starts, tf.searchsorted(starts, row_starts)
        counts = tf.reduce_sum(tf.reshape(tf.cast(is_text, tf.int32), [-1, length]), 1)

        chosen = self._choose(sizes, edges, counts, seeds[:2])
        places = tf.ragged.range(tf.gather(starts, chosen), tf.gather(ends, chosen)).flat_values
        labels = tf.gather(flat, places)
        changes = self._shown(labels, seeds[2:]) - labels
        shown = flat + tf.math.unsorted_segment_sum(changes, places, batch * length)

        # A row's slots take its own stretch of `places`; unused ones take an added 0.
        firsts = tf.searchsorted(places, row_starts)[:, None]
        slots = firsts[:-1] + tf.range(self._predictions)
        used = tf.cast(slots < firsts[1:], tf.int32)
        slots = (slots + 1) * used
        # The closing [SEP] follows the last word. Padding may share its id, so ids cannot tell.
        closing = tf.gather(tf.pad(ends, [[1, 0]], constant_values=-1), edges[1:]) - row_starts[:-1]
        return {
            "input_ids": tf.reshape(shown, [-1, length]),
            "input_mask": tf.cast(tf.range(length) <= closing[:, None], tf.int32),
            "segment_ids": tf.zeros_like(rows),
            "masked_lm_positions": (_after_zero(places, slots) - row_starts[:-1, None]) * used,
            "masked_lm_ids": _after_zero(labels, slots),
            "masked_lm_weights": tf.cast(used, tf.float32),
            "next_sentence_labels": tf.zeros([batch, 1], tf.int32),
        }

    def _words(self, traits: tf.Tensor, is_text: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        """Where each word starts and ends in the flattened batch."""
        if self._mode == "token":
            starts = _where(is_text)
            return starts, starts + 1
        continues = tf.equal(traits, 0) & _shifted(is_text, 1)
        # A word too long to mask whole shows as a run of continuations; its pieces stand alone.
        steps = _doubling(min(v.LONGEST_WHOLE_WORD, self._predictions))
        too_long = continues
        for step in steps:
            too_long &= _shifted(too_long, -step)
        for step in steps:
            too_long |= _shifted(too_long, step)
        continues &= ~too_long
        starts = _where(is_text & ~continues)
        return starts, _where(is_text & ~_shifted(continues, -1)) + 1

    def _choose(
        self, sizes: tf.Tensor, edges: tf.Tensor, counts: tf.Tensor, seeds: list[tf.Tensor]
    ) -> tf.Tensor:
        """The numbers of the words to predict, rising. `edges` says which words are a row's."""
        batch, total = tf.shape(counts)[0], tf.shape(sizes)[0]
        first, words = edges[:-1, None], (edges[1:] - edges[:-1])[:, None]
        shape, turn = [batch, self._draws], tf.range(self._draws)
        draws = tf.random.stateless_uniform(shape, seeds[0], 0, 1 << 30, tf.int32)
        if self._mode == "span":  # The draws of a span share one number, and step on from it.
            opens = tf.random.stateless_uniform(shape, seeds[1]) < 1 / _MEAN_SPAN_WORDS
            spans = tf.cumsum(tf.cast(opens, tf.int32), axis=1, exclusive=True)
            draws = tf.gather(draws, spans, batch_dims=1) + turn
        # A row with no words draws the number `total`: a word of no tokens.
        drawn = tf.where(words > 0, first, total) + draws % tf.maximum(words, 1)
        earliest = tf.math.unsorted_segment_min(tf.broadcast_to(turn, shape), drawn, total + 1)
        is_new = tf.cast(tf.equal(tf.gather(earliest, drawn), turn), tf.int32)
        offered = tf.gather(tf.pad(sizes, [[0, 1]]), drawn) * is_new

        wanted = tf.round(self._probability * tf.cast(counts, tf.float64))
        room = tf.clip_by_value(tf.cast(wanted, tf.int32), 1, self._predictions)[:, None]
        budget, left = room, offered
        for _ in range(_ROUNDS):
            fitting = left * tf.cast(left <= room, tf.int32)
            taken = fitting * tf.cast(tf.cumsum(fitting, axis=1) <= room, tf.int32)
            room -= tf.reduce_sum(taken, axis=1, keepdims=True)
            left -= taken
        is_taken = (left < offered) | (tf.equal(room, budget) & tf.equal(turn, 0))
        marks = tf.math.unsorted_segment_max(tf.cast(is_taken, tf.int32), drawn, total + 1)
        return _where(marks[:-1] > 0)

    def _shown(self, labels: tf.Tensor, seeds: list[tf.Tensor]) -> tf.Tensor:
        """80% [MASK], 10% a random ordinary id, 10% the token itself."""
        ordinary = np.flatnonzero(~self._vocabulary.having(v.RESERVED)).astype(np.int32)
        shape = tf.shape(labels)
        tenth = tf.random.stateless_uniform(shape, seeds[0], 0, 10, tf.int32)
        other = tf.random.stateless_uniform(shape, seeds[1], 0, len(ordinary), tf.int32)
        unmasked = tf.where(tf.equal(tenth, 8), tf.gather(ordinary, other), labels)
        return tf.where(tenth < 8, self._vocabulary.mask, unmasked)


def _where(flags: tf.Tensor) -> tf.Tensor:
    return tf.cast(tf.reshape(tf.where(flags), [-1]), tf.int32)


def _after_zero(values: tf.Tensor, indices: tf.Tensor) -> tf.Tensor:
    return tf.gather(tf.pad(values, [[1, 0]]), indices)


def _shifted(flags: tf.Tensor, by: int) -> tf.Tensor:
    """Moves flags later (or earlier, if negative), and fills with False."""
    fill = tf.zeros([abs(by)], tf.bool)
    return tf.concat([fill, flags[:-by]] if by > 0 else [flags[-by:], fill], 0)


def _doubling(total: int) -> list[int]:
    """Shifts that widen a window of 1 to `total`: 8 -> [1, 2, 4]; 6 -> [1, 2, 2]."""
    steps: list[int] = []
    while (width := 1 + sum(steps)) < total:
        steps.append(min(width, total - width))
    return steps
