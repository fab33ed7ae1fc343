"""Writes a dataset into its folder, which never passes for finished before it is.

Shards are held back until all are there, so a failed rebuild leaves the old dataset as it was. Only
into a bucket that holds no dataset do they go up at once. `dataset_info.json` is removed first and
written last.
"""

import collections
import functools
import os
from collections.abc import Callable, Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from types import TracebackType
from typing import Self

from prep import storage
from prep.dataset import manifest as manifests
from prep.dataset.lock import Lock
from prep.dataset.manifest import Manifest, Shard
from prep.display import listed
from prep.errors import DataError, UsageError
from prep.records import names
from prep.tokenizers.base import Tokenizer

_CONCURRENT_TRANSFERS = 8
_MAX_QUEUED_TRANSFERS = 2 * _CONCURRENT_TRANSFERS

Deliver = Callable[[str], None]  # Puts a shard's bytes at the path that it is given.


class DatasetWriter:
    """The one way to write a dataset. It holds the folder's lock for as long as it is entered.

    with DatasetWriter(folder) as writer:
        writer.begin(tokenizer)
        for shard in shards:
            writer.add(shard, functools.partial(storage.move, f"scratch/{shard.name}"))
        writer.commit(manifest, files)
    """

    def __init__(self, folder: str) -> None:
        if storage.is_hub_or_tfds(folder):
            raise UsageError(f"{folder}: build to a folder or a bucket, then use `prep publish`.")
        if os.path.isfile(folder):
            raise UsageError(f"{folder} is a file. Name a folder.")
        self.folder = folder
        self._has_begun = False
        self._held_back: list[Callable[[], None]] = []
        self._transfers: collections.deque[Future[None]] = collections.deque()
        self._threads = ThreadPoolExecutor(_CONCURRENT_TRANSFERS)

    def __enter__(self) -> Self:
        self._lock = Lock(self.folder)
        try:
            self._found = storage.by_name(self.folder)
            has_manifest = names.MANIFEST in self._found
            self._old_manifest = manifests.stored_in(self.folder) if has_manifest else None
        except BaseException:
            self._lock.release(unfinished=self._lock.inherited)
            raise
        return self

    def __exit__(self, kind: object, error: object, traceback: TracebackType | None) -> None:
        self._threads.shutdown(wait=False, cancel_futures=True)
        holds_work = self._has_begun or self._lock.inherited
        self._lock.release(unfinished=holds_work and error is not None)

    @property
    def existing(self) -> Manifest | None:
        """The finished dataset that is there now."""
        return self._old_manifest if names.DATASET_INFO in self._found else None

    @property
    def holds_shards_back(self) -> bool:
        """Whether shards stay where they are until `commit`."""
        return not storage.is_remote(self.folder) or self.existing is not None

    def holds(self, shard: Shard) -> bool:
        """Whether the shard was there, whole, before this writer came."""
        entry = self._found.get(shard.name)
        if entry is None or entry.size != shard.size:
            return False
        return storage.checksum(entry) == shard.crc32c

    def begin(self, tokenizer: Tokenizer | None) -> None:
        """Refuses to write over, or beside, files of the user's that have a dataset's names.

        Args:
          tokenizer: The one to be stored; None if it is yet to be trained.
        """
        in_the_way = sorted(name for name in self._found if self._is_in_the_way(name, tokenizer))
        if in_the_way:
            raise UsageError(
                f"{self.folder} holds files that are not from pretrain-prep, under names that a "
                f"dataset needs: {listed(in_the_way, 5)}. Move them, or use another folder."
            )
        self._has_begun = True

    def _is_in_the_way(self, name: str, tokenizer: Tokenizer | None) -> bool:
        old = self._old_manifest
        if names.is_shard(name):
            return old is None and not self._lock.inherited
        if name in names.METADATA:
            return old is None
        if name == (tokenizer.file_name if tokenizer else names.SENTENCEPIECE):
            if old and name == old.tokenizer["file"]:
                return False
            return tokenizer is None or storage.read(self._path(name)) != tokenizer.data
        return names.globbed_split(name) in names.BIGBIRD_SPLITS

    def add(self, shard: Shard, deliver: Deliver) -> None:
        """Has a shard put in its place, in the background: now if that is safe, or by `commit`."""
        transfer = functools.partial(deliver, self._path(shard.name))
        if self.holds_shards_back:
            self._held_back.append(transfer)
        else:
            self._start(transfer)

    def invalidate(self) -> None:
        """From here on, the old dataset no longer counts as finished."""
        if self._found.pop(names.DATASET_INFO, None):
            storage.remove([self._path(names.DATASET_INFO)])

    def commit(self, manifest: Manifest, files: Mapping[str, bytes]) -> None:
        """Makes the new dataset the folder's, and removes what is left of the old one.

        Args:
          manifest: Each of its shards was added, or is in its place already.
          files: The vocabulary and the TFDS metadata, by name.
        """
        self.invalidate()
        for transfer in self._held_back:
            self._start(transfer)
        while self._transfers:
            self._transfers.popleft().result()
        self._lock.check()

        present = storage.by_name(self.folder)
        for shard in manifest.shards:
            entry = present.get(shard.name)
            if not entry or entry.size != shard.size or entry.checksum not in (None, shard.crc32c):
                raise DataError(
                    f"{self._path(shard.name)} is not as it was written: something else changed "
                    "it. Run the same command again to write it anew."
                )
        stale = set(filter(names.is_shard, present))
        if self._old_manifest:
            stale.add(self._old_manifest.tokenizer["file"])
        stale -= {shard.name for shard in manifest.shards} | files.keys()
        storage.remove([self._path(name) for name in stale])

        def write(name: str) -> None:
            storage.write(self._path(name), files[name])

        # The manifest comes first, since it is what shows the other files to be ours.
        storage.write(self._path(names.MANIFEST), manifests.to_json(manifest))
        list(storage.parallel_map(write, files.keys() - {names.DATASET_INFO}))
        write(names.DATASET_INFO)

    def _path(self, name: str) -> str:
        return f"{self.folder}/{name}"

    def _start(self, transfer: Callable[[], None]) -> None:
        """Queues a transfer once there is room, and raises the error of any that has failed."""
        queued = self._transfers
        while queued and (len(queued) >= _MAX_QUEUED_TRANSFERS or queued[0].done()):
            queued.popleft().result()
        queued.append(self._threads.submit(transfer))
