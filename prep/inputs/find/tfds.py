"""Finds the files of a prepared TFDS dataset. Importing TFDS would import TensorFlow."""

import json
import os
import re

from prep import storage
from prep.display import listed
from prep.errors import DataError, UsageError
from prep.formats import names
from prep.storage.entry import Entry

_VERSION = re.compile(r"\d+\.\d+\.\d+")


def folder_of(address: str, root: str | None = None) -> str:
    """Returns the folder of the newest prepared version of a dataset such as 'tfds://wiki40b/en'.

    Args:
      address: The dataset, with an optional config and `:VERSION`.
      root: TFDS's data folder. By default, where TFDS itself would look.
    """
    root = root or os.path.expanduser(os.environ.get("TFDS_DATA_DIR", "~/tensorflow_datasets"))
    name, _, version = address.removeprefix("tfds://").partition(":")
    base = f"{root.rstrip('/')}/{name}"
    default_config = f"{base}/.config/metadata.json"
    if storage.stat(default_config):
        base += "/" + json.loads(storage.read(default_config))["default_config_name"]

    folders_by_version = {}
    for entry in storage.glob(f"{base}/{version or '*.*.*'}/{names.DATASET_INFO}"):
        folder = os.path.dirname(entry.path)
        if _VERSION.fullmatch(os.path.basename(folder)):
            folders_by_version[tuple(map(int, os.path.basename(folder).split(".")))] = folder
    if folders_by_version:
        return folders_by_version[max(folders_by_version)]

    dataset = f"{root.rstrip('/')}/{name.split('/')[0]}"
    others = list(storage.glob(f"{dataset}/*/*/{names.DATASET_INFO}"))
    if others:
        variants = sorted(":".join(entry.path.split("/")[-3:-1]) for entry in others)
        raise UsageError(f"{address} is not prepared, but these configs are: {listed(variants)}.")
    raise UsageError(
        f"{address} is not prepared in {root}. Run `tfds build {name}`, or set TFDS_DATA_DIR."
    )


def splits(address: str) -> dict[str, list[Entry]]:
    """Returns the shards of each split."""
    folder = folder_of(address)
    info = json.loads(storage.read(f"{folder}/{names.DATASET_INFO}"))
    if info.get("fileFormat", "tfrecord") != "tfrecord":
        raise UsageError(
            f"{address} is stored as {info['fileFormat']}. Prepare it with --file_format tfrecord."
        )
    entries = storage.files_by_name(folder)
    shards_by_split = {}
    for split in info.get("splits", []):
        shard_name = re.compile(rf"([^-]+-)?{re.escape(split['name'])}\.tfrecord-\d+-of-\d+")
        shards = [entries[name] for name in sorted(entries) if shard_name.fullmatch(name)]
        if len(shards) != len(split.get("shardLengths", [])):
            raise DataError(f"{folder}: shards of {split['name']} are missing. Prepare it again.")
        shards_by_split[split["name"]] = shards
    return shards_by_split
