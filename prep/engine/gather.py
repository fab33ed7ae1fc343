"""Gather: the rows of one key range, in key order, masked if need be, to a shard."""

import dataclasses
import functools
import itertools
import os
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import google_crc32c
import numpy as np

from prep import storage
from prep.config import Config
from prep.dataset.manifest import Shard
from prep.engine import shuffle
from prep.records import example as tfexample
from prep.records import formats as schema
from prep.records import tfrecord
from prep.runners.task import Receipt
from prep.tokenizers.vocabulary import Ids, Vocabulary

# Masks are drawn a batch at a time, so this size shapes the output.
_BATCH_TOKENS = 1 << 17
_AT_ONCE = 4

_Batches = Iterator[list[bytes]]  # Of rows as `shuffle` keeps them.


class KeyRange(NamedTuple):
    runs: Sequence[shuffle.Run]
    part: int
    parts: int


def needs_tensorflow(config: Config) -> bool:
    return config.format == "masked"


def gather(config: Config, vocabulary: Vocabulary, keys: KeyRange, path: str) -> Receipt:
    rows, batch_size = shuffle.read(*keys), max(1, _BATCH_TOKENS // config.max_encoder_length)
    batches = iter(lambda: list(itertools.islice(rows, batch_size)), [])
    count = size = checksum = 0
    with storage.writing(path) as temporary, open(temporary, "wb") as file:
        for columns in _columns(batches, config, vocabulary):
            records = tfexample.serialise(columns, _features(config))
            framed = tfrecord.framed(records)
            count, size = count + len(records), size + file.write(framed)
            checksum = google_crc32c.extend(checksum, framed)
    return dataclasses.asdict(Shard(os.path.basename(path), count, size, f"{checksum:08x}"))


def _features(config: Config) -> dict[str, schema.Feature]:
    return schema.features(config.format, config.max_encoder_length, config.predictions)


def _columns(batches: _Batches, config: Config, vocabulary: Vocabulary) -> Iterator[dict[str, Any]]:
    if config.format == "text":
        return ({"text": [row[shuffle.HEADER.size :] for row in batch]} for batch in batches)
    if config.format == "tokens":
        length = config.max_encoder_length
        return ({"input_ids": _padded(batch, length, vocabulary)} for batch in batches)
    return _masked(batches, config, vocabulary)


def _padded(batch: list[bytes], length: int, vocabulary: Vocabulary) -> Ids:
    cls, sep, pad = (
        np.array(index, vocabulary.dtype).tobytes()
        for index in (vocabulary.cls, vocabulary.sep, vocabulary.pad)
    )
    start = shuffle.HEADER.size
    ending, width = memoryview(sep + pad * length), (length - 1) * len(pad) + start
    parts = [part for row in batch for part in (cls, row[start:], ending[: width - len(row)])]
    return np.frombuffer(b"".join(parts), vocabulary.dtype).reshape(-1, length)


def _masked(batches: _Batches, config: Config, vocabulary: Vocabulary) -> Iterator[dict[str, Any]]:
    import tensorflow as tf

    mask = _traced_masker(config, vocabulary)
    failures: list[BaseException] = []

    def keyed() -> Iterator[tuple[Ids, int]]:
        try:
            for batch in batches:
                first_key = int.from_bytes(batch[0][:8], signed=True)
                yield _padded(batch, config.max_encoder_length, vocabulary), first_key
        except BaseException as error:  # tf.data would turn it into one of its own.
            failures.append(error)

    options = tf.data.Options()
    options.autotune.enabled = False
    options.experimental_optimization.apply_default_optimizations = False
    call = tf.autograph.experimental.do_not_convert(lambda *batch: mask(*batch))
    signature = mask.structured_input_signature[0]
    dataset = tf.data.Dataset.from_generator(keyed, output_signature=signature)
    dataset = dataset.map(call, _AT_ONCE, deterministic=True).with_options(options)
    try:
        yield from dataset.as_numpy_iterator()
    except tf.errors.ResourceExhaustedError:
        raise MemoryError from None
    if failures:
        raise failures[0]


@functools.lru_cache(maxsize=1)
def _traced_masker(config: Config, vocabulary: Vocabulary) -> Any:
    """The function from padded rows, and a key that their masks are drawn from, to features."""
    import tensorflow as tf

    from prep.transforms.masking import Features, Masker

    length = config.max_encoder_length
    masker = Masker(vocabulary, length, config.predictions, config.masked_lm_prob, config.masking)
    steps = [name for name, feature in _features(config).items() if feature.is_step]

    def mask(rows: tf.Tensor, key: tf.Tensor) -> Features:
        seed = tf.stack([tf.constant(config.random_seed, tf.int64), key])
        masked = masker(tf.cast(rows, tf.int32), seed)
        return masked | {name: tf.cast(tf.reduce_sum(masked[name], 1), tf.int32) for name in steps}

    return tf.function(mask, autograph=False).get_concrete_function(
        tf.TensorSpec([None, length], vocabulary.dtype), tf.TensorSpec([], tf.int64)
    )


def warm_up(config: Config, vocabulary: Vocabulary) -> None:
    _traced_masker(config, vocabulary)
