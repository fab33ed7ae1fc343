"""Runs the later steps of a recipe over the stored corpus. No pass copies the text.

Steps that see one document at a time save their changes as a layer. A matcher lists the keys of all
documents, and then decides. Each pass sees what the ones before it left.
"""

import bisect
import dataclasses
import functools
import itertools
import os
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from typing import IO, Any, NamedTuple

import numpy as np

from prep import storage
from prep.corpus import serials
from prep.corpus.batches import Batch
from prep.corpus.changes import Changes
from prep.corpus.store import lookups, tables
from prep.corpus.store.blocks import BlockFile
from prep.corpus.store.layers import LayerWriter, StoredChange
from prep.corpus.store.tables import PassResult, Table
from prep.counts import Counts
from prep.engine.clean import part_cache, stored
from prep.engine.clean.part_cache import PartCache
from prep.engine.clean.recipe import Recipe, RecipeStep
from prep.engine.clean.stepping import apply_step, run_step
from prep.engine.clean.stored import CorpusUnit, Layer, Locations, MatcherResult
from prep.runners.keys import hash_key
from prep.runners.passes import Passes
from prep.runners.task import Helpers, Result
from prep.steps.base import Step
from prep.steps.matcher import Matcher, WantedDocuments
from prep.steps.user import user_step

_LAYER_PREFIX = "step-"
_MAX_PORTABLE_BYTES = 4 * user_step.MAX_CHARACTERS  # A character takes at most four.


@dataclasses.dataclass(frozen=True)
class _Pass:
    """The steps that one pass runs. Its `repr` is part of keys, so it leaves out the others."""

    steps: Sequence[RecipeStep]
    recipe: Recipe = dataclasses.field(repr=False)


def run_later_steps(
    recipe: Recipe, units: Sequence[CorpusUnit], passes: Passes, counts: Counts, is_cached: bool
) -> list[CorpusUnit]:
    """Returns the stored units, with an overlay for each of the recipe's later steps.

    Args:
      recipe: The recipe, whose leading steps have already run.
      units: The units, as the store returned them.
      passes: Runs the tasks, in the store's folder.
      counts: Receives those figures of the matchers that are not about single documents.
      is_cached: If so, each step has a pass of its own, and a change to one reruns none before it.
    """
    has_matched = False
    for is_matcher, group in itertools.groupby(recipe.later_steps, lambda step: step.is_matcher):
        steps = list(group)
        for pass_steps in [[step] for step in steps] if is_matcher or is_cached else [steps]:
            if is_matcher:
                units, has_matched = (
                    _run_matcher(_Pass(pass_steps, recipe), units, passes, counts),
                    True,
                )
            elif is_cached and not has_matched:
                units = _add_layers_by_part(_Pass(pass_steps, recipe), units, passes)
            else:
                units = _add_layers(_Pass(pass_steps, recipe), units, passes)
    return list(units)


def _add_layers(this_pass: _Pass, units: Sequence[CorpusUnit], passes: Passes) -> list[CorpusUnit]:
    """Runs a pass of steps over each unit. Returns the units, each with its new layer."""
    names = [step.name for step in this_pass.steps]
    _, notes = passes.over_units(
        this_pass.steps[-1].kind.name(),
        f"Cleaning: {names[-1]}",
        _run_steps,
        units,
        this_pass,
        takes_helpers=True,
    )
    files = (passes.block_file(note["layer"]) for note in notes)
    return [
        unit.with_overlay(
            Layer(names, Locations.single(file), is_by_part=False), [this_pass, file.checksum]
        )
        for unit, file in zip(units, files, strict=True)
    ]


def _run_steps(stem: str, unit: CorpusUnit, this_pass: _Pass, helpers: Helpers) -> PassResult:
    """Runs the steps on one unit, and saves their changes as a layer."""
    first_serial, _ = serials.serial_range(unit.index)
    batches = stored.stored_batches(this_pass.recipe, unit, funnel=None)
    with storage.writing(f"{stem}.layer") as file:
        layer = _write_layer(file, this_pass, batches, [first_serial], helpers)
    layer = layer._replace(path=os.path.basename(f"{stem}.layer"))
    return (), {"layer": layer, "files": {layer.path: layer.checksum}}


