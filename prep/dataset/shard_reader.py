"""Streams a shard as NumPy batches, naming any record that cannot be read."""

import itertools
from collections.abc import Iterator
from typing import Any

import tensorflow as tf

from prep import storage
from prep.dataset.manifest import Shard, features_of
from prep.dataset.reader import REBUILD, Dataset
from prep.errors import DataError
from prep.records import graph as records
from prep.records import tfrecord
from prep.sources import streams


def parsed_batches(dataset: Dataset, shard: Shard, size: int) -> Iterator[dict[str, Any]]:
    path, features = dataset.path(shard), features_of(dataset.manifest)
    entry = storage.stat(path)
    if entry is None:
        raise DataError(f"{path} is missing. {REBUILD}")

    def parse(batch: list[bytes], first: int) -> dict[str, Any]:
        try:
            return {k: v.numpy() for k, v in records.parse(tf.constant(batch), features).items()}
        except tf.errors.InvalidArgumentError:
            for index, record in enumerate(batch if len(batch) > 1 else []):
                parse([record], first + index)
            raise tfrecord.DamagedRecord(
                first, "does not have the features of its format"
            ) from None

    try:
        with storage.open_file(entry) as file:
            serialised = tfrecord.records(streams.as_file(streams.blocks(file)))
            for first in itertools.count(0, size):
                if not (batch := list(itertools.islice(serialised, size))):
                    return
                yield parse(batch, first)
    except tfrecord.DamagedRecord as error:
        raise DataError(f"{path}: {error}. {REBUILD}") from None
