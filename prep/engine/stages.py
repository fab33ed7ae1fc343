"""Turns units and runs into tasks: scatter, merge if the runs are many, gather."""

import itertools
import os
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from prep import storage
from prep.counts import Counts
from prep.dataset.manifest import Shard
from prep.engine import shuffle
from prep.engine.gather import KeyRange, gather, needs_tensorflow
from prep.engine.job import Job
from prep.engine.scatter import scatter
from prep.engine.shuffle import Run
from prep.records import formats as schema
from prep.records import names as layout
from prep.runners.task import Receipt
from prep.runners.workspace import Workspace
from prep.sources.units import Unit
from prep.tokenizers.vocabulary import Vocabulary

_FEWEST_RECORDS = 16  # In a shard, on average. Shards are key ranges, so smaller could be empty.

Runs = dict[str, list[Run]]  # By split.


class Spilled(NamedTuple):
    """All that scatter leaves for gather."""

    job: Job
    vocabulary: Vocabulary
    runs: Runs
    counts: Counts


def scatter_all(
    job: Job, units: Sequence[Unit], tokenizer: str, vocabulary: Vocabulary, workspace: Workspace
) -> tuple[Runs, Counts]:
    merging = any(name.startswith("merge-") for name in workspace.found)  # It removes runs.

    def intact(receipt: Receipt) -> bool:
        return merging or all(
            workspace.holds(name, Run(name, size).file_size) for _, name, size in receipt["runs"]
        )

    tasks = [
        workspace.task(f"scatter-{u.index}", scatter, job, u, tokenizer, vocabulary, size=u.size)
        for u in sorted(units, key=lambda unit: -unit.size)  # So that no long one starts last.
    ]
    counts, runs = Counts(), defaultdict(list)
    for _, receipt in workspace.complete("Tokenising", tasks, intact=intact):
        counts += Counts.from_dict(receipt["counts"])
        for split, name, size in receipt["runs"]:
            runs[split].append(Run(f"{job.work}/{name}", size))
    return {split: sorted(runs[split]) for split in sorted(runs)}, counts


def _merge(runs: Sequence[Run], merged: Run) -> Receipt:
    shuffle.write(merged, shuffle.read(runs))
    return {}


def merge_all(split: str, runs: list[Run], workspace: Workspace) -> list[Run]:
    for turn in itertools.count():
        groups = shuffle.merge_groups(runs)
        if not groups:
            break
        names = [f"merge-{split}-{turn}-{index}" for index in range(len(groups))]
        runs = [
            Run(f"{workspace.folder}/{name}.run", sum(run.size for run in group))
            for name, group in zip(names, groups, strict=True)
        ]
        tasks = [
            workspace.task(name, _merge, group, merged, size=merged.size)
            for name, group, merged in zip(names, groups, runs, strict=True)
        ]
        for task, _ in workspace.complete("Merging", tasks):
            storage.remove([run.path for run in task.arguments[0]])
    return runs


def shard_count(job: Job, split: str, runs: Sequence[Run], counts: Counts) -> int:
    config, records = job.config, counts.records[split]
    size = schema.estimated_bytes(
        config.format,
        config.max_encoder_length,
        config.predictions,
        records,
        counts.positions[split],
        sum(run.size for run in runs) - shuffle.HEADER.size * records,
    )
    return max(1, min(-(-size // int(config.shard_size)), records // _FEWEST_RECORDS))


def gather_all(
    spilled: Spilled, workspace: Workspace, folder: str, intact: Callable[[Shard], bool]
) -> Iterator[Shard]:
    """Writes the shards into `folder`, and yields each when it is whole."""
    job, vocabulary, runs, counts = spilled
    tasks = []
    for split, own in runs.items():
        count, records = shard_count(job, split, own, counts), counts.records[split]
        for index in range(count):
            path = os.path.join(folder, name := layout.shard_name(split, index, count))
            share = records * (index + 1) // count - records * index // count
            arguments = (job.config, vocabulary, KeyRange(own, index, count), path)
            tasks.append(workspace.task(f"gather-{name}", gather, *arguments, size=share))
    finished = workspace.complete(
        "Writing",
        tasks,
        unit=" records",
        tensorflow=needs_tensorflow(job.config),
        intact=lambda receipt: intact(Shard(**receipt)),
    )
    return (Shard(**receipt) for _, receipt in finished)
