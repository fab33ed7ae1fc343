"""Gives each document its split, and the number of times that it is written."""

import dataclasses
from collections.abc import Iterator, Mapping

import numpy as np

from prep.config import Config
from prep.config.settings import settings_for
from prep.corpus import digests, editing, serials
from prep.corpus.assigned import AssignedBatch
from prep.corpus.batches import Batch
from prep.corpus.changes import Drop
from prep.corpus.funnel import Funnel
from prep.corpus.normalise import NormaliseSettings, normalise
from prep.corpus.split_rule import SplitRule
from prep.corpus.store import lookups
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
      step: The name of the funnel's row: "max_tokens" or "share".
      chosen: A row (serial, draw) for each copy.
      digest: Identifies that whole table, of which a task may get only a part.
      epochs: For each share, how often all its documents are used, on top of the chosen copies.
    """

    step: str
    chosen: Table = dataclasses.field(repr=False)
    digest: str
    epochs: Mapping[str, int]


@dataclasses.dataclass(frozen=True)
class Selector:
    """Everything that decides a document's split and its number of copies.

    Its `repr` is part of keys.

    Attributes:
      recipe: The steps that clean the documents first.
      split_rule: Decides which are held out.
      substitute_newline: The option of that name.
      group_weights: The weight that `temperature` gives each group.
      share_weights: Weights that roughly give each source its share, for a vocabulary's sample.
      chosen_copies: The copies that a token budget chose; None if there is no budget.
    """

    recipe: Recipe = dataclasses.field(repr=False)
    split_rule: SplitRule
    substitute_newline: str | None = " "
    group_weights: Mapping[str, float] = dataclasses.field(default_factory=dict)
    share_weights: Mapping[str, float] = dataclasses.field(default_factory=dict)
    chosen_copies: ChosenCopies | None = None

    @classmethod
    def from_config(cls, config: Config, recipe: Recipe) -> "Selector":
        return cls(recipe, settings_for(SplitRule, config), config.substitute_newline)

    @property
    def step_names(self) -> list[str]:
        """The names of the funnel's rows: the recipe's steps, and then any budget."""
        names = [step.name for step in self.recipe.steps]
        return [*names, self.chosen_copies.step] if self.chosen_copies else names


def assigned_batches(
    selector: Selector, unit: CorpusUnit, funnel: Funnel | None
) -> Iterator[AssignedBatch]:
    """Yields a unit's clean documents in order, with their splits and numbers of copies.

    It reads the store if the unit has packs, and the inputs if not. With no funnel, nothing is
    counted.
    """
    if not unit.packs:
        funnel = funnel or Funnel()
        for work_item in reading.read_work_items(selector.recipe, unit.unit.parts, funnel):
            yield from assign_work_item(work_item, selector, funnel)
        return
    chosen_copies = selector.chosen_copies
    chosen = lookups.Cursor(
        chosen_copies.chosen if chosen_copies else (), *serials.serial_range(unit.index)
    )
    for batch in stored.stored_batches(selector.recipe, unit, funnel):
        assigned = assign(batch, selector, funnel.counts if funnel else None)
        if chosen_copies:
            batch, assigned = _apply_chosen_copies(batch, assigned, chosen_copies, chosen, funnel)
        if funnel:
            funnel.leave(batch)
        if assigned:
            yield assigned


def assign_work_item(
    work_item: WorkItem, selector: Selector, funnel: Funnel
) -> Iterator[AssignedBatch]:
    """Cleans a work item that comes straight from the inputs, and yields its assigned batches."""
    if not selector.recipe.steps:
        for batch in reading.raw_batches(work_item, funnel):
            yield assign(batch, selector, funnel.counts)
        return
    for batch in reading.cleaned_batches(selector.recipe, work_item, funnel):
        funnel.leave(batch)
        yield assign(batch, selector, funnel.counts)


def assign(batch: Batch, selector: Selector, counts: Counts | None = None) -> AssignedBatch:
    """Normalises a batch's text, and gives each document its split, weight and copies."""
    newline = dict(batch.overrides).get("substitute_newline", selector.substitute_newline)
    normalised = normalise(batch, NormaliseSettings(newline))
    is_one_line = newline == " " or (newline is None and not batch.code_places)
    digested = batch.with_digests(
        selector.recipe.random_seed, normalised.texts if is_one_line else None
    )
    assert digested.digests is not None
    _, for_rounding = digests.draws(digested.digests)
    splits = selector.split_rule.splits(digested, counts)
    weights = _weights(batch, splits, selector)
    copies = (weights + for_rounding).astype(np.int64)
    return AssignedBatch(normalised, splits, weights.tolist(), copies.tolist())


def _weights(batch: Batch, splits: list[str], selector: Selector) -> np.ndarray:
    """Returns each document's weight. Outside the training split, that is always 1."""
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


def _apply_chosen_copies(
    batch: Batch,
    assigned: AssignedBatch,
    chosen_copies: ChosenCopies,
    chosen: lookups.Cursor,
    funnel: Funnel | None,
) -> tuple[Batch, AssignedBatch]:
    """Gives training documents the copies that were chosen, and drops those that have none."""
    epochs = batch.origins.array(
        lambda origin: chosen_copies.epochs.get(origin.file.share_name, 0), int
    )
    copies = epochs * assigned.copies
    for place, draws in stored.rows_by_place(chosen, batch).items():
        copies[place] += len(draws)
    is_candidate = assigned.is_in("train") & assigned.is_used()
    copies = np.where(is_candidate, copies, assigned.copies)
    is_left_out = is_candidate & (copies == 0)
    drops = dict.fromkeys(np.flatnonzero(is_left_out).tolist(), _NOT_IN_SAMPLE)
    outcome = editing.apply(chosen_copies.step, drops, batch, spool_folder=None)  # type: ignore[arg-type]
    if funnel:
        funnel.count(chosen_copies.step, outcome)
    return outcome.kept, dataclasses.replace(assigned, copies=copies.tolist()).only(~is_left_out)


def drop_unused(batch: AssignedBatch, counts: Counts) -> AssignedBatch:
    """Returns the documents that are written at least once, and counts the rest as dropped."""
    if unused := batch.copies.count(0):
        counts.drop(SAMPLED_OUT, unused)
        return batch.only(batch.is_used())
    return batch
