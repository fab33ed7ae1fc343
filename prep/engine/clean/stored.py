"""Reads a unit of the stored corpus, and applies what later steps made of it.

The text is stored once, in packs. A later step leaves a layer of changes, and a matcher leaves a
table of removals. Both are sorted by serial, so one pass over the packs can apply them all.
"""

import dataclasses
import functools
import itertools
from collections.abc import Callable, Collection, Iterator, Sequence
from typing import NamedTuple, Self

import numpy as np

from prep.corpus import serials
from prep.corpus.batches import Batch, are_alike
from prep.corpus.changes import Changes
from prep.corpus.editing import DroppedRows
from prep.corpus.funnel import Funnel
from prep.corpus.store import blocks, layers, lookups, row_ranges, tables
from prep.corpus.store.blocks import BlockFile
from prep.corpus.store.layers import StoredChange
from prep.corpus.store.packs import PackReader, StoredBatch
from prep.engine.clean.recipe import Recipe, RecipeStep
from prep.engine.clean.stepping import apply_step
from prep.inputs.files import File
from prep.inputs.units import Unit
from prep.runners.keys import hash_key
from prep.steps.base import Step
from prep.steps.matcher import Matcher, Removals

_OPEN_FILES = 4  # A unit's parts span several files if inputs were added between builds.
_MAX_PARTS_AT_ONCE = 1024


class Locations(NamedTuple):
    """Where something is stored for each of a unit's parts.

    Attributes:
      files: The packs, or the layers.
      numbers: For each part, the number of its file, and then its own number in that file.
    """

    files: Sequence[BlockFile] = ()
    numbers: Sequence[int] = ()

    @classmethod
    def single(cls, file: BlockFile) -> "Locations":
        """Returns the locations of a unit that is stored as the first part of one file."""
        return cls([file], (0, 0))

    def part_locations(self) -> Iterator[tuple[BlockFile, int]]:
        """Yields, for each part, its file and its number in that file."""
        for file, number in zip(self.numbers[::2], self.numbers[1::2], strict=True):
            yield self.files[file], number


class Layer(NamedTuple):
    """The changes that some steps made to one unit.

    Attributes:
      step_names: The names of those steps, in order.
      locations: Where the changes are stored. Their serials count from the start of their part.
      is_by_part: If False, all of the unit counts as one part.
    """

    step_names: Sequence[str]
    locations: Locations
    is_by_part: bool


class MatcherResult(NamedTuple):
    """The removals that a matcher decided on, with the runs of their table that one unit needs."""

    step_name: str
    removals: Removals


@dataclasses.dataclass(frozen=True)
class CorpusUnit:
    """A unit, and where its documents are stored. With no packs, they are read from its inputs.

    Attributes:
      unit: The parts of the input files that it covers.
      key: A digest of everything that its documents are made from.
      packs: Where its parts are stored.
      overlays: What later steps did, in order.
    """

    unit: Unit
    key: str = ""
    packs: Locations | None = None
    overlays: tuple[Layer | MatcherResult, ...] = ()

    @property
    def index(self) -> int:
        return self.unit.index

    @property
    def size(self) -> int:
        return self.unit.size

    def with_overlay(self, overlay: Layer | MatcherResult, made_from: object) -> Self:
        """Returns the unit with one more overlay, and a key that also covers `made_from`."""
        return dataclasses.replace(
            self, key=hash_key(self.key, made_from), overlays=(*self.overlays, overlay)
        )


def stored_batches(
    recipe: Recipe, unit: CorpusUnit, funnel: Funnel | None, parts: Collection[int] | None = None
) -> Iterator[Batch]:
    """Yields the documents that all the unit's overlays keep, in order.

    Args:
      recipe: A recipe with every step that left an overlay.
      unit: A unit that has been stored.
      funnel: Receives the unit's figures, which are complete once the batches end. May be None.
      parts: The numbers of the only parts to read; None for all.
    """
    steps = {step.name: step for step in recipe.steps}
    overlays = [
        _layer_applier(overlay, [steps[name] for name in overlay.step_names], recipe, unit, funnel)
        if isinstance(overlay, Layer)
        else _removals_applier(overlay.removals, steps[overlay.step_name], recipe, unit, funnel)
        for overlay in unit.overlays
    ]
    for stored in _read_packs(unit, funnel, parts):
        batch = _without_dropped(stored, funnel)
        for apply_overlay in overlays:
            batch = apply_overlay(batch) if batch else batch
        if batch:
            yield batch
        if funnel:
            funnel.end_batch()


def first_serials(unit: CorpusUnit) -> list[int]:
    """Returns the serial at which each of a unit's parts starts."""
    assert unit.packs
    open_pack = functools.lru_cache(_OPEN_FILES)(PackReader)
    sizes = [open_pack(pack).documents_read(number) for pack, number in unit.packs.part_locations()]
    return list(itertools.accumulate(sizes, initial=serials.serial_range(unit.index)[0]))[:-1]


def runs_by_unit(table: tables.Table, units: Sequence[CorpusUnit]) -> list[tables.Table]:
    """Returns, for each unit, the runs of a table of serials that may have rows for it.

    A task gets only those, so that what it carries does not grow with the corpus.
    """
    return row_ranges.by_first_keys(table, (serials.serial_range(unit.index)[0] for unit in units))


