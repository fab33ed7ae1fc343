"""What `load` needs from a source of rows."""

import dataclasses
from collections.abc import Callable
from typing import Any, NamedTuple

import tensorflow as tf

from prep.rows.mask_settings import MaskSettings
from prep.rows.masking import Features
from prep.tokenizers.vocabulary import Vocabulary

_INTERLEAVED_FILES = 8


class Host(NamedTuple):
    """One of the hosts that share a split: its `number`, from 0, and their `total`."""

    number: int
    total: int


@dataclasses.dataclass(frozen=True)
class Feed:
    """One host's share of a split.

    Attributes:
      mask: The rows' length, and how they are masked.
      vocabulary: The vocabulary of the rows' ids.
      elements: Makes one epoch. Given a seed, it takes the files in an order drawn from that.
      decode: Turns a batch of elements into int32 rows, or into features that are masked already.
      shortfall: The rows by which an epoch is shorter than the fullest host's.
      count_shortfall: Counts them in the graph instead, where only reading all can tell. The
        elements must then be rows.
      first_block: The number of its first block, by which a saved iterator knows its dataset.
    """

    mask: MaskSettings
    vocabulary: Vocabulary
    elements: Callable[[tf.Tensor | None], tf.data.Dataset]
    decode: Callable[[Any], tf.Tensor | Features]
    shortfall: int = 0
    count_shortfall: Callable[[], tf.Tensor] | None = None
    first_block: int = 0


def shuffled(dataset: tf.data.Dataset, buffer_size: int, seed: tf.Tensor) -> tf.data.Dataset:
    """Returns the dataset shuffled by `seed` alone.

    `Dataset.shuffle` would mix TensorFlow's global seed in with ours.
    """
    specs = tf.nest.flatten(dataset.element_spec)
    variant = tf.raw_ops.ShuffleDataset(
        input_dataset=tf.data.experimental.to_variant(dataset),
        buffer_size=buffer_size,
        seed=seed,
        seed2=seed,
        reshuffle_each_iteration=False,
        output_types=[spec.dtype for spec in specs],
        output_shapes=[spec.shape for spec in specs],
    )
    return tf.data.experimental.from_variant(variant, dataset.element_spec)


def read_files(
    columns: tuple[Any, ...], read: Callable[..., tf.data.Dataset], seed: tf.Tensor | None
) -> tf.data.Dataset:
    """Joins the datasets of several files.

    Args:
      columns: For each argument of `read`, its value for each file.
      read: Makes the dataset of one file.
      seed: Shuffles the files, and interleaves several. None takes them one by one, in order.
    """
    files = tf.data.Dataset.from_tensor_slices(columns)
    if seed is None:
        return files.flat_map(read)
    files = shuffled(files, len(columns[0]), seed)
    return files.interleave(read, cycle_length=_INTERLEAVED_FILES)
