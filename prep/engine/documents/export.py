"""The format `documents`: one pass finds the columns and the sizes, and a second writes shards."""

import contextlib
import dataclasses
import functools
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from prep.config import Config
from prep.corpus.fields import FIRST_COLUMNS
from prep.corpus.funnel import Funnel
from prep.corpus.measures import MEASURES
from prep.corpus.profile.stored_profile import StoredProfile
from prep.corpus.store.tables import PassResult
from prep.counts import Counts
from prep.dataset import trace
from prep.dataset.writer import DatasetWriter
from prep.engine.clean.profile import ProfileTotal
from prep.engine.clean.stored import CorpusUnit
from prep.engine.delivery import ShardCollector, require_balance
from prep.engine.documents import document_columns
from prep.engine.select.splits import Selector, assigned_batches, drop_unused
from prep.engine.select.unit_counts import reported_counts
from prep.formats import base, column_types, file_formats, names
from prep.formats.column_types import Columns
from prep.formats.shard import Shard
from prep.runners.passes import Passes
from prep.runners.task import Result
from prep.runners.workspace import Workspace
from prep.serialise import from_plain

_FIRST_COLUMNS: Columns = dict.fromkeys(FIRST_COLUMNS, column_types.STRING)


class _UnitSurvey(NamedTuple):
    """What one unit holds: the splits that it has documents of, their bytes and their columns."""

    splits: tuple[str, ...]
    text_bytes: int
    documents_left: int
    columns: Columns


class ExportSurvey(NamedTuple):
    """What an export will hold.

    Attributes:
      funnel: The figures of all units.
      columns: The type of each column.
      measured_columns: The columns that are measures, such as `words`, and no record's own field.
      units: What each unit holds, in the units' order.
      profile: The numeric fields and the domains; None if there is no step.
    """

    funnel: Funnel
    columns: Columns
    measured_columns: list[str]
    units: list[_UnitSurvey]
    profile: StoredProfile | None


@dataclasses.dataclass
class _UnitGroup:
    """Neighbouring units. They give one shard to each split that they have documents of."""

    units: list[CorpusUnit] = dataclasses.field(default_factory=list)
    splits: set[str] = dataclasses.field(default_factory=set)
    text_bytes: int = 0


def survey(
    selector: Selector, units: Sequence[CorpusUnit], by_group: bool, passes: Passes
) -> ExportSurvey:
    """Counts the documents, and finds the type of each column. It reads almost no text."""
    total, distinct_columns = Funnel(), dict[str, Columns]()
    profile = ProfileTotal(selector.recipe.profile_plan)
    measures_in_records = set[str]()
    in_start_order = sorted(units, key=lambda unit: -unit.size)
    task_numbers = {unit.index: number for number, unit in enumerate(in_start_order)}

    def add(note: dict[str, Any]) -> _UnitSurvey:
        nonlocal total
        funnel = from_plain(Funnel, note["funnel"])
        total += funnel
        profile.add(task_numbers[note["unit"]], note["profile"])
        measures_in_records.update(note["measures_in_records"])
        shared_columns = distinct_columns.setdefault(repr(note["columns"]), note["columns"])
        counts = funnel.counts
        return _UnitSurvey(tuple(counts.records), counts.text_bytes, note["left"], shared_columns)

    _, surveyed = passes.over_units(
        "columns", "Finding the columns", _survey_unit, units, selector, by_group, take=add
    )
    types = functools.reduce(
        column_types.common_type, (unit.columns for unit in surveyed), _FIRST_COLUMNS
    )
    measured = [name for name in MEASURES if name in types and name not in measures_in_records]
    return ExportSurvey(
        total, types, measured, surveyed, profile.to_stored(selector.recipe.has_late_pii)
    )


def _survey_unit(stem: str, unit: CorpusUnit, selector: Selector, by_group: bool) -> PassResult:
    funnel, counts, types = Funnel(profile=selector.recipe.new_profile()), Counts(), _FIRST_COLUMNS
    measures_in_records = set[str]()
    for batch in assigned_batches(selector, unit, funnel):
        kept = drop_unused(batch, counts)
        measures_in_records.update(MEASURES.keys() & kept.documents.fields.names if kept else ())
        fields = document_columns.other_fields(kept.documents, selector.recipe) if kept else None
        types = column_types.common_type(
            types, document_columns.field_types(fields) if fields else {}
        )
        sizes = kept.documents.sizes().tolist()
        counts.records.update(kept.splits)
        counts.documents += len(kept)
        counts.text_bytes += sum(sizes)
        counts.add_lengths(sizes)
    left = funnel.documents_read - funnel.counts.documents_removed.total() - counts.dropped.total()
    counts += reported_counts(funnel, selector, by_group)
    funnel.counts = counts
    note = {"unit": unit.index, "profile": funnel.take_profile(), "columns": types, "left": left}
    return (), note | {
        "funnel": funnel.to_plain(),
        "measures_in_records": sorted(measures_in_records),
    }


