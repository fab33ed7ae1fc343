"""Takes a batch through one step of a recipe, which runs now or ran in an earlier pass."""

from collections.abc import Callable

from prep.corpus import editing
from prep.corpus.batches import Batch
from prep.corpus.changes import Changes
from prep.corpus.document import BadDocument
from prep.corpus.funnel import Funnel
from prep.engine.clean.recipe import Recipe, RecipeStep
from prep.inputs.read import reader
from prep.steps.base import DocumentStep, Step

FindChanges = Callable[[Step, Batch], Changes]


def run_step(stage: Step, batch: Batch) -> Changes:
    """Runs a step. An error gets the place of its document."""
    assert isinstance(stage, DocumentStep)
    try:
        return stage(batch)
    except BadDocument as bad:
        raise type(bad.error)(f"{reader.place_of(bad.document)}: {bad.error}") from bad.__cause__


def through_step(
    batch: Batch,
    step: RecipeStep,
    recipe: Recipe,
    funnel: Funnel | None,
    find_changes: FindChanges = run_step,
) -> Batch:
    """Returns the documents that a step keeps, as it leaves them. There may be none.

    Args:
      batch: It may be empty, or from a source for which the step is off.
      step: One of the recipe's.
      recipe: Says where a long document may wait.
      funnel: Counts what happens; None in a pass whose drops a later pass will count.
      find_changes: Gives the step's drops and edits.
    """
    stage = step.by_source.get(batch.overrides) if batch else None
    if stage is None:
        return batch
    for name in () if batch.is_from_export else step.new_fields[batch.overrides]:
        batch = batch.with_columns(fields=batch.fields.set_aside(name, keeps_nulls=False))
    if funnel:
        stage.note_fields(batch, funnel.counts)
    if not (changes := find_changes(stage, batch)):
        return batch
    outcome = editing.apply(step.name, changes, batch, recipe.read.spool_folder)
    if funnel:
        funnel.count(step.name, outcome)
    return outcome.kept
