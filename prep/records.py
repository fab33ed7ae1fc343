"""Batches of features to serialised `tf.train.Example`s and back, in graph ops."""

from collections.abc import Mapping

import tensorflow as tf

from prep.schema import Feature

_LISTS = {
    "int64": ("int64_list", "Int64List"),
    "float32": ("float_list", "FloatList"),
    "string": ("bytes_list", "BytesList"),
}


def _message(kind: str, **fields: tf.Tensor) -> tf.Tensor:
    """[rows, values] for each field -> [rows, 1] serialised messages."""
    columns = list(fields.values())
    sizes = tf.tile([[column.shape[1] for column in columns]], [tf.shape(columns[0])[0], 1])
    encoded = tf.io.encode_proto(sizes, columns, list(fields), f"tensorflow.{kind}")
    return tf.reshape(encoded, [-1, 1])


def _entry(name: str, values: tf.Tensor, feature: Feature) -> tf.Tensor:
    field, kind = _LISTS[feature.dtype]
    values = tf.reshape(tf.cast(values, feature.dtype), [-1, feature.size or 1])
    value = _message("Feature", **{field: _message(kind, value=values)})
    return _message("Features.FeatureEntry", key=tf.fill(tf.shape(value), name), value=value)


def serialise(batch: Mapping[str, tf.Tensor], features: Mapping[str, Feature]) -> tf.Tensor:
    """Features come in the order given, so the bytes never vary."""
    entries = []
    for name, feature in features.items():
        if feature.is_step:  # A batch has few distinct ones, and each is encoded once.
            sums, which = tf.unique(tf.cast(tf.reduce_sum(batch[name], 1), tf.int32))
            steps = tf.sequence_mask(sums, feature.size)
            entries.append(tf.gather(_entry(name, steps, feature), which))
        else:
            entries.append(_entry(name, batch[name], feature))
    body = _message("Features", feature=tf.concat(entries, 1))
    return tf.reshape(_message("Example", features=body), [-1])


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
