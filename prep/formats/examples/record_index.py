"""The index of a shard of Examples: where each record starts, its size, and its checksum.

The checksums are mixed with the shard's own, so that an index fits no other manifest.
"""

import struct
from collections.abc import Iterable, Sequence
from typing import Any

import google_crc32c
import numpy as np
from numpy.typing import NDArray

ENTRY = np.dtype([("offset", "<u8"), ("size", "<u4"), ("checksum", "<u4")])
ENTRY_STRUCT = struct.Struct("<QII")  # The same layout. It unpacks a few entries faster.

Entries = NDArray[Any]


def entries(records: Iterable[tuple[int, bytes]]) -> Entries:
    """Returns the index entries of (offset, record) pairs, for `to_bytes`."""
    values = ((offset, len(record), google_crc32c.value(record)) for offset, record in records)
    return np.fromiter(values, ENTRY)


def to_bytes(parts: Sequence[Entries], shard_checksum: str) -> bytes:
    """Returns the index file: all the entries, with the shard's checksum mixed into theirs."""
    index = np.concatenate([np.empty(0, ENTRY), *parts])
    index["checksum"] ^= int(shard_checksum, 16)
    return index.tobytes()


def matches(record: bytes, checksum: int, shard_checksum: str) -> bool:
    """Whether a record has the checksum that its entry in the index file gives."""
    return google_crc32c.value(record) ^ int(shard_checksum, 16) == checksum
