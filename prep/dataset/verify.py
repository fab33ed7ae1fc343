"""Checks a whole dataset against its manifest and the record contract."""

from typing import Any

from prep import display, storage
from prep.dataset import contract, flat_files, totals
from prep.dataset.reader import DatasetReader
from prep.dataset.totals import Totals
from prep.errors import DataError
from prep.formats import names
from prep.formats.shard import Shard, damaged

_BATCH_TOKENS = 1 << 17


def verify(dataset: DatasetReader, progress: bool) -> None:
    """Reads every record, and raises `DataError` at the first fault."""
    manifest = dataset.manifest
    counts = manifest.counts
    _check_no_strays(dataset)
    dataset.require_metadata()
    total = counts.records.total()
    overall, holds_documents = Totals(), dataset.record_format.holds_documents
    with display.progress_bar("Verifying", total, " records", shown=progress) as bar:
        for split, shards in manifest.splits.items():
            found = Totals()
            for shard in shards:
                check = flat_files.check if dataset.record_format.is_flat else _check_shard
                checked = check(dataset, shard, bar)
                if checked.records != shard.records:
                    raise damaged(
                        f"{dataset.path(shard)} has {checked.records:,} records, "
                        f"not {shard.records:,}"
                    )
                found += checked
            dataset.require_whole(shards, deep=True)
            if (found.tokens, found.positions) != (counts.tokens[split], counts.positions[split]):
                raise damaged(
                    f"{dataset.folder}: {split} holds {found.tokens:,} tokens in "
                    f"{found.positions:,} positions, but the manifest lists "
                    f"{counts.tokens[split]:,} and {counts.positions[split]:,}"
                )
            overall += found
    dataset.require_whole(dataset.present(manifest.traces + manifest.extras), deep=True)
    if holds_documents and overall.text_bytes != counts.text_bytes:
        raise damaged(
            f"{dataset.folder} has {overall.text_bytes:,} bytes of text, not {counts.text_bytes:,}"
        )
    fault = None if holds_documents else next(totals.faults(overall, manifest), None)
    if fault:
        raise damaged(f"{dataset.folder} is not what its manifest says: {fault}")


def _check_no_strays(dataset: DatasetReader) -> None:
    shards = {shard.name for shard in dataset.manifest.shards}
    splits = {*names.BIGBIRD_SPLITS, *dataset.manifest.splits}
    for name in storage.by_name(dataset.folder):
        if name not in shards and names.globbed_split(name) in splits:
            raise DataError(
                f"{dataset.folder}/{name} is not part of the dataset, but trainers would read it. "
                "Move it."
            )


def _check_shard(dataset: DatasetReader, shard: Shard, bar: Any) -> Totals:
    found = Totals()
    batch_size = max(1, _BATCH_TOKENS // dataset.record_format.length)
    for batch in dataset.batches(shard, batch_size):
        try:
            checked = contract.check(batch, dataset)
        except contract.BrokenRule as fault:
            record = found.records + fault.row
            raise damaged(f"{dataset.path(shard)}: record {record} {fault}") from None
        found += checked
        bar.update(checked.records)
    return found
