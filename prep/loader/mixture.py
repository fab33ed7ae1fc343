"""Mixes several built datasets into one stream of rows."""

import dataclasses
from collections.abc import Sequence

import numpy as np
import tensorflow as tf

from prep.loader import batching
from prep.loader.batching import BatchSettings
from prep.loader.feed import Feed, Host
from prep.loader.limits import MAX_INTEGER

_CHOICES_AT_ONCE = 1024


@tf.autograph.experimental.do_not_convert
def batches(
    feeds: Sequence[Feed], weights: Sequence[float], host: Host, settings: BatchSettings
) -> tf.data.Dataset:
    """Returns batches in which each row comes from a feed that is drawn by its weight.

    In a finite pass, the draws go on until all feeds have ended.
    """
    streams = []
    for number, feed in enumerate(feeds):
        feed_settings = dataclasses.replace(settings, seed=_seed(settings.seed, 0, number))
        streams.append(batching.blocks(feed, host, feed_settings).unbatch())
    seed, bounds = _seed(settings.seed, 1, host.number), np.cumsum(weights)[:-1]

    def draw(number: tf.Tensor) -> tf.Tensor:
        pair = tf.stack([tf.constant(seed, tf.int64), number])
        points = tf.random.stateless_uniform([_CHOICES_AT_ONCE], pair, dtype=tf.float64)
        return tf.searchsorted(tf.constant(bounds, tf.float64), points, "right", tf.int64)

    choices = tf.data.Dataset.counter().map(draw).unbatch()
    rows = tf.data.Dataset.choose_from_datasets(streams, choices, stop_on_empty_dataset=False)
    batched = rows.batch(settings.batch_size, drop_remainder=settings.epochs is None)
    return batching.finish_batches(batched, feeds[0].vocabulary.pad, host, settings)


def _seed(seed: int, use: int, number: int) -> int:
    return int(np.random.PCG64([seed, use, number]).random_raw()) % MAX_INTEGER
