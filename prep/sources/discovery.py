"""Turns what the user named into a list of files, each once, in a fixed order."""

import dataclasses
import functools
import os
from collections.abc import Iterator, Sequence

from prep import storage
from prep.config import Source, conditions
from prep.counts import Counts
from prep.display import printable
from prep.errors import DataError, UsageError
from prep.sources import file_names, file_table, outputs
from prep.sources.file_table import Found
from prep.sources.files import File
from prep.sources.layouts import selection
from prep.sources.layouts.selection import Selection
from prep.sources.listing import Listing

_MAX_LISTED_INPUTS = 5
_CACHED_FOLDERS = 16


@dataclasses.dataclass(frozen=True)
class DiscoverySettings:
    """The options of these names."""

    inputs: Sequence[Source]
    out: str | None = None
    overwrite: bool = False
    input_format: str | None = None
    text_field: str | None = None
    documents: str | None = None
    hub_config: str | None = None
    hub_split: str | None = None
    where: str | None = None


@dataclasses.dataclass(frozen=True)
class Corpus:
    """What was found.

    Attributes:
      files: What is to be read.
      revisions: The commit of each Hub repository.
      counts: The layouts, and the files that were skipped.
    """

    files: Sequence[File]
    revisions: dict[str, str]
    counts: Counts


def discover(settings: DiscoverySettings, as_first_release: bool = False) -> Corpus:
    """Lists the inputs. Where they overlap, the narrowest decides how a file is read.

    Args:
      settings: Its own.
      as_first_release: List them as that release did, to know its datasets again. Folders have no
        layouts, the first input decides, and nothing is read that looks like part of a dataset.
        An object that is listed without a checksum goes by its etag.

    Raises:
      UsageError: An input matches nothing, or is part of the output.
      DataError: Every file is empty.
    """
    if not settings.inputs:
        raise UsageError("No input was given. Name files, folders, globs or a Hub dataset.")
    sources = outputs.without_outputs(settings.inputs, settings.out, settings.overwrite)
    listing = Listing(knows_layouts=not as_first_release)
    if as_first_release:
        found = _as_first_release(_found(sources, settings, listing))
    else:
        found = _found(_by_precedence(sources), settings, listing)
    files = file_table.tabulate(found)
    listing.training_names.report(listing.counts)

    paths = ", ".join(printable(source.path) for source in sources[:_MAX_LISTED_INPUTS])
    if not any(file.entry.size for file in files):
        raise DataError(f"{paths}: every file is empty. Point to files that hold text.")
    if settings.hub_split and not (listing.inputs_with_splits or as_first_release):
        selection.require_train(settings.hub_split, paths)
    return Corpus(files, listing.revisions, listing.counts)


def _found(
    sources: Sequence[Source], settings: DiscoverySettings, listing: Listing
) -> Iterator[Found]:
    real_folder = functools.lru_cache(_CACHED_FOLDERS)(os.path.realpath)
    for rank, source in enumerate(sources):
        chosen = Selection(
            source.hub_config or settings.hub_config,
            source.hub_split or settings.hub_split,
            source.split,
        )
        wheres = list(filter(None, (settings.where, source.where)))
        where = conditions.joined(wheres) if wheres else None
        inputs_with_splits = listing.inputs_with_splits
        is_glob = storage.is_glob(source.path)
        for file in listing.files(source, chosen):
            real_path = path = file.entry.path
            folder, name = os.path.split(path)
            if os.path.islink(path):
                real_path = os.path.realpath(path)
                if outputs.is_output(real_path, settings.out):
                    raise outputs.as_input(path)
            elif not storage.is_remote(path):
                real_path = os.path.join(real_folder(folder), name)
            if file.chosen and source.hub_split and file_names.is_archive(name):
                real_path += f"\0{source.hub_split}"  # Another input may choose other members.
            file = file._replace(
                group=source.name or file.group,
                weight=source.weight,
                input_format=source.input_format or settings.input_format,
                text_field=source.text_field or settings.text_field,
                where=where,
                documents=settings.documents or file.documents,
            )
            # A folder's own files come before those of its subfolders.
            turn = path if is_glob else f"{folder.replace('/', chr(1))}\0{name}"
            yield Found(file, real_path, rank, turn, needs_label=not source.name)
        if source.hub_split and listing.inputs_with_splits == inputs_with_splits:
            selection.require_train(source.hub_split, printable(source.path))


def _as_first_release(found: Iterator[Found]) -> Iterator[Found]:
    for one in found:
        entry = one.file.entry
        if not outputs.is_like_ours(entry.path):
            entry = entry._replace(checksum=entry.listed_etag or entry.checksum)
            yield one._replace(file=one.file._replace(entry=entry, chosen=None))


def _by_precedence(sources: Sequence[Source]) -> Sequence[Source]:
    """The narrowest first, if their settings differ. Equals keep their order."""
    settings = {
        (own.weight, own.name, own.text_field, own.split, own.input_format, own.where)
        for own in sources
    }
    if len(settings) == 1:
        return sources

    def narrowness(source: Source) -> tuple[int, ...]:
        is_glob = storage.is_glob(source.path)
        path = storage.real_path(source.path)
        root = storage.glob_root(path) if is_glob else path
        choices = bool(source.hub_config) + bool(source.hub_split)
        return root.count("/"), is_glob, len(path), choices

    return sorted(sources, key=narrowness, reverse=True)
