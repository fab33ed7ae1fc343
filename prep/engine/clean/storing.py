"""Reads each part of each input once, through the leading steps, unless it is stored already."""

import functools
import os
from collections.abc import Iterable, Iterator, Sequence
from typing import IO

from prep.corpus.batches import Batch
from prep.corpus.collector import Collector, KeptAndDropped
from prep.corpus.columns import Column
from prep.corpus.funnel import Funnel
from prep.corpus.store.blocks import BlockFile
from prep.corpus.store.packs import PackWriter, StoredBatch
from prep.engine.clean import part_cache, reading
from prep.engine.clean.part_cache import PartCache
from prep.engine.clean.recipe import Overrides, Recipe, may_drop
from prep.engine.clean.stored import CorpusUnit, Locations
from prep.inputs import file_names
from prep.inputs.files import File, Part
from prep.inputs.layouts import tables
from prep.inputs.read.work_items import WorkItem
from prep.inputs.units import Unit
from prep.runners.keys import hash_key
from prep.runners.task import Helpers, Result
from prep.runners.workspace import Workspace
from prep.steps.user.user_step import UserStep

TASK_PREFIX = "read-"

# The reader gets these attributes of `File` blanked, so a pack cannot depend on them. All others
# are in a part's key, those of `_KEYED_OTHERWISE` in another form.
_NOT_READ: tuple[str, ...] = (
    "name",
    "group",
    "input_name",
    "weight",
    "rank",
    "share_name",
    "drawn",
)
_ONLY_FOR_ARCHIVES = ("chosen", "held_out_splits", "has_given_split", "is_only_file")
_KEYED_OTHERWISE = {"entry": None, "overrides": ()}
_DEFAULTS = {"name": "", **File._field_defaults}


class Store:
    """The stored corpus: the packs in a workspace, and the tasks that write missing ones.

    Args:
      recipe: The recipe, whose leading steps run as parts are read.
      contents: A digest of each file's content, in the files' order.
      workspace: The build's scratch space, or a cache.
    """

    def __init__(self, recipe: Recipe, contents: Sequence[int], workspace: Workspace) -> None:
        self._recipe = recipe.with_only_steps(recipe.leading_steps)
        self._contents, self._folder = contents, workspace.folder
        self._packs = PartCache(TASK_PREFIX, workspace)

    def missing_units(self, units: Sequence[Unit]) -> list[Unit]:
        """Returns the units that have a part which is not stored, or whose pack is damaged."""
        self._packs.check(key for unit in units for key in self._keys(unit))
        return [unit for unit in units if not all(map(self._packs.find, self._keys(unit)))]

    def store_units(self, units: Sequence[Unit]) -> list[CorpusUnit]:
        """Reads each part that is missing or damaged into a pack. Returns all the units, stored."""
        requests = (
            (
                self._keys(unit),
                unit.size,
                (self._recipe, unit, self._content_digests(unit), self._folder),
            )
            for unit in units
        )
        packs = self._packs.complete("Reading", store_parts, requests, takes_helpers=True)
        return list(map(_stored_unit, units, packs))

    def _content_digests(self, unit: Unit) -> Sequence[int]:
        return self._contents[unit.first_file : unit.first_file + len(unit.files)]

    def _keys(self, unit: Unit) -> list[str]:
        return part_keys(self._recipe, unit, self._content_digests(unit))


def _stored_unit(unit: Unit, packs: Locations) -> CorpusUnit:
    """Returns a unit with its packs and its key.

    The key covers even the attributes of a file that no pack depends on, since later steps see
    them.
    """
    files = [file._replace(entry=None) for file in unit.files]  # type: ignore[arg-type]
    names = [os.path.basename(pack.path) for pack in packs.files]
    return CorpusUnit(unit, hash_key(unit.index, names, list(packs.numbers), files), packs)


def _file_for_reader(file: File, recipe: Recipe) -> File:
    """Returns the file as the reader and the leading steps get it when they fill a pack."""
    unused = _NOT_READ if file_names.is_archive(file.name) else _NOT_READ + _ONLY_FOR_ARCHIVES
    if not any(step.kind is UserStep for step in recipe.leading_steps):
        unused += ("source",)
    return file._replace(**{name: _DEFAULTS[name] for name in unused})


