"""Reads a built dataset: its manifest, its vocabulary and its records. It needs no TensorFlow."""

import functools
import hashlib
import io
import itertools
import json
import os
from collections.abc import Iterator, Sequence
from typing import Any

from prep import storage
from prep.config import Config
from prep.dataset import tfds_metadata
from prep.dataset.manifest import Manifest, Shard, config_of, stored_record_format
from prep.display import listed
from prep.errors import DataError, UsageError
from prep.records import example_parser, names, tfrecord
from prep.records.formats import RecordFormat
from prep.tokenizers import loading
from prep.tokenizers.base import Tokenizer
from prep.tokenizers.vocabulary import Vocabulary

Batch = dict[str, Any]  # A column for each feature: an array, or a list of bytes for a string.

_READ_BYTES = 4 << 20


def damaged(fault: str) -> DataError:
    """The error for a dataset that is not as it was built."""
    return DataError(
        f"{fault}. Restore it from a copy, or build the dataset again with --overwrite."
    )


def is_dataset(path: str) -> bool:
    """Whether this is the folder of a build, finished or not."""
    if storage.is_hub_or_tfds(path) or (storage.is_glob(path) and not os.path.isdir(path)):
        return False
    present = storage.by_name(path)
    return names.MANIFEST in present or names.LOCK in present or any(map(names.is_shard, present))


class DatasetReader:
    """The finished dataset in a folder. Each part is read, and checked, when it is first used."""

    def __init__(self, folder: str) -> None:
        self.folder = folder

    @functools.cached_property
    def manifest(self) -> Manifest:
        return Manifest.read(self.folder)

    @functools.cached_property
    def config(self) -> Config:
        return config_of(self.manifest)

    @functools.cached_property
    def record_format(self) -> RecordFormat:
        return stored_record_format(self.manifest)

    @functools.cached_property
    def tokenizer(self) -> Tokenizer:
        path = f"{self.folder}/{self.manifest.tokenizer['file']}"
        data = storage.read(path) if storage.stat(path) else b""
        if hashlib.sha256(data).hexdigest() != self.manifest.tokenizer["sha256"]:
            raise damaged(
                f"{path} is missing, or is not the vocabulary that the dataset was built with"
            )
        return loading.parse(data, path)

    @functools.cached_property
    def vocabulary(self) -> Vocabulary:
        fault = next(self.tokenizer.contradictions(self.manifest.tokenizer), None)
        if fault:
            raise damaged(f"{self.folder}/{names.MANIFEST} does not fit the vocabulary: {fault}")
        return self.tokenizer.vocabulary(self.manifest.tokenizer["ids"])

    @functools.cached_property
    def present_traces(self) -> list[Shard]:
        """A copy of a dataset may leave them out."""
        present = storage.by_name(self.folder)
        return [file for file in self.manifest.traces if file.name in present]

    def shards(self, split: str) -> list[Shard]:
        if split not in self.manifest.splits:
            raise UsageError(
                f"{self.folder} has no split {split!r}. It has: {listed(self.manifest.splits)}."
            )
        return self.manifest.splits[split]

    def path(self, shard: Shard) -> str:
        return f"{self.folder}/{shard.name}"

    def require_complete(self, deep: bool = False) -> None:
        """Checks every file of the dataset, the shards as `require_whole` does."""
        self.require_metadata()
        self.require_whole(self.manifest.shards + self.present_traces, deep)

    def require_metadata(self) -> None:
        """Checks the vocabulary and the TFDS metadata against the manifest."""
        _ = self.vocabulary
        for name, expected in tfds_metadata.essentials(self.manifest).items():
            try:
                saved = json.loads(storage.read(f"{self.folder}/{name}"))
                matches = all(saved[key] == value for key, value in expected.items())
            except (FileNotFoundError, ValueError, KeyError, TypeError):
                matches = False
            if not matches:
                raise damaged(
                    f"{self.folder}/{name}, which is TFDS metadata, is missing or does not match"
                )

    def require_whole(self, shards: Sequence[Shard], deep: bool = False) -> None:
        """Checks shards against the manifest: their sizes, and in a bucket their checksums.

        Args:
          shards: Which to check.
          deep: Whether to read local files for their checksums too.
        """
        present = storage.by_name(self.folder)
        for shard in shards:
            entry, path = present.get(shard.name), self.path(shard)
            if entry is None:
                raise damaged(f"{path} is missing")
            if entry.size != shard.size:
                raise damaged(f"{path} has {entry.size:,} bytes, not {shard.size:,}")
            if (deep or entry.checksum) and storage.checksum(entry) != shard.crc32c:
                raise damaged(f"{path} does not match its checksum")

    def batches(self, shard: Shard, batch_size: int, skipped: int = 0) -> Iterator[Batch]:
        """Streams a shard's records, after so many.

        Raises:
          DataError: A record cannot be read. It names the record.
        """
        path = self.path(shard)
        entry = storage.stat(path)
        if entry is None:
            raise damaged(f"{path} is missing")
        try:
            with storage.open_file(entry) as file:
                records = tfrecord.read(io.BufferedReader(file, _READ_BYTES))  # type: ignore[type-var]
                records = itertools.islice(records, skipped, None)
                for first in itertools.count(skipped, batch_size):
                    batch = list(itertools.islice(records, batch_size))
                    if not batch:
                        return
                    yield self._parse(batch, first)
        except tfrecord.DamagedRecord as error:
            raise damaged(f"{path}: {error}") from None

    def _parse(self, records: list[bytes], first: int) -> Batch:
        """`first` is the index of the first of `records` in its shard."""
        try:
            return example_parser.parse(records, self.record_format.features)
        except ValueError:
            if len(records) > 1:  # Parse them one by one, to find the one at fault.
                for index, record in enumerate(records, first):
                    self._parse([record], index)
            fault = "does not have the features of its format"
            raise tfrecord.DamagedRecord(first, fault) from None
