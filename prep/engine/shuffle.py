"""A global shuffle in bounded memory.

Each row gets a random 64-bit key and is written to a run, a file sorted by key. Any range of keys
can then be read from all runs and sorted, with no need to see the rest.

A run is its rows, each as (key, size, payload), then the offset at which each of its equal key
ranges starts. Keys are big-endian, so rows sort as plain bytes, and a tie falls to the content.
"""

import functools
import itertools
import struct
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from prep import storage

KEYS = 1 << 64
HEADER = struct.Struct(">QI")
MOST_RUNS = 512  # Beyond this, runs are merged first, so that reads stay long and few.

_RANGE_BYTES = 16 << 10
_READ_BYTES = 24 << 20


class Run(NamedTuple):
    path: str
    size: int  # Of its rows, in bytes.

    @property
    def bits(self) -> int:
        """It has 2**bits key ranges."""
        return min((self.size // _RANGE_BYTES).bit_length(), 22)

    @property
    def file_size(self) -> int:
        return self.size + 8 * ((1 << self.bits) + 1)


def keyed(payloads: Sequence[bytes], keys: Iterable[int]) -> list[bytes]:
    pack = HEADER.pack
    return [pack(key, len(payload)) + payload for key, payload in zip(keys, payloads, strict=True)]


def write(run: Run, rows: Iterable[bytes]) -> None:
    """Writes rows that are in order, and that add up to `run.size`."""
    offsets = np.zeros((1 << run.bits) + 1, "<u8")
    rows, shift = iter(rows), 32 - run.bits
    with storage.writing(run.path) as temporary, open(temporary, "wb") as file:
        while batch := list(itertools.islice(rows, 1024)):
            tops = np.array(batch, "S4").view(">u4").astype(np.int64)  # Of the keys.
            np.add.at(offsets, (tops >> shift) + 1, np.fromiter(map(len, batch), "<u8"))
            file.write(b"".join(batch))
        file.write(offsets.cumsum(dtype="<u8").tobytes())


def read(runs: Sequence[Run], part: int = 0, parts: int = 1) -> Iterator[bytes]:
    """In order, the rows whose keys lie in one of `parts` equal ranges."""
    steps = 1 + sum(run.size for run in runs) // parts // _READ_BYTES
    edges = [KEYS * (part * steps + step) // (parts * steps) for step in range(steps + 1)]
    for low, high in itertools.pairwise(edges):
        between = functools.partial(_between, low=low, high=high)
        found = storage.each(between, runs, at_once=storage.is_remote(runs[0].path))
        rows = [row for own in found for row in own]
        rows.sort(reverse=True)
        while rows:
            yield rows.pop()


def _between(run: Run, low: int, high: int) -> list[bytes]:
    first, last = low >> (64 - run.bits), ((high - 1) >> (64 - run.bits)) + 1
    index = storage.read(run.path, run.size + 8 * first, run.size + 8 * (last + 1))
    data = storage.read(run.path, *(int.from_bytes(i, "little") for i in (index[:8], index[-8:])))
    rows, start, unpack = [], 0, HEADER.unpack_from
    while start < len(data):
        key, size = unpack(data, start)
        end = start + HEADER.size + size
        if low <= key < high:
            rows.append(data[start:end])
        start = end
    return rows


def merge_groups(runs: Sequence[Run]) -> list[Sequence[Run]]:
    """The groups to merge in one round; none when there are few enough runs."""
    if len(runs) <= MOST_RUNS:
        return []
    size = min(-(-len(runs) // MOST_RUNS), MOST_RUNS)
    return [runs[start : start + size] for start in range(0, len(runs), size)]
