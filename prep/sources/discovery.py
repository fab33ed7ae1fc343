"""Turns what the user named into a list of files, each once, in a fixed order."""

import dataclasses
import functools
import os
import re
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence

from prep import storage
from prep.config import Source
from prep.counts import Counts
from prep.display import printable
from prep.errors import DataError, UsageError
from prep.records import names
from prep.sources import file_names, formats, tfds
from prep.sources.files import File
from prep.storage import ownership
from prep.storage.entry import Entry

_PINNED_COMMIT = re.compile(r"@[0-9a-f]{40}/")
_MAX_LISTED_INPUTS = 5


@dataclasses.dataclass(frozen=True)
class DiscoverySettings:
    """The options of these names."""

    inputs: Sequence[Source]
    text_field: str | None = None
    documents: str | None = None
    hub_config: str | None = None
    hub_split: str | None = None


@dataclasses.dataclass
class Corpus:
    """What was found.

    Attributes:
      files: What is to be read.
      revisions: The commit of each Hub repository.
      counts: The files that were skipped.
    """

    files: list[File] = dataclasses.field(default_factory=list)
    revisions: dict[str, str] = dataclasses.field(default_factory=dict)
    counts: Counts = dataclasses.field(default_factory=Counts)


def discover(settings: DiscoverySettings) -> Corpus:
    """Lists the inputs. Where they overlap, the first to name a file decides how it is read.

    Raises:
      UsageError: An input matches nothing.
      DataError: Every file is empty.
    """
    if not settings.inputs:
        raise UsageError("No input was given. Name files, folders, globs or a Hub dataset.")
    corpus = Corpus()
    chosen: dict[tuple[str, str], tuple[File, Source]] = {}
    for source in settings.inputs:
        for file in _files_of(source, settings, corpus):
            path = file.entry.path
            real_path = path if storage.is_remote(path) else os.path.realpath(path)
            chosen.setdefault((real_path, file.split), (file, source))
    ordered = sorted(chosen.values(), key=lambda pair: (pair[0].entry.path, pair[0].split))
    if not any(file.entry.size for file, _ in ordered):
        paths = [printable(source.path) for source in settings.inputs[:_MAX_LISTED_INPUTS]]
        raise DataError(f"{', '.join(paths)}: every file is empty. Point to files that hold text.")

    common_prefix = os.path.commonprefix([file.name for file, _ in ordered])  # noqa: RUF071
    common_folder_size = common_prefix.rfind("/") + 1
    labels = _short_labels({file.group for file, source in ordered if not source.name})
    corpus.files = [
        dataclasses.replace(
            file,
            name=file.name[common_folder_size:],
            group=source.name or labels[file.group],
            weight=source.weight,
            text_field=source.text_field or settings.text_field,
            documents=settings.documents or file.documents,
        )
        for file, source in ordered
    ]
    return corpus


def _files_of(source: Source, settings: DiscoverySettings, corpus: Corpus) -> Iterator[File]:
    if source.path.startswith("tfds://"):
        group = source.path.removeprefix("tfds:/")
        return _split_files(tfds.splits(source.path), group, "line", source, settings)
    if source.path.startswith("hf://"):
        return _hub_files(source, settings, corpus)
    return _stored_files(source, corpus.counts)


