"""Gather: the records of one range of keys, in order and masked if need be, to a shard."""

import dataclasses
import os
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import google_crc32c

from prep import storage
from prep.dataset.manifest import Shard
from prep.engine import accounts, offline_masking, shuffle
from prep.engine.job import Job
from prep.records import example_writer, tfrecord
from prep.runners.task import Result
from prep.tokenizers.vocabulary import Vocabulary

_BATCH_TOKENS = 1 << 17  # Masks are drawn a batch at a time, so this size shapes the output.


class KeyRange(NamedTuple):
    """One of `parts` equal ranges of keys, in these runs."""

    runs: Sequence[shuffle.Run]
    part: int
    parts: int


def gather(job: Job, vocabulary: Vocabulary, keys: KeyRange, path: str) -> Result:
    """The task. It returns the fields of its `shard`, and of that shard's `contents`."""
    batch_size = max(1, _BATCH_TOKENS // job.record_format.length)
    batches = shuffle.batches(shuffle.read(*keys), batch_size)
    contents = accounts.Contents()
    records = size = checksum = 0
    with storage.writing(path) as file:
        for columns in _columns(batches, job, vocabulary):
            serialised = example_writer.serialise(columns, job.record_format.features)
            framed = tfrecord.frame(serialised)
            file.write(framed)
            contents += accounts.measure(columns, job.record_format, vocabulary)
            records += len(serialised)
            size += len(framed)
            checksum = google_crc32c.extend(checksum, framed)
    shard = Shard(os.path.basename(path), records, size, f"{checksum:08x}")
    return {"shard": dataclasses.asdict(shard), "contents": dataclasses.asdict(contents)}


def _columns(
    batches: Iterator[list[bytes]], job: Job, vocabulary: Vocabulary
) -> Iterator[dict[str, Any]]:
    """Batches of the shuffle's entries, as the columns that `example_writer` takes."""
    if job.record_format.holds_text:
        return ({"text": shuffle.payloads(batch)} for batch in batches)
    layout = vocabulary.row_layout(job.record_format.length)
    keyed_rows = (
        (layout.frame(shuffle.payloads(batch), vocabulary.dtype), shuffle.signed_key(batch[0]))
        for batch in batches
    )
    if job.record_format.is_masked:
        return offline_masking.mask(keyed_rows, job.mask, job.random_seed, vocabulary)
    return ({"input_ids": rows} for rows, _ in keyed_rows)
