"""What `load` needs from a source of rows."""

import dataclasses
from collections.abc import Callable
from typing import Any, NamedTuple

import tensorflow as tf

from prep.config import Config
from prep.tokenizers.vocabulary import Vocabulary


class Host(NamedTuple):
    number: int
    of: int


@dataclasses.dataclass(frozen=True)
class Feed:
    """One host's share of a split."""

    config: Config  # Lengths and masking options.
    vocabulary: Vocabulary
    # One pass. Given a seed, it takes the files in an order drawn from it.
    elements: Callable[[tf.Tensor | None], tf.data.Dataset]
    # A batch of elements as int32 rows to mask, or as features that are masked already.
    decode: Callable[[tf.Tensor], tf.Tensor | dict[str, tf.Tensor]]
    shortfall: int = 0  # Rows fewer in a pass than the fullest host has.


def shuffled(dataset: tf.data.Dataset, buffer: int, seed: tf.Tensor) -> tf.data.Dataset:
    """`Dataset.shuffle` would mix TensorFlow's global seed in with ours."""
    specs = tf.nest.flatten(dataset.element_spec)
    variant = tf.raw_ops.ShuffleDataset(
        input_dataset=tf.data.experimental.to_variant(dataset),
        buffer_size=buffer,
        seed=seed,
        seed2=seed,
        reshuffle_each_iteration=False,
        output_types=[spec.dtype for spec in specs],
        output_shapes=[spec.shape for spec in specs],
    )
    return tf.data.experimental.from_variant(variant, dataset.element_spec)


def read_files(
    columns: tuple[Any, ...],
    read: Callable[..., tf.data.Dataset],
    seed: tf.Tensor | None,
) -> tf.data.Dataset:
    """Calls `read` on each file's values: in order, or shuffled and several at a time."""
    files = tf.data.Dataset.from_tensor_slices(columns)
    if seed is None:
        return files.flat_map(read)
    files = shuffled(files, len(columns[0]), seed)
    return files.interleave(read, cycle_length=8)
