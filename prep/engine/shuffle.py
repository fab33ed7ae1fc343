"""A global shuffle in bounded memory.

Each record gets a random 64-bit key and is written to a run, a file sorted by key. Any range of
keys can then be read from all runs and sorted, with no need to see the rest.

A run is its entries, each as (key, size, payload), and then an index: the offset at which each of
its equal buckets of keys starts. Keys are big-endian, so entries sort as plain bytes, and a tie
falls to the content.
"""

import functools
import itertools
import math
import struct
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from prep import storage

MAX_RUNS = 512  # Beyond this, runs are merged first, so that reads stay long and few.

_KEY_BITS = 64
_KEY_BYTES = _KEY_BITS // 8
_HEADER = struct.Struct(">QI")
HEADER_BYTES = _HEADER.size

_OFFSET = np.dtype("<u8")
_BUCKET_BYTES = 16 << 10  # The most that is read in vain at each end of a range, on average.
_MAX_BUCKET_BITS = 22
_WRITE_ENTRIES = 1024
_SORT_BYTES = 24 << 20  # Read and sorted at a time.


class Run(NamedTuple):
    """A run's path, and the bytes of its entries."""

    path: str
    size: int

    @property
    def bucket_bits(self) -> int:
        """So many of a key's first bits are its bucket."""
        return min((self.size // _BUCKET_BYTES).bit_length(), _MAX_BUCKET_BITS)

    @property
    def file_size(self) -> int:
        return self.size + _OFFSET.itemsize * ((1 << self.bucket_bits) + 1)


def entries(keys: Iterable[int], payloads: Sequence[bytes]) -> list[bytes]:
    pairs = zip(keys, payloads, strict=True)
    return [_HEADER.pack(key, len(payload)) + payload for key, payload in pairs]


def payloads(entries: Iterable[bytes]) -> list[bytes]:
    return [entry[HEADER_BYTES:] for entry in entries]


def signed_key(entry: bytes) -> int:
    """As an int64."""
    return int.from_bytes(entry[:_KEY_BYTES], signed=True)


def batches(entries: Iterable[bytes], size: int) -> Iterator[list[bytes]]:
    remaining = iter(entries)
    return iter(lambda: list(itertools.islice(remaining, size)), [])


def write(run: Run, entries: Iterable[bytes]) -> None:
    """Writes entries that are in order, and that add up to `run.size`."""
    bucket_sizes = np.zeros(1 << run.bucket_bits, _OFFSET)
    with storage.writing(run.path) as file:
        for batch in batches(entries, _WRITE_ENTRIES):
            first_32_bits = np.array(batch, "S4").view(">u4").astype(np.int64)
            buckets = first_32_bits >> (32 - run.bucket_bits)
            np.add.at(bucket_sizes, buckets, np.fromiter(map(len, batch), _OFFSET))
            file.write(b"".join(batch))
        file.write(np.insert(bucket_sizes, 0, 0).cumsum(dtype=_OFFSET).tobytes())


def read(runs: Sequence[Run], part: int = 0, parts: int = 1) -> Iterator[bytes]:
    """In order, the entries whose keys lie in one of `parts` equal ranges."""
    steps = 1 + sum(run.size for run in runs) // parts // _SORT_BYTES
    boundaries = [
        ((part * steps + step) << _KEY_BITS) // (parts * steps) for step in range(steps + 1)
    ]
    for low, high in itertools.pairwise(boundaries):
        read_one = functools.partial(_read_between, low=low, high=high)
        by_run = storage.parallel_map(read_one, runs, parallel=storage.is_remote(runs[0].path))
        found = list(itertools.chain.from_iterable(by_run))
        found.sort(reverse=True)
        while found:  # Each is freed once it has been used.
            yield found.pop()


def _read_between(run: Run, low: int, high: int) -> list[bytes]:
    """The entries with keys in [low, high)."""
    shift = _KEY_BITS - run.bucket_bits
    first_bucket, end_bucket = low >> shift, ((high - 1) >> shift) + 1
    index = storage.read(
        run.path,
        run.size + _OFFSET.itemsize * first_bucket,
        run.size + _OFFSET.itemsize * (end_bucket + 1),
    )
    offsets = np.frombuffer(index, _OFFSET)
    data = storage.read(run.path, int(offsets[0]), int(offsets[-1]))
    found = []
    start = 0
    while start < len(data):
        key, size = _HEADER.unpack_from(data, start)
        end = start + HEADER_BYTES + size
        if low <= key < high:
            found.append(data[start:end])
        start = end
    return found


def merge_groups(runs: Sequence[Run]) -> list[Sequence[Run]]:
    """The groups to merge in one round; none when there are few enough runs."""
    if len(runs) <= MAX_RUNS:
        return []
    size = min(math.ceil(len(runs) / MAX_RUNS), MAX_RUNS)
    return [runs[start : start + size] for start in range(0, len(runs), size)]
