"""Reads one row of one of our Parquet shards straight from its pages.

Arrow decodes a whole row group to give one row, and needs the file's footer, which is too large to
keep for many shards. In our shards, a column of a row group is a few pages of plain values, and all
its lists are equally long. So a row's page, and its place in that page, are known.
"""

import functools
import re
import zlib
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from prep.formats import varints
from prep.formats.parquet_schema import pa
from prep.formats.record_formats import Feature

# A data page's header, in Thrift's compact form.
_INTEGER = rb"\x15([\x80-\xff]{0,4}[\x00-\x7f])"
_PLAIN_VALUES_AND_RLE_LEVELS = rb"\x15\x00\x15\x06\x15\x06"
_PAGE_HEADER = re.compile(
    rb"\x15\x00%b%b%b\x1c%b%b(?:\x1c\x00)?\x00\x00"
    % (*4 * [_INTEGER], _PLAIN_VALUES_AND_RLE_LEVELS)
)
_SIZE, _COMPRESSED_SIZE, _CHECKSUM, _VALUES = 1, 2, 3, 4  # The header's groups.
_LEVEL_HEADER_BYTES = 64
_DTYPES = {"int64": np.dtype("<i4"), "float32": np.dtype("<f4")}


class PageIndex(NamedTuple):
    """Where a shard's rows are.

    Attributes:
      first_rows: The first row of each row group, followed by the total number of rows.
      columns: The start and the end of each column of each row group.
    """

    first_rows: list[int]
    columns: NDArray[np.int64]


def page_index(metadata: Any) -> PageIndex:
    """Returns the page index of a shard, from its Parquet metadata."""
    first_rows, columns = [0], []
    for group in map(metadata.row_group, range(metadata.num_row_groups)):
        first_rows.append(first_rows[-1] + group.num_rows)
        for column in map(group.column, range(metadata.num_columns)):
            start = column.data_page_offset
            columns.append((start, start + column.total_compressed_size))
    return PageIndex(first_rows, np.array(columns, np.int64).reshape(-1, metadata.num_columns, 2))


@functools.lru_cache(maxsize=1 << 12)
def _decode_zigzag(varint: bytes) -> int:
    zigzag = varints.decode_one(varint)
    return (zigzag >> 1) ^ -(zigzag & 1)


def row(column: bytes, number: int, rows: int, feature: Feature) -> NDArray[Any] | None:
    """Returns one row of a column, as an array [1, size].

    Returns None unless the column consists of intact, plain pages. Arrow must then read it.

    Args:
      column: The bytes of one column of a row group.
      number: The row's number in that group.
      rows: The number of rows in that group.
      feature: What the column holds.
    """
    if feature.size is None:
        return None
    start, end = number * feature.size, (number + 1) * feature.size
    parts = []
    position = values_before = 0
    while header := _PAGE_HEADER.match(column, position):
        count = _decode_zigzag(header[_VALUES])
        position = header.end() + max(_decode_zigzag(header[_COMPRESSED_SIZE]), 0)
        if start < values_before + count and values_before < end:
            values = _values(memoryview(column)[header.end() : position], header, feature)
            if values is None:
                return None
            parts.append(values[max(start - values_before, 0) : end - values_before])
        values_before += count
    # No checksum covers the headers. These totals do.
    if position != len(column) or values_before != rows * feature.size:
        return None
    return np.concatenate(parts)[None]


def _values(page: memoryview, header: re.Match[bytes], feature: Feature) -> NDArray[Any] | None:
    """Returns a page's values, or None if it is damaged. They follow the lists' levels."""
    size, count, dtype = (
        _decode_zigzag(header[_SIZE]),
        _decode_zigzag(header[_VALUES]),
        _DTYPES[feature.dtype],
    )
    level_bytes = size - count * dtype.itemsize
    is_plausible = 0 < level_bytes <= count + _LEVEL_HEADER_BYTES
    if not is_plausible or zlib.crc32(page) != _decode_zigzag(header[_CHECKSUM]) & 0xFFFFFFFF:
        return None
    return np.frombuffer(pa.Codec("zstd").decompress(page, size), dtype, count, level_bytes)
