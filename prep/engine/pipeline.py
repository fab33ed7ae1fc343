"""Wires a build together: plan, scatter, gather, finish."""

import contextlib
import dataclasses
import functools
import logging
import os
from collections.abc import Iterator
from typing import Any

from prep import storage
from prep.config.options import Config, out_of, settings_of, tokenizers_of
from prep.counts import Counts
from prep.dataset import tfds_metadata
from prep.dataset.manifest import Manifest, Shard
from prep.dataset.reader import Dataset
from prep.dataset.writer import Destination
from prep.display import some
from prep.engine import gather, mixing, provenance, sampling, space, stages
from prep.engine.provenance import Recipe
from prep.errors import DataError, UsageError, system_failures
from prep.runners import resources
from prep.runners.local import LocalRunner
from prep.runners.task import Runner
from prep.runners.workspace import Workspace
from prep.sources import discovery, units
from prep.sources.discovery import Corpus
from prep.tokenizers import compatibility, loading
from prep.tokenizers.base import Tokenizer
from prep.tokenizers.vocabulary import Vocabulary

log = logging.getLogger("prep")


@dataclasses.dataclass(frozen=True)
class _Chosen:
    tokenizer: Tokenizer
    vocabulary: Vocabulary
    described: dict[str, Any]

    @staticmethod
    def of(tokenizer: Tokenizer, trained: bool) -> "_Chosen":
        vocabulary = tokenizer.vocabulary()
        return _Chosen(tokenizer, vocabulary, tokenizer.description(vocabulary, trained))


def build(config: Config, *, progress: bool = False) -> Manifest:
    """Builds the dataset at `config.out`, or resumes its build, and returns its manifest.

    If that very dataset is there already, it is kept. `progress` shows bars on stderr.

    Raises:
      UsageError: The settings are wrong, or another dataset is in the way.
      DataError: The input, the machine or a service failed. Finished work is kept.
    """
    return build_as(config, tfds_metadata.Identity(), progress)


@system_failures()
def build_as(config: Config, identity: tfds_metadata.Identity, progress: bool) -> Manifest:
    """`build`, under a TFDS name of the caller's."""
    destination = Destination(storage.absolute(out_of(config)))
    root = space.scratch_root(config, destination.folder)
    given = _given_tokenizer(config)
    with _runner(config, given) as runner:
        chosen = None
        if given:
            runner.warm_up()  # TensorFlow takes seconds to load, so it starts before all else.
            chosen = _Chosen.of(given, trained=False)
            compatibility.check(config, given.label, chosen.described)
        if config.format != "text":
            length, probability = config.max_encoder_length, config.masked_lm_prob
            compatibility.warn_of_cap(length, config.predictions, probability)
        corpus = discovery.discover(config)
        with destination:
            inputs = provenance.describe_inputs(corpus, config, progress)
            recipe = Recipe(settings_of(config), inputs, chosen.described if chosen else None)
            manifest = _reusable(destination, recipe, config.overwrite)
            if manifest is None:
                destination.begin(given)
                workspace = Workspace(f"{root}/{recipe.fingerprint}", runner, progress)
                chosen, spilled = _spill(config, corpus, chosen, workspace, destination)
                shards = _write_shards(spilled, workspace, destination)
                manifest = Manifest(
                    recipe.settings, inputs, chosen.described, spilled.counts, shards
                )
                files = {chosen.tokenizer.file_name: chosen.tokenizer.data}
                destination.commit(manifest, files | tfds_metadata.files(manifest, identity))
            runner.close()
            storage.remove_tree(root)
            destination.finish()
    return manifest


def _given_tokenizer(config: Config) -> Tokenizer | None:
    names = tokenizers_of(config)
    if len(names) > 1:
        raise UsageError("A dataset has one tokenizer. Compare several with `prep stats`.")
    if names and config.vocab_size:
        raise UsageError("vocab_size is for training a vocabulary. Drop it, or drop tokenizer.")
    return loading.load(names[0]) if names else None


@contextlib.contextmanager
def _runner(config: Config, given: Tokenizer | None) -> Iterator[Runner]:
    runner: Runner
    if config.runner == "beam":
        from prep.runners.beam import BeamRunner

        runner = BeamRunner(config.beam_options, resources.beam_workers(config))
    elif config.beam_options:
        raise UsageError("beam_options needs --runner beam.")
    else:
        size = len(given.data) if given else 0
        masks = gather.needs_tensorflow(config)
        runner = LocalRunner(resources.budget(config, size, trains=not given, tensorflow=masks))
    with contextlib.closing(runner):
        yield runner


