"""One row of a Parquet shard of ours, straight from its pages.

Arrow decodes a whole row group to give one row, and needs the file's footer, which is too large to
keep for many shards. In our shards, a column of a row group is one page of plain values, and all
its lists are equally long. So a row's place in the page is known.
"""

import re
import zlib
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from prep.records import varints
from prep.records.formats import Feature
from prep.records.parquet import pa

# In Thrift's compact form: a data page, its size, its compressed size and its checksum.
_PAGE_HEADER = re.compile(rb"\x15\x00" + 3 * rb"\x15([\x80-\xff]{0,4}[\x00-\x7f])")
_DTYPES = {"int64": np.dtype("<i4"), "float32": np.dtype("<f4")}


class PageIndex(NamedTuple):
    """Where a shard's rows are.

    Attributes:
      first_rows: Of each row group, and then the number of all rows.
      columns: The start and the end of each column of each row group.
    """

    first_rows: list[int]
    columns: NDArray[np.int64]


def index_of(metadata: Any) -> PageIndex:
    first_rows, columns = [0], []
    for group in map(metadata.row_group, range(metadata.num_row_groups)):
        first_rows.append(first_rows[-1] + group.num_rows)
        for column in map(group.column, range(metadata.num_columns)):
            start = column.data_page_offset
            columns.append((start, start + column.total_compressed_size))
    return PageIndex(first_rows, np.array(columns, np.int64).reshape(-1, metadata.num_columns, 2))


def _signed(varint: bytes) -> int:
    zigzag = varints.decode_one(varint)
    return (zigzag >> 1) ^ -(zigzag & 1)


def row(column: bytes, number: int, rows: int, feature: Feature) -> NDArray[Any] | None:
    """An array [1, size]. None if the column is anything but one whole page: Arrow must read that.

    Args:
      column: The bytes of one column of a row group.
      number: The row's, in that group.
      rows: In that group.
      feature: What the column holds.
    """
    header = _PAGE_HEADER.match(column)
    if not header or feature.size is None:
        return None
    size, compressed_size, checksum = map(_signed, header.groups())
    page, dtype = memoryview(column)[-compressed_size:], _DTYPES[feature.dtype]
    row_bytes = feature.size * dtype.itemsize
    # The values end the page. Before them are the lists' levels, which take a few bytes a row.
    is_plausible = 0 < size - rows * row_bytes <= rows * (row_bytes + 64)
    if not is_plausible or zlib.crc32(page) != checksum & 0xFFFFFFFF:
        return None
    data = pa.Codec("zstd").decompress(page, size)
    return np.frombuffer(data, dtype, feature.size, size - (rows - number) * row_bytes)[None].copy()
