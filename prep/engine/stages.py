"""Turns units and runs into tasks: scatter, merge if the runs are many, gather."""

import itertools
import math
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from prep import storage
from prep.counts import Counts
from prep.dataset.manifest import Shard
from prep.engine import shuffle
from prep.engine.gather import KeyRange, gather
from prep.engine.job import Job
from prep.engine.scatter import scatter
from prep.engine.shuffle import Run
from prep.records import names
from prep.runners.task import Result, Task
from prep.runners.workspace import Workspace
from prep.sources.units import Unit
from prep.tokenizers.vocabulary import Vocabulary

_MIN_MEAN_SHARD_RECORDS = 16  # Shards are ranges of random keys, so smaller ones could be empty.

Runs = dict[str, list[Run]]  # By split.


class Spilled(NamedTuple):
    """All that scatter leaves for gather."""

    job: Job
    vocabulary: Vocabulary
    runs: Runs
    counts: Counts


def scatter_all(
    job: Job,
    units: Sequence[Unit],
    tokenizer_path: str,
    vocabulary: Vocabulary,
    workspace: Workspace,
) -> tuple[Runs, Counts]:
    has_merged = any(name.startswith("merge-") for name in workspace.found)  # That removes runs.

    def is_intact(result: Result) -> bool:
        runs = [Run(name, size) for _, name, size in result["runs"]]
        return has_merged or all(workspace.holds(run.path, run.file_size) for run in runs)

    tasks = []
    for unit in sorted(units, key=lambda unit: -unit.size):  # So that no long one starts last.
        arguments = (job, unit, tokenizer_path, vocabulary)
        tasks.append(workspace.task(f"scatter-{unit.index}", scatter, *arguments, size=unit.size))
    counts = Counts()
    runs = defaultdict(list)
    for _, result in workspace.complete("Tokenising", tasks, is_intact=is_intact):
        counts += Counts.from_dict(result["counts"])
        for split, name, size in result["runs"]:
            runs[split].append(Run(f"{job.work}/{name}", size))
    return {split: sorted(runs[split]) for split in sorted(runs)}, counts


def _merge(runs: Sequence[Run], merged: Run) -> Result:
    shuffle.write(merged, shuffle.read(runs))
    return {}


def merge_all(split: str, runs: list[Run], workspace: Workspace) -> list[Run]:
    """Merges, round after round, until the runs are few enough to gather from."""
    for round_number in itertools.count():
        groups = shuffle.merge_groups(runs)
        if not groups:
            break
        runs, tasks = [], []
        for index, group in enumerate(groups):
            name = f"merge-{split}-{round_number}-{index}"
            merged = Run(f"{workspace.folder}/{name}.run", sum(run.size for run in group))
            runs.append(merged)
            tasks.append(workspace.task(name, _merge, group, merged, size=merged.size))
        for task, _ in workspace.complete("Merging", tasks):
            group, _ = task.arguments
            storage.remove([run.path for run in group])
    return runs


def shard_count(job: Job, split: str, runs: Sequence[Run], counts: Counts) -> int:
    records = counts.records[split]
    payload_bytes = sum(run.size for run in runs) - shuffle.HEADER_BYTES * records
    size = job.record_format.estimated_bytes(records, counts.positions[split], payload_bytes)
    return max(1, min(math.ceil(size / job.shard_size), records // _MIN_MEAN_SHARD_RECORDS))


def gather_all(
    spilled: Spilled, workspace: Workspace, folder: str, is_intact: Callable[[Shard], bool]
) -> Iterator[Shard]:
    """Writes the shards into `folder`, and yields each when it is whole.

    Args:
      spilled: What to gather.
      workspace: Runs the tasks.
      folder: The scratch folder, or the dataset's own.
      is_intact: Whether a shard that an earlier run wrote is still there.
    """
    tasks = [
        task for split in spilled.runs for task in _gather_tasks(spilled, split, workspace, folder)
    ]
    finished = workspace.complete(
        "Writing",
        tasks,
        unit=" records",
        tensorflow=spilled.job.record_format.is_masked,
        is_intact=lambda result: is_intact(Shard(**result)),
    )
    return (Shard(**result) for _, result in finished)


def _gather_tasks(
    spilled: Spilled, split: str, workspace: Workspace, folder: str
) -> Iterator[Task]:
    job, vocabulary, runs, counts = spilled
    count = shard_count(job, split, runs[split], counts)
    records = counts.records[split]
    for index in range(count):
        name = names.shard_name(split, index, count)
        arguments = (job, vocabulary, KeyRange(runs[split], index, count), f"{folder}/{name}")
        share = records * (index + 1) // count - records * index // count
        yield workspace.task(f"gather-{name}", gather, *arguments, size=share)