def _stored_files(source: Source, counts: Counts) -> Iterator[File]:
    """A glob is its files, each a group of its own, as if the shell had expanded it."""
    path = storage.absolute(source.path)
    is_glob = storage.is_glob(source.path)
    # A local name with glob characters in it may be meant literally.
    entry = None if is_glob and storage.is_remote(path) else storage.stat(path)
    if entry:
        if not _is_ours(path, ownership.owned_files):
            yield File(entry, path, group=path)
        return

    is_glob = is_glob and not os.path.isdir(path)
    if is_glob:
        base, entries = _glob(path if storage.is_remote(path) else source.path)
    else:
        base, entries = path, storage.listing(path, recursive=True)
    owned_files = functools.cache(ownership.owned_files)
    found_any = False
    for entry in entries:
        if _is_ours(entry.path, owned_files):
            continue
        if file_names.is_hidden(entry.path.removeprefix(base)):
            counts.skip_file(entry.path, "hidden")
        elif file_names.format_of(entry.path) is formats.NOT_TEXT:
            counts.skip_file(entry.path, "not text")
        else:
            found_any = True
            group = entry.path if is_glob and source.weight == 1 else path
            yield File(entry, entry.path, group=group, asked_for=is_glob)
    if not found_any:
        raise UsageError(f"{printable(source.path)}: {_why_nothing(path, is_glob, entries)}.")


def _glob(pattern: str) -> tuple[str, list[Entry]]:
    """The folder that it starts from, and its files, all by absolute paths."""
    entries = [
        dataclasses.replace(entry, path=storage.absolute(entry.path))
        for entry in storage.glob(pattern)
    ]
    return storage.absolute(storage.glob_root(pattern) or "."), entries


def _why_nothing(path: str, is_glob: bool, entries: list[Entry]) -> str:
    if entries or os.path.isdir(path):
        return "it holds no text files. Point to text, JSON Lines, CSV, Parquet or an archive"
    if os.path.exists(path):
        return "it is a pipe or a device, and inputs are read more than once. Save it to a file"
    if is_glob:
        return "no file matches. Check the path"
    return "no such file or folder. Check the path"


def _is_ours(path: str, owned_files: Callable[[str], set[str]]) -> bool:
    """Whether it belongs to a dataset of ours, finished or not. Such a file is never an input."""
    folder, name = os.path.split(path)
    return names.is_dataset_file(name) and name in owned_files(folder)


def _hub_files(source: Source, settings: DiscoverySettings, corpus: Corpus) -> Iterator[File]:
    from prep.sources import hub

    repository = hub.Repository(source.path)
    corpus.revisions[repository.name] = repository.commit
    for config in repository.configs(source.hub_config or settings.hub_config):
        group = repository.name if config.name == "default" else f"{repository.name}/{config.name}"
        splits = repository.splits(config)
        yield from _split_files(splits, group, config.documents, source, settings)


def _split_files(
    splits: Mapping[str, list[Entry]],
    group: str,
    documents: str,
    source: Source,
    settings: DiscoverySettings,
) -> Iterator[File]:
    """The files of the splits that `hub_split` chooses from a Hub or TFDS dataset."""
    from prep.sources import hub

    chosen = list(splits)
    wanted = source.hub_split or settings.hub_split
    if wanted:
        chosen = hub.select("hub_split", wanted, chosen, source.path)
    for split in chosen:
        hold_out = split == "train" and "test" not in chosen
        for entry in splits[split]:
            name = _PINNED_COMMIT.sub("/", entry.path, count=1)
            yield File(entry, name, group, _split_name(split), hold_out, documents=documents)


def _split_name(name: str) -> str:
    """TFDS allows only word characters in a split's name, and keeps 'all' for itself."""
    return "all_" if name == "all" else re.sub(r"\W", "_", name, flags=re.ASCII)


def _short_labels(groups: set[str]) -> dict[str, str]:
    """Each path by its stem, with as many folders before it as tell it from the others."""

    def tail(group: str, depth: int) -> str:
        if "*" in group:  # The last part of a pattern says little.
            depth += 1
        return "/".join(file_names.stem(group).split("/")[-depth:])

    labels: dict[str, str] = {}
    max_depth = max((group.count("/") + 1 for group in groups), default=0)
    for depth in range(1, max_depth + 1):
        candidates = {group: tail(group, depth) for group in groups - labels.keys()}
        uses = Counter([*candidates.values(), *labels.values()])
        labels |= {group: label for group, label in candidates.items() if uses[label] == 1}
    return {group: labels.get(group, group.rpartition("/")[2]) for group in groups}
