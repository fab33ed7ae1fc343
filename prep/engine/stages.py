"""Turns units and runs into tasks: scatter, merge if the runs are many, gather."""

import dataclasses
import itertools
import math
import os
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from prep import storage
from prep.corpus.funnel import Examples
from prep.counts import Counts
from prep.curation.reading import CorpusUnit
from prep.engine import flat, shuffle, tails
from prep.engine.accounts import Contents, Ledger
from prep.engine.delivery import Delivery
from prep.engine.gather import KeyRange, gather
from prep.engine.job import Job
from prep.engine.scatter import scatter
from prep.engine.shuffle import Run
from prep.records import names
from prep.runners.keys import key_of
from prep.runners.merging import merge_in_rounds
from prep.runners.task import Result, Task
from prep.runners.workspace import Workspace
from prep.serialise import from_plain
from prep.sources.read_state import LineCount
from prep.storage.scratch import ScratchFile
from prep.tokenizers.vocabulary import Vocabulary

_SCATTER_TITLE = "Tokenising"
_MIN_MEAN_SHARD_RECORDS = 16  # Shards are ranges of random keys, so smaller ones could be empty.

Runs = dict[str, list[Run]]  # By split.


@dataclasses.dataclass
class Scattered:
    """What scatter found. The runs of an earlier run may have been merged since, or lost.

    Attributes:
      runs: By split.
      counts: Of all units.
      ledger: Of all units.
      makers: For each run's path, the task that writes it, and its checksum.
      examples, line_counts: For the trace.
    """

    runs: Runs
    counts: Counts
    ledger: Ledger
    makers: dict[str, tuple[Task, str]]
    examples: Examples
    line_counts: list[LineCount]


class Spilled(NamedTuple):
    """All that gather needs. Every run is there."""

    job: Job
    vocabulary: Vocabulary
    runs: Runs
    counts: Counts
    ledger: Ledger


def scatter_all(
    job: Job,
    units: Sequence[CorpusUnit],
    tokenizer_file: ScratchFile,
    vocabulary: Vocabulary,
    workspace: Workspace,
) -> Scattered:
    upstream = key_of(tokenizer_file.checksum, job.selector)
    tasks = []
    for unit in sorted(units, key=lambda unit: -unit.size):  # So that no long one starts last.
        name, arguments = f"scatter-{unit.index}", (job, unit, tokenizer_file, vocabulary)
        tasks.append(
            workspace.task(
                name,
                scatter,
                *arguments,
                size=unit.size,
                made_from=[unit.key, upstream],
                takes_helpers=True,
            )
        )
    scattered = Scattered({}, Counts(), Ledger(), {}, Examples(), [])
    to_redo = []
    for task, result in _spill_all(_SCATTER_TITLE, tasks, scattered, workspace):
        if not all(
            workspace.holds(name, result["files"][name]) for name in result["long_documents"]
        ):
            to_redo.append(task)
        scattered.examples += Examples.from_dict(result["examples"])
        scattered.line_counts += [LineCount(*values) for values in result["line_counts"]]
    list(workspace.complete(_SCATTER_TITLE, to_redo))
    _join_tails(job, vocabulary, len(units), scattered, workspace)
    return scattered


def _spill_all(
    title: str, tasks: Sequence[Task], scattered: Scattered, workspace: Workspace
) -> Iterator[tuple[Task, Result]]:
    """Runs tasks that write runs, and adds what they made to `scattered`."""
    # Whether its runs are still needed is for `merge_runs` to say.
    for task, result in workspace.complete(title, tasks, is_intact=lambda result: True):
        scattered.counts += from_plain(Counts, result["counts"])
        scattered.ledger += from_plain(Ledger, result["ledger"])
        for split, name, size in result["runs"]:
            run = Run(f"{workspace.folder}/{name}", size)
            scattered.runs.setdefault(split, []).append(run)
            scattered.makers[run.path] = task, result["files"][name]
        yield task, result
    scattered.runs = {split: sorted(runs) for split, runs in sorted(scattered.runs.items())}


def _join_tails(
    job: Job, vocabulary: Vocabulary, first_index: int, scattered: Scattered, workspace: Workspace
) -> None:
    """Puts rows in the place of each split's tails."""
    tasks = []
    splits_of_tails = [name for name in scattered.runs if name.endswith(tails.SUFFIX)]
    for index, name in enumerate(splits_of_tails, first_index):
        runs, digest = merge_runs(name, scattered, workspace), scattered.ledger.digests[name]
        arguments = (job, vocabulary, name.removesuffix(tails.SUFFIX), runs, digest, index)
        size = sum(run.size for run in runs)
        tasks.append(workspace.task(name, tails.join, *arguments, size=size, made_from=digest))
        del scattered.runs[name], scattered.counts.records[name], scattered.counts.positions[name]
    list(_spill_all("Joining", tasks, scattered, workspace))


def _merge(runs: Sequence[Run], merged: Run) -> Result:
    checksum = shuffle.write(merged, shuffle.read(runs))
    return {"files": {os.path.basename(merged.path): checksum}}


def _plan_merges(split: str, scattered: Scattered, workspace: Workspace) -> list[dict[Run, Task]]:
    """For each round of merging, the runs that it makes, and their tasks."""
    made_from = scattered.ledger.digests[split]
    rounds: list[dict[Run, Task]] = []

    def note_round(groups: list[list[Run]]) -> list[Run]:
        tasks = {}
        for index, group in enumerate(groups):
            name, size = f"merge-{split}-{len(rounds)}-{index}", sum(run.size for run in group)
            merged = Run(f"{workspace.folder}/{name}.run", size)
            tasks[merged] = workspace.task(
                name, _merge, group, merged, size=size, made_from=made_from
            )
        rounds.append(tasks)
        return list(tasks)

    merge_in_rounds(scattered.runs[split], shuffle.MAX_RUNS, note_round)
    return rounds


