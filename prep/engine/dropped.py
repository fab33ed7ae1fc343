"""`keep_dropped`: every document that was dropped, with its reason, as Parquet.

A duplicate knows only its survivor's serial. So one pass lists the survivors that are wanted, the
next describes them in a table that is sorted by their duplicates, and the last writes the files.
"""

import collections
import dataclasses
import json
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from prep import outputs
from prep.corpus import serials, tables
from prep.corpus.batches import BATCH_CHARACTERS
from prep.corpus.document import Document
from prep.corpus.export_ids import ID
from prep.corpus.funnel import DroppedDocument, Funnel
from prep.corpus.tables import Found, Table
from prep.curation import reading
from prep.curation.reading import CorpusUnit
from prep.dataset import trace
from prep.engine.delivery import Delivery
from prep.outputs import base, columns
from prep.records import names
from prep.records.shard import Shard
from prep.runners.keys import key_of
from prep.runners.passes import Passes
from prep.runners.task import Result
from prep.selection.splits import SAMPLED_OUT, Selector, assigned_batches
from prep.sources.read_state import LineCount

_COLUMNS = ("text", "id", "source", "place", "step", "reason", "survivor_id", "survivor_place")
_INPUT_BYTES_PER_FILE = 1 << 30
_CELL = np.dtype("<u8")

LinesBefore = Mapping[str, Mapping[int, int]]


@dataclasses.dataclass(frozen=True)
class _Placed:
    """A unit, with the lines before its parts of files that were divided."""

    unit: CorpusUnit
    lines_before: LinesBefore

    @property
    def key(self) -> str:
        return self.unit.key

    @property
    def size(self) -> int:
        return self.unit.size

    def described(self, document: Document) -> tuple[str, str]:
        """Its id, and its place in the input."""
        lines_before = self.lines_before.get(document.id.file, {0: 0}).get(document.id.first_byte)
        return str((document.fields or {})[ID]), document.id.place(lines_before)


@dataclasses.dataclass(frozen=True)
class _Lookup:
    """A table whose `repr` is that of its content."""

    checksums: list[str]
    table: Table = dataclasses.field(repr=False)


def write(
    selector: Selector,
    units: Sequence[CorpusUnit],
    line_counts: Sequence[LineCount],
    passes: Passes,
    delivery: Delivery,
) -> None:
    lines_before = trace.lines_before_parts(line_counts)
    placed = [
        _Placed(
            one, {f.name: lines_before[f.name] for f in one.unit.files if f.name in lines_before}
        )
        for one in units
    ]
    survivors: Table = ()
    if any(kind.needs_store for kind in selector.curator.kinds):
        survivors, _ = passes.over_units("wanted", "Listing duplicates", _wanted, placed, selector)
        wanted = _Lookup(tables.checksums(survivors), survivors)
        if survivors:
            survivors, _ = passes.over_units(
                "survivors", "Finding survivors", _describe, placed, selector, wanted
            )

    groups: dict[int, list[_Placed]] = collections.defaultdict(list)
    size = 0
    for one in placed:
        groups[size // _INPUT_BYTES_PER_FILE].append(one)
        size += one.size
    file_names = [names.dropped_name(index, len(groups)) for index in range(len(groups))]
    delivery.expect(file_names)
    tasks = [
        passes.workspace.task(
            name,
            _write,
            *(selector, group, survivors, delivery.folder, name),
            size=sum(one.size for one in group),
            made_from=key_of([one.key for one in group], selector),
        )
        for name, group in zip(file_names, groups.values(), strict=True)
    ]
    for _, result in passes.workspace.complete("Keeping", tasks, is_intact=delivery.is_intact):
        delivery.add(result)


def _each_drop(
    selector: Selector, unit: CorpusUnit, take: Callable[[DroppedDocument], None]
) -> None:
    for batch in assigned_batches(selector, unit, Funnel(on_drop=take), with_fields=True):
        for assigned in batch:
            if not assigned.copies:
                take(DroppedDocument(assigned.document, f"weight: {SAMPLED_OUT}"))


def _wanted(stem: str, placed: _Placed, selector: Selector) -> Found:
    """Rows (survivor, duplicate)."""
    writer = tables.Writer(stem)

    def take(drop: DroppedDocument) -> None:
        if drop.survivor is not None:
            writer.add([drop.survivor], [drop.document.serial])

    _each_drop(selector, placed.unit, take)
    return writer.finish(), {}


def _describe(stem: str, placed: _Placed, selector: Selector, wanted: _Lookup) -> Found:
    """For each duplicate, its survivor's description in rows (duplicate, number, 8 bytes)."""
    writer, unit = tables.Writer(stem), dataclasses.replace(placed.unit, overlays=())
    cursor = tables.Cursor(wanted.table, *serials.of_unit(unit.index))
    for batch in reading.stored_batches(selector.curator, unit, Funnel(), with_fields=True):
        duplicates = cursor.up_to(batch[-1].serial)
        for document in (one for one in batch if one.serial in duplicates):
            text = json.dumps(placed.described(document)).encode()
            cells = np.frombuffer(text + b" " * (-len(text) % _CELL.itemsize), _CELL)
            for (duplicate,) in duplicates[document.serial]:
                writer.add(np.full(len(cells), duplicate, _CELL), range(len(cells)), cells)
    return writer.finish(), {}


class _Rows:
    """Writes one unit's drops, a batch at a time."""

    def __init__(self, placed: _Placed, survivors: Table, add_rows: base.AddRows) -> None:
        self._placed, self._add_rows = placed, add_rows
        self._survivors = tables.Cursor(survivors, *serials.of_unit(placed.unit.index))
        self._ahead: dict[int, list[list[int]]] = {}  # Two matchers' drops come out of order.
        self._held: list[dict[str, Any]] = []
        self._held_characters = self.count = 0

    def add(self, drop: DroppedDocument) -> None:
        document, survivor = drop.document, [None, None]
        if drop.survivor is not None:
            self._ahead |= self._survivors.up_to(document.serial)
            cells = [cell for _, cell in self._ahead.pop(document.serial)]
            survivor = json.loads(np.array(cells, _CELL).tobytes())
        text, (name, place) = "".join(document.chunks()), self._placed.described(document)
        values = text, name, document.file.source, place, *drop.reason.split(": ", 1), *survivor
        self._held.append(dict(zip(_COLUMNS, values, strict=True)))
        self._held_characters += len(text)
        self.count += 1
        if self._held_characters > BATCH_CHARACTERS:
            self.flush()

    def flush(self) -> None:
        self._add_rows(self._held)
        self._held, self._held_characters = [], 0


def _write(
    selector: Selector, units: Sequence[_Placed], survivors: Table, folder: str, name: str
) -> Result:
    """The task."""
    count = 0
    types: columns.Columns = dict.fromkeys(_COLUMNS, columns.STRING)
    with (
        base.checksummed(f"{folder}/{name}") as file,
        outputs.named(names.PARQUET).write_documents(file, types) as add_rows,
    ):
        for placed in units:
            rows = _Rows(placed, survivors, add_rows)
            _each_drop(selector, placed.unit, rows.add)
            rows.flush()
            count += rows.count
    return {"written": [dataclasses.asdict(Shard(name, count, file.size, file.crc32c))]}
