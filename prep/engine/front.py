"""The front half of a build, from files to documents: read, run the steps, store, and match."""

import dataclasses
import functools
import logging
from collections import Counter
from collections.abc import Container, Sequence
from typing import NamedTuple

from prep import display, storage
from prep.config import Config
from prep.config.settings import settings_for, sources_of
from prep.corpus.funnel import Funnel
from prep.counts import Counts
from prep.curation import benchmarks, report
from prep.curation.passes import run_later_steps
from prep.curation.recipe import Overrides, Recipe
from prep.curation.stored import CorpusUnit
from prep.curation.storing import Store
from prep.display import listed
from prep.engine import cache, first_look
from prep.engine.plan import Plan
from prep.errors import DataError
from prep.runners.passes import Passes
from prep.runners.workspace import Workspace
from prep.selection import mixing
from prep.selection.splits import Selector
from prep.sources import path_lists, units
from prep.sources.discovery import Corpus, no_configs
from prep.sources.files import File
from prep.sources.layouts.resolver import HUB_DATASET
from prep.steps import personal_data
from prep.tokenizers.base import Tokenizer

_MAX_REPORTED_GROUPS = 1000  # More files than this are not worth a line each in the manifest.
_STORE_BYTES = 40 << 20  # What a worker that reads or writes the store adds.

log = logging.getLogger("prep")


class Curated(NamedTuple):
    """All that the back half needs to read the documents, and what was counted beside them."""

    selector: Selector
    units: Sequence[CorpusUnit]
    counts: Counts


def needs_store(config: Config, recipe: Recipe) -> bool:
    """False where one read takes each document from its file to its tokens."""
    is_read_again = not config.tokenizer or config.temperature != 1 or config.max_tokens
    has_list = any(path_lists.is_list(source.path) for source in sources_of(config))
    is_kept = config.cache_dir or config.keep_dropped or has_list
    return bool(is_read_again or mixing.source_shares(config) or recipe.later_steps or is_kept)


def worker_bytes(config: Config, recipe: Recipe) -> int:
    """What the front half adds to each worker."""
    return recipe.memory_bytes + (_STORE_BYTES if needs_store(config, recipe) else 0)


def passes_in(workspace: Workspace) -> Passes:
    return Passes(workspace, None if storage.is_remote(workspace.folder) else workspace.folder)


def prepared(plan: Plan, workspace: Workspace) -> tuple[Selector, Passes, Counts]:
    """Readies the steps. Returns them, the passes that run where the store is, and any counts."""
    config, passes = plan.config, passes_in(workspace)
    mixing.require_languages(config, plan.corpus.files)
    cache_folder = plan.store_folder
    shared = Passes(workspace.shared(cache_folder), passes.local_folder) if cache_folder else passes
    read = dataclasses.replace(plan.recipe.read, spool_folder=passes.local_folder)
    recipe = dataclasses.replace(plan.recipe, read=read).mapped(lambda step: step.prepared(shared))
    counts = Counts()
    for name, corpus in plan.excluded.items():
        key = plan.excluded_keys[name]
        recipe = benchmarks.with_index(recipe, name, corpus, key, shared, counts)
    selector = settings_for(
        Selector, config, recipe=recipe, group_weights={}, share_weights={}, sample=None
    )
    return selector, shared, counts


def curate(
    plan: Plan, workspace: Workspace, tokenizer: Tokenizer | None, is_stored: bool
) -> Curated:
    """Runs all that comes before the choice of a vocabulary or a sample.

    Args:
      plan: What to build.
      workspace: The build's own.
      tokenizer: To check early for <unk>; None if there is none yet.
      is_stored: If False, no document is read yet, and the units are read by whoever takes them.
    """
    config, passes = plan.config, passes_in(workspace)
    selector, shared, counts = prepared(plan, workspace)
    recipe, cache_folder = selector.recipe, cache.folder_of(config)

    planned = units.plan(plan.corpus.files)
    store = Store(recipe, plan.contents, shared.workspace) if is_stored else None
    if store:
        store.check(planned)
    lacking = [unit for unit in planned if not store or store.lacks(unit)]
    unread = [CorpusUnit(unit, key=f"unread-{unit.index}") for unit in lacking]
    is_fair_sample = len(unread) == len(planned) and first_look.can_foresee(recipe)
    look = functools.partial(first_look.check, workspace.runner, selector, config.max_unknown)
    look(unread, tokenizer if is_fair_sample else None)
    found: Sequence[CorpusUnit] = unread
    if store:
        found = run_later_steps(recipe, store.stored(planned), shared, counts, bool(cache_folder))
        if tokenizer and not is_fair_sample:
            look(found, tokenizer)
    if cache_folder:
        size = sum(entry.size for entry in storage.listing(cache_folder))
        log.info("The cache in %s takes %s.", display.printable(cache_folder), display.size(size))

    selector = mixing.balanced(selector, settings_for(mixing.MixSettings, config), found, passes)
    counts += plan.corpus.counts
    return Curated(selector, found, counts)


