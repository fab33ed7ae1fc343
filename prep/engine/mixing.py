"""The size of each language, and the weights that `temperature` makes of it."""

import dataclasses
import logging
import os
from collections import Counter
from collections.abc import Mapping, Sequence

from prep.config import Config
from prep.counts import Counts
from prep.display import listed
from prep.engine import documents
from prep.engine.job import Job
from prep.errors import UsageError
from prep.hints import HOW_TO_GET_LANGUAGES
from prep.runners.task import Result
from prep.runners.workspace import Workspace
from prep.sources.files import File
from prep.sources.units import Unit

# Tasks count in whole thousandths of a byte, so that the order in which they end cannot show.
_PARTS_PER_BYTE = 1000
# A group with less than a row of text, and less than this share of all, is most likely a mistyped
# label. Its copies could teach nothing but their own words.
_TINY_SHARE = 0.001
_BYTES_PER_TOKEN = 4

log = logging.getLogger("prep")


@dataclasses.dataclass(frozen=True)
class MixSettings:
    """The options of these names."""

    temperature: float
    max_repeats: int
    max_encoder_length: int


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
        workspace.task(
            f"census-{unit.index}", _census, job, unit, size=unit.size, made_from=job.made_from
        )
        for unit in units
    ]
    total: Counter[str] = Counter()
    for _, result in workspace.complete("Measuring", tasks):
        total.update(result["sizes"])
    return {group: size / _PARTS_PER_BYTE for group, size in sorted(total.items()) if size}


def group_weights(
    sizes: Mapping[str, float], temperature: float, limits: Mapping[str, float]
) -> dict[str, float]:
    """Weights that give each group a share in proportion to size ** (1 / temperature).

    The total stays as it was: {'en': 900, 'sw': 100} at 2 -> {'en': 0.83, 'sw': 2.5}. What a limit
    takes from one group goes to the others: with 2 as that of 'sw', {'en': 0.89, 'sw': 2}.

    Args:
      sizes: Of each group.
      temperature: At least 1.
      limits: The highest weight of each group; at least 1.
    """
    tempered = {group: size ** (1 / temperature) for group, size in sizes.items()}
    weights: dict[str, float] = {}
    while len(weights) < len(sizes):
        free = [group for group in sizes if group not in weights]
        to_share = sum(sizes.values()) - sum(sizes[group] * own for group, own in weights.items())
        scale = to_share / sum(tempered[group] for group in free)
        wanted = {group: scale * tempered[group] / sizes[group] for group in free}
        limited = {group: limits[group] for group in free if wanted[group] > limits[group]}
        weights |= limited or wanted
    return weights


def _other_spellings(sizes: Mapping[str, float]) -> list[str]:
    """{'en-us': 9, 'EN_US': 1, 'de': 1} -> ['EN_US']."""
    seen, others = set(), []
    for group in sorted(sizes, key=lambda group: -sizes[group]):
        spelling = group.casefold().replace("_", "-")
        if spelling in seen:
            others.append(group)
        seen.add(spelling)
    return others


def require_languages(config: Config, files: Sequence[File]) -> None:
    """Refuses a `temperature` for one folder of folders, which would count as one language."""
    if config.temperature == 1 or config.language_field:
        return
    groups, folders = set(), set()
    for file in (file for file in files if file.split == "train"):
        groups.add(file.group)
        folders.add(os.path.dirname(file.name))
        if len(groups) > 1:
            return
    if len(folders) > 1:
        raise UsageError(f"temperature would find only one language. {HOW_TO_GET_LANGUAGES}")


def balanced(job: Job, settings: MixSettings, units: Sequence[Unit], workspace: Workspace) -> Job:
    """The job with each group's weight. Unless `temperature` is 1, this reads all the input."""
    if settings.temperature == 1:
        return job
    sizes = group_sizes(job, units, workspace)
    if len(sizes) < 2:
        log.warning("temperature does nothing: all text is one language.")
    row_bytes = _BYTES_PER_TOKEN * settings.max_encoder_length
    tiny_bytes = min(row_bytes, _TINY_SHARE * sum(sizes.values()))
    tiny = [group for group, size in sizes.items() if size < tiny_bytes]
    misspelt = [group for group in _other_spellings(sizes) if sizes[group] >= tiny_bytes]
    not_repeated = dict.fromkeys(tiny + misspelt, 1)
    limits = dict.fromkeys(sizes, settings.max_repeats) | not_repeated
    weights = group_weights(sizes, settings.temperature, limits)
    if tiny:
        log.warning(
            "temperature does not repeat these languages, which have less than a row of text: %s. "
            "Check their spelling.",
            listed(tiny),
        )
    if misspelt:
        log.warning(
            "temperature does not repeat these languages, which are larger ones spelt otherwise: "
            "%s. Spell each one way.",
            listed(misspelt),
        )
    limited = [
        group
        for group in sizes
        if group not in not_repeated and weights[group] == settings.max_repeats
    ]
    if limited:
        log.warning(
            "These languages reach %d, the limit of max_repeats, and so get less than "
            "temperature asks: %s. Check their spelling, or lower --temperature.",
            settings.max_repeats,
            listed(limited),
        )
    return _with_group_weights(job, weights)
