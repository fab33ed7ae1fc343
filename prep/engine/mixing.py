"""The size of each language, and the weights that `temperature` makes of it."""

import dataclasses
import logging
from collections import Counter
from collections.abc import Mapping, Sequence

from prep.counts import Counts
from prep.engine import documents
from prep.engine.job import Job
from prep.runners.task import Result
from prep.runners.workspace import Workspace
from prep.sources.units import Unit

# Tasks count in whole thousandths of a byte, so that the order in which they end cannot show.
_PARTS_PER_BYTE = 1000


def _census(job: Job, unit: Unit) -> Result:
    sizes: Counter[str] = Counter()
    for batch in documents.assigned_batches(job, unit, Counts()):
        for document, split, weight, _ in batch:
            if split == "train":
                sizes[document.group] += round(_PARTS_PER_BYTE * document.size() * weight)
    return {"sizes": sizes}


def _with_group_weights(job: Job, weights: Mapping[str, float]) -> Job:
    return dataclasses.replace(job, assign=dataclasses.replace(job.assign, group_weights=weights))


def group_sizes(job: Job, units: Sequence[Unit], workspace: Workspace) -> dict[str, float]:
    """Bytes of training text in each group, times the sources' own weights."""
    job = _with_group_weights(job, {})
    tasks = [
        workspace.task(f"census-{unit.index}", _census, job, unit, size=unit.size) for unit in units
    ]
    total: Counter[str] = Counter()
    for _, result in workspace.complete("Measuring", tasks):
        total.update(result["sizes"])
    return {group: size / _PARTS_PER_BYTE for group, size in sorted(total.items()) if size}


def group_weights(sizes: Mapping[str, float], temperature: float) -> dict[str, float]:
    """Weights that give each group a share in proportion to size ** (1 / temperature).

    The total stays as it was: {'en': 900, 'sw': 100} at 2 -> {'en': 0.83, 'sw': 2.5}.
    """
    if not sizes:
        return {}
    tempered = {group: size ** (1 / temperature) for group, size in sizes.items()}
    scale = sum(sizes.values()) / sum(tempered.values())
    return {group: scale * tempered[group] / size for group, size in sizes.items()}


def balanced(job: Job, temperature: float, units: Sequence[Unit], workspace: Workspace) -> Job:
    """The job with each group's weight. Unless `temperature` is 1, this reads all the input."""
    if temperature == 1:
        return job
    sizes = group_sizes(job, units, workspace)
    if len(sizes) < 2:
        logging.getLogger("prep").warning("temperature does nothing: all text is one language.")
    return _with_group_weights(job, group_weights(sizes, temperature))
