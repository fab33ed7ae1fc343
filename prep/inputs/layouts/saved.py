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
    """Returns whether a file of a saved dataset holds data.

    `listed` has the names that the dataset lists. It is empty in a folder of TFDS, and in the cache
    of `datasets`.
    """
    return name in listed if listed else is_shard(name) and not name.startswith("cache-")


def _listed_names(tree: Tree, path: str, take: Callable[[Any], list[str]]) -> list[str]:
    """Returns the names that `take` finds in a JSON file; none if it is some other file."""
    try:
        return take(json.loads(tree.read(path)))
    except MALFORMED:
        return []


def _missing_error(tree: Tree, path: str, listed_in: str) -> DataError:
    return DataError(
        f"{printable(f'{tree.label}/{path}')} is missing, though {listed_in} lists it. Copy the "
        "folder again, or name the files that you have."
    )


def splits(tree: Tree, folder: str) -> list[str]:
    """Returns the subfolders that a saved `DatasetDict` names."""
    names = _listed_names(
        tree, folder + DATASET_DICT, lambda saved: list(map(str, saved["splits"]))
    )
    for name in names:
        if not any(tree.paths(f"{folder}{name}/")):
            raise _missing_error(tree, folder + name, DATASET_DICT)
    return names


def data_files(tree: Tree, folder: str) -> set[str] | None:
    """Returns the names that a saved `Dataset` lists; None if the folder is no saved dataset."""
    names = _listed_names(
        tree,
        folder + STATE,
        lambda saved: [str(data_file["filename"]) for data_file in saved["_data_files"]],
    )
    for name in names:
        if folder + name not in tree:
            raise _missing_error(tree, folder + name, STATE)
    return set(names) if names or folder + DATASET_INFO in tree else None
