"""Wires a build together: plan, scatter, gather, commit."""

import contextlib
import functools
import logging
import os
from collections import defaultdict
from typing import Any, NamedTuple

from prep import _core, storage
from prep.config import Config
from prep.config.settings import (
    out_of,
    record_format_of,
    settings_for,
    stored_settings,
    tokenizers_of,
)
from prep.counts import Counts
from prep.dataset import advice, tfds_metadata
from prep.dataset.manifest import Manifest, Shard
from prep.dataset.writer import DatasetWriter
from prep.display import listed
from prep.engine import (
    accounts,
    mixing,
    offline_masking,
    provenance,
    sampling,
    scatter,
    space,
    stages,
    up_to_date,
)
from prep.engine.accounts import Contents
from prep.engine.job import job_for
from prep.engine.provenance import Recipe
from prep.errors import DataError, PrepError, UsageError, system_failures
from prep.runners import resources, scratch
from prep.runners.local import LocalRunner
from prep.runners.task import Runner
from prep.runners.workspace import Workspace
from prep.sources import units
from prep.sources.discovery import Corpus, DiscoverySettings, discover
from prep.sources.files import File
from prep.tokenizers import compatibility, loading
from prep.tokenizers.base import Tokenizer
from prep.tokenizers.vocabulary import Vocabulary
from prep.transforms.mask_settings import MaskSettings

_MAX_REPORTED_GROUPS = 1000  # More files than this are not worth a line each in the manifest.
_USUAL_ID_BYTES = 2
_LARGE_INPUT_BYTES = 20_000_000  # From here on, a missing core costs more than a few seconds.

log = logging.getLogger("prep")


class _ChosenTokenizer(NamedTuple):
    tokenizer: Tokenizer
    vocabulary: Vocabulary
    description: dict[str, Any]


def _choose(tokenizer: Tokenizer, trained: bool) -> _ChosenTokenizer:
    vocabulary = tokenizer.vocabulary()
    return _ChosenTokenizer(tokenizer, vocabulary, tokenizer.description(vocabulary, trained))


def build(config: Config, *, progress: bool = False) -> Manifest:
    """Builds the dataset at `config.out`, or resumes its build, and returns its manifest.

    If that very dataset is there already, it is kept.

    Args:
      config: What to build.
      progress: Whether to show bars on stderr.

    Raises:
      UsageError: The settings are wrong, or another dataset is in the way.
      DataError: The input, the machine or a service failed. Finished work is kept.
    """
    manifest = build_as(config, tfds_metadata.Identity(), progress)
    advice.log_warnings(manifest)
    return manifest


@system_failures()
def build_as(config: Config, identity: tfds_metadata.Identity, progress: bool) -> Manifest:
    """`build`, under a TFDS name of the caller's, who also says what the manifest warns of."""
    writer = DatasetWriter(storage.absolute(out_of(config)))
    work_dir = None if config.work_dir is None else os.fspath(config.work_dir)
    scratch_root = space.scratch_root(writer.folder, work_dir, uses_beam=config.runner == "beam")
    given = _given_tokenizer(config)
    with contextlib.closing(_runner(config, given)) as runner:
        chosen = None
        if given:
            runner.warm_up(None, tensorflow=True)  # It takes seconds to load, if it is needed.
            runner.warm_up(functools.partial(scatter.warm_up, given.data), tensorflow=False)
            chosen = _choose(given, trained=False)
            compatibility.check(record_format_of(config), given.label, chosen.description)
        if not record_format_of(config).holds_text:
            settings_for(MaskSettings, config).warn_of_cap()
        try:
            corpus = discover(settings_for(DiscoverySettings, config))
        except PrepError as error:
            if config.overwrite or not up_to_date.is_from_first_release(
                writer.folder, config, str(error)
            ):
                raise
            return up_to_date.whole_dataset(writer.folder)
        with writer:
            inputs = provenance.describe_inputs(corpus, config, progress)
            recipe = Recipe(stored_settings(config), inputs, chosen.description if chosen else None)
            if writer.was_finished and not config.overwrite:
                up_to_date.require_same_recipe(writer.folder, recipe, config)
            if writer.holds_dataset and not config.overwrite:
                manifest = up_to_date.whole_dataset(writer.folder)
            else:
                writer.begin(given)
                _warn_if_slow(inputs["size"])
                workspace = Workspace(f"{scratch_root}/{recipe.fingerprint}", runner, progress)
                chosen, spilled = _scatter(config, corpus, chosen, workspace, writer)
                splits = _gather(spilled, workspace, writer)
                manifest = Manifest(
                    recipe.settings, inputs, chosen.description, spilled.counts, splits
                )
                files = {chosen.tokenizer.file_name: chosen.tokenizer.data}
                writer.commit(manifest, files | tfds_metadata.files(manifest, identity))
            runner.close()
            space.remove_scratch(scratch_root)
    return manifest


def _given_tokenizer(config: Config) -> Tokenizer | None:
    names = tokenizers_of(config)
    if len(names) > 1:
        raise UsageError("A dataset has one tokenizer. Compare several with `prep stats`.")
    if names and config.vocab_size:
        raise UsageError("vocab_size is for training a vocabulary. Drop it, or drop tokenizer.")
    return loading.load(names[0]) if names else None


