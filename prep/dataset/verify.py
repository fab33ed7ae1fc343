"""Checks a whole dataset against its manifest and the record contract."""

from typing import Any

from prep import display, storage
from prep.dataset import contract
from prep.dataset.manifest import Shard
from prep.dataset.reader import DatasetReader, damaged
from prep.errors import DataError
from prep.records import names

_BATCH_TOKENS = 1 << 17


def verify(dataset: DatasetReader, progress: bool) -> None:
    """Reads every record, and raises `DataError` at the first fault."""
    manifest = dataset.manifest
    counts = manifest.counts
    _check_no_strays(dataset)
    dataset.require_metadata()
    total = counts.records.total()
    with display.progress_bar("Verifying", total, " records", shown=progress) as bar:
        for split, shards in manifest.splits.items():
            tokens = sum(_check_shard(dataset, shard, bar) for shard in shards)
            records = sum(shard.records for shard in shards)
            dataset.require_whole(shards, deep=True)
            if (records, tokens) != (counts.records[split], counts.tokens[split]):
                raise damaged(
                    f"{dataset.folder}: {split} holds {records:,} records and {tokens:,} tokens, "
                    f"but the manifest lists {counts.records[split]:,} and {counts.tokens[split]:,}"
                )


def _check_no_strays(dataset: DatasetReader) -> None:
    shards = {shard.name for shard in dataset.manifest.shards}
    splits = {*names.BIGBIRD_SPLITS, *dataset.manifest.splits}
    for name in storage.by_name(dataset.folder):
        if name not in shards and names.globbed_split(name) in splits:
            raise DataError(
                f"{dataset.folder}/{name} is not part of the dataset, but trainers would read it. "
                "Move it."
            )


def _check_shard(dataset: DatasetReader, shard: Shard, bar: Any) -> int:
    """Returns its number of text tokens."""
    records = tokens = 0
    batch_size = max(1, _BATCH_TOKENS // dataset.record_format.length)
    for batch in dataset.batches(shard, batch_size):
        try:
            tokens_by_record = contract.check(batch, dataset)
        except contract.BrokenRule as fault:
            raise damaged(f"{dataset.path(shard)}: record {records + fault.row} {fault}") from None
        records += len(tokens_by_record)
        tokens += sum(tokens_by_record)
        bar.update(len(tokens_by_record))
    if records != shard.records:
        raise damaged(f"{dataset.path(shard)} has {records:,} records, not {shard.records:,}")
    return tokens