def merge_runs(split: str, scattered: Scattered, workspace: Workspace) -> list[Run]:
    """Merges a split's runs until they are few enough to gather from, rebuilding missing ones.

    A merge removes the runs that it read. So this goes back from the last round, and asks of each
    round only for what the next one lacks.
    """
    rounds = _plan_merges(split, scattered, workspace)
    final = list(rounds[-1]) if rounds else scattered.runs[split]
    needed = final
    merges_to_do: list[list[Task]] = []
    for tasks in reversed(rounds):
        wanted = [tasks[run] for run in needed]
        saved = workspace.saved_results(wanted)
        done = {task.marker_path for task, result in saved if workspace.holds_files_of(result)}
        merges_to_do.insert(0, [task for task in wanted if task.marker_path not in done])
        needed = [run for task in merges_to_do[0] for run in task.arguments[0]]

    scatters_to_redo = {}
    workspace.check(os.path.basename(run.path) for run in needed)
    for run in needed:
        task, checksum = scattered.makers[run.path]
        if not workspace.holds(os.path.basename(run.path), checksum):
            scatters_to_redo[task.marker_path] = task
    list(workspace.complete(_SCATTER_TITLE, list(scatters_to_redo.values())))
    for merges in merges_to_do:
        for task, _ in workspace.complete("Merging", merges):
            storage.remove([run.path for run in task.arguments[0]])
    return final


def shard_count(job: Job, split: str, payload_bytes: int, counts: Counts) -> int:
    if job.record_format.is_flat:
        return 1
    records = counts.records[split]
    size = job.record_format.estimated_bytes(records, counts.positions[split], payload_bytes)
    return max(1, min(math.ceil(size / job.shard_size), records // _MIN_MEAN_SHARD_RECORDS))


def shard_names(spilled: Spilled) -> dict[str, list[str]]:
    """By split."""
    found = {}
    for split in spilled.runs:
        count = shard_count(spilled.job, split, spilled.ledger.payload_bytes[split], spilled.counts)
        found[split] = [
            names.shard_name(split, index, count, spilled.job.file_format) for index in range(count)
        ]
    return found


def gather_all(spilled: Spilled, workspace: Workspace, delivery: Delivery) -> dict[str, Contents]:
    """Writes the shards, and delivers each when it is whole. Returns what each split holds."""
    job, vocabulary, runs, counts, ledger = spilled
    if job.record_format.is_flat:
        return _gather_flat(spilled, workspace, delivery)
    tasks = []
    for split, shards in shard_names(spilled).items():
        for index, name in enumerate(shards):
            keys = KeyRange(runs[split], index, len(shards))
            records = counts.records[split]
            share = records * (index + 1) // len(shards) - records * index // len(shards)
            arguments = (job, vocabulary, keys, f"{delivery.folder}/{name}")
            made_from = ledger.digests[split]
            tasks.append(
                workspace.task(
                    f"gather-{name}", gather, *arguments, size=share, made_from=made_from
                )
            )
    written: dict[str, Contents] = defaultdict(Contents)
    for _, result in workspace.complete(
        "Writing", tasks, unit=" records", is_intact=delivery.is_intact
    ):
        delivery.add(result)
        split, _ = names.split_and_place(result["written"][0]["name"])
        written[split] += from_plain(Contents, result["contents"])
    return written


def _gather_flat(spilled: Spilled, workspace: Workspace, delivery: Delivery) -> dict[str, Contents]:
    job, vocabulary, runs, counts, ledger = spilled
    parts: dict[str, list[Task]] = defaultdict(list)
    for split, split_runs in runs.items():
        count = flat.part_count(ledger.payload_bytes[split])
        for index in range(count):
            name, keys = f"part-{split}-{index}", KeyRange(split_runs, index, count)
            arguments = vocabulary, keys, f"{workspace.folder}/{name}"
            size, made_from = ledger.payload_bytes[split] // count, ledger.digests[split]
            parts[split].append(
                workspace.task(name, flat.gather, *arguments, size=size, made_from=made_from)
            )
    finished = workspace.complete("Shuffling", list(itertools.chain(*parts.values())))
    results = {task.marker_path: result for task, result in finished}

    written: dict[str, Contents] = defaultdict(Contents)
    joins = []
    for split, (name,) in shard_names(spilled).items():
        files = []
        for result in (results[task.marker_path] for task in parts[split]):
            written[split] += from_plain(Contents, result["contents"])
            files.append(
                [
                    ScratchFile(f"{workspace.folder}/{one}", crc)
                    for one, crc in result["files"].items()
                ]
            )
        paths = [f"{delivery.folder}/{one}" for one in (name, *names.beside(name, job.file_format))]
        joined = vocabulary, files, counts.records[split], paths
        size, made_from = counts.positions[split] * vocabulary.dtype.itemsize, ledger.digests[split]
        joins.append(
            workspace.task(f"join-{split}", flat.join, *joined, size=size, made_from=made_from)
        )
    for _, result in workspace.complete("Writing", joins, is_intact=delivery.is_intact):
        delivery.add(result)
    return written
