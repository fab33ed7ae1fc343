"""Keeps a `tf.data` pipeline from reading any other dataset than the one that it opened.

The graph opens each shard by its path, in each epoch and whenever a saved iterator is restored. So
it checks first that the file is still that shard, with ops that add no state to a saved iterator.
"""

import contextlib
import functools
import re
from collections.abc import Iterator, Sequence
from typing import Any

import tensorflow as tf

from prep import storage
from prep.dataset.reader import DatasetReader
from prep.errors import DataError
from prep.formats import names
from prep.formats.shard import Shard, replaced

_TAIL_BYTES = 64  # They hold the checksum of the last record.
_COUNTER_BITS = 36
_IDENTITIES = (1 << 26) - 1
_OTHER_DATASET = (
    "This iterator was saved while it read another dataset, whose rows would be mixed with this "
    "one's. Restore that dataset, or start a new iterator."
)
_OUR_MESSAGE = re.compile(r"\[pretrain-prep: (.*?)\]\s*(\n|\[\[|$)|DataError: (.*)")
_READ_FAILURES = (tf.errors.NotFoundError, tf.errors.DataLossError)


class ShardGuard:
    """Recognises a dataset's TFRecord shards by their checksums, sizes and last bytes."""

    def __init__(self, dataset: DatasetReader, shards: Sequence[Shard]) -> None:
        def tail(shard: Shard) -> bytes:
            return storage.read(dataset.path(shard), max(shard.size - _TAIL_BYTES, 0), shard.size)

        self._folder, self._shards = dataset.folder, shards
        self._tails = list(storage.parallel_map(tail, shards, storage.is_remote(dataset.folder)))

    def check_path(self, path: tf.Tensor) -> tf.Tensor:
        """Returns `path`, after graph ops have asserted that its file is still the same shard."""
        folder = tf.strings.regex_replace(path, "[^/]*$", "")
        is_named = tf.equal(tf.strings.join([folder, [shard.name for shard in self._shards]]), path)
        number = tf.argmax(tf.cast(is_named, tf.int32))
        # While a dataset is replaced, this file is away. Then the manifest tells old from new.
        info = tf.io.read_file(folder + names.DATASET_INFO)
        with tf.control_dependencies([info]):
            manifest = tf.io.read_file(folder + names.MANIFEST)
        strings = tf.strings.split(manifest, '"')
        checksum = tf.gather([shard.crc32c for shard in self._shards], number)
        is_listed = tf.reduce_any(tf.equal(strings, checksum))
        message = str(replaced(self._folder))
        with tf.control_dependencies([_require(tf.reduce_any(is_named) & is_listed, message)]):
            path = tf.identity(path)
        tail = tf.gather(self._tails, number)
        size = tf.gather(tf.constant([shard.size for shard in self._shards], tf.int64), number)
        start = size - tf.cast(tf.strings.length(tail), tf.int64)
        actual_tail = tf.data.FixedLengthRecordDataset(path, 1, start, buffer_size=2 * _TAIL_BYTES)
        actual_tail = actual_tail.take(_TAIL_BYTES + 1).reduce(b"", tf.add)
        with tf.control_dependencies([_require(tf.equal(actual_tail, tail), message)]):
            return tf.identity(path)


def first_block_number(shards: Sequence[Shard]) -> int:
    """Returns the number of a feed's first block, whose high bits identify the shards.

    A saved iterator holds its block number, and so records which dataset it read.
    """
    identity = 1 + sum(int(shard.crc32c, 16) for shard in shards) % _IDENTITIES
    return identity << _COUNTER_BITS


def number_from_zero(number: tf.Tensor, first: int) -> tf.Tensor:
    """Returns a block's number counted from 0, and asserts that it is of this dataset.

    The count must have started at `first`, or at 0 as in earlier releases.
    """
    from_zero = number % (1 << _COUNTER_BITS)
    is_ours = tf.equal(number, from_zero) | tf.equal(number - from_zero, first)
    with tf.control_dependencies([_require(is_ours, _OTHER_DATASET)]):
        return tf.identity(from_zero)


def _require(condition: tf.Tensor, message: str) -> Any:
    return tf.Assert(condition, [f"pretrain-prep: {message}"])


def with_data_errors(dataset: tf.data.Dataset) -> tf.data.Dataset:
    """Makes the dataset's iterators raise `DataError`. A graph can raise only an `OpError`."""

    class Dataset(type(dataset)):  # type: ignore[misc]
        def __iter__(self) -> Any:
            iterator = super().__iter__()
            iterator.__class__ = _data_iterator_class(iterator.__class__)
            return iterator

    dataset.__class__ = Dataset
    return dataset


@functools.cache
def _data_iterator_class(kind: Any) -> type:
    class DataIterator(kind):
        __next__ = _as_data_errors()(kind.__next__)
        get_next = _as_data_errors()(kind.get_next)

    return DataIterator


@contextlib.contextmanager
def _as_data_errors() -> Iterator[None]:
    try:
        yield
    except tf.errors.OpError as error:
        if ours := _OUR_MESSAGE.search(error.message):
            raise DataError(ours[1] or ours[3]) from None
        if isinstance(error, _READ_FAILURES):
            raise DataError(
                f"The data was removed, replaced or damaged while it was read: {error.message}"
            ) from None
        raise
