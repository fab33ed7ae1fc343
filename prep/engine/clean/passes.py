"""Runs the later steps of a recipe over the stored corpus. No pass copies the text.

Steps that see one document at a time save their changes as a layer. A matcher lists the keys of all
documents, and then decides. Each pass sees what the ones before it left.
"""

import bisect
import dataclasses
import functools
import itertools
import os
from collections.abc import Callable, Iterator, Sequence
from typing import IO, Any

import numpy as np

from prep import storage
from prep.corpus import serials
from prep.corpus.batches import Batch
from prep.corpus.changes import Changes
from prep.corpus.store import tables
from prep.corpus.store.blocks import BlockFile
from prep.corpus.store.layers import LayerWriter, Recorded
from prep.corpus.store.tables import PassResult, Table
from prep.counts import Counts
from prep.engine.clean import part_cache, stored
from prep.engine.clean.part_cache import PartCache
from prep.engine.clean.recipe import Recipe, RecipeStep
from prep.engine.clean.stepping import run_step, through_step
from prep.engine.clean.stored import CorpusUnit, Layer, Locations, Matched
from prep.runners.keys import key_of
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
      recipe: Its leading steps have run.
      units: As the store gave them.
      passes: Runs the tasks, where the store is.
      counts: Takes the figures of the matchers that are not about single documents.
      is_cached: If so, each step has a pass of its own, and a change to one reruns none before it.
    """
    has_matched = False
    for is_matcher, group in itertools.groupby(recipe.later_steps, lambda step: step.is_matcher):
        steps = list(group)
        for some in [[step] for step in steps] if is_matcher or is_cached else [steps]:
            if is_matcher:
                units, has_matched = _match(_Pass(some, recipe), units, passes, counts), True
            elif is_cached and not has_matched:
                units = _add_layers_by_part(_Pass(some, recipe), units, passes)
            else:
                units = _add_layers(_Pass(some, recipe), units, passes)
    return list(units)


def _add_layers(work: _Pass, units: Sequence[CorpusUnit], passes: Passes) -> list[CorpusUnit]:
    names = [step.name for step in work.steps]
    _, notes = passes.over_units(
        work.steps[-1].kind.name(),
        f"Cleaning: {names[-1]}",
        _run_steps,
        units,
        work,
        takes_helpers=True,
    )
    files = (passes.located(note["layer"]) for note in notes)
    return [
        unit.after(Layer(names, Locations([file], (0, 0)), is_by_part=False), [work, file.checksum])
        for unit, file in zip(units, files, strict=True)
    ]


def _run_steps(stem: str, unit: CorpusUnit, work: _Pass, helpers: Helpers) -> PassResult:
    """The task: runs steps on one unit, and saves their changes."""
    first_serial, _ = serials.serial_range(unit.index)
    batches = stored.stored_batches(work.recipe, unit, funnel=None)
    with storage.writing(f"{stem}.layer") as file:
        layer = _write_layer(file, work, batches, [first_serial], helpers)
    layer = layer._replace(path=os.path.basename(f"{stem}.layer"))
    return (), {"layer": layer, "files": {layer.path: layer.checksum}}


def _add_layers_by_part(
    work: _Pass, units: Sequence[CorpusUnit], passes: Passes
) -> list[CorpusUnit]:
    """Before any matcher, a part's changes depend on no other, so they outlast a new input."""
    names, folder = [step.name for step in work.steps], passes.workspace.folder
    cache = PartCache(_LAYER_PREFIX, passes.workspace)
    cache.check(key for unit in units for key in _layer_keys(work, unit))
    jobs = ((_layer_keys(work, unit), unit.size, (work, unit, folder)) for unit in units)
    layers = cache.complete(f"Cleaning: {names[-1]}", _run_steps_on_parts, jobs, takes_helpers=True)
    return [
        unit.after(
            Layer(names, locations, is_by_part=True),
            [work, [file.checksum for file in locations.files], list(locations.numbers)],
        )
        for unit, locations in zip(units, layers, strict=True)
    ]


def _layer_keys(work: _Pass, unit: CorpusUnit) -> list[str]:
    """Returns, for each part, the key of its stored documents and layers, and of the next steps."""
    assert unit.packs
    stores = [unit.packs, *(layer.locations for layer in unit.overlays if isinstance(layer, Layer))]

    @functools.cache
    def steps_key(source: Any) -> str:
        return key_of([step.for_source(source) for step in work.steps])

    return [
        key_of(
            [(os.path.basename(file.path), number) for file, number in locations],
            steps_key(part.file.overrides),
            part.file.source,  # Of all that a pack leaves out, a step can see only this.
        )
        for part, *locations in zip(unit.unit.parts, *map(Locations.of_parts, stores), strict=True)
    ]


