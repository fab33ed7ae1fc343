"""The two files that make a folder a TFDS dataset. Written directly: TFDS is slow to import."""

import json
from typing import Any, NamedTuple

from prep.dataset.manifest import Manifest, stored_config, stored_record_format
from prep.formats import names
from prep.formats.record_formats import Feature

VERSION = "1.0.0"

_CLASSES = "tensorflow_datasets.core.features"


class Identity(NamedTuple):
    """The name, config and version under which TFDS knows a dataset."""

    name: str = "pretrain_prep"
    config: str | None = None
    version: str = VERSION


def files(manifest: Manifest, identity: Identity) -> dict[str, bytes]:
    """Returns the contents of `features.json` and `dataset_info.json`, by name."""
    contents = {
        names.FEATURES: _features(manifest),
        names.DATASET_INFO: _dataset_info(manifest, identity),
    }
    return {name: json.dumps(value, indent=1).encode() + b"\n" for name, value in contents.items()}


def essentials(manifest: Manifest) -> dict[str, dict[str, Any]]:
    """Returns each file's entries that must match the manifest, whatever the dataset is called."""
    info = _dataset_info(manifest, Identity())
    return {names.FEATURES: _features(manifest), names.DATASET_INFO: {"splits": info["splits"]}}


def _dataset_info(manifest: Manifest, identity: Identity) -> dict[str, Any]:
    file_format = stored_config(manifest).file_format
    info = {"name": identity.name}
    if identity.config:
        info["configName"] = identity.config
    splits = [
        {
            "name": split,
            "filepathTemplate": names.FILE_FORMATS[file_format].template,
            "numBytes": str(sum(shard.size for shard in shards)),
            "shardLengths": [str(shard.records) for shard in shards],
        }
        for split, shards in manifest.splits.items()
    ]
    return {
        **info,
        "version": identity.version,
        "description": f"Pretraining records in pretrain-prep's {manifest.format} format.",
        "fileFormat": file_format,
        "splits": splits,
    }


def _features(manifest: Manifest) -> dict[str, Any]:
    features = stored_record_format(manifest).features
    return {
        "pythonClassName": f"{_CLASSES}.features_dict.FeaturesDict",
        "featuresDict": {
            "features": {name: _feature(feature) for name, feature in features.items()}
        },
    }


def _feature(feature: Feature) -> dict[str, Any]:
    if feature.dtype == "string":
        return {"pythonClassName": f"{_CLASSES}.text_feature.Text", "text": {}}
    shape = {"dimensions": [str(feature.size)]}
    return {
        "pythonClassName": f"{_CLASSES}.tensor_feature.Tensor",
        "tensor": {"dtype": feature.dtype, "encoding": "none", "shape": shape},
    }
