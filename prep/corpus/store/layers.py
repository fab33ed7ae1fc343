"""A layer: the changes that some steps made to stored documents, which readers apply as they go."""

import itertools
from collections.abc import Iterator
from typing import IO, NamedTuple

import msgspec
import numpy as np

from prep.corpus.changes import Drop, Edit
from prep.corpus.plain_values import approximate_size
from prep.corpus.store import blocks
from prep.corpus.store.blocks import BlockFile

_BLOCK_ROWS = 2048
_BLOCK_BYTES = 2 << 20


class StoredChange(NamedTuple):
    """A stored change, with its document's serial and the number of its step in the layer."""

    serial: int
    step: int
    change: Drop | Edit


class LayerWriter:
    """Writes a layer. Changes must be added in the order of their parts and serials."""

    def __init__(self, file: IO[bytes], parts: int) -> None:
        self._writer = blocks.BlockWriter(file)
        self._rows_by_part = [0] * parts
        self._pending: list[StoredChange] = []
        self._pending_size = 0

    def add(self, part: int, recorded: StoredChange) -> None:
        self._rows_by_part[part] += 1
        self._pending.append(recorded)
        self._pending_size += approximate_size(recorded.change.fields)
        if isinstance(recorded.change, Edit):
            self._pending_size += len(recorded.change.text or "")
        if len(self._pending) == _BLOCK_ROWS or self._pending_size >= _BLOCK_BYTES:
            self._flush()

    def finish(self) -> BlockFile:
        """Writes the index, whose notes are the rows at which the parts start and end."""
        self._flush()
        return self._writer.finish("", list(itertools.accumulate(self._rows_by_part, initial=0)))

    def _flush(self) -> None:
        if not self._pending:
            return
        serials, steps, changes = zip(*self._pending, strict=True)
        columns = {
            "serials": np.array(serials, np.uint64),
            "steps": list(steps),
            "is_drop": [isinstance(change, Drop) for change in changes],
            "changes": list(map(msgspec.structs.astuple, changes)),
        }
        self._writer.add(columns, len(changes))  # type: ignore[arg-type]
        self._pending, self._pending_size = [], 0


def read_part(reader: blocks.BlockReader, part: int) -> Iterator[StoredChange]:
    """Yields the changes to the documents of one part, in the order of their serials."""
    for block, rows in reader.slices(*reader.notes[part : part + 2]):
        serials = block["serials"][rows].tolist()
        columns = (block[name][rows] for name in ("steps", "is_drop", "changes"))
        for serial, step, is_drop, values in zip(serials, *columns, strict=True):
            yield StoredChange(serial, step, Drop(*values) if is_drop else Edit(*values))
