"""A file of compressed Arrow batches, each with a checksum, and then an index in JSON."""

import bisect
import itertools
import json
from collections.abc import Iterator, Mapping, Sequence
from typing import IO, Any, NamedTuple

import google_crc32c
import numpy as np

from prep import storage
from prep.records.arrow_library import import_pyarrow
from prep.storage import scratch

Columns = Mapping[str, Sequence[bytes]]

_ZSTD_LEVEL = 1


class BlockFile(NamedTuple):
    """Its path, the checksum of all of it, and the start and the checksum of its index."""

    path: str
    checksum: str
    index_start: int
    index_checksum: int

    @classmethod
    def in_folder(cls, folder: str, saved: Sequence[Any]) -> "BlockFile":
        """The one that a task's result has under its bare name."""
        name, *others = saved
        return cls(f"{folder}/{name}", *others)


class Writer:
    """Takes batches of rows, whose cells are all bytes.

    Attributes:
      rows: How many have been written.
    """

    def __init__(self, file: IO[bytes]) -> None:
        self.rows = 0
        self._file = file
        self._blocks: list[tuple[int, int, int]] = []  # Each one's rows, bytes and checksum.
        self._checksum = self._size = 0

    def add(self, columns: Columns) -> None:
        pa = import_pyarrow()
        arrays = list(map(_to_array, columns.values()))
        batch, sink = pa.RecordBatch.from_arrays(arrays, list(columns)), pa.BufferOutputStream()
        options = pa.ipc.IpcWriteOptions(
            compression=pa.Codec("zstd", _ZSTD_LEVEL), use_threads=False
        )
        with pa.ipc.new_stream(sink, batch.schema, options=options) as stream:
            stream.write_batch(batch)
        data = sink.getvalue().to_pybytes()
        self._write(data)
        self._blocks.append((len(batch), len(data), google_crc32c.value(data)))
        self.rows += len(batch)

    def finish(self, path: str, notes: Any = None) -> BlockFile:
        """Writes the index, with any notes on the rows. `path` is where the file will lie."""
        start, index = self._size, json.dumps({"blocks": self._blocks, "notes": notes}).encode()
        self._write(index)
        return BlockFile(path, f"{self._checksum:08x}", start, google_crc32c.value(index))

    def _write(self, data: bytes) -> None:
        self._file.write(data)
        self._checksum = google_crc32c.extend(self._checksum, data)
        self._size += len(data)


class Reader:
    """Raises `DataError` for whatever is not as it was written.

    Attributes:
      notes: As the writer was given them.
    """

    def __init__(self, file: BlockFile) -> None:
        self._path = file.path
        index = json.loads(self._read(file.index_start, None, file.index_checksum))
        self.notes, self._blocks = index["notes"], index["blocks"]
        self._first_rows = list(
            itertools.accumulate((rows for rows, _, _ in self._blocks), initial=0)
        )
        self._offsets = list(itertools.accumulate((size for _, size, _ in self._blocks), initial=0))
        self._latest: tuple[int, list[tuple[bytes, ...]]] = -1, []

    def rows(self, start: int = 0, end: int | None = None) -> Iterator[tuple[bytes, ...]]:
        end = self._first_rows[-1] if end is None else end
        while start < end:
            number = bisect.bisect_right(self._first_rows, start) - 1
            first = self._first_rows[number]
            yield from self._block(number)[start - first : end - first]
            start = self._first_rows[number + 1]

    def batches(self) -> Iterator[list[tuple[bytes, ...]]]:
        """All rows, as they were added."""
        return map(self._block, range(len(self._blocks)))

    def _block(self, number: int) -> list[tuple[bytes, ...]]:
        if self._latest[0] != number:  # The rows of many small files share one.
            start, end = self._offsets[number : number + 2]
            data = self._read(start, end, self._blocks[number][2])
            ipc = import_pyarrow().ipc
            stream = ipc.open_stream(data, options=ipc.IpcReadOptions(use_threads=False))
            columns = map(_from_array, stream.read_next_batch().columns)
            self._latest = number, list(zip(*columns, strict=True))
        return self._latest[1]

    def _read(self, start: int, end: int | None, checksum: int) -> bytes:
        try:
            data = storage.read(self._path, start, end)
        except FileNotFoundError:
            raise scratch.damaged(self._path) from None
        if google_crc32c.value(data) != checksum:
            raise scratch.damaged(self._path)
        return data


def _to_array(cells: Sequence[bytes]) -> Any:
    """From buffers, since `pyarrow.array` would import pandas."""
    pa = import_pyarrow()
    offsets = np.fromiter(itertools.accumulate(map(len, cells), initial=0), np.int64)
    buffers = [None, pa.py_buffer(offsets), pa.py_buffer(b"".join(cells))]
    return pa.Array.from_buffers(pa.large_binary(), len(cells), buffers)


def _from_array(array: Any) -> list[bytes]:
    _, offsets, data = array.buffers()
    joined = data.to_pybytes() if data else b""
    bounds = np.frombuffer(offsets, np.int64, len(array) + 1).tolist()
    return [joined[start:end] for start, end in itertools.pairwise(bounds)]