def rows_by_place(cursor: lookups.Cursor, batch: Batch) -> dict[int, list[list[int]]]:
    """Advances a table's cursor to the end of a batch, and returns the rows for its documents.

    The keys are the documents' places in the batch. The rows lack their first column, the serial.
    """
    rows = cursor.up_to(int(batch.serials[-1]))
    return {place: rows[serial] for place, serial in _find_serials(list(rows), batch)}


def _find_serials(wanted: Sequence[int], batch: Batch) -> Iterator[tuple[int, int]]:
    """Yields the place of each of these serials that is in the batch, with that serial."""
    if wanted:
        places = np.flatnonzero(np.isin(batch.serials, np.array(wanted, np.uint64)))
        yield from zip(places.tolist(), batch.serials[places].tolist(), strict=True)


@dataclasses.dataclass
class _AdjacentParts:
    """Parts that follow each other in one pack, and whose documents may share a batch."""

    pack: BlockFile
    first_part: int
    first_serial: int
    files: list[File]

    def continues_with(self, pack: BlockFile, part: int, file: File) -> bool:
        is_next = pack == self.pack and part == self.first_part + len(self.files)
        return is_next and len(self.files) < _MAX_PARTS_AT_ONCE and are_alike(file, self.files[0])


def _read_packs(
    unit: CorpusUnit, funnel: Funnel | None, wanted_parts: Collection[int] | None
) -> Iterator[StoredBatch]:
    """Yields a unit's batches as they were stored, and adds the stored figures to the funnel."""
    assert unit.packs
    open_pack = functools.lru_cache(_OPEN_FILES)(PackReader)

    def read(parts: _AdjacentParts | None) -> Iterator[StoredBatch]:
        if parts:
            yield from open_pack(parts.pack).batches(
                parts.first_part, parts.files, parts.first_serial
            )

    pending, (serial, _) = None, serials.serial_range(unit.index)
    located = zip(unit.unit.parts, unit.packs.part_locations(), strict=True)
    for place, (part, (pack, number)) in enumerate(located):
        is_wanted = wanted_parts is None or place in wanted_parts
        if pending and is_wanted and pending.continues_with(pack, number, part.file):
            pending.files.append(part.file)
        else:
            yield from read(pending)
            pending = _AdjacentParts(pack, number, serial, [part.file]) if is_wanted else None
        serial += open_pack(pack).documents_read(number)
        if funnel:
            funnel += open_pack(pack).funnel(number, part.file)
    yield from read(pending)


def _without_dropped(stored: StoredBatch, funnel: Funnel | None) -> Batch:
    """Returns the batch without the documents that the leading steps dropped.

    Only `keep_dropped` stores those. They have been counted already.
    """
    batch, reasons = stored
    if reasons.is_blank or not any(reasons.values):
        return batch
    is_dropped = np.array(list(map(bool, reasons.values)))
    if funnel:
        funnel.keep_dropped(
            DroppedRows(batch.only(is_dropped), list(filter(None, reasons.values)), [])
        )
    return batch.only(~is_dropped)


def _layer_applier(
    layer: Layer,
    steps: Sequence[RecipeStep],
    recipe: Recipe,
    unit: CorpusUnit,
    funnel: Funnel | None,
) -> Callable[[Batch], Batch]:
    """Returns a function that applies a layer to each of a unit's batches in turn."""
    remaining = _recorded_changes(layer, unit)
    upcoming = next(remaining, None)

    def replay(batch: Batch) -> Batch:
        nonlocal upcoming
        by_step: list[Changes] = [{} for _ in steps]  # By serial.
        last_serial = int(batch.serials[-1])
        while upcoming and upcoming.serial <= last_serial:
            by_step[upcoming.step][upcoming.serial] = upcoming.change
            upcoming = next(remaining, None)
        for step, by_serial in zip(steps, by_step, strict=True):
            recorded = functools.partial(_changes_by_place, by_serial)
            batch = apply_step(batch, step, recipe, funnel, recorded)
        return batch

    return replay


def _recorded_changes(layer: Layer, unit: CorpusUnit) -> Iterator[StoredChange]:
    """Yields a layer's changes in order, with their serials made absolute."""
    starts = first_serials(unit) if layer.is_by_part else serials.serial_range(unit.index)[:1]
    open_layer = functools.lru_cache(_OPEN_FILES)(blocks.BlockReader)
    for (file, number), start in zip(layer.locations.part_locations(), starts, strict=True):
        for serial, step, change in layers.read_part(open_layer(file), number):
            yield StoredChange(start + serial, step, change)


def _changes_by_place(by_serial: Changes, step: Step, batch: Batch) -> Changes:
    """Returns the changes to a batch's documents, keyed by place in the batch and not by serial."""
    return {place: by_serial[serial] for place, serial in _find_serials(list(by_serial), batch)}


def _removals_applier(
    removals: Removals, step: RecipeStep, recipe: Recipe, unit: CorpusUnit, funnel: Funnel | None
) -> Callable[[Batch], Batch]:
    """Returns a function that applies a matcher's removals to each of a unit's batches in turn."""
    cursor = lookups.Cursor(removals.table, *serials.serial_range(unit.index))

    def changes_by(matcher: Step, batch: Batch) -> Changes:
        assert isinstance(matcher, Matcher)
        return matcher.changes(batch, rows_by_place(cursor, batch))

    def remove(batch: Batch) -> Batch:
        batch = apply_step(batch, step, recipe, funnel, changes_by)
        if funnel:
            for place, _ in _find_serials(list(removals.survivors), batch):
                funnel.show_survivor(batch, place)
        return batch

    return remove