def _run_steps_on_parts(
    work: _Pass, unit: CorpusUnit, folder: str, wanted: Sequence[int], helpers: Helpers
) -> Result:
    """The task: runs steps on the parts of a unit that have these numbers."""
    keys, starts = _layer_keys(work, unit), stored.first_serials(unit)
    batches = stored.stored_batches(work.recipe, unit, funnel=None, parts=set(wanted))
    write = functools.partial(
        _write_layer,
        work=work,
        batches=batches,
        starts=[starts[number] for number in wanted],
        helpers=helpers,
    )
    wanted_keys, spool_folder = [keys[number] for number in wanted], work.recipe.read.spool_folder
    return part_cache.save_parts(wanted_keys, write, ".layer", folder, spool_folder)


def _write_layer(
    file: IO[bytes], work: _Pass, batches: Iterator[Batch], starts: Sequence[int], helpers: Helpers
) -> BlockFile:
    """Runs the steps, and writes their changes. `starts` are the first serials of the parts."""
    writer = LayerWriter(file, len(starts))
    if any(step.kind.runs_user_code for step in work.steps):
        batches = map(_made_portable, batches)
    for recorded in helpers(functools.partial(_changes_to, work), batches):
        for serial, step, change in recorded:
            part = bisect.bisect_right(starts, serial) - 1
            writer.add(part, Recorded(serial - starts[part], step, change))
    return writer.finish()


def _made_portable(batch: Batch) -> Batch:
    """The user's code must run in a worker, unless the document will be refused for its length."""
    is_refused = batch.long_places and batch.sizes().max() > _MAX_PORTABLE_BYTES
    return batch if is_refused else batch.in_memory()


def _changes_to(work: _Pass, batch: Batch) -> Iterator[list[Recorded]]:
    """Runs the steps on a batch. Yields their changes at once, in the order of the documents."""
    recorded: list[Recorded] = []

    def run_and_record(number: int, stage: Step, batch: Batch) -> Changes:
        changes, batch_serials = run_step(stage, batch), batch.serials.tolist()
        recorded.extend(Recorded(batch_serials[place], number, changes[place]) for place in changes)
        return changes

    for number, step in enumerate(work.steps):
        find_changes = functools.partial(run_and_record, number)
        batch = through_step(batch, step, work.recipe, None, find_changes)
    yield sorted(recorded, key=lambda change: change.serial)


def _match(
    work: _Pass, units: Sequence[CorpusUnit], passes: Passes, counts: Counts
) -> list[CorpusUnit]:
    (step,) = work.steps
    assert issubclass(step.kind, Matcher)
    keys, _ = passes.over_units(step.kind.name(), f"Cleaning: {step.name}", _list_keys, units, work)
    matchers = [stage for stage in step.by_source.values() if isinstance(stage, Matcher)]
    removals = step.kind.decide(matchers, keys, _StoredCorpus(passes, counts, work, units))
    key = key_of(tables.checksums(removals.table), work)
    return [unit.after(Matched(step.name, removals), key) for unit in units]


def _list_keys(stem: str, unit: CorpusUnit, work: _Pass) -> PassResult:
    """The task: writes the rows by which a matcher compares one unit's documents with all."""
    keys, (step,) = tables.TableWriter(stem), work.steps
    for batch in stored.stored_batches(work.recipe, unit, funnel=None):
        if isinstance(matcher := step.by_source.get(batch.overrides), Matcher):
            matcher.keys(batch, keys)
    return keys.finish(), {}


@dataclasses.dataclass(frozen=True)
class _StoredCorpus:
    """The `Corpus` of `steps/matcher.py`."""

    passes: Passes
    counts: Counts
    work: _Pass
    units: Sequence[CorpusUnit]

    def over_documents(
        self, name: str, title: str, function: Callable[..., PassResult], wanted: Table
    ) -> tuple[Table, list[dict[str, Any]]]:
        look = _SecondLook(tables.checksums(wanted), function, wanted)
        return self.passes.over_units(name, title, _look_again, self.units, self.work, look)


@dataclasses.dataclass(frozen=True)
class _SecondLook:
    """A function, and the documents to give it. Only their checksums are part of keys."""

    checksums: Sequence[str]
    function: Callable[..., PassResult] = dataclasses.field(repr=False)
    wanted: Table = dataclasses.field(repr=False)


def _look_again(stem: str, unit: CorpusUnit, work: _Pass, look: _SecondLook) -> PassResult:
    return look.function(stem, wanted_documents(work.recipe, unit, look.wanted))


def wanted_documents(recipe: Recipe, unit: CorpusUnit, wanted: Table) -> Iterator[WantedDocuments]:
    """Yields those of a unit's documents whose serials are keys of a table, with their rows."""
    cursor = tables.Cursor(wanted, *serials.serial_range(unit.index))
    batches = stored.stored_batches(recipe, unit, funnel=None)
    while cursor.has_more() and (batch := next(batches, None)):
        if rows := stored.rows_by_place(cursor, batch):
            yield WantedDocuments(batch.take(np.array(list(rows))), list(rows.values()))
