"""Folders that `datasets`' `save_to_disk` and TFDS write. Each says which files are its data."""

import json
from collections.abc import Callable
from typing import Any

from prep.display import printable
from prep.errors import DataError
from prep.formats.ownership import MALFORMED
from prep.inputs import file_names
from prep.inputs.layouts.tree import Tree

DATASET_DICT = "dataset_dict.json"
DATASET_INFO = "dataset_info.json"
STATE = "state.json"

_SHARD_FORMATS = ("arrow", "tfrecord")


def is_shard(name: str) -> bool:
    named = file_names.format_of(name)
    return bool(named and named.name in _SHARD_FORMATS)


def is_data(name: str, listed: set[str]) -> bool:
    """`listed` is empty in a folder of TFDS, and in the cache of `datasets`."""
    return name in listed if listed else is_shard(name) and not name.startswith("cache-")


def _listed(tree: Tree, path: str, take: Callable[[Any], list[str]]) -> list[str]:
    """Nothing if this is some other file of that name."""
    try:
        return take(json.loads(tree.read(path)))
    except MALFORMED:
        return []


def _missing(tree: Tree, path: str, listed_in: str) -> DataError:
    return DataError(
        f"{printable(f'{tree.label}/{path}')} is missing, though {listed_in} lists it. Copy the "
        "folder again, or name the files that you have."
    )


def splits(tree: Tree, folder: str) -> list[str]:
    """The subfolders that a saved `DatasetDict` names."""
    names = _listed(tree, folder + DATASET_DICT, lambda saved: list(map(str, saved["splits"])))
    for name in names:
        if not any(tree.paths(f"{folder}{name}/")):
            raise _missing(tree, folder + name, DATASET_DICT)
    return names


def data_files(tree: Tree, folder: str) -> set[str] | None:
    """The names that a saved `Dataset` lists; None if the folder is no saved dataset."""
    names = _listed(
        tree, folder + STATE, lambda saved: [str(own["filename"]) for own in saved["_data_files"]]
    )
    for name in names:
        if folder + name not in tree:
            raise _missing(tree, folder + name, STATE)
    return set(names) if names or folder + DATASET_INFO in tree else None
