"""Shuffles, masks and batches a feed."""

import os
from collections.abc import Mapping, Sequence
from typing import Any

import tensorflow as tf

from prep import storage
from prep.config import PathLike, values
from prep.errors import UsageError, system_failures
from prep.loader import built, text_files
from prep.loader.feed import Feed, Host, shuffled
from prep.records import formats as schema
from prep.records import names as layout
from prep.tokenizers import compatibility
from prep.transforms import masking

_BLOCK_TOKENS = 1 << 16  # Masked at a time, whatever the batch size. This shapes the masks.


@system_failures()
def load(
    path: PathLike | Sequence[PathLike],
    split: str = "train",
    batch_size: int = 32,
    training: bool = True,
    seed: int = 0,
    num_hosts: int = 1,
    host_index: int = 0,
    *,
    input_context: tf.distribute.InputContext | None = None,
    params: Mapping[str, Any] | None = None,
    epochs: int | None = None,
    shuffle_buffer: int = 10_000,
    remask: bool = False,
    tokenizer: PathLike | None = None,
    max_encoder_length: int | None = None,
    max_predictions_per_seq: int | None = None,
    masked_lm_prob: float | None = None,
    masking: str | None = None,
    documents: str | None = None,
    substitute_newline: str | None = None,
    on_error: str | None = None,
) -> tf.data.Dataset:
    """Returns batches of the seven features, as int32 and float32 with static shapes.

    Args:
      path: A built dataset's folder; or text files, folders and globs, with `tokenizer`.
      split: Which split. Text files are all `train`.
      batch_size: Rows in a batch. With `input_context`, over all replicas.
      training: True repeats for ever, with a new order and new masks each epoch. False makes one
        pass, in a fixed order with fixed masks, and fills the last batch with rows of weight 0.
      seed: Fixes the order and the masks.
      num_hosts, host_index: Hosts get disjoint rows that together are the whole split.
      input_context: From `distribute_datasets_from_function`. It sets the host and the batch size.
      params: From TPUEstimator, likewise.
      epochs: Stop after this many passes, and fill the last batch as above.
      shuffle_buffer: Rows held to shuffle.
      remask: Mask a `masked` dataset afresh. Changing a masking option does so too.
      tokenizer, ...: As in `prep.Config`. They default to the dataset's own settings.

    Raises:
      UsageError: The options do not fit the data.
      DataError: The dataset is unfinished or damaged.
    """
    options = {
        "tokenizer": tokenizer,
        "max_encoder_length": max_encoder_length,
        "max_predictions_per_seq": max_predictions_per_seq,
        "masked_lm_prob": masked_lm_prob,
        "masking": masking,
        "documents": documents,
        "substitute_newline": substitute_newline,
        "on_error": on_error,
    }
    options = {name: value for name, value in options.items() if value is not None}
    if params is not None:
        batch_size = params.get("batch_size", batch_size)
        if context := params.get("context"):
            _, host_index, num_hosts, _ = context.current_input_fn_deployment()
    if input_context is not None:
        host_index, num_hosts = input_context.input_pipeline_id, input_context.num_input_pipelines
        if "batch_size" not in (params or {}):  # Estimator's is for one replica already.
            batch_size = input_context.get_per_replica_batch_size(batch_size)

    def whole(name: str, value: int, low: int, high: int = 2**62) -> int:
        return values.checked(name, values.integer(low, high), value)

    host = Host(whole("host_index", host_index, 0, whole("num_hosts", num_hosts, 1) - 1), num_hosts)
    passes = whole("epochs", epochs, 1) if epochs is not None else None if training else 1
    paths = values.checked("path", values.several(values.path), path)
    if len(paths) == 1 and is_dataset(paths[0]):
        feed = built.feed(paths[0], split, host, passes is None, remask, options)
    elif any(map(storage.is_catalogued, paths)):
        raise UsageError(f"{paths[0]} cannot be loaded as it is. Run `prep build` on it first.")
    else:
        feed = text_files.feed(paths, split, host, passes is None, options)
    buffer = whole("shuffle_buffer", shuffle_buffer, 1) if training else None
    return _batches(
        feed, whole("batch_size", batch_size, 1), whole("seed", seed, 0), host, passes, buffer
    )


def is_dataset(path: str) -> bool:
    """Whether this is the folder of a build, finished or not."""
    if storage.is_catalogued(path) or (storage.is_glob(path) and not os.path.isdir(path)):
        return False
    names = storage.by_name(path)
    return any(name in (layout.MANIFEST, layout.CLAIM) or layout.is_shard(name) for name in names)


@tf.autograph.experimental.do_not_convert
def _batches(
    feed: Feed, batch_size: int, seed: int, host: Host, passes: int | None, buffer: int | None
) -> tf.data.Dataset:
    config = feed.config
    length, predictions = config.max_encoder_length, config.predictions
    compatibility.warn_of_cap(length, predictions, config.masked_lm_prob)
    masker = masking.Masker(
        feed.vocabulary, length, predictions, config.masked_lm_prob, config.masking
    )
    features = schema.features("masked", length, predictions)

    def seeds(use: int, number: tf.Tensor) -> tf.Tensor:
        stream = 2 * (number * host.of + host.number) + use
        pair = tf.stack([tf.constant(seed, tf.int64), stream])
        return tf.random.stateless_uniform([2], pair, 1, 2**62, tf.int64)

    def one_pass(epoch: tf.Tensor) -> tf.data.Dataset:
        if buffer is None:
            return feed.elements(None)
        for_files, for_rows = tf.unstack(seeds(0, epoch))
        return shuffled(feed.elements(for_files), buffer, for_rows)

    def masked(number: tf.Tensor, elements: tf.Tensor) -> masking.Features:
        decoded = feed.decode(elements)
        return decoded if isinstance(decoded, dict) else masker(decoded, seeds(1, number))

    def blank(rows: Any) -> masking.Features:
        return {
            name: tf.fill([rows, feature.size], feed.vocabulary.pad if name == "input_ids" else 0)
            if feature.dtype == "int64"
            else tf.zeros([rows, feature.size])
            for name, feature in features.items()
        }

    def filled(batch: masking.Features) -> masking.Features:
        rest = blank(batch_size - tf.shape(batch["input_ids"])[0])
        return {
            name: tf.ensure_shape(tf.concat([batch[name], rest[name]], 0), [batch_size, f.size])
            for name, f in features.items()
        }

    elements = tf.data.Dataset.range(passes or 2**40).flat_map(one_pass)
    blocks = elements.batch(max(1, _BLOCK_TOKENS // length)).enumerate()
    blocks = blocks.map(masked, 4, deterministic=True)
    if passes is None:
        batches = blocks.rebatch(batch_size, drop_remainder=True)
    else:
        if feed.shortfall:  # So that all hosts take the same number of steps.
            blocks = blocks.concatenate(
                tf.data.Dataset.from_tensors(blank(feed.shortfall * passes))
            )
        batches = blocks.rebatch(batch_size).map(filled)
    options = tf.data.Options()
    # The tokenizer's op counts as stateful, but all that it holds is the model, a constant.
    options.experimental_external_state_policy = tf.data.experimental.ExternalStatePolicy.IGNORE
    if host.of > 1:
        options.experimental_distribute.auto_shard_policy = tf.data.experimental.AutoShardPolicy.OFF
    return batches.prefetch(2).with_options(options)
