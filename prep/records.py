"""Batches of features to serialised `tf.train.Example`s and back, in graph ops."""

from collections.abc import Mapping

import tensorflow as tf

from prep.schema import Feature

_LISTS = {
    "int64": ("int64_list", "Int64List"),
    "float32": ("float_list", "FloatList"),
    "string": ("bytes_list", "BytesList"),
}


def serialise(batch: Mapping[str, tf.Tensor], features: Mapping[str, Feature]) -> tf.Tensor:
    """Features come in the order given, so the bytes never vary."""
    count = tf.shape(next(iter(batch.values())))[0]

    def message(kind: str, **fields: tf.Tensor) -> tf.Tensor:
        sizes = tf.tile([[values.shape[1] for values in fields.values()]], [count, 1])
        encoded = tf.io.encode_proto(sizes, [*fields.values()], [*fields], f"tensorflow.{kind}")
        return tf.reshape(encoded, [-1, 1])

    entries = []
    for name, feature in features.items():
        field, kind = _LISTS[feature.dtype]
        values = tf.reshape(tf.cast(batch[name], feature.dtype), [-1, feature.size or 1])
        value = message("Feature", **{field: message(kind, value=values)})
        entries.append(message("Features.FeatureEntry", key=tf.fill([count, 1], name), value=value))
    return message("Example", features=message("Features", feature=tf.concat(entries, 1)))[:, 0]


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
