"""Opens a build: its runner, its inputs and its folder, and whether there is work to do."""

import contextlib
import functools
import logging
import os
from collections.abc import Callable
from typing import Any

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
from prep.engine import cache, crawl, defaults, export, front, provenance, run, scatter, space
from prep.engine.provenance import Recipe
from prep.engine.site import Site
from prep.errors import UsageError, system_failures
from prep.options import cluster
from prep.records.names import SENTENCEPIECE, TFRECORD
from prep.rows import array_masking
from prep.rows.mask_settings import MaskSettings
from prep.runners import checksums, resources
from prep.runners.local import LocalRunner
from prep.runners.task import ClusterRunner, Runner
from prep.runners.workspace import Workspace
from prep.sources import listed_files, tfds
from prep.sources.discovery import DiscoverySettings, discover
from prep.storage import pacing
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
    out = storage.absolute(out_of(config))
    DatasetWriter.require_folder(out)
    work_dir = None if config.work_dir is None else os.fspath(config.work_dir)
    scratch_root = space.scratch_root(out, work_dir, is_one_machine=config.runner == "local")
    given = given_tokenizer(config)
    config = defaults.fitted(config, given)
    holds_documents, curator = record_format_of(config).holds_documents, curator_for(config)
    site = Site()
    with (
        contextlib.closing(_runner(config, curator, given, site)) as runner,
        pacing.sharing(crawl.pace_of(config, scratch_root)),
    ):
        chosen = None
        if given:
            runner.warm_up(functools.partial(scatter.warm_up, given.data))
            chosen = run.choose(given, config, trained=False)
            compatibility.check(record_format_of(config), given.label, chosen.description)
        _say_what_it_suits(config)
        corpus = discover(settings_for(DiscoverySettings, config))
        excluded = benchmarks.excluded_corpus(config)
        writer = DatasetWriter(out, functools.partial(checksums.of_files, runner))
        with writer, contextlib.ExitStack() as on_cluster:
            if isinstance(runner, ClusterRunner):
                folders = {
                    "work_dir": scratch_root,
                    "out": writer.staging,
                    "cache_dir": cache.folder_of(config),
                }
                on_cluster.enter_context(site.described(folders, [corpus, excluded], curator))
                on_cluster.enter_context(runner)
            crawl_store = None
            if listed_files.has_estimates(corpus):
                plan, inputs = crawl.provisional_plan(config, curator, corpus, excluded, runner)
                require_room(writer, config, inputs, chosen)
                if config.overwrite or not writer.was_finished:
                    writer.begin(*_vocabulary_file(config, given))
                    crawl_store = crawl.store_of(config, scratch_root)
                    plan = plan._replace(crawl_store=crawl_store)
                    corpus = crawl.stored(plan, given, scratch_root, out, runner, progress)
                excluded = plan.excluded
            plan, inputs = provenance.planned(config, curator, corpus, excluded, runner, progress)
            plan = plan._replace(crawl_store=crawl_store)
            recipe = Recipe(stored_settings(config), inputs, chosen.description if chosen else None)
            if writer.was_finished and not config.overwrite:
                require_same_recipe(writer.folder, recipe)
            if writer.holds_dataset and not config.overwrite:
                manifest = _whole_dataset(writer.folder)
            else:
                writer.begin(*_vocabulary_file(config, given))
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
            on_cluster.close()
            space.remove_scratch(scratch_root)
    return manifest


def require_room(
    writer: DatasetWriter,
    config: Config,
    provisional_inputs: dict[str, Any],
    chosen: run.ChosenTokenizer | None,
) -> None:
    """Refuses a folder that is in the way, as far as that shows before the inputs are probed."""
    if writer.was_finished and not config.overwrite:
        inputs = crawl.assuming_same_files(provisional_inputs, stored_in(writer.folder))
        description = chosen.description if chosen else None
        require_same_recipe(writer.folder, Recipe(stored_settings(config), inputs, description))
    writer.require_room(*_vocabulary_file(config, chosen.tokenizer if chosen else None))


def _vocabulary_file(config: Config, given: Tokenizer | None) -> tuple[str | None, bytes | None]:
    """Its name, if the dataset has one, and its bytes, unless it is yet to be trained."""
    if given:
        return given.file_name, given.data
    return None if record_format_of(config).holds_documents else SENTENCEPIECE, None


def require_same_recipe(folder: str, recipe: Recipe) -> None:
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


def given_tokenizer(config: Config) -> Tokenizer | None:
    names = tokenizers_of(config)
    if len(names) > 1:
        raise UsageError("A dataset has one tokenizer. Compare several with `prep stats`.")
    if names and config.vocab_size:
        raise UsageError("vocab_size is for training a vocabulary. Drop it, or drop tokenizer.")
    return loading.load(names[0]) if names else None


def budget_for(
    config: Config, curator: Curator, given: Tokenizer | None
) -> Callable[[resources.Limits], resources.WorkerLimits]:
    """What gives the processes that fit in a machine's limits."""
    return functools.partial(
        resources.fit_workers,
        tokenizer_bytes=len(given.data) if given else 0,
        trains=given is None and not record_format_of(config).holds_documents,
        tensorflow=array_masking.needs_tensorflow(record_format_of(config)),
        held_bytes=front.worker_bytes(config, curator),
    )


def _runner(config: Config, curator: Curator, given: Tokenizer | None, site: Site) -> Runner:
    limits, budget = settings_for(resources.Limits, config), budget_for(config, curator, given)
    if config.runner == "beam":
        tensorflow = array_masking.needs_tensorflow(record_format_of(config))
        return _beam_runner(config, resources.beam_workers(limits, tensorflow))
    if config.runner == "dask":
        return _dask_runner(config, budget, site)
    return LocalRunner(budget(limits))


def _beam_runner(config: Config, workers: int) -> Runner:
    from prep.runners.beam import BeamRunner

    runner = BeamRunner(config.beam_options, workers)
    paths = [source.path for source in (*sources_of(config), *sources_of(config, "exclude"))]
    paths = [tfds.folder_of(path) if path.startswith("tfds://") else path for path in paths]
    folders = (os.fspath(folder or "") for folder in (config.work_dir, config.cache_dir))
    runner.require_reachable([*paths, out_of(config), *folders])
    return runner


def _dask_runner(
    config: Config, budget: Callable[[resources.Limits], resources.WorkerLimits], site: Site
) -> Runner:
    try:
        from prep.runners.dask import DaskRunner, RunningCluster
        from prep.runners.job_cluster import JobCluster
    except ImportError:
        raise UsageError(
            "The runner dask needs the extra `cluster`: pip install '.[cluster]'."
        ) from None
    if config.scheduler:
        return DaskRunner(RunningCluster(config.scheduler), budget, site.check)
    jobs = JobCluster(cluster.parse(config.cluster), storage.absolute(out_of(config)))
    return DaskRunner(jobs, budget, site.check)


def _warn_if_slow(input_bytes: int) -> None:
    if input_bytes >= _LARGE_INPUT_BYTES and not _core.is_switched_off() and _core.fault():
        log.warning("The compiled core would be several times faster, but %s.", _core.fault())
