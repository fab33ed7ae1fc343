"""The shuffle's last stage: divides the keys among shards, and has each shard written."""

import itertools
import math
from collections import defaultdict
from typing import NamedTuple

from prep.counts import Counts
from prep.engine.checks.accounts import Ledger, ShardContents
from prep.engine.delivery import ShardCollector
from prep.engine.shuffle import flat
from prep.engine.shuffle.gather import KeyRange, gather
from prep.engine.shuffle.row_settings import RowSettings
from prep.engine.shuffle.sorted_runs import ShuffleRun
from prep.formats import names
from prep.runners.task import Task
from prep.runners.workspace import Workspace
from prep.serialise import from_plain
from prep.storage.scratch import ScratchFile
from prep.tokenizers.vocabulary import Vocabulary

_MIN_MEAN_SHARD_RECORDS = 16  # Shards are ranges of random keys, so smaller ones could be empty.


class GatherInput(NamedTuple):
    """The input of gather: each split's runs, merged and all on disk, and what they hold."""

    settings: RowSettings
    vocabulary: Vocabulary
    runs: dict[str, list[ShuffleRun]]
    counts: Counts
    ledger: Ledger


def shard_count(settings: RowSettings, split: str, payload_bytes: int, counts: Counts) -> int:
    """Returns how many shards a split needs for each to be close to `shard_size`."""
    if settings.record_format.is_flat:
        return 1
    records = counts.records[split]
    size = settings.record_format.estimated_bytes(records, counts.positions[split], payload_bytes)
    return max(1, min(math.ceil(size / settings.shard_size), records // _MIN_MEAN_SHARD_RECORDS))


def shard_names(spilled: GatherInput) -> dict[str, list[str]]:
    """Returns the file names of each split's shards."""
    by_split = {}
    for split in spilled.runs:
        count = shard_count(
            spilled.settings, split, spilled.ledger.payload_bytes[split], spilled.counts
        )
        by_split[split] = [
            names.shard_name(split, index, count, spilled.settings.file_format)
            for index in range(count)
        ]
    return by_split


def gather_all(
    spilled: GatherInput, workspace: Workspace, delivery: ShardCollector
) -> dict[str, ShardContents]:
    """Writes the shards, and delivers each when it is whole. Returns what each split holds."""
    settings, vocabulary, runs, counts, ledger = spilled
    if settings.record_format.is_flat:
        return _gather_flat(spilled, workspace, delivery)
    tasks = []
    for split, shards in shard_names(spilled).items():
        for index, name in enumerate(shards):
            keys = KeyRange(runs[split], index, len(shards))
            records = counts.records[split]
            shard_records = records * (index + 1) // len(shards) - records * index // len(shards)
            arguments = (settings, vocabulary, keys, f"{delivery.folder}/{name}")
            made_from = ledger.digests[split]
            tasks.append(
                workspace.task(
                    f"gather-{name}", gather, *arguments, size=shard_records, made_from=made_from
                )
            )
    written: dict[str, ShardContents] = defaultdict(ShardContents)
    for _, result in workspace.complete(
        "Writing", tasks, unit=" records", is_intact=delivery.is_intact
    ):
        delivery.add(result)
        split, _ = names.split_and_place(result["written"][0]["name"])
        written[split] += from_plain(ShardContents, result["contents"])
    return written


def _gather_flat(
    spilled: GatherInput, workspace: Workspace, delivery: ShardCollector
) -> dict[str, ShardContents]:
    """Does `gather_all` for a flat format: many tasks write a split's parts, and one joins them."""
    settings, vocabulary, runs, counts, ledger = spilled
    part_tasks = {split: _part_tasks(spilled, split, workspace) for split in runs}
    finished = workspace.complete("Shuffling", list(itertools.chain(*part_tasks.values())))
    results = {task.marker_path: result for task, result in finished}

    written: dict[str, ShardContents] = defaultdict(ShardContents)
    joins = []
    for split, (shard,) in shard_names(spilled).items():
        parts = []
        for task in part_tasks[split]:
            result = results[task.marker_path]
            written[split] += from_plain(ShardContents, result["contents"])
            files = result["files"].items()
            parts.append([ScratchFile(f"{workspace.folder}/{name}", crc) for name, crc in files])
        file_names = (shard, *names.side_files(shard, settings.file_format))
        paths = [f"{delivery.folder}/{name}" for name in file_names]
        arguments = vocabulary, parts, counts.records[split], paths
        size, made_from = counts.positions[split] * vocabulary.dtype.itemsize, ledger.digests[split]
        joins.append(
            workspace.task(f"join-{split}", flat.join, *arguments, size=size, made_from=made_from)
        )
    for _, result in workspace.complete("Writing", joins, is_intact=delivery.is_intact):
        delivery.add(result)
    return written


def _part_tasks(spilled: GatherInput, split: str, workspace: Workspace) -> list[Task]:
    """Returns the tasks that write the parts of a split's flat file, in order."""
    payload_bytes, made_from = spilled.ledger.payload_bytes[split], spilled.ledger.digests[split]
    count = flat.part_count(payload_bytes)
    tasks = []
    for index in range(count):
        name, keys = f"part-{split}-{index}", KeyRange(spilled.runs[split], index, count)
        arguments = spilled.vocabulary, keys, f"{workspace.folder}/{name}"
        size = payload_bytes // count
        tasks.append(workspace.task(name, flat.gather, *arguments, size=size, made_from=made_from))
    return tasks
