"""A global shuffle in bounded memory.

Each record gets a random 64-bit key and is written to a run, a file sorted by key. Any range of
keys can then be read from all runs and sorted, with no need to see the rest.

A run is its entries, each as (key, size, trace, payload), and then an index: for each of its equal
buckets of keys, the bytes and the sum of the checksums of all entries before it. So any range can
be found and checked. Keys are big-endian, so entries sort as plain bytes, and a tie falls to the
content. A trace is one line, which names the record's documents.
"""

import bisect
import functools
import itertools
import struct
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import google_crc32c
import numpy as np

from prep import storage
from prep.engine.checks import accounts
from prep.iterables import batched
from prep.storage import scratch

MAX_RUNS = 512  # Beyond this, runs are merged first, so that reads stay long and few.

_KEY_BITS = 64
_KEY_BYTES = _KEY_BITS // 8
_HEADER = struct.Struct(">QI")
HEADER_BYTES = _HEADER.size

_INDEX_VALUE = np.dtype("<u8")
_INDEX_ROW = struct.Struct("<QQ")
_BUCKET_BYTES = 16 << 10  # The most that is read in vain at each end of a range, on average.
_MAX_BUCKET_BITS = 22
_WRITE_ENTRIES = 1024
_SORT_BYTES = 24 << 20  # Read and sorted at a time.


class ShuffleRun(NamedTuple):
    """A file of entries sorted by key. `size` is the bytes of its entries, without its index."""

    path: str
    size: int

    @property
    def bucket_bits(self) -> int:
        """The number of a key's leading bits that choose its bucket in the index."""
        return min((self.size // _BUCKET_BYTES).bit_length(), _MAX_BUCKET_BITS)

    @property
    def file_size(self) -> int:
        return self.size + _INDEX_ROW.size * ((1 << self.bucket_bits) + 1)


def entries(keys: Iterable[int], traces: Iterable[bytes], payloads: Iterable[bytes]) -> list[bytes]:
    """Packs each record into an entry of a run."""
    return [
        _HEADER.pack(key, len(trace) + len(payload)) + trace + payload
        for key, trace, payload in zip(keys, traces, payloads, strict=True)
    ]


def unpack_entries(entries: Iterable[bytes]) -> tuple[list[bytes], list[bytes]]:
    """Unpacks entries into their traces and their payloads."""
    traces, payloads = [], []
    for entry in entries:
        trace_end = entry.index(b"\n", HEADER_BYTES) + 1
        traces.append(entry[HEADER_BYTES:trace_end])
        payloads.append(entry[trace_end:])
    return traces, payloads


def signed_key(entry: bytes) -> int:
    """Returns an entry's key as an int64."""
    return int.from_bytes(entry[:_KEY_BYTES], signed=True)


def write(run: ShuffleRun, entries: Iterable[bytes]) -> str:
    """Writes entries that are in order, and that add up to `run.size`. Returns the checksum."""
    # Each bucket's size and digest. A digest starts at 1, so that an index of zeros is not valid.
    buckets = np.tile(np.array([0, 1], _INDEX_VALUE), (1 << run.bucket_bits, 1))
    checksum = 0
    with storage.writing(run.path) as file:
        for batch in batched(entries, _WRITE_ENTRIES):
            first_32_bits = np.array(batch, "S4").view(">u4").astype(np.int64)
            bucket_numbers = first_32_bits >> (32 - run.bucket_bits)
            for column, measure in enumerate((len, google_crc32c.value)):
                values = np.fromiter(map(measure, batch), _INDEX_VALUE)
                np.add.at(buckets[:, column], bucket_numbers, values)
            data = b"".join(batch)
            file.write(data)
            checksum = google_crc32c.extend(checksum, data)
        index = np.insert(buckets, 0, 0, axis=0).cumsum(axis=0, dtype=_INDEX_VALUE).tobytes()
        file.write(index)
    return f"{google_crc32c.extend(checksum, index):08x}"


def read(runs: Sequence[ShuffleRun], part: int = 0, parts: int = 1) -> Iterator[bytes]:
    """Yields, sorted, the entries whose keys lie in range number `part` of `parts` equal ones."""
    steps = 1 + sum(run.size for run in runs) // parts // _SORT_BYTES
    boundaries = [
        ((part * steps + step) << _KEY_BITS) // (parts * steps) for step in range(steps + 1)
    ]
    for low, high in itertools.pairwise(boundaries):
        read_run = functools.partial(_read_between, low=low, high=high)
        by_run = storage.parallel_map(read_run, runs, parallel=storage.is_remote(runs[0].path))
        sorted_entries = list(itertools.chain.from_iterable(by_run))
        sorted_entries.sort(reverse=True)
        while sorted_entries:  # Each is freed once it has been used.
            yield sorted_entries.pop()


def _read_between(run: ShuffleRun, low: int, high: int) -> list[bytes]:
    """Returns a run's entries with keys in [low, high). Raises `DataError` if they are damaged."""
    shift = _KEY_BITS - run.bucket_bits
    first_bucket, end_bucket = low >> shift, ((high - 1) >> shift) + 1
    try:
        index = storage.read(
            run.path,
            run.size + _INDEX_ROW.size * first_bucket,
            run.size + _INDEX_ROW.size * (end_bucket + 1),
        )
        start, digest_before = _INDEX_ROW.unpack_from(index)
        end, digest = _INDEX_ROW.unpack_from(index, _INDEX_ROW.size * (end_bucket - first_bucket))
        if not start <= end <= run.size:
            raise scratch.damaged(run.path)
        bucket_entries = _split_entries(storage.read(run.path, start, end))
    except (FileNotFoundError, struct.error):
        raise scratch.damaged(run.path) from None
    if not _is_as_written(bucket_entries, end_bucket - first_bucket, digest - digest_before):
        raise scratch.damaged(run.path)
    first, last = (bisect.bisect_left(bucket_entries, bound, key=_key) for bound in (low, high))
    return bucket_entries[first:last]


def _is_as_written(entries: list[bytes], buckets: int, digest: int) -> bool:
    return accounts.digest(entries) + buckets == digest


def _key(entry: bytes) -> int:
    return int.from_bytes(entry[:_KEY_BYTES])


def _split_entries(data: bytes) -> list[bytes]:
    entries = []
    start = 0
    while start < len(data):
        _, size = _HEADER.unpack_from(data, start)
        end = start + HEADER_BYTES + size
        entries.append(data[start:end])
        start = end
    return entries
