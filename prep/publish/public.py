"""The public form of a dataset: its manifest without private details, and its small files."""

import dataclasses
import hashlib
import logging
from typing import NamedTuple

from prep import storage
from prep.dataset import privacy
from prep.dataset.manifest import Manifest
from prep.dataset.reader import DatasetReader
from prep.display import printable
from prep.formats import names, ownership
from prep.formats.shard import Shard

log = logging.getLogger("prep")


class Public(NamedTuple):
    """A dataset as it is published.

    Attributes:
      manifest: The manifest, less all that `privacy` withholds.
      files: The vocabulary, and the files by which other libraries open the dataset, by name.
    """

    manifest: Manifest
    files: dict[str, bytes]


def public_form(dataset: DatasetReader) -> Public:
    """Returns a dataset as it is published. Warns if an edited card is left behind."""
    manifest = dataset.manifest
    extras = dataset.existing_files(manifest.extras)
    companions = [file for file in extras if file.name in names.COMPANIONS]
    dataset.require_intact(companions, deep=True)
    files = {file.name: storage.read(dataset.path(file)) for file in companions}
    description = manifest.tokenizer
    if description:
        vocabulary = files[dataset.tokenizer.file_name] = dataset.tokenizer.public_data
        description = description | {"sha256": hashlib.sha256(vocabulary).hexdigest()}
        if names.TRANSFORMERS_SENTENCEPIECE in files:
            files[names.TRANSFORMERS_SENTENCEPIECE] = vocabulary
    public = dataclasses.replace(
        privacy.public_manifest(manifest),
        tokenizer=description,
        extras=[
            Shard.from_bytes(file.name, files[file.name]) if file in companions else file
            for file in extras
        ],
    )
    readme = ownership.card_in(dataset.folder)
    if dataset.record_format.holds_documents and readme and not ownership.is_unedited(readme):
        log.warning(
            "%s is yours, or you have edited it, so it is not published: it may name your files. "
            "Add your text to the published card.",
            printable(f"{dataset.folder}/{names.CARD}"),
        )
    return Public(public, files)
