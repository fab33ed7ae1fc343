"""The stages of a build, in order: curate, mix, train, budget, scatter, gather."""

import dataclasses
import functools
import itertools
import logging
from collections import defaultdict
from typing import Any, NamedTuple

from prep import storage
from prep.config import Config
from prep.config.settings import settings_for
from prep.counts import Counts
from prep.curation import transform
from prep.curation.settings import CurationSettings
from prep.dataset import advice, companions, trace
from prep.dataset.manifest import Manifest, Shard
from prep.dataset.writer import DatasetWriter
from prep.display import listed
from prep.engine import (
    accounts,
    budget,
    curating,
    first_look,
    mixing,
    sampling,
    space,
    stages,
)
from prep.engine.accounts import Contents
from prep.engine.job import job_for
from prep.engine.provenance import Recipe
from prep.errors import DataError
from prep.records import names
from prep.runners import scratch
from prep.runners.workspace import Workspace
from prep.sources import units
from prep.sources.discovery import Corpus, no_configs
from prep.sources.files import File
from prep.sources.layouts.resolver import HUB_DATASET
from prep.tokenizers import loading, markers
from prep.tokenizers.base import Tokenizer
from prep.tokenizers.vocabulary import Vocabulary
from prep.transforms import array_masking

_MAX_REPORTED_GROUPS = 1000  # More files than this are not worth a line each in the manifest.
_USUAL_ID_BYTES = 2

log = logging.getLogger("prep")


class Plan(NamedTuple):
    """What is to be built: the options, the inputs, those of `exclude`, and how to curate."""

    config: Config
    corpus: Corpus
    excluded: Corpus | None
    curation: CurationSettings


class ChosenTokenizer(NamedTuple):
    tokenizer: Tokenizer
    vocabulary: Vocabulary
    description: dict[str, Any]


def choose(tokenizer: Tokenizer, config: Config, trained: bool) -> ChosenTokenizer:
    special_ids = None
    if config.objective == "causal":
        special_ids = markers.causal_ids(tokenizer, config.bos_token, config.eos_token)
    vocabulary = tokenizer.vocabulary(special_ids)
    return ChosenTokenizer(tokenizer, vocabulary, tokenizer.description(vocabulary, trained))


def make(
    plan: Plan,
    recipe: Recipe,
    chosen: ChosenTokenizer | None,
    workspace: Workspace,
    writer: DatasetWriter,
) -> tuple[Manifest, dict[str, bytes]]:
    """Adds the shards to the writer. Returns the manifest, and the other files that it lists.

    Args:
      plan: What to build.
      recipe: The same, as the manifest has it.
      chosen: None to train a vocabulary.
      workspace: Runs the tasks.
      writer: It has begun.
    """
    config, corpus = plan.config, plan.corpus
    if workspace.found:
        log.info("Resuming from the work in %s.", workspace.folder)
    reports_groups = bool(config.language_field) or _has_a_few_groups(corpus)
    job = job_for(config, workspace.folder, plan.curation, reports_groups)
    id_bytes = chosen.vocabulary.dtype.itemsize if chosen else _USUAL_ID_BYTES
    space.check(job, corpus.files, id_bytes, writer.folder)
    planned = units.plan(corpus.files)
    mixing.require_languages(config, corpus.files)
    first_look.check(job, planned, chosen.tokenizer if chosen else None, config.max_unknown)

    is_read_again = config.temperature != 1 or chosen is None or bool(config.max_tokens)
    job, counts, examples = curating.curate(job, planned, plan.excluded, workspace, is_read_again)
    job = mixing.balanced(job, settings_for(mixing.MixSettings, config), planned, workspace)
    if chosen is None:
        model, _ = sampling.train_vocabulary(job, config.vocab_size, planned, workspace)
        trained = loading.parse(model, "The trained vocabulary")
        chosen = choose(trained, config, trained=True)
    tokenizer, vocabulary, description = chosen
    trace_masker = functools.partial(array_masking.warm_up, job.mask, job.random_seed, vocabulary)
    workspace.runner.warm_up(trace_masker, tensorflow=True)
    tokenizer_file = scratch.write(f"{job.work}/{tokenizer.file_name}", tokenizer.data)
    budgeted = None
    if config.max_tokens:
        budgeted = budget.within_budget(job, planned, tokenizer_file, vocabulary, workspace)
        job, counts.tokens_before_budget = budgeted.job, budgeted.tokens_before

    scattered = stages.scatter_all(job, planned, tokenizer_file, vocabulary, workspace)
    scattered.ledger.documents_dropped += counts.dropped.total()
    counts += scattered.counts
    counts += corpus.counts
    counts.steps = list(job.curation.steps)
    examples += scattered.examples
    _check_what_was_read(corpus, counts)
    if advice.unknown_share(counts) > config.max_unknown:
        raise first_look.too_much_unknown(counts, config.max_unknown)
    if budgeted and counts.tokens["train"] != budgeted.tokens:
        if config.transform:
            raise transform.not_repeatable()
        raise _imbalance(["train has other tokens than were chosen for max_tokens"], workspace)

    runs = {split: stages.few_whole_runs(split, scattered, workspace) for split in scattered.runs}
    spilled = stages.Spilled(job, vocabulary, runs, counts, scattered.ledger)
    splits, others = _gather(spilled, workspace, writer)
    manifest = Manifest(recipe.settings, recipe.inputs, description, counts, splits)

    files = {names.TRACE_INDEX: trace.index_of(scattered.line_counts, examples)}
    files |= companions.for_datasets(manifest)
    for_transformers = companions.for_transformers(manifest, tokenizer)
    if writer.may_write(for_transformers):  # The user's own may lie beside a borrowed vocabulary.
        files |= for_transformers
    else:
        log.warning(
            "%s has a %s of yours, so ours is not written, and AutoTokenizer may not open this "
            "dataset's tokenizer there.",
            writer.folder,
            " or ".join(for_transformers),
        )
    others += itertools.starmap(Shard.of, files.items())
    manifest = dataclasses.replace(
        manifest,
        traces=[file for file in others if names.is_trace(file.name)],
        extras=[file for file in others if names.is_extra(file.name)],
    )
    return manifest, files | {tokenizer.file_name: tokenizer.data}


