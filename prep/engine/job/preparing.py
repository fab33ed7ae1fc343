"""Readies a job's steps before any document is read: their tables, indexes and scratch space."""

import dataclasses
from typing import NamedTuple

from prep.counts import Counts
from prep.engine.clean import excluded_inputs
from prep.engine.job.plan import Plan
from prep.engine.select import mixing
from prep.engine.select.splits import Selector
from prep.runners.passes import Passes
from prep.runners.workspace import Workspace


class PreparedSteps(NamedTuple):
    """A job's steps, ready to run.

    Attributes:
      selector: The selector, with the prepared recipe.
      store_passes: Runs passes in the stored corpus's folder, which is the cache if there is one.
      counts: The number of items in each excluded input.
    """

    selector: Selector
    store_passes: Passes
    counts: Counts


def prepare_steps(plan: Plan, workspace: Workspace) -> PreparedSteps:
    """Has each step build its tables, and indexes the inputs of any `exclude`."""
    mixing.require_languages(plan.config, plan.inputs.files)
    passes, counts = Passes.in_workspace(workspace), Counts()
    if plan.store_folder:
        passes = Passes(workspace.shared(plan.store_folder), passes.local_folder)
    read_settings = dataclasses.replace(plan.recipe.read, spool_folder=passes.local_folder)
    recipe = dataclasses.replace(plan.recipe, read=read_settings).map_steps(
        lambda step: step.prepared(passes)
    )
    for name, excluded in plan.excluded.items():
        key = plan.excluded_keys[name]
        recipe = excluded_inputs.with_index(recipe, name, excluded, key, passes, counts)
    return PreparedSteps(Selector.from_config(plan.config, recipe), passes, counts)