def _add_layers_by_part(
    this_pass: _Pass, units: Sequence[CorpusUnit], passes: Passes
) -> list[CorpusUnit]:
    """Does what `_add_layers` does, but caches the layer of each part separately.

    Before any matcher, a part's changes depend on no other part, so a new input leaves them valid.
    """
    names, folder = [step.name for step in this_pass.steps], passes.workspace.folder
    cache = PartCache(_LAYER_PREFIX, passes.workspace)
    cache.check(key for unit in units for key in _layer_keys(this_pass, unit))
    requests = (
        (_layer_keys(this_pass, unit), unit.size, (this_pass, unit, folder)) for unit in units
    )
    layers = cache.complete(
        f"Cleaning: {names[-1]}", _run_steps_on_parts, requests, takes_helpers=True
    )
    return [
        unit.with_overlay(
            Layer(names, locations, is_by_part=True),
            [this_pass, [file.checksum for file in locations.files], list(locations.numbers)],
        )
        for unit, locations in zip(units, layers, strict=True)
    ]


def _layer_keys(this_pass: _Pass, unit: CorpusUnit) -> list[str]:
    """Returns each part's key, which covers its stored documents, its layers and these steps."""
    assert unit.packs
    stores = [unit.packs, *(layer.locations for layer in unit.overlays if isinstance(layer, Layer))]

    @functools.cache
    def steps_key(source: Any) -> str:
        return hash_key([step.for_source(source) for step in this_pass.steps])

    return [
        hash_key(
            [(os.path.basename(file.path), number) for file, number in locations],
            steps_key(part.file.overrides),
            part.file.source,  # Of all that a pack leaves out, a step can see only this.
        )
        for part, *locations in zip(
            unit.unit.parts, *map(Locations.part_locations, stores), strict=True
        )
    ]


def _run_steps_on_parts(
    this_pass: _Pass, unit: CorpusUnit, folder: str, wanted: Sequence[int], helpers: Helpers
) -> Result:
    """Runs the steps on the parts of a unit whose numbers are `wanted`, and saves their layer."""
    keys, starts = _layer_keys(this_pass, unit), stored.first_serials(unit)
    batches = stored.stored_batches(this_pass.recipe, unit, funnel=None, parts=set(wanted))
    write = functools.partial(
        _write_layer,
        this_pass=this_pass,
        batches=batches,
        starts=[starts[number] for number in wanted],
        helpers=helpers,
    )
    wanted_keys, spool_folder = (
        [keys[number] for number in wanted],
        this_pass.recipe.read.spool_folder,
    )
    return part_cache.save_parts(wanted_keys, write, ".layer", folder, spool_folder)


def _write_layer(
    file: IO[bytes],
    this_pass: _Pass,
    batches: Iterator[Batch],
    starts: Sequence[int],
    helpers: Helpers,
) -> BlockFile:
    """Runs the steps, and writes their changes. `starts` are the first serials of the parts."""
    writer = LayerWriter(file, len(starts))
    if any(step.kind.runs_user_code for step in this_pass.steps):
        batches = map(_make_portable, batches)
    for recorded in helpers(functools.partial(_record_changes, this_pass), batches):
        for serial, step, change in recorded:
            part = bisect.bisect_right(starts, serial) - 1
            writer.add(part, StoredChange(serial - starts[part], step, change))
    return writer.finish()


def _make_portable(batch: Batch) -> Batch:
    """Loads a batch's long documents into memory, so that it can be sent to a worker.

    The user's code must run in a worker, unless the document will be refused for its length.
    """
    is_refused = batch.long_places and batch.sizes().max() > _MAX_PORTABLE_BYTES
    return batch if is_refused else batch.in_memory()