def _has_a_few_groups(corpus: Corpus) -> bool:
    groups = set()
    for file in corpus.files:
        if file.entry.size:
            groups.add(file.group)
        if len(groups) > _MAX_REPORTED_GROUPS:
            return False
    return len(groups) > 1


def _is_meant_for_training(file: File) -> bool:
    return file.split == "train" and not (file.chosen and file.chosen.hub_split)


def _check_what_was_read(corpus: Corpus, counts: Counts) -> None:
    for file in corpus.files:
        if not storage.is_remote(file.entry.path):  # Tasks check only what they read, and when.
            storage.require_unchanged(file.entry)
    if corpus.awaits_configs and not counts.layouts[HUB_DATASET]:
        raise no_configs("these archives")
    curating.require_some_kept(counts)
    if not counts.records:
        paths = listed((file.entry.path for file in corpus.files), 3)
        losses = (counts.dropped + counts.passed_over).items()
        reasons = "; ".join(f"{count:,} x {reason}" for reason, count in losses)
        detail = f" ({reasons})" if reasons else ""
        raise DataError(f"{paths}: no text was found{detail}. Check it, and --text_field.")
    if "train" not in counts.records and any(map(_is_meant_for_training, corpus.files)):
        raise DataError(
            "No document is left for training: all were held out, sampled out or dropped. Pass "
            "--test_fraction 0, or --documents line if each line is a document."
        )


def _gather(
    spilled: stages.Spilled, workspace: Workspace, writer: DatasetWriter
) -> tuple[dict[str, list[Shard]], list[Shard]]:
    """Adds the shards and the files beside them to the writer, and checks the accounts."""
    shard_names = stages.shard_names(spilled)
    all_names = [name for own in shard_names.values() for name in own]
    other_names = [other for name in all_names for other in names.beside(name)]
    writer.reserve([*all_names, *other_names])
    # Beam's workers can write straight to the destination.
    folder = writer.staging if storage.is_remote(workspace.folder) else workspace.folder
    delivered = set()

    def is_intact(shard: Shard) -> bool:
        if writer.holds(shard):
            delivered.add(shard)
            return True
        return folder == workspace.folder and workspace.holds(shard.name, shard.crc32c)

    files = {}
    written: dict[str, Contents] = defaultdict(Contents)
    for own_files, contents in stages.gather_all(spilled, workspace, folder, is_intact):
        split, _ = names.split_and_place(own_files[0].name)
        written[split] += contents
        for file in own_files:
            files[file.name] = file
            if folder == workspace.folder and file not in delivered:
                writer.add(file, functools.partial(_deliver, f"{folder}/{file.name}"))

    holds_text = spilled.job.record_format.holds_text
    faults = list(accounts.imbalances(spilled.counts, spilled.ledger, written, holds_text))
    if faults:
        raise _imbalance(faults, workspace)
    splits = {split: [files[name] for name in own] for split, own in shard_names.items()}
    return splits, [files[name] for name in other_names]


def _imbalance(faults: list[str], workspace: Workspace) -> DataError:
    """It removes the work, of which some must be wrong."""
    storage.remove_tree(workspace.folder)
    return DataError(
        f"The accounts do not balance: {'; '.join(faults)}. No dataset was written. Run the "
        "same command again; if this comes back, it is a fault in pretrain-prep."
    )


def _deliver(scratch_path: str, path: str) -> None:
    try:
        storage.move(scratch_path, path)
    except FileNotFoundError:
        raise scratch.damaged(scratch_path) from None
