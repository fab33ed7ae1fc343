"""Gather: the records of one range of keys, in order and masked if need be, to a shard."""

import dataclasses
import os
from collections.abc import Iterator, Sequence
from typing import Any, BinaryIO, NamedTuple

import google_crc32c

from prep import storage, threads
from prep.dataset import trace
from prep.dataset.manifest import Shard
from prep.engine import accounts, offline_masking, shuffle
from prep.engine.job import Job
from prep.records import example_writer, names, tfrecord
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


class _Finished(NamedTuple):
    """A batch: its bytes of the shard and of the trace, and what it holds."""

    framed: bytes
    trace: bytes
    contents: accounts.Contents


@dataclasses.dataclass
class _Checksummed:
    file: BinaryIO
    size: int = 0
    checksum: int = 0

    def write(self, data: bytes) -> None:
        self.file.write(data)
        self.size += len(data)
        self.checksum = google_crc32c.extend(self.checksum, data)

    def as_shard(self, name: str, records: int) -> Shard:
        return Shard(name, records, self.size, f"{self.checksum:08x}")


def gather(job: Job, vocabulary: Vocabulary, keys: KeyRange, path: str) -> Result:
    """The task. It returns the fields of its `shard`, its `trace` and the shard's `contents`."""
    batch_size = max(1, _BATCH_TOKENS // job.record_format.length)
    batches = shuffle.batches(shuffle.read(*keys), batch_size)
    mask = None
    if job.record_format.is_masked:
        mask = offline_masking.masker(job.mask, job.random_seed, vocabulary)

    def finish(entries: list[bytes]) -> _Finished:
        traces, payloads = shuffle.contents(entries)
        key = shuffle.signed_key(entries[0])
        columns = _columns(payloads, key, job.record_format, vocabulary, mask)
        serialised = example_writer.serialise(columns, job.record_format.features)
        contents = accounts.measure(columns, job.record_format, vocabulary)
        return _Finished(tfrecord.frame(serialised), b"".join(traces), contents)

    finished: Iterator[_Finished]
    if mask:
        uses_tensorflow = offline_masking.needs_tensorflow(job.record_format)
        count = _TENSORFLOW_THREADS if uses_tensorflow else _THREADS
        finished = threads.ordered_map(finish, batches, count, ahead=2 * count)
    else:
        finished = map(finish, batches)

    folder, name = os.path.split(path)
    trace_name = names.trace_name(name)
    contents, compressor = accounts.Contents(), trace.compressor()
    with storage.writing(f"{folder}/{trace_name}") as trace_file, storage.writing(path) as file:
        shard, shard_trace = _Checksummed(file), _Checksummed(trace_file)
        for batch in finished:
            shard.write(batch.framed)
            shard_trace.write(compressor.compress(batch.trace))
            contents += batch.contents
        shard_trace.write(compressor.flush())
    return {
        "shard": dataclasses.asdict(shard.as_shard(name, contents.records)),
        "trace": dataclasses.asdict(shard_trace.as_shard(trace_name, contents.records)),
        "contents": dataclasses.asdict(contents),
    }


def _columns(
    payloads: list[bytes],
    key: int,
    record_format: RecordFormat,
    vocabulary: Vocabulary,
    mask: offline_masking.Mask | None,
) -> dict[str, Any]:
    """The columns that `example_writer` takes. Any masks are drawn from the key."""
    if record_format.holds_text:
        return {"text": payloads}
    rows = vocabulary.row_layout(record_format.length).frame(payloads, vocabulary.dtype)
    return mask(rows, key) if mask else {"input_ids": rows}