def _reusable(destination: Destination, recipe: Recipe, overwrite: bool) -> Manifest | None:
    old = destination.old
    if old is None or overwrite:
        return None
    if differences := list(recipe.differences(old)):
        raise UsageError(
            f"{destination.folder} holds another dataset: {'; '.join(differences)}. "
            "Use another folder, or set --overwrite to replace it."
        )
    Dataset(destination.folder).require_whole(old.shards)
    log.info("%s is up to date.", destination.folder)
    return old


def _spill(
    config: Config,
    corpus: Corpus,
    chosen: _Chosen | None,
    workspace: Workspace,
    destination: Destination,
) -> tuple[_Chosen, stages.Spilled]:
    """Trains a vocabulary if none was chosen, and turns the corpus into sorted runs."""
    if workspace.found:
        log.info("Resuming from the work in %s.", workspace.folder)
    id_bytes = chosen.vocabulary.dtype.itemsize if chosen else 2
    space.check(
        config, corpus.files, id_bytes, workspace.folder, destination.folder, not destination.direct
    )
    planned = units.plan(corpus.files)
    job = mixing.job_for(config, planned, workspace)
    if chosen is None:
        model, _ = sampling.train_vocabulary(job, planned, workspace)
        chosen = _Chosen.of(loading.parse(model, "The trained vocabulary"), trained=True)
    tokenizer, vocabulary = chosen.tokenizer, chosen.vocabulary
    workspace.runner.warm_up(functools.partial(gather.warm_up, job.config, vocabulary))
    storage.write(copy := f"{job.work}/{tokenizer.file_name}", tokenizer.data)

    runs, counts = stages.scatter_all(job, planned, copy, vocabulary, workspace)
    counts += corpus.counts
    _check_read(corpus, counts, workspace)
    runs = {split: stages.merge_all(split, own, workspace) for split, own in runs.items()}
    return chosen, stages.Spilled(job, vocabulary, runs, counts)


def _check_read(corpus: Corpus, counts: Counts, workspace: Workspace) -> None:
    if edited := provenance.edited(corpus.files):
        storage.remove_tree(workspace.folder)
        raise DataError(f"{some(edited, 3)} changed while being read. Run the command again.")
    if not counts.records:
        reasons = [f"{n:,} x {why}" for why, n in (counts.dropped + counts.passed_over).items()]
        raise DataError(
            f"{some((file.entry.path for file in corpus.files), 3)}: no text was found"
            f"{' (' + '; '.join(reasons) + ')' if reasons else ''}. Check it, and --text_field."
        )
    if "train" not in counts.records and any(file.split == "train" for file in corpus.files):
        raise DataError(
            "No document is left for training: all were held out or sampled out. Pass "
            "--test_fraction 0, or --documents line if each line is a document."
        )


def _write_shards(
    spilled: stages.Spilled, workspace: Workspace, destination: Destination
) -> dict[str, list[Shard]]:
    work = workspace.folder

    def intact(shard: Shard) -> bool:
        return workspace.holds(shard.name, shard.size) or destination.holds(shard)

    def deliver(shard: Shard) -> None:
        if os.path.exists(staged := f"{work}/{shard.name}"):
            destination.send(
                functools.partial(storage.move, staged, f"{destination.folder}/{shard.name}")
            )

    folder = work
    if storage.is_remote(work):  # Beam's workers have no disk in common to wait on.
        destination.withdraw()
        folder = destination.folder
    splits: dict[str, list[Shard]] = {split: [] for split in spilled.runs}
    waiting: list[Shard] = []
    for shard in stages.gather_all(spilled, workspace, folder, intact):
        splits[shard.name.partition(".")[0]].append(shard)
        (deliver if destination.direct else waiting.append)(shard)
    for split, shards in splits.items():
        shards.sort(key=lambda shard: shard.name)
        if sum(shard.records for shard in shards) != spilled.counts.records[split]:
            storage.remove_tree(work)
            raise DataError(f"The scratch files in {work} were damaged. Run the command again.")
    destination.withdraw()
    for shard in waiting:
        deliver(shard)
    return splits
