"""Opens a build: its runner, its inputs and its folder, and whether there is work to do."""

import contextlib
import functools
import logging
import os

from prep import _core, storage
from prep.config import Config
from prep.config.settings import (
    out_of,
    record_format_of,
    settings_for,
    sources_of,
    stored_settings,
    tokenizers_of,
)
from prep.curation import benchmarks
from prep.curation.curator import Curator, curator_for
from prep.dataset import advice, tfds_metadata
from prep.dataset.manifest import Manifest, stored_in
from prep.dataset.reader import DatasetReader
from prep.dataset.writer import DatasetWriter
from prep.engine import defaults, export, front, provenance, run, scatter, space
from prep.engine.provenance import Recipe
from prep.errors import UsageError, system_failures
from prep.records.names import SENTENCEPIECE, TFRECORD
from prep.rows import array_masking
from prep.rows.mask_settings import MaskSettings
from prep.runners import resources
from prep.runners.local import LocalRunner
from prep.runners.task import Runner
from prep.runners.workspace import Workspace
from prep.sources import tfds
from prep.sources.discovery import DiscoverySettings, discover
from prep.tokenizers import compatibility, loading
from prep.tokenizers.base import Tokenizer

_LARGE_INPUT_BYTES = 20_000_000  # From here on, a missing core costs more than a few seconds.

log = logging.getLogger("prep")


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
    config = defaults.fitted(config, given)
    holds_documents, curator = record_format_of(config).holds_documents, curator_for(config)
    with contextlib.closing(_runner(config, curator, given)) as runner:
        chosen = None
        if given:
            runner.warm_up(functools.partial(scatter.warm_up, given.data))
            chosen = run.choose(given, config, trained=False)
            compatibility.check(record_format_of(config), given.label, chosen.description)
        _say_what_it_suits(config)
        corpus = discover(settings_for(DiscoverySettings, config))
        excluded = benchmarks.excluded_corpus(config)
        with writer:
            plan, inputs = provenance.planned(config, curator, corpus, excluded, progress)
            recipe = Recipe(stored_settings(config), inputs, chosen.description if chosen else None)
            if writer.was_finished and not config.overwrite:
                _require_same_recipe(writer.folder, recipe)
            if writer.holds_dataset and not config.overwrite:
                manifest = _whole_dataset(writer.folder)
            else:
                if given:
                    writer.begin(given.file_name, given.data)
                else:
                    writer.begin(None if holds_documents else SENTENCEPIECE, None)
                workspace = Workspace(f"{scratch_root}/{recipe.fingerprint}", runner, progress)
                if workspace.found:
                    log.info("Resuming from the work in %s.", workspace.folder)
                if holds_documents:
                    manifest, files = export.make(plan, recipe, workspace, writer)
                else:
                    _warn_if_slow(inputs["size"])
                    manifest, files = run.make(plan, recipe, chosen, workspace, writer)
                writer.commit(manifest, files | tfds_metadata.files(manifest, identity))
            runner.close()
            space.remove_scratch(scratch_root)
    return manifest


def _require_same_recipe(folder: str, recipe: Recipe) -> None:
    differences = "; ".join(recipe.differences(stored_in(folder)))
    if differences:
        raise UsageError(
            f"{folder} holds another dataset: {differences}. "
            "Use another folder, or set --overwrite to replace it."
        )


def _whole_dataset(folder: str) -> Manifest:
    """The folder's manifest, once every file has been read and matched."""
    dataset = DatasetReader(folder)
    dataset.require_complete(deep=True)
    log.info("%s is up to date.", folder)
    return dataset.manifest


def _say_what_it_suits(config: Config) -> None:
    record_format = record_format_of(config)
    if record_format.is_causal or record_format.holds_documents:
        return
    if not record_format.holds_text:
        settings_for(MaskSettings, config).warn_of_cap()
    if config.file_format != TFRECORD:
        log.info("BigBird's own loader reads only TFRecords, not %s.", config.file_format)


def _given_tokenizer(config: Config) -> Tokenizer | None:
    names = tokenizers_of(config)
    if len(names) > 1:
        raise UsageError("A dataset has one tokenizer. Compare several with `prep stats`.")
    if names and config.vocab_size:
        raise UsageError("vocab_size is for training a vocabulary. Drop it, or drop tokenizer.")
    return loading.load(names[0]) if names else None


def _runner(config: Config, curator: Curator, given: Tokenizer | None) -> Runner:
    limits = settings_for(resources.Limits, config)
    tensorflow = array_masking.needs_tensorflow(record_format_of(config))
    if config.runner == "beam":
        from prep.runners.beam import BeamRunner

        runner = BeamRunner(config.beam_options, resources.beam_workers(limits, tensorflow))
        sources = (*sources_of(config), *sources_of(config, "exclude"))
        paths = [source.path for source in sources]
        paths = [tfds.folder_of(path) if path.startswith("tfds://") else path for path in paths]
        folders = (os.fspath(folder or "") for folder in (config.work_dir, config.cache_dir))
        runner.require_reachable([*paths, out_of(config), *folders])
        return runner
    if config.beam_options:
        raise UsageError("beam_options needs --runner beam.")
    budget = resources.budget(
        limits,
        tokenizer_bytes=len(given.data) if given else 0,
        trains=given is None and not record_format_of(config).holds_documents,
        tensorflow=tensorflow,
        held_bytes=front.worker_bytes(config, curator),
    )
    return LocalRunner(budget)


def _warn_if_slow(input_bytes: int) -> None:
    if input_bytes >= _LARGE_INPUT_BYTES and not _core.is_switched_off() and _core.fault():
        log.warning("The compiled core would be several times faster, but %s.", _core.fault())