def reports_groups(plan: Plan) -> bool:
    """Whether the manifest gets the figures of each language or source."""
    groups = set()
    for file in () if plan.config.language_field else plan.corpus.files:
        if file.entry.size:
            groups.add(file.group)
        if len(groups) > _MAX_REPORTED_GROUPS:
            return False
    return bool(plan.config.language_field) or len(groups) > 1


def step_names(selector: Selector) -> list[str]:
    """The rows of the funnel."""
    names = [step.name for step in selector.recipe.steps]
    return [*names, selector.sample.step] if selector.sample else names


def reported(funnel: Funnel, selector: Selector, by_group: bool) -> Counts:
    """Returns what the manifest gets of a unit's funnel, once that is seen to balance.

    It also masks the funnel's examples, if `pii` came too late to do so.
    """
    counts = funnel.counts
    if selector.recipe.masks_late:
        personal_data.mask_examples(funnel.examples)
    if not step_names(selector):  # So that a cache does not show.
        return dataclasses.replace(counts, documents_in=Counter(), bytes_in=0)
    if fault := funnel.imbalance():
        raise DataError(
            f"The accounts do not balance: {fault}. No dataset was written. This is a fault in "
            "pretrain-prep."
        )
    return counts if by_group else counts.with_one_funnel()


def _is_meant_for_training(file: File) -> bool:
    return file.split == "train" and not (file.chosen and file.chosen.hub_split)


def check_what_was_read(plan: Plan, counts: Counts) -> None:
    """Raises if an input changed meanwhile, or if nothing is left to train on."""
    corpus = plan.corpus
    in_use = set()  # An input may have lost all its files to narrower ones.
    for file in corpus.files:
        in_use.add(file.overrides)
        if not storage.is_remote(file.entry.path):  # Tasks check only what they read, and when.
            storage.require_unchanged(file.entry)
    if corpus.awaits_configs and not counts.layouts[HUB_DATASET]:
        raise no_configs("these archives")
    require_fields(plan.recipe, counts, sources=in_use)
    counts.judged_fields.clear()
    report.require_some_kept(counts)
    if not counts.records:
        raise no_text(corpus, counts)
    if "train" not in counts.records and any(map(_is_meant_for_training, corpus.files)):
        raise DataError(
            "No document is left for training: all were held out, sampled out or dropped. Pass "
            "--test_fraction 0, or --documents line if each line is a document."
        )


def require_fields(
    recipe: Recipe,
    counts: Counts,
    is_whole: bool = True,
    sources: Container[Overrides] | None = None,
) -> None:
    """Raises for a field that a step goes by, and that no record had.

    Args:
      recipe: The steps.
      counts: What they noted.
      is_whole: Whether those are of the whole input. Each source must then have the field.
      sources: Those that have any files; None for all.
    """
    if not (counts.documents_in or counts.records):  # That there is no text is the true cause.
        return
    for step in recipe.steps:
        for source, stage in step.by_source.items():
            if sources is None or source in sources:
                stage.require_fields(counts, is_whole)


def no_text(corpus: Corpus, counts: Counts) -> DataError:
    paths = listed((file.entry.path for file in corpus.files), 3)
    losses = (counts.dropped + counts.passed_over).items()
    reasons = "; ".join(f"{count:,} x {reason}" for reason, count in losses)
    detail = f" ({reasons})" if reasons else ""
    return DataError(f"{paths}: no text was found{detail}. Check it, and --text_field.")
