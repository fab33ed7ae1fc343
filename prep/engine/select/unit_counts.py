"""What a task reports of the documents that it took through the steps."""

import dataclasses
from collections import Counter

from prep.corpus.funnel import Funnel
from prep.counts import Counts
from prep.engine.select.splits import Selector
from prep.errors import DataError
from prep.steps.pii import personal_data


def reported_counts(funnel: Funnel, selector: Selector, by_group: bool) -> Counts:
    """Checks that a unit's funnel balances, and returns its counts for the manifest.

    It also masks the funnel's examples, if `pii` came too late to do so.
    """
    counts = funnel.counts
    if selector.recipe.has_late_pii:
        personal_data.mask_examples(funnel.examples)
    if not selector.step_names:  # Then the counts must be the same with or without a cache.
        return dataclasses.replace(counts, documents_in=Counter(), bytes_in=0)
    if fault := funnel.imbalance():
        raise DataError(
            f"The accounts do not balance: {fault}. No dataset was written. This is a fault in "
            "pretrain-prep."
        )
    return counts if by_group else counts.with_one_funnel()
