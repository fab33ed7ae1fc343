"""The format `documents`: one pass finds the columns and the sizes, and a second writes shards."""

import contextlib
import dataclasses
import functools
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from prep import outputs
from prep.corpus.document import Document, as_json
from prep.corpus.export_ids import ID
from prep.corpus.funnel import Examples, Funnel
from prep.corpus.tables import Found
from prep.counts import Counts
from prep.curation.reading import CorpusUnit
from prep.dataset import companions, trace
from prep.dataset.manifest import Manifest
from prep.dataset.writer import DatasetWriter
from prep.engine import dropped, front, space
from prep.engine.delivery import Delivery, require_balance
from prep.engine.plan import Plan
from prep.engine.provenance import Provenance
from prep.outputs import base, columns
from prep.outputs.columns import Columns
from prep.records import names
from prep.records.shard import Shard
from prep.runners.task import Result
from prep.runners.workspace import Workspace
from prep.selection.splits import Selector, assigned_batches, drop_unused
from prep.serialise import from_plain, to_plain
from prep.sources.kept_fields import SOURCE, TEXT
from prep.sources.read_state import LineCount

_FIRST_COLUMNS: Columns = dict.fromkeys((TEXT, ID, SOURCE), columns.STRING)


class _Surveyed(NamedTuple):
    """Of one unit: the splits that it has documents of, their bytes, and what the steps left."""

    splits: tuple[str, ...]
    text_bytes: int
    documents_left: int
    columns: Columns
    line_counts: list[LineCount]


@dataclasses.dataclass
class _Stretch:
    """Neighbouring units. They give one shard to each split that they have documents of."""

    units: list[CorpusUnit] = dataclasses.field(default_factory=list)
    splits: set[str] = dataclasses.field(default_factory=set)
    text_bytes: int = 0


def make(
    plan: Plan, provenance: Provenance, workspace: Workspace, writer: DatasetWriter
) -> tuple[Manifest, dict[str, bytes]]:
    """Adds the shards to the writer. Returns the manifest, and the other files that it lists."""
    config = plan.config
    space.check(plan, workspace.folder, writer.folder)
    selector, units, counts = front.curate(plan, workspace, None, is_stored=True)
    arguments = selector, front.reports_groups(plan)
    examples, distinct_columns = Examples(), dict[str, Columns]()

    def take(note: dict[str, Any]) -> _Surveyed:
        nonlocal counts, examples
        counted = from_plain(Counts, note["counts"])
        counts += counted
        examples += Examples.from_dict(note["examples"])
        unit_columns = distinct_columns.setdefault(repr(note["columns"]), note["columns"])
        line_counts = [LineCount(*values) for values in note["line_counts"]]
        return _Surveyed(
            tuple(counted.records), counted.text_bytes, note["left"], unit_columns, line_counts
        )

    _, notes = front.passes_in(workspace).over_units(
        "columns", "Finding the columns", _survey, units, *arguments, take=take
    )
    found = functools.reduce(columns.united, (note.columns for note in notes), _FIRST_COLUMNS)
    counts.steps = front.step_names(selector)
    front.check_what_was_read(plan, counts)

    stretches = _stretches(units, notes, int(config.shard_size))
    shard_names = _shard_names(stretches, config.file_format)
    delivery = Delivery(shard_names, config.file_format, workspace, writer)
    unused = {split: iter(split_names) for split, split_names in shard_names.items()}
    tasks = []
    for index, stretch in enumerate(stretches):
        own_names = {split: next(unused[split]) for split in sorted(stretch.splits)}
        job = selector, stretch.units, found, config.file_format, delivery.folder, own_names
        made_from = [[unit.key for unit in stretch.units], found, own_names]
        tasks.append(
            workspace.task(
                f"export-{index}", _write, *job, size=stretch.text_bytes, made_from=made_from
            )
        )
    written_bytes = 0
    for _, result in workspace.complete("Writing", tasks, is_intact=delivery.is_intact):
        delivery.add(result)
        written_bytes += result["text_bytes"]
    require_balance(_imbalances(counts, notes, delivery.splits, written_bytes), workspace)

    line_counts = [count for note in notes for count in note.line_counts]
    if config.keep_dropped:
        dropped.write(selector, units, line_counts, front.passes_in(workspace), delivery)
    files = {names.TRACE_INDEX: trace.index_of(line_counts, examples, counts.take_profile())}
    manifest = Manifest(
        provenance.settings, provenance.inputs, {}, counts, delivery.splits, columns=found
    )
    files |= companions.for_datasets(manifest)
    return delivery.with_side_files(manifest, files), files