def write_shards(
    config: Config,
    selector: Selector,
    units: Sequence[CorpusUnit],
    surveyed: ExportSurvey,
    workspace: Workspace,
    writer: DatasetWriter,
) -> ShardCollector:
    """Writes the documents in their order, and checks that the shards hold what was counted."""
    groups = _group_units(units, surveyed.units, int(config.shard_size))
    shard_names = _shard_names(groups, config.file_format)
    delivery = ShardCollector(shard_names, config.file_format, workspace, writer)
    unused_names = {split: iter(split_names) for split, split_names in shard_names.items()}
    tasks = []
    for index, group in enumerate(groups):
        shards = {split: next(unused_names[split]) for split in sorted(group.splits)}
        paths = {split: f"{delivery.folder}/{name}" for split, name in shards.items()}
        arguments = selector, group.units, surveyed.columns, config.file_format, paths
        made_from = [unit.key for unit in group.units], list(surveyed.columns.items()), shards
        tasks.append(
            workspace.task(
                f"export-{index}",
                _write_group,
                *arguments,
                size=group.text_bytes,
                made_from=made_from,
            )
        )
    written_bytes = 0
    for _, result in workspace.complete("Writing", tasks, is_intact=delivery.is_intact):
        delivery.add(result)
        written_bytes += result["text_bytes"]
    require_balance(_imbalances(surveyed, delivery.splits, written_bytes), workspace)
    return delivery


def _group_units(
    units: Sequence[CorpusUnit], surveyed: Sequence[_UnitSurvey], shard_size: int
) -> list[_UnitGroup]:
    """Groups neighbouring units, so that each group has up to about `shard_size` bytes of text."""
    groups = [_UnitGroup()]
    for unit, unit_survey in zip(units, surveyed, strict=True):
        if not unit_survey.splits:
            continue
        if groups[-1].units and groups[-1].text_bytes + unit_survey.text_bytes > shard_size:
            groups.append(_UnitGroup())
        groups[-1].units.append(unit)
        groups[-1].splits.update(unit_survey.splits)
        groups[-1].text_bytes += unit_survey.text_bytes
    return groups


def _shard_names(groups: Sequence[_UnitGroup], file_format: str) -> dict[str, list[str]]:
    shard_counts = Counter(split for group in groups for split in group.splits)
    return {
        split: [names.shard_name(split, index, count, file_format) for index in range(count)]
        for split, count in sorted(shard_counts.items())
    }


def _write_group(
    selector: Selector,
    units: Sequence[CorpusUnit],
    types: Columns,
    file_format: str,
    paths: Mapping[str, str],
) -> Result:
    """Writes the units' documents to one shard for each split, each with its trace."""
    records: Counter[str] = Counter()
    text_bytes, files, add_rows, add_trace = 0, {}, {}, {}
    with contextlib.ExitStack() as stack:
        for split, path in paths.items():
            folder, _, name = path.rpartition("/")
            shard_file = stack.enter_context(base.checksummed(path))
            trace_file = stack.enter_context(base.checksummed(f"{folder}/{names.trace_name(name)}"))
            files[split] = {name: shard_file, names.trace_name(name): trace_file}
            shard = file_formats.named(file_format).write_documents(shard_file, types)
            add_rows[split] = stack.enter_context(shard)
            add_trace[split] = stack.enter_context(trace.writing(trace_file.write))
        for unit in units:
            for assigned in assigned_batches(selector, unit, funnel=None):
                for split in sorted(set(assigned.splits) & paths.keys()):
                    if batch := assigned.documents.only(assigned.is_in(split) & assigned.is_used()):
                        fields = document_columns.other_fields(batch, selector.recipe)
                        add_rows[split](document_columns.column_values(batch, fields, types))
                        add_trace[split](trace.encode_single_document_lines(batch.json_ids()))
                        records[split] += len(batch)
                        text_bytes += int(batch.sizes().sum())
    written = [
        Shard(name, records[split], file.size, file.crc32c)
        for split in paths
        for name, file in files[split].items()
    ]
    return {"written": list(map(dataclasses.asdict, written)), "text_bytes": text_bytes}


def _imbalances(
    surveyed: ExportSurvey, splits: Mapping[str, list[Shard]], written_bytes: int
) -> Iterator[str]:
    """Yields each way in which the written shards differ from what the survey counted."""
    counts, left = surveyed.funnel.counts, sum(unit.documents_left for unit in surveyed.units)
    if left != counts.documents:
        yield f"the steps left {left:,} documents, but {counts.documents:,} were counted"
    for split, shards in splits.items():
        if (records := sum(shard.records for shard in shards)) != counts.records[split]:
            yield f"{split} has {records:,} documents, not {counts.records[split]:,}"
    if written_bytes != counts.text_bytes:
        yield f"{written_bytes:,} bytes of text were written, not {counts.text_bytes:,}"
