"""Opens a built dataset, and checks what can be checked without reading its records."""

import dataclasses
import functools
import hashlib
from collections.abc import Iterator, Sequence

from prep import storage
from prep.dataset.manifest import Manifest, Shard
from prep.display import some
from prep.errors import DataError, UsageError
from prep.tokenizers import loading
from prep.tokenizers.base import Tokenizer
from prep.tokenizers.vocabulary import Vocabulary

REBUILD = "Restore it from a copy, or build the dataset again with --overwrite."


@dataclasses.dataclass
class Dataset:
    folder: str

    @functools.cached_property
    def manifest(self) -> Manifest:
        return Manifest.read(self.folder)

    @functools.cached_property
    def tokenizer(self) -> Tokenizer:
        path = f"{self.folder}/{self.manifest.tokenizer['file']}"
        data = storage.read(path) if storage.stat(path) else b""
        if hashlib.sha256(data).hexdigest() != self.manifest.tokenizer["sha256"]:
            raise DataError(
                f"{path} is missing, or is not the vocabulary that the dataset was built with. "
                + REBUILD
            )
        return loading.parse(data, path)

    @functools.cached_property
    def vocabulary(self) -> Vocabulary:
        return self.tokenizer.vocabulary(self.manifest.tokenizer["ids"])

    def shards(self, split: str) -> list[Shard]:
        if split not in self.manifest.splits:
            raise UsageError(
                f"{self.folder} has no split {split!r}. It has: {some(self.manifest.splits)}."
            )
        return self.manifest.splits[split]

    def path(self, shard: Shard) -> str:
        return f"{self.folder}/{shard.name}"

    def faults(self, shards: Sequence[Shard], deep: bool = False) -> Iterator[str]:
        """Compares sizes, and checksums where they are free or `deep` asks for them."""
        present = storage.by_name(self.folder)
        for shard in shards:
            entry = present.get(shard.name)
            if entry is None:
                yield f"{self.path(shard)} is missing"
            elif entry.size != shard.size:
                yield f"{self.path(shard)} has {entry.size:,} bytes, not {shard.size:,}"
            elif (deep or entry.checksum) and storage.checksum(entry) != shard.crc32c:
                yield f"{self.path(shard)} does not match its checksum"

    def require_whole(self, shards: Sequence[Shard], deep: bool = False) -> None:
        for fault in self.faults(shards, deep):
            raise DataError(f"{fault}. {REBUILD}")