def part_keys(recipe: Recipe, unit: Unit, contents: Sequence[int]) -> list[str]:
    """Returns a key for each part, which covers everything its stored documents are made from."""

    @functools.cache
    def options_key(source: Overrides) -> str:
        steps = [
            step.for_source(source) for step in recipe.leading_steps if source in step.by_source
        ]
        profile_plan = recipe.profile_plan if may_drop(recipe.leading_steps) else None
        return hash_key(recipe.read_settings(source), recipe.random_seed, steps, profile_plan)

    keys = []
    for place, part in unit.numbered_parts:
        file = _file_for_reader(part.file, recipe)
        entry = contents[place - unit.first_file], tables.partitions(file.entry.path)
        others = file._replace(**_KEYED_OTHERWISE)  # type: ignore[arg-type]
        keys.append(hash_key(entry, options_key(file.overrides), others, part.start, part.end))
    return keys


def store_parts(
    recipe: Recipe,
    unit: Unit,
    contents: Sequence[int],
    folder: str,
    wanted: Sequence[int],
    helpers: Helpers,
) -> Result:
    """Reads the parts of a unit whose numbers are `wanted` into one pack. This is the task."""
    keys, is_wanted = part_keys(recipe, unit, contents), set(wanted).__contains__

    def write(file: IO[bytes]) -> BlockFile:
        writer = PackWriter(file)
        for number, part in enumerate(unit.parts):
            if is_wanted(number):
                funnel = Funnel(profile=recipe.new_profile())
                part_to_read = Part(_file_for_reader(part.file, recipe), part.start, part.end)
                work_items = reading.read_work_items(recipe, [part_to_read], funnel)
                store_work_items(recipe, work_items, funnel, writer, helpers)
        return writer.finish("")

    wanted_keys = [keys[number] for number in wanted]
    return part_cache.save_parts(wanted_keys, write, ".pack", folder, recipe.read.spool_folder)


def store_work_items(
    recipe: Recipe,
    work_items: Iterable[WorkItem],
    funnel: Funnel,
    writer: PackWriter,
    helpers: Helpers,
) -> None:
    """Runs the leading steps on one part's work items, and writes the result and its funnel."""
    for batches, item_funnel in helpers(functools.partial(_clean_work_item, recipe), work_items):
        for stored in batches:
            writer.add(stored, documents_before=funnel.documents_read)
        funnel += item_funnel
    writer.end_part(funnel)


def _clean_work_item(
    recipe: Recipe, work_item: WorkItem
) -> Iterator[tuple[list[StoredBatch], Funnel]]:
    """Runs the leading steps on a work item. Yields once: the batches to store, and a funnel."""
    outcomes: list[KeptAndDropped] = []
    collector = Collector(take=outcomes.append, profile=recipe.new_profile())
    for batch in reading.cleaned_batches(recipe, work_item, collector):
        collector.kept.append(batch)
    batches = [
        stored
        for outcome in outcomes
        for stored in _batches_to_store(outcome, recipe.read.keep_dropped)
    ]
    if work_item.is_portable:  # Then the result must be too, even if a step made a document long.
        batches = [stored._replace(batch=stored.batch.in_memory()) for stored in batches]
    funnel = Funnel(profile=recipe.new_profile())
    funnel += collector
    yield batches, funnel


def _batches_to_store(settled: KeptAndDropped, keeps_dropped: bool) -> list[StoredBatch]:
    """Returns the batches to store. With `keeps_dropped`, dropped documents stay in their order."""
    if not (keeps_dropped and settled.dropped):
        return [StoredBatch(batch, Column.blank("", len(batch))) for batch in settled.kept]
    batch = Batch.joined([*settled.kept, settled.dropped])
    reasons = [""] * (len(batch) - len(settled.reasons)) + settled.reasons
    order = batch.serials.argsort()
    return [StoredBatch(batch.take(order), Column(reasons).take(order))]
