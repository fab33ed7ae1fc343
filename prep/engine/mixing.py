"""The size of each language, and the weights that `temperature` makes of it."""

import dataclasses
import logging
from collections import Counter
from collections.abc import Mapping, Sequence

from prep.config import Config
from prep.counts import Counts
from prep.engine import documents
from prep.engine.job import Job
from prep.runners.task import Receipt
from prep.runners.workspace import Workspace
from prep.sources.units import Unit

_MOST_GROUPS = 1000  # More files than this are not worth a line each in the manifest.


def _census(job: Job, unit: Unit) -> Receipt:
    sizes: Counter[str] = Counter()
    for document in documents.read(job, unit, Counts()):
        if document.split == "train":
            sizes[document.group] += round(1000 * document.size * document.weight)
    return sizes


def sizes(job: Job, units: Sequence[Unit], workspace: Workspace) -> dict[str, float]:
    """Bytes of training text in each group, times the sources' own weights.

    Tasks count in whole thousandths, so that the order in which they finish cannot show.
    """
    plain = Job(job.config, job.work)
    tasks = [workspace.task(f"census-{u.index}", _census, plain, u, size=u.size) for u in units]
    total: Counter[str] = Counter()
    for _, receipt in workspace.complete("Measuring", tasks):
        total.update(receipt)
    return {group: size / 1000 for group, size in sorted(total.items()) if size}


def balance(sizes: Mapping[str, float], temperature: float) -> dict[str, float]:
    """Weights that give each group a share in proportion to size ** (1 / temperature).

    The total stays as it was: {'en': 900, 'sw': 100} at 2 -> {'en': 0.83, 'sw': 2.5}.
    """
    tempered = {group: size ** (1 / temperature) for group, size in sizes.items()}
    scale = sum(sizes.values()) / (sum(tempered.values()) or 1)
    return {group: scale * tempered[group] / size for group, size in sizes.items()}


def job_for(config: Config, units: Sequence[Unit], workspace: Workspace) -> Job:
    """The job, with its languages balanced if the config asks for that."""
    groups = len({part.file.group for unit in units for part in unit.parts})
    job = Job(
        dataclasses.replace(config, inputs=()),  # They can be many, and each task gets a copy.
        workspace.folder,
        report_groups=bool(config.language_field) or 1 < groups <= _MOST_GROUPS,
    )
    if config.temperature == 1:
        return job
    measured = sizes(job, units, workspace)
    if len(measured) < 2:
        logging.getLogger("prep").warning("temperature does nothing: all text is one language.")
    return dataclasses.replace(job, balance=balance(measured, config.temperature))
