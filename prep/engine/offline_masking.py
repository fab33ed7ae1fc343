"""Masks a shard's batches: in the compiled core, or else in tf.data, several at a time."""

import functools
from collections.abc import Iterator
from typing import Any

from prep import _core
from prep.records.formats import Masked, RecordFormat
from prep.tokenizers.vocabulary import Ids, Vocabulary
from prep.transforms import core_masking
from prep.transforms.mask_settings import MaskSettings

_PARALLEL_BATCHES = 4


def needs_tensorflow(record_format: RecordFormat) -> bool:
    return record_format.is_masked and not _core.in_use()


def mask(
    batches: Iterator[tuple[Ids, int]], settings: MaskSettings, seed: int, vocabulary: Vocabulary
) -> Iterator[dict[str, Any]]:
    """Yields the columns of each masked batch, with each prefix mask as its number of ones.

    Args:
      batches: Padded rows, each batch with a key that its masks are drawn from.
      settings: The masker's.
      seed: The job's.
      vocabulary: That of the rows.
    """
    if not _core.in_use():
        return _mask_in_tf_data(batches, settings, seed, vocabulary)
    masker = core_masking.masker(settings, vocabulary)
    return (core_masking.columns(masker, rows, seed, key) for rows, key in batches)


def _mask_in_tf_data(
    batches: Iterator[tuple[Ids, int]], settings: MaskSettings, seed: int, vocabulary: Vocabulary
) -> Iterator[dict[str, Any]]:
    import tensorflow as tf

    masker = _traced_masker(settings, seed, vocabulary)
    failures: list[BaseException] = []

    def until_failure() -> Iterator[tuple[Ids, int]]:
        try:
            yield from batches
        except BaseException as error:  # tf.data would turn it into one of its own.
            failures.append(error)

    options = tf.data.Options()
    options.autotune.enabled = False
    options.experimental_optimization.apply_default_optimizations = False
    call = tf.autograph.experimental.do_not_convert(lambda rows, key: masker(rows, key))
    signature, _ = masker.structured_input_signature
    dataset = tf.data.Dataset.from_generator(until_failure, output_signature=signature)
    dataset = dataset.map(call, _PARALLEL_BATCHES, deterministic=True).with_options(options)
    try:
        yield from dataset.as_numpy_iterator()
    except tf.errors.ResourceExhaustedError:
        raise MemoryError from None
    if failures:
        raise failures[0]


def warm_up(settings: MaskSettings, seed: int, vocabulary: Vocabulary) -> None:
    """Traces the masker, so that the first shard need not wait for that."""
    _traced_masker(settings, seed, vocabulary)


@functools.lru_cache(maxsize=1)
def _traced_masker(settings: MaskSettings, seed: int, vocabulary: Vocabulary) -> Any:
    import tensorflow as tf

    from prep.transforms.masking import Features, Masker

    masker = Masker(settings, vocabulary)
    features = Masked(settings.max_encoder_length, settings.predictions).features

    def mask_batch(rows: tf.Tensor, key: tf.Tensor) -> Features:
        batch = masker(tf.cast(rows, tf.int32), tf.stack([tf.constant(seed, tf.int64), key]))
        for name, feature in features.items():
            if feature.is_prefix_mask:
                batch[name] = tf.cast(tf.reduce_sum(batch[name], 1), tf.int32)
        return batch

    return tf.function(mask_batch, autograph=False).get_concrete_function(
        tf.TensorSpec([None, settings.max_encoder_length], vocabulary.dtype),
        tf.TensorSpec([], tf.int64),
    )
