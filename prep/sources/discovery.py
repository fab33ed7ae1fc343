"""Turns what the user named into a list of files, each once, in a fixed order."""

import dataclasses
import os
import re
from collections import Counter
from collections.abc import Iterator, Mapping

from prep import storage
from prep.config.options import Config, Source, sources_of
from prep.counts import Counts
from prep.display import printable
from prep.errors import DataError, UsageError
from prep.records import names as layout
from prep.sources import kinds, tfds
from prep.sources.model import File
from prep.storage.entry import Entry


@dataclasses.dataclass
class Corpus:
    files: list[File] = dataclasses.field(default_factory=list)
    revisions: dict[str, str] = dataclasses.field(default_factory=dict)  # Repository -> commit.
    counts: Counts = dataclasses.field(default_factory=Counts)


def discover(config: Config) -> Corpus:
    sources = sources_of(config)
    if not sources:
        raise UsageError("No input was given. Name files, folders, globs or a Hub dataset.")
    corpus = Corpus()
    chosen: dict[tuple[str, str], tuple[File, Source]] = {}
    for source in sources:
        find = _dataset_files if storage.is_catalogued(source.path) else _plain_files
        for file in find(source, config, corpus):
            path = file.entry.path
            # Where inputs overlap, the first to name a file decides how it is read.
            key = path if storage.is_remote(path) else os.path.realpath(path)
            chosen.setdefault((key, file.split), (file, source))
    ordered = sorted(chosen.values(), key=lambda pair: (pair[0].entry.path, pair[0].split))
    if not any(file.entry.size for file, _ in ordered):
        paths = ", ".join(printable(source.path) for source in sources[:5])
        raise DataError(f"{paths}: every file is empty. Point to files that hold text.")
    names = [file.name for file, _ in ordered]
    root = os.path.commonprefix(names).rfind("/") + 1  # noqa: RUF071 (cut back to a slash)
    labels = _short_labels({file.group for file, source in ordered if not source.name})
    corpus.files = [
        dataclasses.replace(
            file,
            name=file.name[root:],
            group=source.name or labels[file.group],
            weight=source.weight,
            text_field=source.text_field or config.text_field,
            documents=config.documents or file.documents,
        )
        for file, source in ordered
    ]
    return corpus


def _plain_files(source: Source, config: Config, corpus: Corpus) -> Iterator[File]:
    """A glob is its files, each a group of its own, as if the shell had expanded it."""
    path = storage.absolute(source.path)
    is_glob = storage.is_glob(source.path)
    if not (is_glob and storage.is_remote(path)) and (entry := storage.stat(path)):
        if not _is_output(path, config, set()):
            yield File(entry, path, group=path)
        return
    is_glob = is_glob and not os.path.isdir(path)
    if is_glob:
        pattern = path if storage.is_remote(path) else source.path
        found = [
            dataclasses.replace(e, path=storage.absolute(e.path)) for e in storage.glob(pattern)
        ]
        base = storage.absolute(storage.glob_root(pattern) or ".")
    else:
        found, base = storage.listing(path, recursive=True), path
    datasets = _dataset_folders(found)
    usable = False
    for entry in found:
        if _is_output(entry.path, config, datasets):
            continue
        if kinds.is_hidden(entry.path.removeprefix(base)):
            corpus.counts.pass_over(entry.path, "hidden")
        elif kinds.kind_of(entry.path) == "binary":
            corpus.counts.pass_over(entry.path, "not text")
        else:
            usable = True
            group = entry.path if is_glob and source.weight == 1 else path
            yield File(entry, entry.path, group=group, asked_for=is_glob)
    if not usable:
        raise UsageError(f"{printable(source.path)}: {_why_nothing(path, is_glob, bool(found))}.")


def _why_nothing(path: str, is_glob: bool, has_files: bool) -> str:
    if has_files or os.path.isdir(path):
        return "it holds no text files. Point to text, JSON Lines, CSV, Parquet or an archive"
    if os.path.exists(path):
        return "it is a pipe or a device, and inputs are read more than once. Save it to a file"
    return f"{'no file matches' if is_glob else 'no such file or folder'}. Check the path"


def _dataset_folders(entries: list[Entry]) -> set[str]:
    """Folders that hold a dataset of ours, finished or not."""
    folders = {os.path.dirname(e.path) for e in entries if layout.is_ours(os.path.basename(e.path))}
    return {
        folder
        for folder in folders
        if any(
            all(storage.stat(f"{folder}/{name}") for name in marks)
            for marks in ([layout.CLAIM], layout.METADATA)
        )
    }


def _is_output(path: str, config: Config, datasets: set[str]) -> bool:
    folder, name = os.path.split(path)
    out = storage.absolute(os.fspath(config.out)) if config.out else None
    return path == out or (layout.is_ours(name) and (folder == out or folder in datasets))


def _dataset_files(source: Source, config: Config, corpus: Corpus) -> Iterator[File]:
    from prep.sources import hub

    def files(splits: Mapping[str, list[Entry]], group: str, documents: str) -> Iterator[File]:
        wanted = source.hub_split or config.hub_split
        names = hub.select("hub_split", wanted, list(splits), source.path) if wanted else splits
        for split in names:
            # TFDS allows only word characters in a split's name, and keeps 'all' for itself.
            ours = re.sub(r"\W|(?<=^all)$", "_", split, flags=re.ASCII)
            hold_out = split == "train" and "test" not in names
            for entry in splits[split]:
                name = re.sub(r"@[0-9a-f]{40}/", "/", entry.path, count=1)
                yield File(entry, name, group, ours, hold_out, documents=documents)

    if source.path.startswith("tfds://"):
        yield from files(tfds.splits(source.path), source.path.removeprefix("tfds:/"), "line")
        return
    repository = hub.Repository(source.path)
    corpus.revisions[repository.name] = repository.commit
    for one in repository.configs(source.hub_config or config.hub_config):
        group = repository.name if one.name == "default" else f"{repository.name}/{one.name}"
        yield from files(repository.splits(one), group, one.documents)


def _short_labels(groups: set[str]) -> dict[str, str]:
    """Each path by its stem, with as many folders before it as tell it from the others."""
    labels: dict[str, str] = {}
    for depth in range(1, 2 + max((group.count("/") for group in groups), default=0)):
        short = {
            group: "/".join(kinds.stem(group).split("/")[-depth - ("*" in group) :])
            for group in groups - labels.keys()
        }
        uses = Counter([*short.values(), *labels.values()])
        labels |= {group: label for group, label in short.items() if uses[label] == 1}
    return {group: labels.get(group, group.rpartition("/")[2]) for group in groups}
