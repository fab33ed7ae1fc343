"""Works out from a recipe's steps which fields have limits, and which the steps add."""

import sys
from collections.abc import Sequence

from prep.corpus.fields import RENAMED
from prep.corpus.profile.stored_profile import StepLimit
from prep.engine.clean.profile import DropRule, ProfilePlan
from prep.engine.clean.recipe import RecipeStep
from prep.steps.conditions.where import Where
from prep.steps.quality.steps import Quality, Signals


def plan_profile(steps: Sequence[RecipeStep]) -> ProfilePlan | None:
    """Returns what a build's profile collects, or None if there is no step and so no profile."""
    if not steps:
        return None
    limits: dict[str, dict[StepLimit, None]] = {}  # The inner dicts are ordered sets.
    compared, added, drop_rules, lacks_signals = set[str](), list[str](), {}, False
    with_signals = {
        source
        for recipe_step in steps
        if recipe_step.kind is Signals
        for source in recipe_step.by_source
    }
    for place, recipe_step in enumerate(steps):
        for source, step in recipe_step.by_source.items():
            added += recipe_step.new_fields[source]
            later_fields = [
                name
                for later_step in steps[place + 1 :]
                for name in later_step.new_fields.get(source, ())
            ]
            drop_rules[recipe_step.name, source] = DropRule(
                tuple(later_fields), isinstance(step, Quality)
            )
            if isinstance(step, Quality) and source not in with_signals:
                lacks_signals = True
                continue
            for field, operator, value in step.limits:
                if isinstance(step, Where):
                    field = RENAMED + field if field in later_fields else field
                    compared.add(field)
                finite = max(-sys.float_info.max, min(float(value), sys.float_info.max))
                limits.setdefault(field, {})[StepLimit(recipe_step.name, operator, finite)] = None
    return ProfilePlan(
        {field: tuple(field_limits) for field, field_limits in limits.items()},
        tuple(sorted(compared)),
        tuple(dict.fromkeys(added)),
        drop_rules,
        lacks_signals,
    )
