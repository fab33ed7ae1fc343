"""The shuffle's second stage: merges a split's runs until they are few enough to gather from.

A group of runs is merged by as many tasks as its size calls for, each for one range of keys.
"""

import itertools
import os
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from prep import storage
from prep.engine.shuffle import sorted_runs
from prep.engine.shuffle.merge_rounds import merge_in_rounds
from prep.engine.shuffle.sorted_runs import KeyRange, ShuffleRun
from prep.runners.task import Result, Task
from prep.runners.workspace import Workspace

_REWRITE_TITLE = "Tokenising"
_MAX_MERGE_BYTES = 256 << 20

_Chain = list[ShuffleRun]  # Runs that cover all keys between them, and do not overlap.


class RunOrigin(NamedTuple):
    """The task that wrote a run and can write it again, and the run's checksum."""

    task: Task
    checksum: str


def merge_runs(
    split: str,
    runs: list[ShuffleRun],
    origins: Mapping[str, RunOrigin],
    digest: int,
    workspace: Workspace,
) -> list[ShuffleRun]:
    """Returns runs on disk with the records of `runs`. At most `sorted_runs.MAX_RUNS` overlap.

    Args:
      split: Names the tasks and their files.
      runs: The runs that scatter wrote. An earlier attempt may have merged or lost some.
      origins: The origin of each of those runs, by its path.
      digest: The digest of the split's records, so that no merge of other records is reused.
      workspace: Runs the tasks.
    """
    rounds: list[dict[ShuffleRun, Task]] = []  # Each round's tasks, by the run that they write.

    def plan_round(groups: list[list[_Chain]]) -> list[_Chain]:
        by_group = [
            _merge_tasks(f"merge-{split}-{len(rounds)}-{index}", group, digest, workspace)
            for index, group in enumerate(groups)
        ]
        rounds.append({run: task for tasks in by_group for run, task in tasks.items()})
        return list(map(list, by_group))

    chains = merge_in_rounds([[run] for run in runs], sorted_runs.MAX_RUNS, plan_round)
    final_runs = list(itertools.chain.from_iterable(chains))
    unfinished_rounds, needed_runs = _remaining_work(rounds, final_runs, workspace)
    _rewrite_lost_runs(needed_runs, origins, workspace)
    for merges in unfinished_rounds:
        readers = Counter(run for task in merges for run in _runs_read_by(task))
        for task, _ in workspace.complete("Merging", merges):
            readers.subtract(_runs_read_by(task))
            storage.remove([run.path for run in _runs_read_by(task) if not readers[run]])
    return final_runs


def _merge_tasks(
    stem: str, group: Sequence[_Chain], digest: int, workspace: Workspace
) -> dict[ShuffleRun, Task]:
    """Returns the tasks that merge some chains into one, by the run that each writes."""
    runs = list(itertools.chain.from_iterable(group))
    total = sum(run.size for run in runs)
    bits = (total // _MAX_MERGE_BYTES).bit_length()
    tasks = {}
    for keys in sorted_runs.divide(runs, 1 << bits):
        name, size = f"{stem}-{keys.part}", total >> bits
        merged = ShuffleRun(f"{workspace.folder}/{name}.run", size, keys.part, bits)
        tasks[merged] = workspace.task(name, _merge, keys, merged, size=size, made_from=digest)
    return tasks


def _merge(keys: KeyRange, merged: ShuffleRun) -> Result:
    """Merges one range of keys from several runs into one run."""
    checksum = sorted_runs.write(merged, sorted_runs.read(*keys))
    return {"files": {os.path.basename(merged.path): checksum}}


def _runs_read_by(merge: Task) -> Sequence[ShuffleRun]:
    keys, _ = merge.arguments
    return keys.runs


def _remaining_work(
    rounds: Sequence[Mapping[ShuffleRun, Task]], final_runs: list[ShuffleRun], workspace: Workspace
) -> tuple[list[list[Task]], list[ShuffleRun]]:
    """Returns each round's merges that must still run, and which of scatter's runs are needed.

    A run is removed once it is merged. So this goes back from the last round, and asks of each
    round only for what the next one lacks.
    """
    unfinished_rounds: list[list[Task]] = []
    needed_runs = final_runs
    for tasks in reversed(rounds):
        wanted = [tasks[run] for run in needed_runs]
        saved = workspace.saved_results(wanted)
        done = {task.marker_path for task, result in saved if workspace.holds_files_of(result)}
        unfinished = [task for task in wanted if task.marker_path not in done]
        unfinished_rounds.insert(0, unfinished)
        needed_runs = list(dict.fromkeys(itertools.chain(*map(_runs_read_by, unfinished))))
    return unfinished_rounds, needed_runs


def _rewrite_lost_runs(
    runs: Sequence[ShuffleRun], origins: Mapping[str, RunOrigin], workspace: Workspace
) -> None:
    """Repeats the task behind each of these runs that is missing or damaged."""
    to_repeat = {}
    workspace.check(os.path.basename(run.path) for run in runs)
    for run in runs:
        task, checksum = origins[run.path]
        if not workspace.holds(os.path.basename(run.path), checksum):
            to_repeat[task.marker_path] = task
    list(workspace.complete(_REWRITE_TITLE, list(to_repeat.values())))
