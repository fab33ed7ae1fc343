"""The first stage of a build from a long list: each file is probed only as it is read and stored.

Once all are stored, their true sizes and versions are known. The build then goes on just as if it
had asked for those first, and finds its reading done. So the order of events shapes no byte.

A file that an earlier run stored is not read again. It is asked for its version after the others
have been read, and the rest of the build reads it anew only if that has changed.
"""

import dataclasses
import itertools
import math
import os
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from prep import display, storage
from prep.config import Config
from prep.curation import storing
from prep.curation.curator import Curator
from prep.curation.reading import CorpusUnit
from prep.dataset.manifest import Manifest
from prep.engine import cache, first_look, front, provenance, space
from prep.options import cluster
from prep.runners.keys import key_of, product_key
from prep.runners.task import Result, Runner, Task, alone
from prep.runners.workspace import Workspace
from prep.sources import file_table, listed_files, units
from prep.sources.database import SeenKeys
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
_STAND_INS = 1000  # For the files of long lists, in the checks that come before any reading.


def store_of(config: Config, scratch_root: str) -> str:
    """The cache, or else scratch space. Not the build's own folder, which goes by content."""
    return cache.folder_of(config) or f"{scratch_root}/{_FOLDER}/{product_key()}"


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
      plan: A provisional one, with its `crawl_store`.
      tokenizer: To check early for <unk>; None if there is none yet.
      scratch_root: The build's.
      out: The dataset's folder.
      runner: Runs a task for each file.
      progress: Whether to show bars.
    """
    config, files, store = plan.config, plan.corpus.files, plan.crawl_store
    assert store
    stand_ins = file_table.from_files(_condensed(files, math.ceil(len(files) / _STAND_INS)))
    outline = plan._replace(corpus=dataclasses.replace(plan.corpus, files=stand_ins))
    work = f"{scratch_root}/{_FOLDER}"
    space.check(outline, _USUAL_ID_BYTES, work, out)
    selector, shared, _ = front.prepared(plan, Workspace(work, runner, progress))
    curator = selector.curator.only(selector.curator.leading_kinds)
    workspace, pace = shared.workspace, pace_of(config, scratch_root)

    def named_files() -> Iterator[tuple[str, File]]:
        for file in (file for file in files if file.entry.is_estimate):
            yield storing.task_name(_key_of(curator, file)), file

    def is_stored(name: str) -> bool:
        return f"{name}.json" in workspace.found

    if not any(is_stored(name) for name, _ in itertools.islice(named_files(), _STAND_INS)):
        fair = tokenizer if first_look.can_foresee(selector.curator) else None
        first_look.check(runner, selector, config.max_unknown, _first_files(stand_ins), fair)

    entries, started = listed_files.KnownEntries(), SeenKeys()
    total = len(files) - sum(not file.entry.is_estimate for file in stand_ins)
    with display.progress_bar("Reading", total, " files", shown=progress) as bar:

        def tasks() -> Iterator[Task]:
            for name, file in named_files():
                if not is_stored(name) and started.add(name):  # Two sources may read it alike.
                    yield workspace.task(name, _probe_and_store, file, curator, store, pace)
                else:
                    bar.update(1)

        for task, result in runner.run(tasks()):
            file = task.arguments[0]
            entries.add(Entry(file.entry.path, *result["entry"]))
            bar.update(1)
    return listed_files.probed_corpus(plan.corpus, progress, entries)


def _condensed(files: Iterable[File], run_length: int) -> Iterator[File]:
    """Each run of a source's unprobed files becomes its first, with the size of them all."""
    runs: dict[object, tuple[File, int, int]] = {}  # The first file, the count and the bytes.

    def stand_in(first: File, size: int) -> File:
        return first._replace(entry=first.entry._replace(size=size))

    for file in files:
        if not file.entry.is_estimate:
            yield file
            continue
        source = file.input_name, file.group, file.split, file.weight, file.where
        first, count, size = runs.pop(source, (file, 0, 0))
        if count + 1 < run_length:
            runs[source] = first, count + 1, size + file.entry.size
        else:
            yield stand_in(first, size + file.entry.size)
    yield from (stand_in(first, size) for first, _, size in runs.values())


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


def _probe_and_store(file: File, curator: Curator, folder: str, pace: Pace) -> Result:
    """The task. Its result is also that of a task of the store's own."""
    with pacing.sharing(pace):
        file = listed_files.probed(file)
        entry, unit = file.entry, units.whole(file)
        contents = [provenance.content_digest(entry.size, storage.content_id(entry) or "")]
        parts = range(len(list(unit.parts)))
        result = storing.store_parts(curator, unit, parts, contents, folder, alone)
    return result | {"entry": entry[1:]}
