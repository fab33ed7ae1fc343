"""Gather: the records of one range of keys, in order and masked if need be, to a shard."""

import dataclasses
import os
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import google_crc32c

from prep import storage, threads
from prep.dataset.manifest import Shard
from prep.engine import accounts, offline_masking, shuffle
from prep.engine.job import Job
from prep.records import example_writer, tfrecord
from prep.records.formats import RecordFormat
from prep.runners.task import Result
from prep.tokenizers.vocabulary import Vocabulary

_BATCH_TOKENS = 1 << 17  # Masks are drawn a batch at a time, so this size shapes the output.
# Batches that are masked at once. Masking releases the GIL, so a lone shard can use a second core.
_THREADS = 2
_TENSORFLOW_THREADS = 4  # A process with TensorFlow is too large to have one for each core.


class KeyRange(NamedTuple):
    """One of `parts` equal ranges of keys, in these runs."""

    runs: Sequence[shuffle.Run]
    part: int
    parts: int


def gather(job: Job, vocabulary: Vocabulary, keys: KeyRange, path: str) -> Result:
    """The task. It returns the fields of its `shard`, and of that shard's `contents`."""
    batch_size = max(1, _BATCH_TOKENS // job.record_format.length)
    batches = shuffle.batches(shuffle.read(*keys), batch_size)
    mask = None
    if job.record_format.is_masked:
        mask = offline_masking.masker(job.mask, job.random_seed, vocabulary)

    def finish(entries: list[bytes]) -> tuple[bytes, accounts.Contents]:
        columns = _columns(entries, job.record_format, vocabulary, mask)
        serialised = example_writer.serialise(columns, job.record_format.features)
        return tfrecord.frame(serialised), accounts.measure(columns, job.record_format, vocabulary)

    finished: Iterator[tuple[bytes, accounts.Contents]]
    if mask:
        uses_tensorflow = offline_masking.needs_tensorflow(job.record_format)
        count = _TENSORFLOW_THREADS if uses_tensorflow else _THREADS
        finished = threads.ordered_map(finish, batches, count, ahead=2 * count)
    else:
        finished = map(finish, batches)
    contents = accounts.Contents()
    size = checksum = 0
    with storage.writing(path) as file:
        for framed, own_contents in finished:
            file.write(framed)
            contents += own_contents
            size += len(framed)
            checksum = google_crc32c.extend(checksum, framed)
    shard = Shard(os.path.basename(path), contents.records, size, f"{checksum:08x}")
    return {"shard": dataclasses.asdict(shard), "contents": dataclasses.asdict(contents)}


def _columns(
    entries: list[bytes],
    record_format: RecordFormat,
    vocabulary: Vocabulary,
    mask: offline_masking.Mask | None,
) -> dict[str, Any]:
    """A batch of the shuffle's entries, as the columns that `example_writer` takes."""
    payloads = shuffle.payloads(entries)
    if record_format.holds_text:
        return {"text": payloads}
    rows = vocabulary.row_layout(record_format.length).frame(payloads, vocabulary.dtype)
    return mask(rows, shuffle.signed_key(entries[0])) if mask else {"input_ids": rows}
