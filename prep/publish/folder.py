"""Copies a dataset to a bucket or a folder, in parallel, skipping what is there."""

import functools

from prep import display, storage
from prep.dataset.manifest import Shard
from prep.dataset.reader import Dataset
from prep.dataset.writer import Destination
from prep.errors import UsageError
from prep.records import names as layout
from prep.storage.entry import Entry


def publish(dataset: Dataset, target: str, overwrite: bool) -> int:
    """Returns the number of shards sent."""
    manifest, tokenizer = dataset.manifest, dataset.tokenizer
    dataset.require_whole(manifest.shards)
    files = {
        n: storage.read(f"{dataset.folder}/{n}") for n in (layout.FEATURES, layout.DATASET_INFO)
    }
    with Destination(storage.absolute(target)) as destination:
        if destination.old not in (None, manifest) and not overwrite:
            raise UsageError(f"{target} holds another dataset. Set --overwrite to replace it.")
        missing = [shard for shard in manifest.shards if not destination.holds(shard)]
        dataset.require_whole(missing, deep=True)
        destination.begin(tokenizer)
        if missing or destination.old != manifest:
            destination.withdraw()
            size = sum(shard.size for shard in missing)
            with display.progress_bar("Copying", size, "B", shown=True) as bar:

                def copy(shard: Shard) -> None:
                    source = Entry(dataset.path(shard), shard.size)
                    storage.copy(source, f"{destination.folder}/{shard.name}")
                    bar.update(shard.size)

                for shard in missing:
                    destination.send(functools.partial(copy, shard))
                destination.commit(manifest, {tokenizer.file_name: tokenizer.data, **files})
        destination.finish()
    return len(missing)
