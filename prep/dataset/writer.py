"""The folder that a dataset is written to. It never passes for finished before it is.

Shards wait in the scratch folder until all are there, so a failed rebuild leaves the old dataset
as it was. Only into a bucket that holds no dataset do they go up at once. `dataset_info.json` is
removed first and written last.
"""

import collections
import os
import re
from collections.abc import Callable, Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from types import TracebackType
from typing import Self

from prep import storage
from prep.dataset import manifest
from prep.dataset.lock import Claim
from prep.dataset.manifest import Manifest, Shard
from prep.display import some
from prep.errors import DataError, UsageError
from prep.records import names as layout
from prep.tokenizers.base import Tokenizer

_UPLOADS = 8
_GLOBBED = re.compile(r"(train|test)\.tfrecord")  # What BigBird's trainer would read.


class Destination:
    def __init__(self, folder: str) -> None:
        if storage.is_catalogued(folder):
            raise UsageError(f"{folder}: build to a folder or a bucket, then use `prep publish`.")
        if os.path.isfile(folder):
            raise UsageError(f"{folder} is a file. Name a folder.")
        self.folder = folder
        self._uploads: collections.deque[Future[None]] = collections.deque()
        self._threads = ThreadPoolExecutor(_UPLOADS)

    def __enter__(self) -> Self:
        self._claim = Claim(self.folder)
        self._unfinished = self._claim.inherited
        try:
            self._found = storage.by_name(self.folder)
            self._stored = self._stored_manifest()
        except BaseException:
            self._claim.release(self._unfinished)
            raise
        return self

    def __exit__(self, kind: object, error: object, traceback: TracebackType | None) -> None:
        self._threads.shutdown(wait=False, cancel_futures=True)
        self._claim.release(self._unfinished)

    def _stored_manifest(self) -> Manifest | None:
        return manifest.stored_in(self.folder) if layout.MANIFEST in self._found else None

    @property
    def old(self) -> Manifest | None:
        """The finished dataset that is there now."""
        return self._stored if layout.DATASET_INFO in self._found else None

    @property
    def direct(self) -> bool:
        """Whether each shard goes to its final name as soon as it is made."""
        return storage.is_remote(self.folder) and self.old is None

    def begin(self, tokenizer: Tokenizer | None) -> None:
        """Refuses to write over, or beside, files of the user's that have a dataset's names.

        `tokenizer` is None if one is yet to be trained.
        """
        stored = self._stored
        vocabulary_name = tokenizer.file_name if tokenizer else layout.SENTENCEPIECE

        def in_the_way(name: str) -> bool:
            if layout.is_shard(name):
                return not (stored or self._claim.inherited)
            if name == vocabulary_name and not (stored and name == stored.tokenizer["file"]):
                return not tokenizer or storage.read(f"{self.folder}/{name}") != tokenizer.data
            return bool(_GLOBBED.match(name)) or (name in layout.METADATA and not stored)

        if names := sorted(filter(in_the_way, self._found)):
            raise UsageError(
                f"{self.folder} holds files that are not from pretrain-prep, under names that a "
                f"dataset needs: {some(names, 5)}. Move them, or use another folder."
            )
        self._unfinished = True

    def holds(self, shard: Shard) -> bool:
        """Whether the shard was there, whole, before this run."""
        entry = self._found.get(shard.name)
        return bool(entry and entry.size == shard.size and storage.checksum(entry) == shard.crc32c)

    def send(self, transfer: Callable[[], None]) -> None:
        """Runs a transfer in the background, once there is room for it."""
        while self._uploads and (len(self._uploads) >= 2 * _UPLOADS or self._uploads[0].done()):
            self._uploads.popleft().result()
        self._uploads.append(self._threads.submit(transfer))

    def withdraw(self) -> None:
        """From here on, the old dataset no longer counts as finished."""
        if self._found.pop(layout.DATASET_INFO, None):
            storage.remove([f"{self.folder}/{layout.DATASET_INFO}"])

    def commit(self, new: Manifest, files: Mapping[str, bytes]) -> None:
        """`files` are the vocabulary and the TFDS metadata."""
        while self._uploads:
            self._uploads.popleft().result()
        self._claim.check()
        present = storage.by_name(self.folder)
        for shard in new.shards:
            entry = present.get(shard.name)
            if not entry or entry.size != shard.size or entry.checksum not in (None, shard.crc32c):
                raise DataError(
                    f"{self.folder}/{shard.name} is not as it was written: something else changed "
                    "it. Run the same command again to write it anew."
                )
        ours = {name for name in present if layout.is_shard(name)}
        ours |= {self._stored.tokenizer["file"]} if self._stored else set()
        stale = ours - {shard.name for shard in new.shards} - files.keys()
        storage.remove([f"{self.folder}/{name}" for name in stale])
        # The manifest comes first, since it is what shows the other files to be ours.
        storage.write(f"{self.folder}/{layout.MANIFEST}", manifest.to_json(new))
        others = [name for name in files if name != layout.DATASET_INFO]
        list(storage.each(lambda name: storage.write(f"{self.folder}/{name}", files[name]), others))
        storage.write(f"{self.folder}/{layout.DATASET_INFO}", files[layout.DATASET_INFO])

    def finish(self) -> None:
        self._unfinished = False
