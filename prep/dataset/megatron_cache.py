"""Keeps Megatron-LM from cutting a new dataset by the offsets of an old one.

For the files `OUT/train.bin` and `OUT/train.idx`, Megatron saves where each sample starts in
`OUT/train/cache/GPTDataset_indices/`. The names there are a hash of the path and the settings, and
not of the data. If it finds them, it uses them unchecked. If not, it makes them anew.
"""

import logging
import re
from collections.abc import Collection

from prep import storage
from prep.display import printable
from prep.errors import DataError

_INDEX_SUFFIX = ".idx"
_STALE_SUFFIX = ".stale"
# Below `cache`. The datasets for BERT and T5 keep such files too.
_CACHED_FILE = re.compile(r"\w+_indices/[^/]+-(description\.txt|\w+_index\.npy)")

log = logging.getLogger("prep")


def is_index(name: str) -> bool:
    """Whether a dataset's file is one that Megatron's offsets are worked out from."""
    return name.endswith(_INDEX_SUFFIX)


def set_aside(folder: str, indexes: Collection[str], old_files: Collection[str]) -> None:
    """Renames what Megatron cached for each split that gets another index. It deletes nothing.

    Args:
      folder: The dataset's folder. It may hold only a cache, if the dataset was deleted by hand.
      indexes: The names of the `.idx` files that are about to change.
      old_files: The names of the files that are there.
    """
    for index in indexes:
        _rename_cached_files(f"{folder}/{index.removesuffix(_INDEX_SUFFIX)}/cache")
    if any(index in old_files for index in indexes):
        log.warning(
            "If Megatron-LM read the old files in %s with a --data-cache-path, empty that folder "
            "or name another. It would cut the new files by the old offsets.",
            printable(folder),
        )


def _rename_cached_files(cache: str) -> None:
    try:
        paths = [entry.path for entry in storage.walk(cache)]
        stale = [path for path in paths if _CACHED_FILE.fullmatch(path.removeprefix(f"{cache}/"))]
        for path in stale:
            storage.move(path, path + _STALE_SUFFIX)
    except OSError as error:
        raise DataError(
            f"{cache} has Megatron-LM's sample offsets for an earlier dataset, and they could not "
            f"be renamed: {error.strerror}. Remove that folder, then run the same command again."
        ) from None
    if stale:
        log.info(
            "Megatron-LM's cache in %s was for other data. Its %d files now end in %s, and can be "
            "deleted.",
            printable(cache),
            len(stale),
            _STALE_SUFFIX,
        )
