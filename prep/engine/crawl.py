"""The first stage of a build from a long list: each file is probed only as it is read and stored.

Once all are stored, their true sizes and versions are known. The build then goes on just as if it
had asked for those first, and finds its reading done. So the order of events shapes no byte.

A file that an earlier run stored is not read again. It is asked for its version after the others
have been read, and the rest of the build reads it anew only if that has changed.
"""

import dataclasses
import os
from collections.abc import Sequence
from typing import Any

from prep import display, storage
from prep.config import Config
from prep.curation import storing
from prep.curation.curator import Curator
from prep.curation.reading import CorpusUnit
from prep.dataset.manifest import Manifest
from prep.engine import cache, first_look, front, provenance, space
from prep.options import cluster
from prep.runners.keys import key_of
from prep.runners.task import Result, Runner, Task, alone
from prep.runners.workspace import Workspace
from prep.sources import listed_files, units
from prep.sources.discovery import Corpus
from prep.sources.files import File
from prep.storage import pacing
from prep.storage.entry import Entry
from prep.storage.pacing import Pace
from prep.tokenizers.base import Tokenizer
from prep.urls import Url

_FOLDER = key_of("crawl")  # Named as a build's own scratch folder is, and removed with it.
_USUAL_ID_BYTES = 2
_REQUESTS_PER_FILE = 2  # A probe and a read.


def with_store(config: Config, scratch_root: str) -> Config:
    """With a cache in scratch space, unless it has one. A build's own folder goes by content."""
    if config.cache_dir is not None:
        return config
    return dataclasses.replace(config, cache_dir=f"{scratch_root}/{_FOLDER}")


def pace_of(config: Config, scratch_root: str) -> Pace:
    """A cluster takes turns through its scratch folder. In a bucket, its jobs divide the rate."""
    rate = pacing.requests_per_second()
    if config.runner == "local":
        return Pace(None, rate)
    if not storage.is_remote(scratch_root):
        return Pace(f"{scratch_root}/{_FOLDER}", rate)
    return Pace(None, rate / (cluster.parse(config.cluster).jobs if config.cluster else 1))


def least_seconds(corpus: Corpus) -> float:
    """How long the requests for its files on the web take, at the rate that is allowed."""
    rate = pacing.requests_per_second()
    on_the_web = sum(isinstance(file.entry.path, Url) for file in corpus.files)
    return _REQUESTS_PER_FILE * on_the_web / rate if rate else 0


def provisional_plan(
    config: Config, curator: Curator, corpus: Corpus, excluded: Corpus | None, runner: Runner
) -> tuple[front.Plan, dict[str, Any]]:
    """`provenance.planned`, with nothing said of the corpus but how many files it has."""
    stand_in = dataclasses.replace(corpus, files=[File(Entry(os.devnull, 0), "")])
    uncached = dataclasses.replace(config, cache_dir=None)
    plan, inputs = provenance.planned(uncached, curator, stand_in, excluded, runner, progress=False)
    plan = plan._replace(config=config, corpus=corpus, contents=())
    return plan, inputs | {"files": len(corpus.files)}


def assuming_same_files(inputs: dict[str, Any], old: Manifest) -> dict[str, Any]:
    """Provisional inputs, with the files taken to be an old dataset's if they are as many."""
    is_as_many = inputs["files"] == old.inputs["files"]
    return inputs | {
        "fingerprint": old.inputs["fingerprint"] if is_as_many else "",
        "listed": old.inputs["listed"],
    }


def stored(
    plan: front.Plan,
    tokenizer: Tokenizer | None,
    scratch_root: str,
    out: str,
    runner: Runner,
    progress: bool,
) -> Corpus:
    """Stores the files that have not been probed, and returns the corpus with their true entries.

    Args:
      plan: A provisional one.
      tokenizer: To check early for <unk>; None if there is none yet.
      scratch_root: The build's.
      out: The dataset's folder.
      runner: Runs a task for each file.
      progress: Whether to show bars.
    """
    config, files = with_store(plan.config, scratch_root), plan.corpus.files
    work, store = f"{scratch_root}/{_FOLDER}", cache.folder_of(config)
    assert store
    space.check(plan, _USUAL_ID_BYTES, work if plan.config.cache_dir else store, out)
    workspace = Workspace(work, runner, progress)
    selector, shared, _ = front.prepared(plan._replace(config=config), workspace)
    curator = selector.curator.only(selector.curator.leading_kinds)

    pace = pace_of(config, scratch_root)
    tasks: dict[str, Task] = {}
    paths: dict[str, str] = {}
    stored_before = 0
    for file in (file for file in files if file.entry.is_estimate):
        name = storing.task_name(_key_of(curator, file))
        if f"{name}.json" in shared.workspace.found:
            stored_before += 1
            continue
        task = shared.workspace.task(name, _probe_and_store, curator, file, store, pace)
        tasks[task.marker_path], paths[task.marker_path] = task, file.entry.path
    if not stored_before:
        fair = tokenizer if first_look.can_foresee(selector.curator) else None
        first_look.check(runner, selector, config.max_unknown, _first_files(files), fair)

    entries: dict[str, Entry] = {}
    total = len(tasks) + stored_before
    with display.progress_bar(
        "Reading", total, " files", shown=progress, done=stored_before
    ) as bar:
        for task, result in runner.run(list(tasks.values())):
            path = paths[task.marker_path]
            entries[path] = Entry(path, *result["entry"])
            bar.update(1)
    return listed_files.probed_corpus(plan.corpus, progress, entries)


def _key_of(curator: Curator, file: File) -> str:
    """Of its address, and of how it is read. An estimate must not show, since samples differ."""
    entry = Entry(file.entry.path, 1)
    unit = units.whole(file._replace(entry=entry))
    return key_of(storage.content_id(entry), storing.part_keys(curator, unit, [0]))


def _first_files(files: Sequence[File]) -> list[CorpusUnit]:
    """The units for a first look. Each file costs requests, so one stands for its whole unit."""

    def shortened(unit: units.Unit) -> units.Unit:
        first = unit.files[0]
        if len(unit.files) == 1 or not first.entry.is_estimate:
            return unit
        return dataclasses.replace(unit, files=[first], end=first.entry.size)

    return [CorpusUnit(shortened(unit)) for unit in units.plan(files)]


def _probe_and_store(curator: Curator, file: File, folder: str, pace: Pace) -> Result:
    """The task. Its result is also that of a task of the store's own."""
    with pacing.sharing(pace):
        file = listed_files.probed(file)
        entry, unit = file.entry, units.whole(file)
        contents = [provenance.content_digest(entry.size, storage.content_id(entry) or "")]
        parts = range(len(list(unit.parts)))
        result = storing.store_parts(curator, unit, parts, contents, folder, alone)
    return result | {"entry": entry[1:]}
