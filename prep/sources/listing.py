"""The files of one input, each with its split and its group."""

import functools
import os
import re
from collections.abc import Iterable, Iterator

from prep import storage
from prep.config import Source
from prep.counts import Counts
from prep.display import printable
from prep.errors import UsageError
from prep.sources import file_names, outputs, tfds
from prep.sources.files import File
from prep.sources.layouts import resolver, selection, tables
from prep.sources.layouts.selection import Place, Selection
from prep.sources.layouts.split_names import TrainingNames
from prep.sources.layouts.tree import MAX_SIDE_FILE_BYTES, Tree
from prep.storage import ownership
from prep.storage.entry import Entry

_PINNED_COMMIT = re.compile(r"@[0-9a-f]{40}/")
_CACHED_FOLDERS = 16


class Listing:
    """Lists inputs, and keeps what it learns of them.

    Args:
      knows_layouts: If false, all the files of a folder are training text.

    Attributes:
      counts: The layouts that were found, and the files that were skipped.
      revisions: The commit of each Hub repository.
      inputs_with_splits: How many inputs had splits to choose from, or may have, as an archive.
      training_names: Has been shown the inputs that no layout applies to.
    """

    def __init__(self, knows_layouts: bool) -> None:
        self.counts = Counts()
        self.revisions: dict[str, str] = {}
        self.inputs_with_splits = 0
        self.training_names = TrainingNames()
        self._knows_layouts = knows_layouts

    def files(self, source: Source, chosen: Selection) -> Iterator[File]:
        if source.path.startswith("tfds://"):
            return self._tfds_files(source.path, chosen)
        if source.path.startswith("hf://"):
            return self._hub_files(source.path, chosen)
        return self._stored_files(source, chosen)

    def _tfds_files(self, address: str, chosen: Selection) -> Iterator[File]:
        self.inputs_with_splits += 1
        splits = tfds.splits(address)
        for split, place in selection.places(list(splits), chosen, address).items():
            for entry in splits[split]:
                file = File(entry, entry.path, address.removeprefix("tfds:/"), documents="line")
                yield file.at(place)

    def _hub_files(self, address: str, chosen: Selection) -> Iterator[File]:
        from prep.sources import hub

        self.inputs_with_splits += 1
        repository = hub.Repository(address, self._knows_layouts)
        self.revisions[repository.name] = repository.commit
        for entry, place in repository.places(chosen):
            name = _PINNED_COMMIT.sub("/", entry.path, count=1)
            if repository.path and place.split == "train" and not chosen.split:
                self.training_names.add(name.removeprefix(f"hf://datasets/{repository.name}/"))
            yield File(entry, name, _group_of_config(repository.name, place)).at(place)

    def _stored_files(self, source: Source, chosen: Selection) -> Iterator[File]:
        """A glob is its files, each a group of its own, as if the shell had expanded it."""
        path = storage.absolute(source.path)
        is_glob = storage.is_glob(source.path)
        # A local name with glob characters in it may be meant literally.
        entry = None if is_glob and storage.is_remote(path) else storage.stat(path)
        is_glob = is_glob and not entry and not os.path.isdir(path)
        if entry:
            files = iter(
                [self._named(File(entry, path, group=path), chosen, os.path.basename(path))]
            )
        elif is_glob:
            files = self._matches(source, chosen)
        else:
            files = self._folder_files(path, chosen)

        skipped_before = self.counts.passed_over.total()
        found_any = False
        for file in files:
            found_any = True
            if file.chosen is not None and file_names.is_archive(file.name):
                self.inputs_with_splits += 1
            yield file
        if not found_any:
            matched_any = self.counts.passed_over.total() > skipped_before
            reason = _why_nothing(path, is_glob, matched_any)
            raise UsageError(f"{printable(source.path)}: {reason}.")

    def _named(self, file: File, chosen: Selection, name: str) -> File:
        """A file that the user chose, by this name. No layout applies, unless it is an archive."""
        place = selection.place_among([], chosen.split or "train")
        if not chosen.split:
            self.training_names.add(name)
        return file.at(place)._replace(chosen=chosen)

    def _matches(self, source: Source, chosen: Selection) -> Iterator[File]:
        path = storage.absolute(source.path)
        pattern = path if storage.is_remote(path) else source.path
        base = storage.absolute(storage.glob_root(pattern) or ".")
        for entry in _not_ours(storage.glob(pattern, self.counts.skip_file)):
            relative = entry.path.removeprefix(base).lstrip("/")
            if not self._knows_layouts and _is_below_a_match(entry.path, pattern):
                continue
            reason = file_names.reason_to_skip(relative)
            if self._knows_layouts and not reason:
                tables.refuse_logged_table(base, relative)
                reason = resolver.SIDE_FILE if tables.is_side_file(relative) else None
            if reason:
                self.counts.skip_file(entry.path, reason)
            else:
                group = entry.path if source.weight == 1 else path
                yield self._named(File(entry, entry.path, group), chosen, relative)

    def _folder_files(self, folder: str, chosen: Selection) -> Iterator[File]:
        entries = _not_ours(storage.walk(folder, self.counts.skip_file))
        items = ((entry.path.removeprefix(folder).lstrip("/"), entry) for entry in entries)
        tree = Tree(folder, items, _read_side_file)
        places: Iterable[tuple[str, Place]]
        has_splits = False
        if self._knows_layouts:
            resolved = resolver.Resolver(tree, chosen)
            has_splits = resolved.has_splits
            if has_splits:
                self.inputs_with_splits += 1
            elif not chosen.split:
                self.training_names.add(os.path.basename(folder))
            places = resolved.all_places(self.counts)
        else:
            paths = (path for path in tree.paths() if not file_names.reason_to_skip(path))
            places = ((path, Place()) for path in paths)
        for path, place in places:
            entry = tree.get(path)
            group = _group_of_config(folder, place)
            # An archive that the layout has placed is not looked into for splits of its own.
            own = None if has_splits and (place != Place() or chosen.split) else chosen
            yield File(entry, entry.path, group, asked_for=False, chosen=own).at(place)


def _is_below_a_match(path: str, pattern: str) -> bool:
    """In a bucket, the first release left out the files of a folder that a glob matched."""
    from fsspec.utils import glob_translate

    return storage.is_remote(path) and not re.match(glob_translate(pattern), path)


def _group_of_config(dataset: str, place: Place) -> str:
    return dataset if place.config in (None, "default") else f"{dataset}/{place.config}"


def _not_ours(entries: Iterable[Entry]) -> Iterator[Entry]:
    """By absolute paths."""
    owned_files = functools.lru_cache(_CACHED_FOLDERS)(ownership.owned_files)
    for entry in entries:
        path = storage.absolute(entry.path)
        if not outputs.is_ours(path, owned_files):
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
