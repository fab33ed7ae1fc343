"""The two files that make a folder a TFDS dataset. Written directly: TFDS is slow to import."""

import json
from typing import Any, NamedTuple

from prep.dataset.manifest import Manifest, features_of
from prep.records import names as layout
from prep.records.formats import Feature

VERSION = "1.0.0"

_CLASSES = "tensorflow_datasets.core.features"
_SHARD_NAMES = "{SPLIT}.{FILEFORMAT}-{SHARD_X_OF_Y}"  # What BigBird's trainer globs.


class Identity(NamedTuple):
    name: str = "pretrain_prep"
    config: str | None = None
    version: str = VERSION


def files(manifest: Manifest, identity: Identity) -> dict[str, bytes]:
    features = {name: _feature(feature) for name, feature in features_of(manifest).items()}
    described = {
        "pythonClassName": f"{_CLASSES}.features_dict.FeaturesDict",
        "featuresDict": {"features": features},
    }
    info = {
        "name": identity.name,
        **({"configName": identity.config} if identity.config else {}),
        "version": identity.version,
        "description": f"Pretraining records in pretrain-prep's {manifest.format} format.",
        "fileFormat": "tfrecord",
        "splits": [
            {
                "name": split,
                "filepathTemplate": _SHARD_NAMES,
                "numBytes": str(sum(shard.size for shard in shards)),
                "shardLengths": [str(shard.records) for shard in shards],
            }
            for split, shards in manifest.splits.items()
        ],
    }
    contents = {layout.FEATURES: described, layout.DATASET_INFO: info}
    return {name: json.dumps(value, indent=1).encode() + b"\n" for name, value in contents.items()}


def _feature(feature: Feature) -> dict[str, Any]:
    if feature.dtype == "string":
        return {"pythonClassName": f"{_CLASSES}.text_feature.Text", "text": {}}
    shape = {"dimensions": [str(feature.size)]}
    return {
        "pythonClassName": f"{_CLASSES}.tensor_feature.Tensor",
        "tensor": {"dtype": feature.dtype, "encoding": "none", "shape": shape},
    }
