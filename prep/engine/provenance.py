"""What a build is made from, so that changed inputs or settings are never taken for the same."""

import dataclasses
import hashlib
import json
from collections.abc import Iterator
from typing import Any

from prep import display, storage
from prep.config import Config
from prep.dataset.manifest import Manifest
from prep.display import some
from prep.sources.discovery import Corpus
from prep.sources.model import File

# Raise this when scratch files, or what a task makes of its unit, change.
_WORK_VERSION = 1
_MOST_LISTED = 1000


def _digest(value: Any) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()


def describe_inputs(corpus: Corpus, config: Config, progress: bool) -> dict[str, Any]:
    """Goes by content, not by times: a local file is read once more for its checksum."""
    files, digest = corpus.files, hashlib.sha256()
    listed: dict[str, str] = {}
    size = sum(file.entry.size for file in files)
    slow = progress and size > 1 << 30
    checksums = storage.each(lambda f: storage.checksum(f.entry), files, size > len(files) << 20)
    with display.progress_bar("Checksumming", size, "B", shown=slow) as bar:
        for file, checksum in zip(files, checksums, strict=True):
            reading = [file.split, file.hold_out, file.weight, file.text_field, file.documents]
            group = file.group if config.temperature != 1 else None
            digest.update(
                json.dumps([file.name, file.entry.size, checksum, reading, group]).encode()
            )
            if len(listed) < _MOST_LISTED:
                listed[file.name] = f"{file.entry.size}:{checksum}"
            bar.update(file.entry.size)
    return {
        "fingerprint": digest.hexdigest(),
        "files": len(files),
        "size": size,
        "revisions": corpus.revisions,
        "listed": listed,
    }


@dataclasses.dataclass(frozen=True)
class Recipe:
    settings: dict[str, Any]
    inputs: dict[str, Any]
    tokenizer: dict[str, Any] | None  # None if it is to be trained.

    @property
    def fingerprint(self) -> str:
        made_from = [_WORK_VERSION, self.settings, self.inputs["fingerprint"], self.tokenizer]
        return _digest(made_from)[:24]

    def differences(self, old: Manifest) -> Iterator[str]:
        """How an existing dataset differs from what this recipe would make."""
        for name, value in self.settings.items():
            if old.settings.get(name, value) != value:
                yield f"{name} was {old.settings[name]!r} and is now {value!r}"
        if (None if old.tokenizer["trained"] else old.tokenizer) != self.tokenizer:
            yield "the tokenizer differs"
        if old.inputs["fingerprint"] == self.inputs["fingerprint"]:
            return
        before, now = old.inputs["listed"], self.inputs["listed"]
        changes = {
            "changed": [name for name in now if before.get(name, now[name]) != now[name]],
            "added": [name for name in now if name not in before],
            "removed": [name for name in before if name not in now],
        }
        told = [f"input {kind}: {some(names, 5)}" for kind, names in changes.items() if names]
        yield from told or ["the inputs, or how they are weighted or read, differ"]


def edited(files: list[File]) -> list[str]:
    """Local inputs that are no longer as they were found."""
    local = (file.entry for file in files if not storage.is_remote(file.entry.path))
    return [entry.path for entry in local if storage.stat(entry.path) != entry]