def _runner(config: Config, given: Tokenizer | None) -> Runner:
    limits = settings_for(resources.Limits, config)
    tensorflow = offline_masking.needs_tensorflow(record_format_of(config))
    if config.runner == "beam":
        from prep.runners.beam import BeamRunner

        return BeamRunner(config.beam_options, resources.beam_workers(limits, tensorflow))
    if config.beam_options:
        raise UsageError("beam_options needs --runner beam.")
    budget = resources.budget(
        limits,
        tokenizer_bytes=len(given.data) if given else 0,
        trains=given is None,
        tensorflow=tensorflow,
    )
    return LocalRunner(budget)


def _warn_if_slow(input_bytes: int) -> None:
    if input_bytes >= _LARGE_INPUT_BYTES and not _core.is_switched_off() and _core.fault():
        log.warning("The compiled core would be several times faster, but %s.", _core.fault())


def _scatter(
    config: Config,
    corpus: Corpus,
    chosen: _ChosenTokenizer | None,
    workspace: Workspace,
    writer: DatasetWriter,
) -> tuple[_ChosenTokenizer, stages.Spilled]:
    """Trains a vocabulary if none was chosen, and turns the corpus into sorted runs."""
    if workspace.found:
        log.info("Resuming from the work in %s.", workspace.folder)
    reports_groups = bool(config.language_field) or _has_a_few_groups(corpus)
    job = job_for(config, workspace.folder, reports_groups)
    id_bytes = chosen.vocabulary.dtype.itemsize if chosen else _USUAL_ID_BYTES
    space.check(job, corpus.files, id_bytes, writer.folder)

    planned = units.plan(corpus.files)
    job = mixing.balanced(job, settings_for(mixing.MixSettings, config), planned, workspace)
    if chosen is None:
        model, _ = sampling.train_vocabulary(job, config.vocab_size, planned, workspace)
        chosen = _choose(loading.parse(model, "The trained vocabulary"), trained=True)
    tokenizer, vocabulary, _ = chosen
    trace_masker = functools.partial(offline_masking.warm_up, job.mask, job.random_seed, vocabulary)
    workspace.runner.warm_up(trace_masker, tensorflow=True)
    tokenizer_file = scratch.write(f"{job.work}/{tokenizer.file_name}", tokenizer.data)

    scattered = stages.scatter_all(job, planned, tokenizer_file, vocabulary, workspace)
    counts = scattered.counts
    counts += corpus.counts
    _check_what_was_read(corpus, counts)
    runs = {split: stages.few_whole_runs(split, scattered, workspace) for split in scattered.runs}
    return chosen, stages.Spilled(job, vocabulary, runs, counts, scattered.ledger)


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
    if not counts.records:
        paths = listed((file.entry.path for file in corpus.files), 3)
        losses = (counts.dropped + counts.passed_over).items()
        reasons = "; ".join(f"{count:,} x {reason}" for reason, count in losses)
        detail = f" ({reasons})" if reasons else ""
        raise DataError(f"{paths}: no text was found{detail}. Check it, and --text_field.")
    if "train" not in counts.records and any(map(_is_meant_for_training, corpus.files)):
        raise DataError(
            "No document is left for training: all were held out or sampled out. Pass "
            "--test_fraction 0, or --documents line if each line is a document."
        )


def _gather(
    spilled: stages.Spilled, workspace: Workspace, writer: DatasetWriter
) -> dict[str, list[Shard]]:
    """Writes the shards, adds them to the writer, and checks the accounts."""
    shard_names = stages.shard_names(spilled)
    writer.reserve(name for own in shard_names.values() for name in own)
    # Beam's workers can write straight to the destination.
    folder = writer.arrivals if storage.is_remote(workspace.folder) else workspace.folder
    delivered = set()

    def is_intact(shard: Shard) -> bool:
        if writer.holds(shard):
            delivered.add(shard.name)
            return True
        return folder == workspace.folder and workspace.holds(shard.name, shard.crc32c)

    shards = {}
    written: dict[str, Contents] = defaultdict(Contents)
    for shard, contents in stages.gather_all(spilled, workspace, folder, is_intact):
        shards[shard.name] = shard
        written[shard.name.partition(".")[0]] += contents
        if folder == workspace.folder and shard.name not in delivered:
            writer.add(shard, functools.partial(_deliver, f"{folder}/{shard.name}"))

    holds_text = spilled.job.record_format.holds_text
    faults = list(accounts.imbalances(spilled.counts, spilled.ledger, written, holds_text))
    if faults:
        storage.remove_tree(workspace.folder)
        raise DataError(
            f"The accounts do not balance: {'; '.join(faults)}. No dataset was written. Run the "
            "same command again; if this comes back, it is a fault in pretrain-prep."
        )
    return {split: [shards[name] for name in own] for split, own in shard_names.items()}


def _deliver(scratch_path: str, path: str) -> None:
    try:
        storage.move(scratch_path, path)
    except FileNotFoundError:
        raise scratch.damaged(scratch_path) from None
