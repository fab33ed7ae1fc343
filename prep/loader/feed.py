"""What `load` needs from a source of rows."""

import dataclasses
from collections.abc import Callable
from typing import Any, NamedTuple

import tensorflow as tf

from prep.config import Config
from prep.vocabulary import Vocabulary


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


def read_files(
    columns: tuple[Any, ...],
    read: Callable[..., tf.data.Dataset],
    seed: tf.Tensor | None,
) -> tf.data.Dataset:
    """Calls `read` on each file's values: in order, or shuffled and several at a time."""
    files = tf.data.Dataset.from_tensor_slices(columns)
    if seed is None:
        return files.flat_map(read)
    files = files.shuffle(len(columns[0]), seed, reshuffle_each_iteration=False)
    return files.interleave(read, cycle_length=8, deterministic=True)
