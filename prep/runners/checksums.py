"""Computes the checksums of many files, in parallel where that is faster."""

import functools
import itertools
from collections.abc import Iterator, Sequence

from prep import storage
from prep.runners.task import ClusterRunner, Runner
from prep.storage.entry import Entry

_PARALLEL_FILE_BYTES = 1 << 20  # For local files that are smaller on average, threads cost time.
_BYTES_PER_CALL = 256 << 20
_FILES_PER_CALL = 1000


def file_checksums(runner: Runner, entries: Sequence[Entry]) -> Iterator[str]:
    """Yields each file's checksum, in order. On a cluster the workers read the files."""
    local = [entry for entry in entries if not storage.is_remote(entry.path)]
    if local and isinstance(runner, ClusterRunner):
        calls = (functools.partial(_checksums, group) for group in _in_groups(entries))
        return itertools.chain.from_iterable(runner.call(calls))
    are_large = sum(entry.size for entry in local) > len(local) * _PARALLEL_FILE_BYTES
    return storage.parallel_map(storage.checksum, entries, are_large or len(local) < len(entries))


def _checksums(entries: Sequence[Entry]) -> list[str]:
    return list(map(storage.checksum, entries))


def _in_groups(entries: Sequence[Entry]) -> Iterator[list[Entry]]:
    group, size = [], 0
    for entry in entries:
        group.append(entry)
        size += entry.size
        if size >= _BYTES_PER_CALL or len(group) == _FILES_PER_CALL:
            yield group
            group, size = [], 0
    if group:
        yield group
