"""Several built datasets as one stream of rows."""

import dataclasses
import hashlib
from collections.abc import Sequence
from typing import Any

import numpy as np
import tensorflow as tf

from prep.dataset.reader import DatasetReader
from prep.errors import UsageError
from prep.loader import batching
from prep.loader.batching import BatchSettings
from prep.loader.feed import Feed, Host
from prep.options import values

_CHOICES_AT_ONCE = 1024
_MAX_WEIGHT = 1e18


def shares(datasets: Sequence[DatasetReader], split: str, weights: Any) -> list[float]:
    """Each one's share of the rows. With no weights, that follows its size."""
    if weights is None:
        weights = [sum(shard.records for shard in own.shards(split)) for own in datasets]
    weights = values.checked(
        "weights", values.several(values.number(0, _MAX_WEIGHT)), np.ravel(weights).tolist()
    )
    if len(weights) != len(datasets) or not any(weights):
        raise UsageError(
            f"weights must have a number for each of the {len(datasets)} datasets, not all 0."
        )
    return [weight / sum(weights) for weight in weights]


def require_alike(datasets: Sequence[DatasetReader], feeds: Sequence[Feed]) -> None:
    def traits(dataset: DatasetReader, feed: Feed) -> dict[str, Any]:
        tokenizer = dataset.manifest.tokenizer
        digest = hashlib.sha256(dataset.tokenizer.public_data).hexdigest()
        return {
            "objective": dataset.config.objective,
            "vocabulary": f"{tokenizer['size']:,} pieces with the hash {digest[:12]}",
            "special ids": tokenizer["ids"],
            "max_encoder_length": feed.mask.max_encoder_length,
            "max_predictions_per_seq": feed.vocabulary.is_causal or feed.mask.predictions,
        }

    first = traits(datasets[0], feeds[0])
    for dataset, feed in zip(datasets, feeds, strict=True):
        for name, own in traits(dataset, feed).items():
            if own != first[name]:
                raise UsageError(
                    f"{datasets[0].folder} and {dataset.folder} cannot be mixed: they differ in "
                    f"their {name}, {first[name]} and {own}. Build them alike, with one tokenizer."
                )


@tf.autograph.experimental.do_not_convert
def batches(
    feeds: Sequence[Feed], weights: Sequence[float], host: Host, settings: BatchSettings
) -> tf.data.Dataset:
    """Each row is drawn from one feed. In a finite pass, the draws go on until all have ended."""
    streams = []
    for number, feed in enumerate(feeds):
        own = dataclasses.replace(settings, seed=_seed(settings.seed, 0, number))
        streams.append(batching.blocks(feed, host, own).unbatch())
    seed, bounds = _seed(settings.seed, 1, host.number), np.cumsum(weights)[:-1]

    def draw(number: tf.Tensor) -> tf.Tensor:
        pair = tf.stack([tf.constant(seed, tf.int64), number])
        points = tf.random.stateless_uniform([_CHOICES_AT_ONCE], pair, dtype=tf.float64)
        return tf.searchsorted(tf.constant(bounds, tf.float64), points, "right", tf.int64)

    choices = tf.data.Dataset.counter().map(draw).unbatch()
    rows = tf.data.Dataset.choose_from_datasets(streams, choices, stop_on_empty_dataset=False)
    batched = rows.batch(settings.batch_size, drop_remainder=settings.epochs is None)
    return batching.finished(batched, feeds[0].vocabulary.pad, host, settings)


def _seed(seed: int, use: int, number: int) -> int:
    return int(np.random.PCG64([seed, use, number]).random_raw()) % batching.MAX_SEED
