"""`keep_dropped`: every document that was dropped, with its reason and its fields, as Parquet.

As for an export, one pass finds the columns, and a second writes the files. A duplicate knows only
its survivor's serial, so the first pass also describes each survivor, in a table that is sorted by
duplicate. That pass reads no text. With dedup, a pass before it lists the duplicates.
"""

import collections
import dataclasses
import functools
import json
from collections.abc import Callable, Mapping, Sequence

import numpy as np

from prep.corpus import editing, serials
from prep.corpus.batches import Batch
from prep.corpus.collector import Collector, KeptAndDropped
from prep.corpus.editing import DroppedRows
from prep.corpus.fields import EARLIER_COPY
from prep.corpus.funnel import LineCount
from prep.corpus.store import lookups, tables
from prep.corpus.store.tables import PassResult, Table
from prep.dataset import trace
from prep.engine.clean import stored
from prep.engine.clean.recipe import Recipe
from prep.engine.clean.stored import CorpusUnit, MatcherResult
from prep.engine.delivery import ShardCollector
from prep.engine.documents import document_columns
from prep.engine.documents.document_columns import FIRST_COLUMNS
from prep.engine.select import budget
from prep.engine.select.splits import SAMPLED_OUT, Selector, assigned_batches
from prep.formats import base, column_types, file_formats, names
from prep.formats.column_types import Columns
from prep.formats.shard import Shard
from prep.runners.keys import hash_key
from prep.runners.passes import Passes
from prep.runners.task import Result
from prep.steps.dedup import verdicts
from prep.steps.pii.personal_data import PersonalData

_DROP_COLUMNS = ("place", "step", "reason", "survivor_id", "survivor_place")
_INPUT_BYTES_PER_FILE = 1 << 30


@dataclasses.dataclass(frozen=True)
class _PlacedUnit:
    """A unit, with the number of lines before each of its parts, for files that were divided.

    It also has its own selector, and the runs that it needs of one table of serials.
    """

    unit: CorpusUnit
    selector: Selector
    lines_before: Mapping[str, Mapping[int, int]]
    table: Table = ()

    @property
    def key(self) -> str:
        return hash_key(self.unit.key, self.selector, tables.checksums(self.table))

    def cursor(self) -> lookups.Cursor:
        return lookups.Cursor(self.table, *serials.serial_range(self.unit.index))

    @property
    def size(self) -> int:
        return self.unit.size

    def input_places(self, batch: Batch) -> list[str]:
        """Returns where each document is in the input, as in 'a.jsonl, line 12'."""
        return [
            document.place(self.lines_before.get(document.file, {0: 0}).get(document.first_byte))
            for document in batch.document_ids()
        ]


def write(
    selector: Selector,
    units: Sequence[CorpusUnit],
    line_counts: Sequence[LineCount],
    passes: Passes,
    delivery: ShardCollector,
) -> None:
    """Writes the table of dropped documents, and hands its files to `delivery`."""
    lines_before = trace.lines_before_parts(line_counts)
    placed = []
    for unit, its_selector in zip(units, budget.selectors_by_unit(selector, units), strict=True):
        divided = (file.name for file in unit.unit.files if file.name in lines_before)
        its_lines = {name: lines_before[name] for name in divided}
        placed.append(_PlacedUnit(unit, its_selector, its_lines))

    duplicates: Table = ()
    if _tables_of_duplicates(units[0]):
        duplicates, _ = passes.over_units(
            "duplicates", "Listing duplicates", _list_by_survivor, units
        )
    placed = _with_table(placed, duplicates)
    survivors, notes = passes.over_units(
        "dropped-columns", "Finding the columns", _survey_unit, placed
    )
    first_columns: Columns = dict.fromkeys((*FIRST_COLUMNS, *_DROP_COLUMNS), column_types.STRING)
    types = functools.reduce(
        column_types.common_type, (note["columns"] for note in notes), first_columns
    )

    groups = _group_by_output_file(_with_table(placed, survivors))
    file_names = [names.dropped_name(index, len(groups)) for index in range(len(groups))]
    delivery.expect(file_names)
    tasks = [
        passes.workspace.task(
            name,
            _write_file,
            *(group, types, f"{delivery.folder}/{name}"),
            size=sum(unit.size for unit in group),
            made_from=hash_key([unit.key for unit in group], list(types.items())),
        )
        for name, group in zip(file_names, groups, strict=True)
    ]
    for _, result in passes.workspace.complete("Keeping", tasks, is_intact=delivery.is_intact):
        delivery.add(result)


def _with_table(units: Sequence[_PlacedUnit], table: Table) -> list[_PlacedUnit]:
    by_unit = stored.runs_by_unit(table, [placed.unit for placed in units])
    pairs = zip(units, by_unit, strict=True)
    return [dataclasses.replace(placed, table=runs) for placed, runs in pairs]


