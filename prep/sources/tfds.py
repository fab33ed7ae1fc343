"""Prepared TFDS datasets, read as files: importing TFDS would import TensorFlow in each worker."""

import json
import os
import re
from collections.abc import Iterator
from typing import Any

from prep import storage
from prep.display import some
from prep.errors import DataError, UsageError
from prep.records import tfrecord
from prep.sources import streams
from prep.sources.model import Damage
from prep.storage.entry import Entry


def folder_of(address: str, root: str | None = None) -> str:
    """'tfds://wiki40b/en' -> the folder of its newest prepared version."""
    root = root or os.path.expanduser(os.environ.get("TFDS_DATA_DIR", "~/tensorflow_datasets"))
    name, _, version = address.removeprefix("tfds://").partition(":")
    base = f"{root.rstrip('/')}/{name}"
    default = f"{base}/.config/metadata.json"
    if storage.stat(default):
        base += "/" + json.loads(storage.read(default))["default_config_name"]
    found = storage.glob(f"{base}/{version or '*.*.*'}/dataset_info.json")
    folders = [os.path.dirname(entry.path) for entry in found]
    folders = [folder for folder in folders if re.search(r"/\d+\.\d+\.\d+$", folder)]
    if folders:
        return max(folders, key=lambda f: [int(n) for n in os.path.basename(f).split(".")])
    dataset = f"{root.rstrip('/')}/{name.split('/')[0]}"
    if others := storage.glob(f"{dataset}/*/*/dataset_info.json"):
        variants = sorted(":".join(entry.path.split("/")[-3:-1]) for entry in others)
        raise UsageError(f"{address} is not prepared, but these configs are: {some(variants)}.")
    raise UsageError(
        f"{address} is not prepared in {root}. Run `tfds build {name}`, or set TFDS_DATA_DIR."
    )


def splits(address: str) -> dict[str, list[Entry]]:
    folder = folder_of(address)
    info = json.loads(storage.read(f"{folder}/dataset_info.json"))
    if info.get("fileFormat", "tfrecord") != "tfrecord":
        raise UsageError(
            f"{address} is stored as {info['fileFormat']}. Prepare it with --file_format tfrecord."
        )
    entries = storage.by_name(folder)
    found = {}
    for split in info.get("splits", []):
        shard = re.compile(rf"(.+-)?{re.escape(split['name'])}\.tfrecord-\d+-of-\d+")
        found[split["name"]] = [entries[name] for name in sorted(entries) if shard.fullmatch(name)]
        if len(found[split["name"]]) != len(split.get("shardLengths", [])):
            raise DataError(f"{folder}: shards of {split['name']} are missing. Prepare it again.")
    return found


def records(stream: streams.Blocks) -> Iterator[tuple[int, dict[str, Any]]]:
    """Each `tf.train.Example` as a dict. 'a/b', TFDS's name for a nested feature, is 'a.b'."""
    from google.protobuf import empty_pb2, message, unknown_fields

    def parts(data: bytes, number: int) -> list[Any]:
        found = unknown_fields.UnknownFieldSet(empty_pb2.Empty.FromString(data))
        return [field.data for field in found if field.field_number == number]

    def feature(entry: bytes) -> tuple[str, list[bytes] | int]:
        (name,), values = parts(entry, 1), parts(entry, 2)
        strings = [strings for value in values for strings in parts(value, 1)]
        # A feature of numbers is no text, whatever its value.
        return name.decode().replace("/", "."), parts(strings[0], 1) if strings else 0

    try:
        for number, record in enumerate(tfrecord.records(streams.as_file(stream))):
            yield number, dict(feature(e) for body in parts(record, 1) for e in parts(body, 1))
    except (tfrecord.DamagedRecord, message.DecodeError) as error:
        raise Damage(str(error)) from None
