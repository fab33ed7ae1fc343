"""The files of one input, each with its split and its group."""

from __future__ import annotations

import functools
import os
import re
from collections.abc import Callable, Iterable, Iterator
from typing import TYPE_CHECKING

from prep import storage
from prep.counts import Counts
from prep.display import printable
from prep.errors import DataError, UsageError
from prep.options.values import USUAL_TEST_FRACTION
from prep.records import names
from prep.records.shard import Shard
from prep.sources import file_names, outputs, path_lists, tfds, web_files
from prep.sources.files import File
from prep.sources.layouts import resolver, selection, tables
from prep.sources.layouts.selection import Place, Selection
from prep.sources.layouts.tree import MAX_SIDE_FILE_BYTES, Tree
from prep.storage import ownership
from prep.storage.entry import Entry
from prep.urls import Url

if TYPE_CHECKING:
    from prep.config import Source
    from prep.sources.discovery import DiscoverySettings

_PINNED_COMMIT = re.compile(r"@[0-9a-f]{40}/")
_CACHED_FOLDERS = 16


class Listing:
    """Lists inputs, and keeps what it learns of them.

    Args:
      settings: The options.
      lists: The inputs that stand for the files that they list.

    Attributes:
      counts: The layouts that were found, and the files that were skipped.
      revisions: The commit of each Hub repository.
      with_splits: The inputs that have splits to choose from.
      with_configs: Those that have configs.
      with_archives: Those that hold an archive with a layout of its own, not yet known.
    """

    def __init__(self, settings: DiscoverySettings, lists: set[str]) -> None:
        self._settings, self._lists = settings, lists
        self._out, self._test_fraction = settings.out, settings.test_fraction
        self._datasets: dict[str, dict[str, tuple[str, Shard]]] = {}
        self.counts = Counts()
        self.revisions: dict[str, str] = {}
        self.with_splits: set[Source] = set()
        self.with_configs: set[Source] = set()
        self.with_archives: set[Source] = set()

    def files(self, source: Source, chosen: Selection) -> Iterator[File]:
        if source.path.startswith("tfds://"):
            files = self._tfds_files(source, chosen)
        elif source.path.startswith("hf://"):
            files = self._hub_files(source, chosen)
        elif source.path in self._lists:
            files = self._listed_files(source, chosen)
        elif isinstance(source.path, Url):
            entry = web_files.entry_of(source.path, self._input_format(source))
            files = iter([_alone(entry, chosen)])
        else:
            files = self._stored_files(source, chosen)
        for file in files:
            if file.chosen is not None and file_names.is_archive(file.name):
                self.with_archives.add(source)
            yield file

    def _input_format(self, source: Source) -> str | None:
        return source.input_format or self._settings.input_format

    def _listed_files(self, source: Source, chosen: Selection) -> Iterator[File]:
        path = storage.absolute(source.path)
        listed = web_files.entry_of(path, None) if isinstance(path, Url) else storage.stat(path)
        if listed is None:
            raise UsageError(f"{printable(source.path)}: no such file. Check the path.")
        wanted = self._settings.listed_files
        for entry in path_lists.entries(listed, wanted, self._input_format(source)):
            yield _alone(entry, chosen)._replace(group=str(path))

    def _tfds_files(self, source: Source, chosen: Selection) -> Iterator[File]:
        self.with_splits.add(source)
        splits, group = tfds.splits(source.path), source.path.removeprefix("tfds:/")
        for split, place in selection.places(list(splits), chosen, source.path).items():
            for entry in splits[split]:
                yield File(
                    entry,
                    entry.path,
                    group,
                    usual_documents="line",
                    inner_path=os.path.basename(entry.path),
                ).at(place)

    def _hub_files(self, source: Source, chosen: Selection) -> Iterator[File]:
        from prep.sources import hub

        repository = hub.Repository(source.path)
        self.revisions[repository.name] = repository.commit
        if repository.has_configs:
            self.with_configs.add(source)
        # Files that are named, or that a glob matches, get their splits as they do on disk.
        is_named = repository.names_files
        if not is_named:
            self.with_splits.add(source)
        asked = chosen._replace(hub_split=None) if is_named else chosen
        for entry, place in repository.places(asked):
            name = _PINNED_COMMIT.sub("/", entry.path, count=1)
            file = File(entry, name, _group_of_config(repository.name, place), inner_path=name).at(
                place
            )
            has_no_split = (place.split, place.held_out_splits) == (
                "train",
                Place().held_out_splits,
            )
            if is_named or (has_no_split and not repository.has_configs):
                file = file._replace(chosen=chosen, has_given_split=False)
            yield file

    def _stored_files(self, source: Source, chosen: Selection) -> Iterator[File]:
        """A glob is its files, each a group of its own, as if the shell had expanded it."""
        path = storage.absolute(source.path)
        is_glob = storage.is_glob(source.path)
        # A local name with glob characters in it may be meant literally.
        entry = None if is_glob and storage.is_remote(path) else storage.stat(path)
        is_glob = is_glob and not entry and not os.path.isdir(path)
        if entry:
            files = iter([_alone(entry, chosen)])
        elif is_glob:
            files = self._matches(source, chosen)
        elif self._documents_in(path):
            files = self._our_documents(source, path, chosen)
        else:
            files = self._folder_files(source, path, chosen)

        skipped_before = self.counts.passed_over.total()
        found_any = False
        for file in files:
            found_any = True
            if (
                file.asked_for
                and not file.holds_our_documents
                and names.is_shard(os.path.basename(file.name))
            ):
                yield from filter(None, [self._as_our_shard(source, file, chosen)])
            else:
                yield file
        if not found_any:
            matched_any = self.counts.passed_over.total() > skipped_before
            reason = _why_nothing(path, is_glob, matched_any)
            raise UsageError(f"{printable(source.path)}: {reason}.")

    def _documents_in(self, folder: str) -> dict[str, tuple[str, Shard]]:
        """The split of each shard, if the folder is a dataset of our documents, and not `out`."""
        if folder not in self._datasets:
            is_out = bool(self._out and ownership.is_same(folder, self._out))
            self._datasets[folder] = {} if is_out else outputs.document_shards(folder)
        return self._datasets[folder]

    def _is_our_shard(self, path: str) -> bool:
        return os.path.basename(path) in self._documents_in(os.path.dirname(path))

    def _our_documents(self, source: Source, folder: str, chosen: Selection) -> Iterator[File]:
        present = storage.by_name(folder)
        for name in self._documents_in(folder):
            if name not in present:
                raise DataError(f"{printable(folder)}/{name} is missing. Copy the dataset again.")
            file = File(present[name], present[name].path, folder, inner_path=name)
            yield from filter(None, [self._as_our_shard(source, file, chosen)])

    def _as_our_shard(self, source: Source, file: File, chosen: Selection) -> File | None:
        """The file in its split, if it is a shard of our documents; None if that is not chosen."""
        if not self._is_our_shard(file.entry.path):
            return file
        folder, name = os.path.split(file.entry.path)
        shards = self._documents_in(folder)
        split, shard = shards[name]
        self.with_splits.add(source)
        self.counts.layouts["documents of pretrain-prep"] = 1
        place = selection.places(sorted({one for one, _ in shards.values()}), chosen, folder).get(
            split
        )
        if place is None:
            return None
        if self._test_fraction == USUAL_TEST_FRACTION:  # Its splits were drawn already.
            held_out = tuple(split for split in place.held_out_splits if split != "test")
            place = place._replace(held_out_splits=held_out)
        return file.at(place)._replace(
            chosen=None, has_given_split=True, listed_checksum=shard.crc32c
        )

    def _matches(self, source: Source, chosen: Selection) -> Iterator[File]:
        path = storage.absolute(source.path)
        pattern = path if storage.is_remote(path) else source.path
        base = storage.absolute(storage.glob_root(pattern) or ".")
        # A pattern for shards means ours too. A wider one would find a corpus beside its own input.
        names_shards = "**" not in pattern and pattern.endswith(outputs.DOCUMENT_SUFFIXES)
        is_wanted = self._is_our_shard if names_shards else lambda path: False
        for entry in _not_ours(storage.glob(pattern, self.counts.skip_file), is_wanted):
            relative = entry.path.removeprefix(base).lstrip("/")
            reason = file_names.reason_to_skip(relative)
            if not reason:
                tables.refuse_logged_table(base, relative)
                reason = resolver.SIDE_FILE if tables.is_side_file(relative) else None
            if reason:
                self.counts.skip_file(entry.path, reason)
            else:
                group = entry.path if source.weight == 1 else path
                yield _named(File(entry, entry.path, group, inner_path=relative), chosen)

    def _folder_files(self, source: Source, folder: str, chosen: Selection) -> Iterator[File]:
        entries = _not_ours(storage.walk(folder, self.counts.skip_file))
        items = ((entry.path.removeprefix(folder).lstrip("/"), entry) for entry in entries)
        tree = Tree(folder, items, _read_side_file)
        resolved = resolver.Resolver(tree, chosen)
        if resolved.has_splits:
            self.with_splits.add(source)
        if resolved.has_configs:
            self.with_configs.add(source)
        for path, place in resolved.all_places(self.counts):
            entry, group = tree.get(path), _group_of_config(folder, place)
            # An archive that the layout has placed is not looked into for splits of its own.
            is_placed = place._replace(in_project=False) != Place() or chosen.split
            left_open = None if resolved.has_splits and is_placed else chosen
            yield File(
                entry, entry.path, group, asked_for=False, chosen=left_open, inner_path=path
            ).at(place)


