"""Batches of features to serialised `tf.train.Example`s, a column at a time.

An Example is five messages deep. Protobuf's own classes take it a value at a time, and
`tf.io.encode_proto` copies every record at each depth. But all the depths together only put a
heading before a feature's values, and the heading depends on nothing except their size.
"""

import functools
import itertools
import struct
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from prep.records.formats import Feature

_LIST_FIELDS = {"string": 1, "float32": 2, "int64": 3}  # In `tf.train.Feature`.
_ONES = {"float32": struct.pack("<f", 1), "int64": b"\1"}


def serialise(batch: Mapping[str, Any], features: Mapping[str, Feature]) -> list[bytes]:
    """Features come in the order given, so the bytes never vary.

    A column is a list of bytes, an array [records, size] of integers in [0, 2**28), or, for a
    step, each record's number of ones.
    """
    columns: list[Sequence[bytes]] = []
    for name, feature in features.items():
        if feature.is_step:
            columns.append(_looked_up(_step, name, feature, batch[name].tolist()))
        else:
            values = batch[name] if feature.dtype == "string" else _varints(batch[name])
            columns += [_looked_up(_heading, name, feature, list(map(len, values))), values]
    bodies = map(b"".join, zip(*columns, strict=True))
    return [_field(1, len(body)) + body for body in bodies]


def _looked_up(
    make: Callable[[str, Feature, int], bytes], name: str, feature: Feature, keys: list[int]
) -> list[bytes]:
    made = {key: make(name, feature, key) for key in set(keys)}
    return [made[key] for key in keys]


def _step(name: str, feature: Feature, ones: int) -> bytes:
    one = _ONES[feature.dtype]
    values = (one * ones).ljust(len(one) * (feature.size or 1), b"\0")
    return _heading(name, feature, len(values)) + values


def _varints(rows: NDArray[Any]) -> list[bytes]:
    """[[1, 300], [0, 0]] -> [01 ac 02, 00 00]"""
    padded = _padded_varints(int(rows.max()).bit_length()).take(rows)
    # A value keeps its first byte, and each byte that follows one with the top bit set.
    kept = np.flatnonzero(((padded & 0x808080) << 1 | 1).astype("<u4", copy=False).view(bool))
    data = padded.view(np.uint8).take(kept).tobytes()
    ends = kept.searchsorted(np.arange(len(rows) + 1) * padded[0].nbytes).tolist()
    return [data[start:end] for start, end in itertools.pairwise(ends)]


@functools.cache
def _padded_varints(bits: int) -> NDArray[np.uint32]:
    """Of every number of so many bits, in four bytes each."""
    groups = np.arange(1 << bits, dtype=np.uint32)[:, None] >> np.array([0, 7, 14, 21], np.uint32)
    return (groups & 0x7F | (groups > 0x7F) << 7).astype(np.uint8).view("<u4").ravel()


@functools.lru_cache(maxsize=1 << 14)
def _field(number: int, size: int) -> bytes:
    """What goes before a field of `size` bytes."""
    start = bytearray([number << 3 | 2])
    while size > 0x7F:
        start.append(size & 0x7F | 0x80)
        size >>= 7
    return bytes([*start, size])


@functools.lru_cache(maxsize=1 << 14)
def _heading(name: str, feature: Feature, size: int) -> bytes:
    """What goes before a feature's values, built from the inside out."""
    heading = b""
    for number in (1, _LIST_FIELDS[feature.dtype], 2):  # The values, their list, its Feature.
        heading = _field(number, len(heading) + size) + heading
    heading = _field(1, len(name)) + name.encode() + heading
    return _field(1, len(heading) + size) + heading
