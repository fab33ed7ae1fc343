"""Serialised `tf.train.Example`s to batches of features, in graph ops."""

from collections.abc import Mapping

import tensorflow as tf

from prep.records.formats import Feature


def parse(records: tf.Tensor, features: Mapping[str, Feature]) -> dict[str, tf.Tensor]:
    """A batch of records as features, with int32 for int64, as a TPU needs."""
    spec = {
        name: tf.io.FixedLenFeature([] if feature.size is None else [feature.size], feature.dtype)
        for name, feature in features.items()
    }
    parsed = tf.io.parse_example(records, spec)
    return {k: tf.cast(t, tf.int32) if t.dtype == tf.int64 else t for k, t in parsed.items()}


def unmasked(batch: Mapping[str, tf.Tensor]) -> tf.Tensor:
    """The rows of a masked batch, with each predicted token put back."""
    used = tf.where(batch["masked_lm_weights"] > 0)
    columns = tf.cast(tf.gather_nd(batch["masked_lm_positions"], used), tf.int64)
    places = tf.stack([used[:, 0], columns], 1)
    labels = tf.gather_nd(batch["masked_lm_ids"], used)
    return tf.tensor_scatter_nd_update(batch["input_ids"], places, labels)
