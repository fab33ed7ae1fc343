"""The size of each language, and the weights that `temperature` makes of it."""

from collections import Counter
from collections.abc import Mapping, Sequence

from prep.counts import Counts
from prep.engine import documents
from prep.engine.job import Job
from prep.engine.workspace import Workspace
from prep.runners.task import Receipt
from prep.sources.units import Unit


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
