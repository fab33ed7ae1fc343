"""The shuffle's second stage: merges a split's runs until they are few enough to gather from."""

import os
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from prep import storage
from prep.engine.shuffle import sorted_runs
from prep.engine.shuffle.sorted_runs import ShuffleRun
from prep.runners.merging import merge_in_rounds
from prep.runners.task import Result, Task
from prep.runners.workspace import Workspace

_REWRITE_TITLE = "Tokenising"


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
    """Returns at most `sorted_runs.MAX_RUNS` runs, all on disk, with the records of `runs`.

    Args:
      split: Names the tasks and their files.
      runs: The runs that scatter wrote. An earlier attempt may have merged or lost some.
      origins: The origin of each of those runs, by its path.
      digest: The digest of the split's records, so that no merge of other records is reused.
      workspace: Runs the tasks.
    """
    rounds: list[dict[ShuffleRun, Task]] = []  # Each round's tasks, by the run that they write.

    def plan_round(groups: list[list[ShuffleRun]]) -> list[ShuffleRun]:
        tasks = {}
        for index, group in enumerate(groups):
            name, size = f"merge-{split}-{len(rounds)}-{index}", sum(run.size for run in group)
            merged = ShuffleRun(f"{workspace.folder}/{name}.run", size)
            tasks[merged] = workspace.task(name, _merge, group, merged, size=size, made_from=digest)
        rounds.append(tasks)
        return list(tasks)

    final_runs = merge_in_rounds(runs, sorted_runs.MAX_RUNS, plan_round)
    unfinished_rounds, needed_runs = _remaining_work(rounds, final_runs, workspace)
    _rewrite_lost_runs(needed_runs, origins, workspace)
    for merges in unfinished_rounds:
        for task, _ in workspace.complete("Merging", merges):
            storage.remove([run.path for run in _runs_read_by(task)])
    return final_runs


def _merge(runs: Sequence[ShuffleRun], merged: ShuffleRun) -> Result:
    """Merges the entries of several runs into one run."""
    checksum = sorted_runs.write(merged, sorted_runs.read(runs))
    return {"files": {os.path.basename(merged.path): checksum}}


def _runs_read_by(merge: Task) -> Sequence[ShuffleRun]:
    runs, _ = merge.arguments
    return runs


def _remaining_work(
    rounds: Sequence[Mapping[ShuffleRun, Task]], final_runs: list[ShuffleRun], workspace: Workspace
) -> tuple[list[list[Task]], list[ShuffleRun]]:
    """Returns each round's merges that must still run, and which of scatter's runs are needed.

    A merge removes the runs that it read. So this goes back from the last round, and asks of each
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
        needed_runs = [run for task in unfinished for run in _runs_read_by(task)]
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
