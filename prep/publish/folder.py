"""Copies a dataset to a bucket or a folder, in parallel, skipping what is there."""

import dataclasses
import functools

from prep import display, storage
from prep.dataset.manifest import Manifest, Shard, stored_in
from prep.dataset.reader import DatasetReader
from prep.dataset.writer import DatasetWriter
from prep.errors import UsageError
from prep.records import names
from prep.storage.entry import Entry


def _untraced(manifest: Manifest) -> Manifest:
    """The trace holds the names of inputs and some dropped text, so it is not published."""
    return dataclasses.replace(manifest, traces=[])


def publish(dataset: DatasetReader, target: str, overwrite: bool) -> int:
    """Returns the number of shards sent."""
    extras, tokenizer = dataset.present(dataset.manifest.extras), dataset.tokenizer
    manifest = dataclasses.replace(_untraced(dataset.manifest), extras=extras)
    dataset.require_complete()
    files = {tokenizer.file_name: tokenizer.data}
    for name in (names.FEATURES, names.DATASET_INFO):
        files[name] = storage.read(f"{dataset.folder}/{name}")

    with DatasetWriter(storage.absolute(target)) as writer:
        if (
            writer.was_finished
            and not overwrite
            and _untraced(stored_in(writer.folder)) != manifest
        ):
            raise UsageError(f"{target} holds another dataset. Set --overwrite to replace it.")
        writer.begin(tokenizer)
        writer.reserve(shard.name for shard in manifest.shards + manifest.extras)
        missing = [own for own in manifest.shards + manifest.extras if not writer.holds(own)]
        dataset.require_whole(missing, deep=True)
        size = sum(shard.size for shard in missing)
        with display.progress_bar("Copying", size, "B", shown=True) as bar:

            def copy(shard: Shard, path: str) -> None:
                storage.copy(Entry(dataset.path(shard), shard.size), path)
                bar.update(shard.size)

            for shard in missing:
                writer.add(shard, functools.partial(copy, shard))
            writer.commit(manifest, files)
    return sum(names.is_shard(file.name) for file in missing)