def _record_changes(this_pass: _Pass, batch: Batch) -> Iterator[list[StoredChange]]:
    """Runs the steps on a batch. Yields one list of all their changes, in document order."""
    recorded: list[StoredChange] = []

    def run_and_record(number: int, step: Step, batch: Batch) -> Changes:
        changes, batch_serials = run_step(step, batch), batch.serials.tolist()
        recorded.extend(
            StoredChange(batch_serials[place], number, changes[place]) for place in changes
        )
        return changes

    for number, recipe_step in enumerate(this_pass.steps):
        find_changes = functools.partial(run_and_record, number)
        batch = apply_step(batch, recipe_step, this_pass.recipe, None, find_changes)
    yield sorted(recorded, key=lambda change: change.serial)


def _run_matcher(
    this_pass: _Pass, units: Sequence[CorpusUnit], passes: Passes, counts: Counts
) -> list[CorpusUnit]:
    """Runs a matcher over all units. Returns the units, each with the matcher's removals."""
    (recipe_step,) = this_pass.steps
    assert issubclass(recipe_step.kind, Matcher)
    tally = Counter[str]()
    keys, _ = passes.over_units(
        recipe_step.kind.name(),
        f"Cleaning: {recipe_step.name}",
        _list_keys,
        units,
        this_pass,
        take=lambda notes: tally.update(notes["tally"]),
    )
    matchers = [step for step in recipe_step.by_source.values() if isinstance(step, Matcher)]
    removals = recipe_step.kind.decide(
        matchers, keys, _StoredCorpus(passes, counts, tally, this_pass, units)
    )
    if removals.findings:
        counts.findings[recipe_step.name] = dict(removals.findings)
    key = hash_key(tables.checksums(removals.table), this_pass)
    return [
        unit.with_overlay(MatcherResult(recipe_step.name, removals._replace(table=table)), key)
        for unit, table in zip(units, stored.runs_by_unit(removals.table, units), strict=True)
    ]


def _list_keys(stem: str, unit: CorpusUnit, this_pass: _Pass) -> PassResult:
    """Writes the keys by which a matcher compares one unit's documents with all others."""
    keys, tally, (step,) = tables.TableWriter(stem), Counter[str](), this_pass.steps
    for batch in stored.stored_batches(this_pass.recipe, unit, funnel=None):
        if isinstance(matcher := step.by_source.get(batch.overrides), Matcher):
            tally.update(matcher.keys(batch, keys))
    return keys.finish(), {"tally": dict(tally)}


@dataclasses.dataclass(frozen=True)
class _StoredCorpus:
    """The stored corpus as a matcher sees it while it decides. See `steps/matcher.py`."""

    passes: Passes
    counts: Counts
    tally: Counter[str]
    this_pass: _Pass
    units: Sequence[CorpusUnit]

    def over_documents(
        self,
        name: str,
        title: str,
        function: Callable[..., PassResult],
        wanted: Table,
        *arguments: Any,
    ) -> tuple[Table, list[dict[str, Any]]]:
        looks = [
            _SecondLook(unit, table)
            for unit, table in zip(self.units, stored.runs_by_unit(wanted, self.units), strict=True)
            if table
        ]
        look_again = functools.partial(_look_again, function)
        return self.passes.over_units(name, title, look_again, looks, self.this_pass, *arguments)


class _SecondLook(NamedTuple):
    """A unit, and the runs that may name any of its documents."""

    unit: CorpusUnit
    wanted: Table

    @property
    def key(self) -> str:
        return hash_key(self.unit.key, tables.checksums(self.wanted))

    @property
    def size(self) -> int:
        return self.unit.size


def _look_again(
    function: Callable[..., PassResult],
    stem: str,
    look: _SecondLook,
    this_pass: _Pass,
    *arguments: Any,
) -> PassResult:
    return function(stem, wanted_documents(this_pass.recipe, look.unit, look.wanted), *arguments)


def wanted_documents(recipe: Recipe, unit: CorpusUnit, wanted: Table) -> Iterator[WantedDocuments]:
    """Yields a unit's documents whose serials are in the table `wanted`, with their rows there."""
    cursor = lookups.Cursor(wanted, *serials.serial_range(unit.index))
    batches = stored.stored_batches(recipe, unit, funnel=None)
    while cursor.has_more() and (batch := next(batches, None)):
        if rows := stored.rows_by_place(cursor, batch):
            yield WantedDocuments(batch.take(np.array(list(rows))), list(rows.values()))