def _group_by_output_file(units: Sequence[_PlacedUnit]) -> list[list[_PlacedUnit]]:
    """Groups neighbouring units. Each group becomes one file of the table."""
    groups, size = collections.defaultdict(list), 0
    for unit in units:
        groups[size // _INPUT_BYTES_PER_FILE].append(unit)
        size += unit.size
    return list(groups.values())


def _tables_of_duplicates(unit: CorpusUnit) -> list[Table]:
    """Returns the tables of verdicts that dedup left for a unit, if it kept any survivor."""
    matched = (overlay.removals for overlay in unit.overlays if isinstance(overlay, MatcherResult))
    return [removals.table for removals in matched if removals.survivors]


def _list_by_survivor(stem: str, unit: CorpusUnit) -> PassResult:
    """Writes a row (survivor, duplicate) for each of a unit's duplicates."""
    writer = tables.TableWriter(stem)
    for table in _tables_of_duplicates(unit):
        for rows in tables.read(table, *serials.serial_range(unit.index)):
            duplicates, survivors = verdicts.copies(rows).T
            writer.add(survivors, duplicates)
    return writer.finish(), {}


def _visit_batches(
    selector: Selector, unit: CorpusUnit, take: Callable[[KeptAndDropped], None]
) -> None:
    """Calls `take` with the kept and the dropped documents of each of a unit's stored batches."""
    collector = Collector(take=lambda settled: take(_mask_dropped(settled, selector.recipe)))
    for batch in assigned_batches(selector, unit, collector):
        collector.kept.append(batch.documents.only(batch.is_used()))
        if unused := batch.documents.only(~batch.is_used()):
            collector.keep_dropped(
                DroppedRows(unused, [f"weight: {SAMPLED_OUT}"] * len(unused), [])
            )


def _mask_dropped(settled: KeptAndDropped, recipe: Recipe) -> KeptAndDropped:
    """Masks personal data in the dropped documents, if `pii` ran too late to do so."""
    if not (recipe.has_late_pii and settled.dropped):
        return settled
    masks = PersonalData("mask")(settled.dropped)
    return settled._replace(dropped=editing.apply("pii", masks, settled.dropped, None).kept)


def _survey_unit(stem: str, placed: _PlacedUnit) -> PassResult:
    """Finds a unit's columns, and describes each of its survivors for that one's duplicates.

    A description is JSON, in rows (duplicate, number, 8 bytes).
    """
    writer, types = tables.TableWriter(stem), Columns()
    cursor = placed.cursor()

    def take(settled: KeptAndDropped) -> None:
        nonlocal types
        if settled.dropped:
            fields = document_columns.other_fields(
                settled.dropped, placed.selector.recipe, _DROP_COLUMNS
            )
            types = column_types.common_type(types, document_columns.field_types(fields))
        batches = list(filter(None, [*settled.kept, settled.dropped]))  # A survivor may be either.
        wanted = cursor.up_to(max(int(batch.serials.max()) for batch in batches))
        for batch in batches if wanted else ():
            survivors = batch.only(np.isin(batch.serials, np.array(list(wanted), np.uint64)))
            descriptions = zip(
                survivors.export_ids.values, placed.input_places(survivors), strict=True
            )
            for serial, description in zip(survivors.serials.tolist(), descriptions, strict=True):
                cells, _ = tables.text_as_cells([json.dumps(description).encode()])
                for (duplicate,) in wanted[serial]:
                    writer.add(np.full_like(cells, duplicate), range(len(cells)), cells)

    _visit_batches(placed.selector, placed.unit, take)
    return writer.finish(), {"columns": types}


def _write_file(units: Sequence[_PlacedUnit], types: Columns, path: str) -> Result:
    """Writes one file of the table."""
    count = 0

    def add(placed: _PlacedUnit, cursor: lookups.Cursor, settled: KeptAndDropped) -> None:
        nonlocal count
        _, batch, reasons = settled
        if batch:
            fields = document_columns.other_fields(batch, placed.selector.recipe, _DROP_COLUMNS)
            cells = document_columns.column_values(batch, fields, types)
            add_rows(cells | _drop_column_values(batch, reasons, placed, cursor))
            count += len(batch)

    with (
        base.checksummed(path) as file,
        file_formats.named(names.PARQUET).write_documents(file, types) as add_rows,
    ):
        for placed in units:
            cursor = placed.cursor()
            _visit_batches(placed.selector, placed.unit, functools.partial(add, placed, cursor))
    shard = Shard(path.rpartition("/")[2], count, file.size, file.crc32c)
    return {"written": [dataclasses.asdict(shard)]}


def _drop_column_values(
    batch: Batch, reasons: list[str], placed: _PlacedUnit, survivors: lookups.Cursor
) -> dict[str, list[str | None]]:
    """Returns the values of the columns that only this table has: place, step, reason, survivor."""
    described = [match or [None, None] for match in batch.fields.column(EARLIER_COPY).values]
    for place, rows in stored.rows_by_place(survivors, batch).items():
        described[place] = json.loads(tables.cells_as_text([cell for _, cell in rows]))
    steps_and_reasons = (reason.split(": ", 1) for reason in reasons)
    values = [
        placed.input_places(batch),
        *zip(*steps_and_reasons, strict=True),
        *zip(*described, strict=True),
    ]
    return dict(zip(_DROP_COLUMNS, map(list, values), strict=True))
