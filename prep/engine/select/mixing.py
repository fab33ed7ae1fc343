"""The mixture: each source's share, each language's size, and the weights of `temperature`."""

import dataclasses
import logging
import os
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from prep.config import Config
from prep.config.settings import sources_of
from prep.corpus.funnel import Funnel
from prep.corpus.store.tables import PassResult
from prep.counts import Counts
from prep.dataset import funnel_report
from prep.display import listed
from prep.engine.clean.stored import CorpusUnit
from prep.engine.select.splits import Selector, assigned_batches
from prep.errors import UsageError
from prep.hints import HOW_TO_GET_LANGUAGES
from prep.inputs.files import File
from prep.inputs.find.discovery import names_of_shares
from prep.runners.passes import Passes
from prep.serialise import from_plain
from prep.steps.classifiers import language

# Tasks count in whole thousandths of a byte, so that sums do not depend on the tasks' order.
_PARTS_PER_BYTE = 1000
# A group with less than a row of text, and less than this share of all, is most likely a mistyped
# label. Its copies could teach nothing but their own words.
_TINY_SHARE = 0.001
_BYTES_PER_TOKEN = 4

log = logging.getLogger("prep")


@dataclasses.dataclass(frozen=True)
class MixSettings:
    """The options that decide the weights of languages."""

    temperature: float
    max_repeats: int
    max_encoder_length: int


class TextSizes(NamedTuple):
    """Bytes of training text, times the sources' own weights: by group, and by share."""

    groups: dict[str, float]
    shares: dict[str, float]


def source_shares(config: Config) -> dict[str, float]:
    """Returns each source's share of the tokens, by name. They add up to 1, or there are none.

    The sources that have no share divide the rest, under the name ''.
    """
    sources = sources_of(config)
    shares: dict[str, float] = {}
    names = names_of_shares(sources)
    for source in sources:
        if source in names:
            shares[names[source]] = shares.get(names[source], 0) + (source.share or 0)
    if shares and any(source.takes_leftover_share for source in sources):
        shares[""] = 1 - sum(shares.values())
    return {name: share / sum(shares.values()) for name, share in sorted(shares.items())}


def _measure_unit(stem: str, unit: CorpusUnit, selector: Selector) -> PassResult:
    """Measures one unit's weighted training text, by group and by share."""
    funnel = Funnel()
    groups: Counter[str] = Counter()
    shares: Counter[str] = Counter()
    for batch in assigned_batches(selector, unit, funnel):
        training = batch.only(batch.is_in("train"))
        sizes = np.rint(_PARTS_PER_BYTE * training.documents.sizes() * training.weights)
        for origin, size in training.documents.origins.totals(sizes.astype(np.int64)):
            groups[origin.group] += size
            shares[origin.file.share_name] += size
    return (), {"groups": groups, "shares": shares, "counts": funnel.to_plain()["counts"]}


def measure_text(selector: Selector, units: Sequence[CorpusUnit], passes: Passes) -> TextSizes:
    """Adds up the training text in one pass. Raises `DataError` if the steps dropped it all."""
    unweighted = dataclasses.replace(selector, group_weights={}, share_weights={})
    counts = Counts()
    totals: dict[str, Counter[str]] = {name: Counter() for name in TextSizes._fields}

    def add(note: dict[str, Any]) -> None:
        nonlocal counts
        counts += from_plain(Counts, note["counts"])
        for name, total in totals.items():
            total.update(note[name])

    passes.over_units("census", "Measuring", _measure_unit, units, unweighted, take=add)
    funnel_report.require_some_kept(counts)
    return TextSizes(
        *(
            {name: size / _PARTS_PER_BYTE for name, size in sorted(total.items()) if size}
            for total in totals.values()
        )
    )


def group_weights(
    sizes: Mapping[str, float], temperature: float, limits: Mapping[str, float]
) -> dict[str, float]:
    """Returns weights that give each group a share in proportion to size ** (1 / temperature).

    The total stays as it was: {'en': 900, 'sw': 100} at 2 -> {'en': 0.83, 'sw': 2.5}. What a limit
    takes from one group goes to the others: with 2 as that of 'sw', {'en': 0.89, 'sw': 2}.

    Args:
      sizes: The size of each group.
      temperature: At least 1.
      limits: The highest weight of each group; at least 1.
    """
    powers = {group: size ** (1 / temperature) for group, size in sizes.items()}
    weights: dict[str, float] = {}
    while len(weights) < len(sizes):
        uncapped = [group for group in sizes if group not in weights]
        taken = sum(sizes[group] * weight for group, weight in weights.items())
        to_share = sum(sizes.values()) - taken
        scale = to_share / sum(powers[group] for group in uncapped)
        wanted = {group: scale * powers[group] / sizes[group] for group in uncapped}
        capped = {group: limits[group] for group in uncapped if wanted[group] > limits[group]}
        weights |= capped or wanted
    return weights


def _other_spellings(sizes: Mapping[str, float]) -> list[str]:
    """Returns the groups that respell a larger one: {'en-us': 9, 'EN_US': 1} -> ['EN_US']."""
    seen, others = set(), []
    for group in sorted(sizes, key=lambda group: -sizes[group]):
        spelling = group.casefold().replace("_", "-")
        if spelling in seen:
            others.append(group)
        seen.add(spelling)
    return others


def require_languages(config: Config, files: Sequence[File]) -> None:
    """Refuses a `temperature` for several languages that would all count as one."""
    if config.temperature == 1 or config.language_field:
        return
    groups, folders = set(), set()
    for file in (file for file in files if file.split == "train"):
        groups.add(file.group)
        folders.add(os.path.dirname(file.name))
        if len(groups) > 1:
            return
    if config.language and ("," in config.language or config.language.lower() == language.ALL):
        raise UsageError(
            "temperature would find only one language. To balance those that --language "
            f"identifies, set --language_field {language.FIELD}."
        )
    if len(folders) > 1:
        raise UsageError(f"temperature would find only one language. {HOW_TO_GET_LANGUAGES}")


def apply_temperature(
    selector: Selector, settings: MixSettings, units: Sequence[CorpusUnit], passes: Passes
) -> Selector:
    """Returns the selector with the weight that `temperature` gives each group."""
    if settings.temperature == 1:
        return selector
    weights = temperature_weights(measure_text(selector, units, passes).groups, settings)
    return dataclasses.replace(selector, group_weights=weights)


def temperature_weights(sizes: Mapping[str, float], settings: MixSettings) -> dict[str, float]:
    """Returns each group's weight under `temperature`. Warns of groups whose weight is capped."""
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
    capped = [
        group
        for group in sizes
        if group not in not_repeated and weights[group] == settings.max_repeats
    ]
    if capped:
        log.warning(
            "These languages reach %d, the limit of max_repeats, and so get less than "
            "temperature asks: %s. Check their spelling, or lower --temperature.",
            settings.max_repeats,
            listed(capped),
        )
    return weights
