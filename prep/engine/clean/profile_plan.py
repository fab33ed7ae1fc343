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
    """Returns None if there is no step, since such a build collects nothing."""
    if not steps:
        return None
    limits: dict[str, dict[StepLimit, None]] = {}  # The inner dicts are ordered sets.
    compared, added, drop_rules, lacks_signals = set[str](), list[str](), {}, False
    with_signals = {source for step in steps if step.kind is Signals for source in step.by_source}
    for place, step in enumerate(steps):
        for source, stage in step.by_source.items():
            added += step.new_fields[source]
            later = [
                name for each in steps[place + 1 :] for name in each.new_fields.get(source, ())
            ]
            drop_rules[step.name, source] = DropRule(tuple(later), isinstance(stage, Quality))
            if isinstance(stage, Quality) and source not in with_signals:
                lacks_signals = True
                continue
            for field, operator, value in stage.limits:
                if isinstance(stage, Where):
                    field = RENAMED + field if field in later else field
                    compared.add(field)
                finite = max(-sys.float_info.max, min(float(value), sys.float_info.max))
                limits.setdefault(field, {})[StepLimit(step.name, operator, finite)] = None
    return ProfilePlan(
        {field: tuple(found) for field, found in limits.items()},
        tuple(sorted(compared)),
        tuple(dict.fromkeys(added)),
        drop_rules,
        lacks_signals,
    )
