"""Gives each document its split, and the number of times that it is written."""

import dataclasses
import operator
from collections.abc import Iterator, Mapping

import numpy as np

from prep.config import Config
from prep.corpus import digests, editing, serials
from prep.corpus.assigned import AssignedBatch
from prep.corpus.batches import Batch
from prep.corpus.changes import Drop
from prep.corpus.funnel import Funnel
from prep.corpus.normalise import NormaliseSettings, normalise
from prep.corpus.store import tables
from prep.corpus.store.tables import Table
from prep.counts import Counts
from prep.engine.clean import reading, stored
from prep.engine.clean.recipe import Recipe
from prep.engine.clean.stored import CorpusUnit
from prep.inputs.read.work_items import WorkItem

SAMPLED_OUT = "document sampled out by weight"

_NOT_IN_SAMPLE = Drop("not in the sample")


@dataclasses.dataclass(frozen=True)
class ChosenCopies:
    """The copies of training documents that `max_tokens` or the sources' shares choose.

    Attributes:
      step: Which of the two the funnel names.
      chosen: A row (serial, draw) for each copy.
      checksums: Of that table.
      epochs: How often, besides, all the documents of each share are used.
    """

    step: str
    chosen: Table = dataclasses.field(repr=False)
    checksums: list[str]
    epochs: Mapping[str, int]


@dataclasses.dataclass(frozen=True)
class Selector:
    """The options of these names, and what earlier passes found. Its `repr` is part of keys.

    Attributes:
      group_weights: What `temperature` gives each group.
      share_weights: About what its share gives each source, for a vocabulary's sample.
    """

    recipe: Recipe = dataclasses.field(repr=False)
    test_fraction: float
    validation_fraction: float = 0
    substitute_newline: str | None = " "
    group_weights: Mapping[str, float] = dataclasses.field(default_factory=dict)
    share_weights: Mapping[str, float] = dataclasses.field(default_factory=dict)
    sample: ChosenCopies | None = None

    @classmethod
    def from_config(cls, config: Config, recipe: Recipe) -> "Selector":
        return cls(
            recipe, config.test_fraction, config.validation_fraction, config.substitute_newline
        )

    @property
    def step_names(self) -> list[str]:
        """The rows of the funnel."""
        names = [step.name for step in self.recipe.steps]
        return [*names, self.sample.step] if self.sample else names


def assigned_batches(
    selector: Selector, unit: CorpusUnit, funnel: Funnel | None
) -> Iterator[AssignedBatch]:
    """Yields the documents that cleaning keeps, in order. With no funnel, nothing is counted."""
    if not unit.packs:
        funnel = funnel or Funnel()
        for load in reading.work_items_of(selector.recipe, unit.unit.parts, funnel):
            yield from assigned_in(load, selector, funnel)
        return
    sample = selector.sample
    chosen = tables.Cursor(sample.chosen if sample else (), *serials.serial_range(unit.index))
    for batch in stored.stored_batches(selector.recipe, unit, funnel):
        assigned = assign(batch, selector)
        if sample:
            batch, assigned = _sampled(batch, assigned, sample, chosen, funnel)
        if funnel:
            funnel.leave(batch)
        if assigned:
            yield assigned


def assigned_in(load: WorkItem, selector: Selector, funnel: Funnel) -> Iterator[AssignedBatch]:
    """Yields the documents that cleaning keeps of a load that comes straight from the inputs."""
    if not selector.recipe.steps:
        yield from (assign(batch, selector) for batch in reading.as_read(load, funnel))
        return
    for batch in reading.cleaned(selector.recipe, load, funnel):
        funnel.leave(batch)
        yield assign(batch, selector)


def assign(batch: Batch, selector: Selector) -> AssignedBatch:
    newline = dict(batch.overrides).get("substitute_newline", selector.substitute_newline)
    normalised = normalise(batch, NormaliseSettings(newline))
    is_one_line = newline == " " or (newline is None and not batch.code_places)
    digested = batch.with_digests(
        selector.recipe.random_seed, normalised.texts if is_one_line else None
    )
    assert digested.digests is not None
    for_split, for_rounding = digests.draws(digested.digests)
    splits = _splits(batch, for_split, selector)
    weights = _weights(batch, splits, selector)
    copies = (weights + for_rounding).astype(np.int64)
    return AssignedBatch(normalised, splits, weights.tolist(), copies.tolist())


def _splits(batch: Batch, draws: np.ndarray, selector: Selector) -> list[str]:
    fractions = selector.test_fraction, selector.validation_fraction
    files = batch.origins.map(operator.attrgetter("file"))
    splits = files.map(operator.attrgetter("split")).values
    may_be_held_out = (draws < selector.test_fraction) | (1 - draws < selector.validation_fraction)
    if any(file.drawn for file in files.categories):
        may_be_held_out[:] = True
    for place in np.flatnonzero(may_be_held_out).tolist():
        splits[place] = files[place].split_for(draws[place], *fractions)
    return splits


def _weights(batch: Batch, splits: list[str], selector: Selector) -> np.ndarray:
    weights = batch.origins.array(
        lambda origin: (
            origin.file.weight
            * selector.group_weights.get(origin.group, 1)
            * selector.share_weights.get(origin.file.share_name, 1)
        ),
        np.float64,
    )
    if (weights != 1).any():
        weights[[split != "train" for split in splits]] = 1
    return weights


def _sampled(
    batch: Batch,
    assigned: AssignedBatch,
    sample: ChosenCopies,
    chosen: tables.Cursor,
    funnel: Funnel | None,
) -> tuple[Batch, AssignedBatch]:
    """Gives training documents the copies that were chosen, and drops those that have none."""
    epochs = batch.origins.array(lambda origin: sample.epochs.get(origin.file.share_name, 0), int)
    copies = epochs * assigned.copies
    for place, draws in stored.rows_by_place(chosen, batch).items():
        copies[place] += len(draws)
    is_candidate = assigned.is_in("train") & assigned.is_used()
    copies = np.where(is_candidate, copies, assigned.copies)
    is_left_out = is_candidate & (copies == 0)
    drops = dict.fromkeys(np.flatnonzero(is_left_out).tolist(), _NOT_IN_SAMPLE)
    outcome = editing.apply(sample.step, drops, batch, spool_folder=None)  # type: ignore[arg-type]
    if funnel:
        funnel.count(sample.step, outcome)
    return outcome.kept, dataclasses.replace(assigned, copies=copies.tolist()).only(~is_left_out)


def drop_unused(batch: AssignedBatch, counts: Counts) -> AssignedBatch:
    """Keeps the documents that are written at least once."""
    if unused := batch.copies.count(0):
        counts.drop(SAMPLED_OUT, unused)
        return batch.only(batch.is_used())
    return batch