def _named(file: File, chosen: Selection) -> File:
    """A file that the user chose. It is read whatever its name, which may yet give it a split."""
    return file.at(selection.place_among([], chosen.split or "train"))._replace(chosen=chosen)


def _alone(entry: Entry, chosen: Selection) -> File:
    """A file that is an input of its own."""
    path = str(entry.path)
    return _named(File(entry, path, group=path, inner_path=os.path.basename(path)), chosen)


def _group_of_config(dataset: str, place: Place) -> str:
    return dataset if place.config in (None, "default") else f"{dataset}/{place.config}"


def _not_ours(
    entries: Iterable[Entry], is_wanted: Callable[[str], bool] = lambda path: False
) -> Iterator[Entry]:
    """By absolute paths."""
    owned_files = functools.lru_cache(_CACHED_FOLDERS)(ownership.owned_files)
    for entry in entries:
        path = storage.absolute(entry.path)
        if not outputs.is_ours(path, owned_files) or is_wanted(path):
            yield entry._replace(path=path)


def _read_side_file(entry: Entry) -> bytes:
    if entry.size > MAX_SIDE_FILE_BYTES:
        return storage.read(entry.path, 0, MAX_SIDE_FILE_BYTES)
    return storage.read(entry.path)  # Only a whole object is freed of its `Content-Encoding`.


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
