"""The first stage of a build from a long list: each file is probed only as it is read and stored.

Once all are stored, their true sizes and versions are known. The build then goes on just as if it
had asked for those first, and finds its reading done. So the output is the same either way.

A file that an earlier run stored is not read again. It is asked for its version after the others
have been read, and the rest of the build reads it anew only if that has changed.
"""

import dataclasses
import itertools
import math
from collections.abc import Iterable, Iterator, Sequence

from prep import display, storage
from prep.engine.checks import first_look
from prep.engine.clean import storing
from prep.engine.clean.recipe import Recipe
from prep.engine.clean.stored import CorpusUnit
from prep.engine.job import cache, provenance, runner_choice, space
from prep.engine.job.plan import Plan
from prep.engine.job.preparing import prepare_steps
from prep.engine.select.splits import Selector
from prep.inputs import units
from prep.inputs.database import SeenKeys
from prep.inputs.files import File
from prep.inputs.find import file_table, listed_files
from prep.inputs.find.discovery import InputFiles
from prep.runners.keys import hash_key, product_key
from prep.runners.task import Result, Runner, Task, without_helpers
from prep.runners.workspace import Workspace
from prep.storage import pacing
from prep.storage.entry import Entry
from prep.storage.pacing import Pace
from prep.urls import Url

_REQUESTS_PER_FILE = 2  # A probe and a read.
_STAND_INS = 1000  # The files that represent a long list in the checks before any reading.


def min_request_seconds(inputs: InputFiles) -> float:
    """Returns the time that the requests for the web inputs take at the allowed rate."""
    rate = pacing.requests_per_second()
    web_files = sum(isinstance(file.entry.path, Url) for file in inputs.files)
    return _REQUESTS_PER_FILE * web_files / rate if rate else 0


def read_into_store(
    plan: Plan, scratch_root: str, out: str, runner: Runner, progress: bool
) -> Plan:
    """Probes and stores each unprobed file. Returns the plan with their true sizes and versions.

    Args:
      plan: The job, in which some input files have only estimated sizes.
      scratch_root: The folder that holds the build's scratch folders.
      out: The dataset's folder.
      runner: Runs a task for each file.
      progress: Whether to show bars.
    """
    config, files, work_folder = (
        plan.config,
        plan.inputs.files,
        f"{scratch_root}/{space.CRAWL_FOLDER}",
    )
    # Not the build's own scratch folder, whose name depends on what the crawl finds.
    store = cache.cache_folder(config) or f"{work_folder}/{product_key()}"
    plan, _ = provenance.fingerprint_all_but_corpus(plan._replace(crawl_store=store), runner)
    stand_ins = file_table.from_files(_stand_in_files(files, math.ceil(len(files) / _STAND_INS)))
    space.check(
        plan._replace(inputs=dataclasses.replace(plan.inputs, files=stand_ins)), work_folder, out
    )

    selector, store_passes, _ = prepare_steps(plan, Workspace(work_folder, runner, progress))
    recipe, workspace = (
        selector.recipe.with_only_steps(selector.recipe.leading_steps),
        store_passes.workspace,
    )
    first_tasks = itertools.islice(_unprobed_by_task_name(files, recipe), _STAND_INS)
    is_resumed = any(_is_done(name, workspace) for name, _ in first_tasks)
    if not is_resumed:
        _take_first_look(plan, selector, stand_ins, runner)

    entries, started = listed_files.KnownEntries(), SeenKeys()
    pace = runner_choice.request_pace(config, scratch_root)
    total = len(files) - sum(not file.entry.is_estimate for file in stand_ins)
    with display.progress_bar("Reading", total, " files", shown=progress) as bar:

        def tasks() -> Iterator[Task]:
            for name, file in _unprobed_by_task_name(files, recipe):
                # Two sources that read a file in the same way share its task.
                if not _is_done(name, workspace) and started.add(name):
                    yield workspace.task(name, _probe_and_store, file, recipe, store, pace)
                else:
                    bar.update(1)

        for task, result in runner.run(tasks()):
            file = task.arguments[0]
            entries.add(Entry(file.entry.path, *result["entry"]))
            bar.update(1)
    return plan._replace(inputs=listed_files.probed_inputs(plan.inputs, progress, entries))


def _unprobed_by_task_name(files: Iterable[File], recipe: Recipe) -> Iterator[tuple[str, File]]:
    """Yields (task name, file) for each unprobed file. That task stores the file."""
    for file in files:
        if file.entry.is_estimate:
            yield storing.TASK_PREFIX + _task_key(recipe, file), file


def _is_done(task_name: str, workspace: Workspace) -> bool:
    return f"{task_name}.json" in workspace.existing_files


def _take_first_look(plan: Plan, selector: Selector, files: Sequence[File], runner: Runner) -> None:
    model = plan.tokenizer.model if plan.tokenizer else None
    if selector.recipe.runs_user_code:
        model = None
    first_look.check(runner, selector, plan.config.max_unknown, _units_to_sample(files), model)


def _stand_in_files(files: Iterable[File], run_length: int) -> Iterator[File]:
    """Yields one stand-in for every `run_length` unprobed files of a source.

    A stand-in is the first of those files, with the size of them all. Probed files pass unchanged.
    """
    runs: dict[object, tuple[File, int, int]] = {}  # The first file, the count and the bytes.

    def stand_in(first: File, size: int) -> File:
        return first._replace(entry=first.entry._replace(size=size))

    for file in files:
        if not file.entry.is_estimate:
            yield file
            continue
        source = file.input_name, file.group, file.split, file.weight, file.overrides
        first, count, size = runs.pop(source, (file, 0, 0))
        if count + 1 < run_length:
            runs[source] = first, count + 1, size + file.entry.size
        else:
            yield stand_in(first, size + file.entry.size)
    yield from (stand_in(first, size) for first, _, size in runs.values())


def _task_key(recipe: Recipe, file: File) -> str:
    """Returns a digest of a file's address and read options. Its guessed size is left out."""
    entry = Entry(file.entry.path, 1)  # The guess varies between runs.
    unit = units.whole_file_unit(file._replace(entry=entry))
    return hash_key(storage.content_id(entry), storing.part_keys(recipe, unit, [0]))


def _units_to_sample(files: Sequence[File]) -> list[CorpusUnit]:
    """Returns the units for a first look, each cut to one file, since a file costs requests."""

    def first_file_only(unit: units.Unit) -> units.Unit:
        first = unit.files[0]
        if len(unit.files) == 1 or not first.entry.is_estimate:
            return unit
        return dataclasses.replace(unit, files=[first], end=first.entry.size)

    return [CorpusUnit(first_file_only(unit)) for unit in units.plan_units(files)]


def _probe_and_store(file: File, recipe: Recipe, folder: str, pace: Pace) -> Result:
    """Probes and stores one file. Returns the result of `store_parts`, and the true `entry`."""
    with pacing.sharing(pace):
        file = listed_files.probe_file(file)
        entry, unit = file.entry, units.whole_file_unit(file)
        contents = [provenance.content_digest(entry.size, storage.content_id(entry) or "")]
        parts = range(len(list(unit.parts)))
        result = storing.store_parts(recipe, unit, contents, folder, parts, without_helpers)
    return result | {"entry": entry[1:]}
