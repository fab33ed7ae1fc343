"""What a build is made from, so that changed inputs or settings are never taken for the same."""

import dataclasses
import hashlib
import json
from collections.abc import Iterator
from typing import Any

from prep import display, storage
from prep.config import Config
from prep.config.settings import stored_settings
from prep.curation.settings import CurationSettings
from prep.dataset.manifest import Manifest, config_of
from prep.display import listed
from prep.sources import file_names
from prep.sources.discovery import Corpus
from prep.sources.files import File

# Raise this when scratch files, or what a task makes of its unit, change.
_WORK_VERSION = 7
# Raise this when a release corrects what a build makes of the same inputs and settings.
_RULES_VERSION = 1
_OTHER_INPUTS = {"exclude": "what is excluded", "transform": "the code of the transform"}
_OTHER_RELEASE = (
    "it is whole and can still be read, but it was built by an earlier release, and may hold "
    "faults that this one corrects (see the changelog)"
)
_MAX_LISTED_FILES = 1000
_PROGRESS_BAR_BYTES = 1 << 30
_PARALLEL_FILE_BYTES = 1 << 20  # For files that are smaller on average, threads only cost time.


def describe_inputs(corpus: Corpus, config: Config, progress: bool) -> dict[str, Any]:
    """A manifest's `inputs`. It goes by content: a local file is read for its checksum.

    Args:
      corpus: The inputs.
      config: Says what of a file shapes the output.
      progress: Whether a long wait shows a bar.
    """
    files = corpus.files
    size = sum(file.entry.size for file in files)
    files_are_large = size > len(files) * _PARALLEL_FILE_BYTES
    checksummed = storage.parallel_map(
        lambda file: (file, storage.checksum(file.entry)), files, parallel=files_are_large
    )
    digest = hashlib.sha256()
    first_files: dict[str, str] = {}
    shown = progress and size > _PROGRESS_BAR_BYTES
    with display.progress_bar("Checksumming", size, "B", shown=shown) as bar:
        for file, checksum in checksummed:
            group = file.group if config.temperature != 1 else None
            described = [file.name, file.entry.size, checksum, _how_read(file), group]
            digest.update(json.dumps(described).encode())
            if len(first_files) < _MAX_LISTED_FILES:
                first_files[file.name] = f"{file.entry.size}:{checksum}"
            bar.update(file.entry.size)
    return {
        "rules": _RULES_VERSION,
        "fingerprint": digest.hexdigest(),
        "files": len(files),
        "size": size,
        "revisions": corpus.revisions,
        "listed": first_files,
    }


def describe_others(
    excluded: Corpus | None, curation: CurationSettings, config: Config, progress: bool
) -> dict[str, str]:
    """The fingerprints in a manifest's `inputs` of what else is read, where there is any."""
    described = {}
    if excluded:
        described["exclude"] = describe_inputs(excluded, config, progress)["fingerprint"]
    if curation.transform:
        described["transform"] = curation.transform.digest
    return described


def _how_read(file: File) -> list[Any]:
    """What was decided about a file that can change its documents."""
    return [
        *(file.split, file.held_out_splits, file.weight, file.where, file.chosen),
        *(
            file.input_format,
            file.text_field,
            file.documents,
            file.usual_documents,
            file.in_project,
        ),
        file.asked_for and file_names.is_table_or_archive(file.name),
    ]


@dataclasses.dataclass(frozen=True)
class Recipe:
    """All that shapes a dataset, as its manifest has it. A tokenizer to be trained is None."""

    settings: dict[str, Any]
    inputs: dict[str, Any]
    tokenizer: dict[str, Any] | None

    @property
    def fingerprint(self) -> str:
        """Names the scratch folder."""
        made_from = [_WORK_VERSION, self.settings, self.inputs["fingerprint"], self.tokenizer]
        made_from += map(self.inputs.get, _OTHER_INPUTS)
        return hashlib.sha256(json.dumps(made_from, sort_keys=True).encode()).hexdigest()[:24]

    def differences(self, old: Manifest) -> Iterator[str]:
        """How an existing dataset differs from what this recipe would make."""
        if old.inputs.get("rules", 0) < _RULES_VERSION:
            yield _OTHER_RELEASE
            return
        for name, was in (stored_settings(config_of(old)) | old.settings).items():
            if was != self.settings.get(name):
                yield f"{name} was {was!r} and is now {self.settings.get(name)!r}"
        if _identity(old.tokenizer) != _identity(self.tokenizer):
            yield "the tokenizer differs"
        for key, what in _OTHER_INPUTS.items():
            if old.inputs.get(key) != self.inputs.get(key):
                yield f"{what} differs"
        if old.inputs["fingerprint"] != self.inputs["fingerprint"]:
            changes = list(_changed_files(old.inputs["listed"], self.inputs["listed"]))
            yield from changes or ["the inputs, or how they are weighted or read, differ"]


def _identity(tokenizer: dict[str, Any] | None) -> object:
    """A trained one follows from the settings and the inputs."""
    if tokenizer is None or tokenizer["trained"]:
        return None
    return tokenizer["sha256"], tokenizer["ids"]


def _changed_files(before: dict[str, str], now: dict[str, str]) -> Iterator[str]:
    changes = {
        "changed": [name for name in now if name in before and before[name] != now[name]],
        "added": [name for name in now if name not in before],
        "removed": [name for name in before if name not in now],
    }
    for kind, names in changes.items():
        if names:
            yield f"input {kind}: {listed(names, 5)}"
