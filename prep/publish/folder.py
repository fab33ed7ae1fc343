"""Copies a dataset to a bucket or a folder, in parallel, skipping what is there."""

import functools

from prep import display, storage
from prep.dataset.manifest import Shard
from prep.dataset.reader import DatasetReader
from prep.dataset.writer import DatasetWriter
from prep.errors import UsageError
from prep.records import names
from prep.storage.entry import Entry


def publish(dataset: DatasetReader, target: str, overwrite: bool) -> int:
    """Returns the number of shards sent."""
    manifest, tokenizer = dataset.manifest, dataset.tokenizer
    dataset.require_whole(manifest.shards)
    files = {tokenizer.file_name: tokenizer.data}
    for name in (names.FEATURES, names.DATASET_INFO):
        files[name] = storage.read(f"{dataset.folder}/{name}")

    with DatasetWriter(storage.absolute(target)) as writer:
        if writer.existing not in (None, manifest) and not overwrite:
            raise UsageError(f"{target} holds another dataset. Set --overwrite to replace it.")
        missing = [shard for shard in manifest.shards if not writer.holds(shard)]
        dataset.require_whole(missing, deep=True)
        writer.begin(tokenizer)
        if not missing and writer.existing == manifest:
            return 0
        size = sum(shard.size for shard in missing)
        with display.progress_bar("Copying", size, "B", shown=True) as bar:

            def copy(shard: Shard, path: str) -> None:
                storage.copy(Entry(dataset.path(shard), shard.size), path)
                bar.update(shard.size)

            for shard in missing:
                writer.add(shard, functools.partial(copy, shard))
            writer.commit(manifest, files)
    return len(missing)
