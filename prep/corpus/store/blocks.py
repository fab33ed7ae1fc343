"""A file of blocks, each a few compressed columns under one checksum, and then an index in JSON."""

import bisect
import itertools
import json
from collections.abc import Iterator, Mapping, Sequence
from typing import IO, Any, NamedTuple

import google_crc32c
import msgspec

from prep import storage
from prep.corpus.store import column_codec
from prep.corpus.store.column_codec import Encoded, Values
from prep.storage import scratch

_BLOCK_DECODER = msgspec.msgpack.Decoder(dict[str, Encoded])


class BlockFile(NamedTuple):
    """A written file of blocks: its path and checksum, and its index's start and checksum."""

    path: str
    checksum: str
    index_start: int
    index_checksum: int

    @classmethod
    def in_folder(cls, folder: str, saved: Sequence[Any]) -> "BlockFile":
        """Returns the `BlockFile` that a task's result lists by its bare name, within `folder`."""
        name, *others = saved
        return cls(f"{folder}/{name}", *others)


class Block(Mapping[str, Any]):
    """Columns by name. Each is decompressed when it is first asked for."""

    def __init__(self, encoded: Mapping[str, Encoded]) -> None:
        self._encoded, self._decoded = encoded, dict[str, Any]()

    def __getitem__(self, name: str) -> Any:
        if name not in self._decoded:
            self._decoded[name] = column_codec.decode(self._encoded[name])
        return self._decoded[name]

    def __contains__(self, name: object) -> bool:
        return name in self._encoded

    def __iter__(self) -> Iterator[str]:
        return iter(self._encoded)

    def __len__(self) -> int:
        return len(self._encoded)


class BlockWriter:
    """Writes one block after another.

    Attributes:
      rows: The number of rows written so far.
    """

    def __init__(self, file: IO[bytes]) -> None:
        self.rows = 0
        self._file = file
        self._blocks: list[tuple[int, int, int]] = []  # Each one's rows, bytes and checksum.
        self._checksum = self._size = 0

    def add(self, columns: Mapping[str, Values], rows: int) -> int:
        """Writes a block, and returns its number. A block with no rows is found only by number."""
        encoded = {name: column_codec.encode(values) for name, values in columns.items()}
        data = msgspec.msgpack.encode(encoded)
        self._write(data)
        self._blocks.append((rows, len(data), google_crc32c.value(data)))
        self.rows += rows
        return len(self._blocks) - 1

    def finish(self, path: str, notes: Any = None) -> BlockFile:
        """Writes the index, with any notes on the rows. `path` is where the file will lie."""
        start, index = self._size, json.dumps({"blocks": self._blocks, "notes": notes}).encode()
        self._write(index)
        return BlockFile(path, f"{self._checksum:08x}", start, google_crc32c.value(index))

    def _write(self, data: bytes) -> None:
        self._file.write(data)
        self._checksum = google_crc32c.extend(self._checksum, data)
        self._size += len(data)


class BlockReader:
    """Reads blocks in any order. Raises `DataError` for whatever is not as it was written.

    Attributes:
      notes: The notes that were passed to `BlockWriter.finish`.
    """

    def __init__(self, file: BlockFile) -> None:
        self._path = file.path
        index = json.loads(self._read(file.index_start, None, file.index_checksum))
        self.notes, self._blocks = index["notes"], index["blocks"]
        self._first_rows = list(
            itertools.accumulate((rows for rows, _, _ in self._blocks), initial=0)
        )
        self._offsets = list(itertools.accumulate((size for _, size, _ in self._blocks), initial=0))
        self._latest = -1, Block({})

    def block(self, number: int) -> Block:
        start, end = self._offsets[number : number + 2]
        return Block(_BLOCK_DECODER.decode(self._read(start, end, self._blocks[number][2])))

    def blocks(self) -> Iterator[Block]:
        return map(self.block, range(len(self._blocks)))

    def slices(self, start: int, end: int) -> Iterator[tuple[Block, slice]]:
        """Yields each block that holds any of these rows, with their slice within the block."""
        while start < end:
            number = bisect.bisect_right(self._first_rows, start) - 1
            if self._latest[0] != number:  # The rows of many small files share one.
                self._latest = number, self.block(number)
            first, next_first = self._first_rows[number : number + 2]
            yield self._latest[1], slice(start - first, min(end, next_first) - first)
            start = next_first

    def _read(self, start: int, end: int | None, checksum: int) -> bytes:
        try:
            data = storage.read(self._path, start, end)
        except FileNotFoundError:
            raise scratch.damaged(self._path) from None
        if google_crc32c.value(data) != checksum:
            raise scratch.damaged(self._path)
        return data
