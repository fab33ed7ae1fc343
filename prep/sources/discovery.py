"""Turns what the user named into a list of files, each once, in a fixed order."""

import dataclasses
import functools
import os
import re
from collections.abc import Callable, Iterator, Mapping, Sequence

from prep import storage
from prep.config import Source
from prep.counts import Counts
from prep.display import printable
from prep.errors import DataError, UsageError
from prep.records import names
from prep.sources import file_names, file_table, formats, tfds
from prep.sources.file_table import Found
from prep.sources.files import File
from prep.storage import ownership
from prep.storage.entry import Entry

_PINNED_COMMIT = re.compile(r"@[0-9a-f]{40}/")
_MAX_LISTED_INPUTS = 5
_CACHED_FOLDERS = 16


@dataclasses.dataclass(frozen=True)
class DiscoverySettings:
    """The options of these names."""

    inputs: Sequence[Source]
    out: str | None = None
    overwrite: bool = False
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

    files: Sequence[File] = ()
    revisions: dict[str, str] = dataclasses.field(default_factory=dict)
    counts: Counts = dataclasses.field(default_factory=Counts)


def discover(settings: DiscoverySettings, as_first_release: bool = False) -> Corpus:
    """Lists the inputs. Where they overlap, the narrowest decides how a file is read.

    Args:
      settings: Its own.
      as_first_release: List them as that release did, to know its datasets again: the first input
        decides, and beside a dataset of ours nothing is read that is named like a file of one.

    Raises:
      UsageError: An input matches nothing, or is part of the output.
      DataError: Every file is empty.
    """
    if not settings.inputs:
        raise UsageError("No input was given. Name files, folders, globs or a Hub dataset.")
    corpus = Corpus()
    sources = _without_outputs(settings)
    if as_first_release:
        found = _found(sources, settings, corpus)
        corpus.files = file_table.tabulate(one for one in found if not _is_like_ours(one.file))
    else:
        corpus.files = file_table.tabulate(_found(_by_precedence(sources), settings, corpus))
    if not any(file.entry.size for file in corpus.files):
        paths = [printable(source.path) for source in settings.inputs[:_MAX_LISTED_INPUTS]]
        raise DataError(f"{', '.join(paths)}: every file is empty. Point to files that hold text.")
    return corpus


def _found(
    sources: Sequence[Source], settings: DiscoverySettings, corpus: Corpus
) -> Iterator[Found]:
    real_folder = functools.lru_cache(_CACHED_FOLDERS)(os.path.realpath)
    turn = 0
    for source in sources:
        text_field = source.text_field or settings.text_field
        is_glob = storage.is_glob(source.path)
        turn += 1
        last_folder = None
        for file in _files_of(source, settings, corpus):
            real_path = path = file.entry.path
            folder, name = os.path.split(path)
            if not is_glob and folder != last_folder:  # A folder comes before its subfolders.
                turn, last_folder = turn + 1, folder
            if os.path.islink(path):
                real_path = os.path.realpath(path)
                if _is_output(real_path, settings):
                    raise _output_as_input(path)
            elif not storage.is_remote(path):
                real_path = os.path.join(real_folder(folder), name)
            file = file._replace(
                group=source.name or file.group,
                weight=source.weight,
                text_field=text_field,
                documents=settings.documents or file.documents,
            )
            yield Found(file, real_path, turn, needs_label=not source.name)


def _by_precedence(sources: Sequence[Source]) -> Sequence[Source]:
    """The narrowest first, if their settings differ. Equals keep their order."""
    if len({(source.weight, source.name, source.text_field) for source in sources}) == 1:
        return sources

    def narrowness(source: Source) -> tuple[int, ...]:
        is_glob = storage.is_glob(source.path)
        path = storage.real_path(source.path)
        root = storage.glob_root(path) if is_glob else path
        choices = bool(source.hub_config) + bool(source.hub_split)
        return root.count("/"), is_glob, len(path), choices

    return sorted(sources, key=narrowness, reverse=True)


def _without_outputs(settings: DiscoverySettings) -> list[Source]:
    """Files of the dataset at `out` are skipped where a shell's wildcard named all of them."""
    kept, outputs = [], {}
    for source in settings.inputs:
        real_path = storage.real_path(source.path)
        if _is_output(real_path, settings):
            outputs[os.path.basename(real_path)] = source.path
        else:
            kept.append(source)
    shards = [path for name, path in outputs.items() if names.is_shard(name)]
    if not kept:
        raise _output_as_input(next(iter(shards or outputs.values())))
    if shards and settings.overwrite:
        # `prep build * --out .` names them by the way; `prep build out/* a.txt` means them.
        neighbours = (os.path.dirname(storage.absolute(source.path)) for source in kept)
        is_shared = any(ownership.is_same(folder, settings.out or "") for folder in neighbours)
        if not (is_shared and names.MANIFEST in outputs):
            raise _output_as_input(shards[0])
    return kept


def _is_output(real_path: str, settings: DiscoverySettings) -> bool:
    if not settings.out or not _is_ours(real_path):
        return False
    return ownership.is_same(os.path.dirname(real_path), settings.out)


def _output_as_input(path: str) -> UsageError:
    return UsageError(
        f"{printable(path)} is part of the dataset at --out, so it cannot be an input. "
        "Use another --out."
    )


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
        yield File(entry, path, group=path)
        return

    is_glob = is_glob and not os.path.isdir(path)
    if is_glob:
        base, entries = _glob(path if storage.is_remote(path) else source.path, counts)
    else:
        base, entries = path, storage.walk(path, counts.skip_file)
    owned_files = functools.lru_cache(_CACHED_FOLDERS)(ownership.owned_files)
    matched_any = found_any = False
    for entry in entries:
        matched_any = True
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
        raise UsageError(f"{printable(source.path)}: {_why_nothing(path, is_glob, matched_any)}.")


def _glob(pattern: str, counts: Counts) -> tuple[str, Iterator[Entry]]:
    """The folder that it starts from, and its files, all by absolute paths."""
    entries = (
        entry._replace(path=storage.absolute(entry.path))
        for entry in storage.glob(pattern, counts.skip_file)
    )
    return storage.absolute(storage.glob_root(pattern) or "."), entries


def _why_nothing(path: str, is_glob: bool, matched_any: bool) -> str:
    if matched_any or os.path.isdir(path):
        return "it holds no text files. Point to text, JSON Lines, CSV, Parquet or an archive"
    if os.path.exists(path):
        return "it is a pipe or a device, and inputs are read more than once. Save it to a file"
    if os.path.islink(path):
        return "it is a link to nothing. Restore what it points to"
    if is_glob:
        return "no file matches. Check the path"
    return "no such file or folder. Check the path"


def _is_ours(path: str, owned_files: Callable[[str], set[str]] = ownership.owned_files) -> bool:
    """Whether it belongs to a dataset of ours, finished or not."""
    folder, name = os.path.split(path)
    if storage.is_hub_or_tfds(path) or not names.is_dataset_file(name):
        return False
    return name in owned_files(folder)


def _is_like_ours(file: File) -> bool:
    folder, name = os.path.split(file.entry.path)
    return names.is_dataset_file(name) and _is_ours(f"{folder}/{names.MANIFEST}")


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
