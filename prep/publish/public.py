"""What leaves with a published dataset: nothing that names its inputs or its maker's files."""

import dataclasses
import hashlib
from typing import NamedTuple

from prep import storage
from prep.dataset.manifest import Manifest, Shard
from prep.dataset.reader import DatasetReader
from prep.records import names

_PRIVATE_SETTINGS = ("where", "transform", "hub_config", "hub_split")


class Public(NamedTuple):
    """A dataset as it is published.

    Attributes:
      manifest: It lists no trace, which holds the names of inputs and some dropped text.
      files: The vocabulary, and the files by which other libraries open the dataset, by name.
    """

    manifest: Manifest
    files: dict[str, bytes]


def public_form(dataset: DatasetReader) -> Public:
    manifest, tokenizer = dataset.manifest, dataset.tokenizer
    extras = dataset.present(manifest.extras)
    companions = [file for file in extras if file.name in names.COMPANIONS]
    dataset.require_whole(companions, deep=True)
    files = {file.name: storage.read(dataset.path(file)) for file in companions}
    vocabulary = tokenizer.public_data
    if names.TRANSFORMERS_SENTENCEPIECE in files:
        files[names.TRANSFORMERS_SENTENCEPIECE] = vocabulary
    public = dataclasses.replace(
        manifest,
        settings=manifest.settings | dict.fromkeys(_PRIVATE_SETTINGS),
        inputs=manifest.inputs | {"listed": {}, "revisions": {}},
        tokenizer=manifest.tokenizer | {"sha256": hashlib.sha256(vocabulary).hexdigest()},
        counts=manifest.counts.without_names(),
        traces=[],
        extras=[
            Shard.of(file.name, files[file.name]) if file in companions else file for file in extras
        ],
    )
    return Public(public, files | {tokenizer.file_name: vocabulary})