def _survey(stem: str, unit: CorpusUnit, selector: Selector, by_group: bool) -> Found:
    funnel, counts, found = Funnel(), Counts(), _FIRST_COLUMNS
    for batch in assigned_batches(selector, unit, funnel, with_fields=True):
        kept = drop_unused(batch, counts)
        found = columns.united(found, columns.of_rows(one.document.fields or {} for one in kept))
        counts.records.update(kept.splits)
        counts.documents += len(kept)
        sizes = list(map(Document.size, kept.documents))
        counts.text_bytes += sum(sizes)
        counts.add_lengths(sizes)
    left = funnel.documents_read - funnel.counts.documents_removed.total() - counts.dropped.total()
    counts += front.reported(funnel, selector, by_group)
    return (), funnel.to_dict() | {"counts": to_plain(counts), "columns": found, "left": left}


def _stretches(
    units: Sequence[CorpusUnit], notes: Sequence[_Surveyed], shard_size: int
) -> list[_Stretch]:
    stretches = [_Stretch()]
    for unit, note in zip(units, notes, strict=True):
        if not note.splits:
            continue
        if stretches[-1].units and stretches[-1].text_bytes + note.text_bytes > shard_size:
            stretches.append(_Stretch())
        stretches[-1].units.append(unit)
        stretches[-1].splits.update(note.splits)
        stretches[-1].text_bytes += note.text_bytes
    return stretches


def _shard_names(stretches: Sequence[_Stretch], file_format: str) -> dict[str, list[str]]:
    shard_counts = Counter(split for stretch in stretches for split in stretch.splits)
    return {
        split: [names.shard_name(split, index, count, file_format) for index in range(count)]
        for split, count in sorted(shard_counts.items())
    }


def _row(document: Document) -> dict[str, Any]:
    return {
        SOURCE: document.file.source,
        **(document.fields or {}),
        TEXT: "".join(document.chunks()),
    }


def _write(
    selector: Selector,
    units: Sequence[CorpusUnit],
    found: Columns,
    file_format: str,
    folder: str,
    shard_names: Mapping[str, str],
) -> Result:
    """The task. It writes a shard of each split, and its trace."""
    records: Counter[str] = Counter()
    text_bytes, files, shards, traces = 0, {}, {}, {}
    with contextlib.ExitStack() as stack:
        for split, name in shard_names.items():
            for path in (name, names.trace_name(name)):
                files[split, path] = stack.enter_context(base.checksummed(f"{folder}/{path}"))
            shard = outputs.named(file_format).write_documents(files[split, name], found)
            shards[split] = stack.enter_context(shard)
            traces[split] = stack.enter_context(
                trace.writing(files[split, names.trace_name(name)].write)
            )
        for unit in units:
            for batch in assigned_batches(selector, unit, Funnel(), with_fields=True):
                for split in shard_names:
                    documents = [one.document for one in batch if one.split == split and one.copies]
                    shards[split](list(map(_row, documents)))
                    traces[split](b"".join(trace.line_of([as_json(one.id)]) for one in documents))
                    records[split] += len(documents)
                    text_bytes += sum(map(Document.size, documents))
    written = [
        Shard(name, records[split], file.size, file.crc32c) for (split, name), file in files.items()
    ]
    return {"written": list(map(dataclasses.asdict, written)), "text_bytes": text_bytes}


def _imbalances(
    counts: Counts,
    notes: Sequence[_Surveyed],
    splits: Mapping[str, list[Shard]],
    written_bytes: int,
) -> Iterator[str]:
    left = sum(note.documents_left for note in notes)
    if left != counts.documents:
        yield f"the steps left {left:,} documents, but {counts.documents:,} were counted"
    for split, shards in splits.items():
        if (records := sum(shard.records for shard in shards)) != counts.records[split]:
            yield f"{split} has {records:,} documents, not {counts.records[split]:,}"
    if written_bytes != counts.text_bytes:
        yield f"{written_bytes:,} bytes of text were written, not {counts.text_bytes:,}"
