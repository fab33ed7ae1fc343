"""What leaves with a published dataset: nothing that names its inputs or its maker's files."""

import dataclasses
import hashlib
from typing import NamedTuple

from prep import storage
from prep.config import Config
from prep.config.source import INPUT_FORMATS
from prep.dataset.manifest import Manifest
from prep.dataset.reader import DatasetReader
from prep.records import names
from prep.records.shard import Shard

_PRIVATE_SETTINGS = (
    *("where", "transform", "hub_config", "hub_split"),
    *("block_domains", "language_model", "classifier"),
)


class Public(NamedTuple):
    """A dataset as it is published.

    Attributes:
      manifest: It lists no trace, which holds the names of inputs and some dropped text.
      files: The vocabulary, and the files by which other libraries open the dataset, by name.
    """

    manifest: Manifest
    files: dict[str, bytes]


def public_form(dataset: DatasetReader) -> Public:
    manifest = dataset.manifest
    extras = dataset.present(manifest.extras)
    companions = [file for file in extras if file.name in names.COMPANIONS]
    dataset.require_whole(companions, deep=True)
    files = {file.name: storage.read(dataset.path(file)) for file in companions}
    description = manifest.tokenizer
    if description:
        vocabulary = files[dataset.tokenizer.file_name] = dataset.tokenizer.public_data
        description = description | {"sha256": hashlib.sha256(vocabulary).hexdigest()}
        if names.TRANSFORMERS_SENTENCEPIECE in files:
            files[names.TRANSFORMERS_SENTENCEPIECE] = vocabulary
    private = {name: getattr(Config, name) for name in _PRIVATE_SETTINGS}
    if manifest.settings.get("input_format") not in (None, *INPUT_FORMATS):  # The user's module.
        private["input_format"] = None
    public = dataclasses.replace(
        manifest,
        settings=manifest.settings | private,
        # The fingerprint is a hash of the inputs as they were before anything was masked.
        inputs=manifest.inputs | {"listed": {}, "revisions": {}, "fingerprint": ""},
        tokenizer=description,
        counts=manifest.counts.without_names(),
        traces=[],
        extras=[
            Shard.of(file.name, files[file.name]) if file in companions else file for file in extras
        ],
    )
    return Public(public, files)
