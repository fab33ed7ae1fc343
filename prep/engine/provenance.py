"""What a build is made from, so that changed inputs or settings are never taken for the same."""

import array
import dataclasses
import hashlib
import json
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from prep import display
from prep.config import Config
from prep.config.settings import record_format_of, stored_settings
from prep.curation.curator import Curator
from prep.dataset.manifest import Manifest, config_of
from prep.display import listed
from prep.engine import cache, front
from prep.engine.cache import Checksums
from prep.records.shard import damaged
from prep.runners.keys import key_of, product_key
from prep.runners.task import Runner
from prep.sources import file_names, listed_files
from prep.sources.discovery import Corpus
from prep.sources.files import File
from prep.sources.layouts import tables

# Raise this when a release corrects what a build makes of the same inputs and settings.
_RULES_VERSION = 2
_OTHER_INPUTS = {
    "exclude": "what is excluded",
    "transform": "the code of the transform",
    "block_domains": "the list of domains",
    "language": "the language model",
    "classifier": "the classifier's model",
    "shares": "the sources' mixture",
}
_OTHER_RELEASE = (
    "it is whole and can still be read, but it was built by an earlier release, and may hold "
    "faults that this one corrects (see the changelog)"
)
_MAX_LISTED_FILES = 1000
_PROGRESS_BAR_BYTES = 1 << 30


def planned(
    config: Config,
    curator: Curator,
    corpus: Corpus,
    excluded: Corpus | None,
    runner: Runner,
    progress: bool,
) -> tuple[front.Plan, dict[str, Any]]:
    """What is to be built, and the manifest's `inputs`."""
    corpus = listed_files.probed_corpus(corpus, progress)
    excluded = excluded and listed_files.probed_corpus(excluded, progress)
    checksums = Checksums(cache.folder_of(config), runner)
    inputs, contents = _describe_inputs(corpus, config, checksums, progress)
    inputs |= _describe_others(excluded, curator, config, checksums, progress)
    checksums.save()
    return front.Plan(
        config, curator, corpus, contents, excluded, inputs.get("exclude", "")
    ), inputs


class _Described(NamedTuple):
    """A manifest's `inputs`, and a digest of each file's content."""

    inputs: dict[str, Any]
    contents: Sequence[int]


def _describe_inputs(
    corpus: Corpus, config: Config, checksums: Checksums, progress: bool
) -> _Described:
    """It goes by content: a local file is read for its checksum, unless a cache knows that.

    Args:
      corpus: The inputs.
      config: Says what of a file shapes the output.
      checksums: Gives each file's.
      progress: Whether a long wait shows a bar.
    """
    files = corpus.files
    size = sum(file.entry.size for file in files)
    digest, contents = hashlib.sha256(), array.array("Q")
    first_files: dict[str, str] = {}
    shown = progress and size > _PROGRESS_BAR_BYTES
    is_named_in_output = record_format_of(config).holds_documents or config.keep_dropped
    first_group = files[0].group  # Each lookup is a query.
    has_groups = any(file.group != first_group for file in files)
    with display.progress_bar("Checksumming", size, "B", shown=shown) as bar:
        for file, checksum in checksums.of(files):
            if file.holds_our_documents and checksum != file.listed_checksum:
                raise damaged(f"{file.entry.path} does not match its dataset's manifest")
            content = f"{file.entry.size}:{checksum}"
            described = [
                file.name,
                content,
                _decisions(file, config),
                file.group if has_groups else None,
            ]
            described += [file.source, file.inner_path] if is_named_in_output else []
            digest.update(json.dumps(described, default=repr).encode())
            contents.append(content_digest(file.entry.size, checksum))
            if len(first_files) < _MAX_LISTED_FILES:
                first_files[file.name] = content
            bar.update(file.entry.size)
    inputs = {
        "rules": _RULES_VERSION,
        "fingerprint": digest.hexdigest(),
        "files": len(files),
        "size": size,
        "revisions": corpus.revisions,
        "listed": first_files,
    }
    return _Described(inputs, contents)


def content_digest(size: int, checksum: str) -> int:
    """What the store knows a file's content by."""
    return int.from_bytes(hashlib.blake2b(f"{size}:{checksum}".encode(), digest_size=8).digest())


def _describe_others(
    excluded: Corpus | None, curator: Curator, config: Config, checksums: Checksums, progress: bool
) -> dict[str, str]:
    """The fingerprints in a manifest's `inputs` of what else shapes it, where there is any."""
    described = {}
    if excluded:
        described["exclude"] = _describe_inputs(excluded, config, checksums, progress).inputs[
            "fingerprint"
        ]
    described |= {name: key_of(keys) for name, keys in curator.content_keys.items()}
    if shares := front.shares_of(config):
        described["shares"] = key_of(shares)
    return described


def _decisions(file: File, config: Config) -> list[Any]:
    """What was decided about a file that can change its documents, or what becomes of them."""
    reads_keys = file.where or config.language_field
    return [
        *(
            file.how_read,
            file.held_out_splits,
            file.drawn,
            file.weight,
            file.chosen,
            file.overrides,
            file.share_name,
        ),
        file.asked_for and file_names.is_table_or_archive(file.name),
        tables.partitions(file.entry.path) if reads_keys else None,
    ]


@dataclasses.dataclass(frozen=True)
class Recipe:
    """All that shapes a dataset, as its manifest has it. `tokenizer` is None unless given."""

    settings: dict[str, Any]
    inputs: dict[str, Any]
    tokenizer: dict[str, Any] | None

    @property
    def fingerprint(self) -> str:
        """Names the scratch folder."""
        others = list(map(self.inputs.get, _OTHER_INPUTS))
        return key_of(
            product_key(), self.settings, self.inputs["fingerprint"], self.tokenizer, others
        )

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
    if not tokenizer or tokenizer["trained"]:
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
