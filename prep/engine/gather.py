"""Gather: one key range, in key order, through tf.data to mask and serialise it, to a shard."""

import dataclasses
import functools
import itertools
import os
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import google_crc32c
import numpy as np

from prep import schema, shuffle, storage, tfrecord
from prep.config import Config
from prep.manifest import Shard
from prep.runners.task import Receipt
from prep.vocabulary import Vocabulary

# Masks are drawn a batch at a time, so this size shapes the output.
_BATCH_TOKENS = 1 << 17
_AT_ONCE = 4


class KeyRange(NamedTuple):
    runs: Sequence[shuffle.Run]
    part: int
    parts: int


@functools.lru_cache(maxsize=1)
def _serialiser(config: Config, vocabulary: Vocabulary) -> Callable[..., Any]:
    """The traced function from a batch of payloads to its records."""
    import tensorflow as tf

    from prep import masking, records

    length = config.max_encoder_length
    features = schema.features(config.format, length, config.predictions)

    def serialise(payloads: tf.Tensor, key: tf.Tensor) -> tf.Tensor:
        if config.format == "text":
            return records.serialise({"text": payloads}, features)
        rows = tf.cast(payloads, tf.int32)
        if config.format == "tokens":
            return records.serialise({"input_ids": rows}, features)
        masker = masking.Masker(
            vocabulary, length, config.predictions, config.masked_lm_prob, config.masking
        )
        seed = tf.stack([tf.constant(config.random_seed, tf.int64), key])
        return records.serialise(masker(rows, seed), features)

    is_text = config.format == "text"
    payloads = tf.TensorSpec(
        [None] if is_text else [None, length], "string" if is_text else vocabulary.dtype
    )
    return tf.function(serialise, autograph=False).get_concrete_function(
        payloads, tf.TensorSpec([], tf.int64)
    )


def warm_up(config: Config, vocabulary: Vocabulary) -> None:
    _serialiser(config, vocabulary)


def _batches(config: Config, vocabulary: Vocabulary, rows: Iterator[bytes]) -> Iterator[Any]:
    """Each batch with its first key, from which its masks are drawn."""
    length, start = config.max_encoder_length, shuffle.HEADER.size
    cls, sep, pad = (
        np.array(index, vocabulary.dtype).tobytes()
        for index in (vocabulary.cls, vocabulary.sep, vocabulary.pad)
    )
    ending, width = memoryview(sep + pad * length), (length - 1) * len(pad) + start
    while batch := list(itertools.islice(rows, max(1, _BATCH_TOKENS // length))):
        key = int.from_bytes(batch[0][:8], signed=True)
        if config.format == "text":
            yield np.array([row[start:] for row in batch], object), key
        else:
            parts = [p for row in batch for p in (cls, row[start:], ending[: width - len(row)])]
            yield np.frombuffer(b"".join(parts), vocabulary.dtype).reshape(-1, length), key


def gather(config: Config, vocabulary: Vocabulary, keys: KeyRange, path: str) -> Receipt:
    import tensorflow as tf

    serialise: Any = _serialiser(config, vocabulary)
    failures: list[BaseException] = []

    def batches() -> Iterator[Any]:
        try:
            yield from _batches(config, vocabulary, shuffle.read(*keys))
        except BaseException as error:  # tf.data would turn it into one of its own.
            failures.append(error)

    dataset = tf.data.Dataset.from_generator(
        batches, output_signature=serialise.structured_input_signature[0]
    )
    call = tf.autograph.experimental.do_not_convert(lambda *batch: serialise(*batch))
    options = tf.data.Options()
    options.autotune.enabled = False
    options.experimental_optimization.apply_default_optimizations = False
    dataset = dataset.map(call, _AT_ONCE, deterministic=True).with_options(options)

    count = size = checksum = 0
    with storage.writing(path) as temporary, open(temporary, "wb") as file:
        try:
            for batch in dataset.as_numpy_iterator():
                framed = tfrecord.framed(batch)
                count, size = count + len(batch), size + file.write(framed)
                checksum = google_crc32c.extend(checksum, framed)
        except tf.errors.ResourceExhaustedError:
            raise MemoryError from None
        if failures:
            raise failures[0]
    return dataclasses.asdict(Shard(os.path.basename(path), count, size, f"{checksum:08x}"))
