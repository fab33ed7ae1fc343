"""The index of a shard of Examples: where each record starts, its size, and its checksum.

The checksums are mixed with the shard's own, so that an index fits no other manifest.
"""

from collections.abc import Iterable, Sequence
from typing import Any

import google_crc32c
import numpy as np
from numpy.typing import NDArray

ENTRY = np.dtype([("offset", "<u8"), ("size", "<u4"), ("checksum", "<u4")])

Entries = NDArray[Any]


def entries(located: Iterable[tuple[int, bytes]]) -> Entries:
    """From each record after its offset. They are yet to be `sealed`."""
    values = ((offset, len(record), google_crc32c.value(record)) for offset, record in located)
    return np.fromiter(values, ENTRY)


def sealed(parts: Sequence[Entries], shard_checksum: str) -> bytes:
    """The file."""
    index = np.concatenate([np.empty(0, ENTRY), *parts])
    index["checksum"] ^= int(shard_checksum, 16)
    return index.tobytes()


def matches(record: bytes, checksum: int, shard_checksum: str) -> bool:
    return google_crc32c.value(record) ^ int(shard_checksum, 16) == checksum
