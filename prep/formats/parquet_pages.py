"""Reads one row of one of our Parquet shards straight from its pages.

Arrow decodes a whole row group to give one row, and needs the file's footer, which is too large to
keep for many shards. In our shards, a column of a row group is a few pages of plain values, and all
its lists are equally long. So a row's page, and its place in that page, are known.
"""

import functools
import re
import zlib
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from prep import _core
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
_LEVEL_HEADER_BYTES = 64
_DTYPES = {"int64": np.dtype("<i4"), "float32": np.dtype("<f4")}
_VALUE_BYTES = 4
_ZSTD = pa.Codec("zstd")

# A page's start and end in its column, its size once decompressed, its checksum, the number of
# values before it, and the number in it.
Page = tuple[int, int, int, int, int, int]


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


def portable_find_pages(column: bytes, start: int, end: int, total: int) -> list[Page]:
    """Returns the pages of a column that hold its values [start, end).

    There are none unless the column is just plain pages, with `total` values in all.
    """
    pages = []
    position = values_before = 0
    while header := _PAGE_HEADER.match(column, position):
        size, compressed_size, checksum, count = map(_decode_zigzag, header.groups())
        position = header.end() + max(compressed_size, 0)
        if start < values_before + count and values_before < end:
            pages.append((header.end(), position, size, checksum, values_before, count))
        values_before += count
    # No checksum covers the headers. These totals do.
    return pages if position == len(column) and values_before == total else []


def row(
    columns: Sequence[bytes], number: int, rows: int, features: Mapping[str, Feature]
) -> dict[str, NDArray[Any]] | None:
    """Returns one row of a row group, with an array [1, size] for each feature.

    Returns None unless the columns consist of intact, plain pages. Arrow must then read them.

    Args:
      columns: The bytes of each column of the row group.
      number: The row's number in that group.
      rows: The number of rows in that group.
      features: What the columns hold.
    """
    find_pages = portable_find_pages
    if _core.in_use():
        import prep._core.native as native

        find_pages = native.find_pages  # type: ignore[assignment]
    frames = []
    spans: dict[str, list[slice]] = {}  # The row's values, in all those frames once decompressed.
    total_size = 0
    for column, (name, feature) in zip(columns, features.items(), strict=True):
        if (length := feature.size) is None:
            return None
        first, last = number * length, (number + 1) * length
        spans[name] = []
        pages = find_pages(column, first, last, rows * length)
        if not pages:
            return None
        for start, end, size, checksum, before, count in pages:
            frames.append(column[start:end])
            level_bytes = size - count * _VALUE_BYTES  # A page's values follow its lists' levels.
            is_plausible = 0 < level_bytes <= count + _LEVEL_HEADER_BYTES
            if not is_plausible or zlib.crc32(frames[-1]) != checksum & 0xFFFFFFFF:
                return None
            values = total_size + level_bytes
            low, high = max(first - before, 0), min(last - before, count)
            spans[name].append(slice(values + low * _VALUE_BYTES, values + high * _VALUE_BYTES))
            total_size += size
    # Setting zstd up costs more than a small page does, so one call takes all the frames.
    data = memoryview(_ZSTD.decompress(b"".join(frames), total_size))
    record = {}
    for name, feature in features.items():
        row_bytes = b"".join([data[span] for span in spans[name]])
        record[name] = np.frombuffer(row_bytes, _DTYPES[feature.dtype])[None]
    return record
