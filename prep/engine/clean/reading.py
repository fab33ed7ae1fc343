"""Reads documents from the inputs, and takes them through the leading steps."""

from collections.abc import Iterable, Iterator

import numpy as np

from prep.corpus.batches import Batch, in_batches
from prep.corpus.columns import Column
from prep.corpus.document import Document
from prep.corpus.export_ids import export_ids
from prep.corpus.fields import ID
from prep.corpus.funnel import Funnel
from prep.corpus.normalise import KEEP_NEWLINES, normalise
from prep.engine.clean.recipe import Recipe
from prep.engine.clean.stepping import apply_step
from prep.inputs.files import Part
from prep.inputs.find import listed_files
from prep.inputs.read import reader
from prep.inputs.read.read_state import SampleMeter
from prep.inputs.read.work_items import (
    Parsed,
    UnparsedRecords,
    WorkItem,
    as_work_items,
    parse_items,
)
from prep.steps.user import user_step


def read_work_items(recipe: Recipe, parts: Iterable[Part], funnel: Funnel) -> Iterator[WorkItem]:
    """Reads parts of the inputs, and yields them as work items.

    Any process can then turn a work item into documents, with `raw_batches` or `cleaned_batches`.
    """

    def items() -> Iterator[Parsed | UnparsedRecords]:
        meter = SampleMeter()
        for part in listed_files.probed_parts(parts):
            settings = recipe.read_settings(part.file.overrides)
            yield from reader.read_items(part, settings, funnel.counts, meter)
        funnel.line_counts += meter.line_counts

    work_items = as_work_items(items())
    runs_user_code = any(step.kind.runs_user_code for step in recipe.leading_steps)
    return map(_make_portable, work_items) if runs_user_code else work_items


def _make_portable(work_item: WorkItem) -> WorkItem:
    """Returns the work item in a form that can be sent to a worker, unless it is far too long.

    The user's function must run in a worker, where a crash is survived and memory is watched.
    """
    last = work_item.items[-1]
    if not isinstance(last, Document) or not last.rest:
        return work_item._replace(is_portable=True)
    if sum(map(len, last.chunks())) > user_step.MAX_CHARACTERS:  # It will be refused.
        return work_item
    return WorkItem([*work_item.items[:-1], last._replace(rest=list(last.rest))])


def raw_batches(work_item: WorkItem, funnel: Funnel) -> Iterator[Batch]:
    """Yields a work item's documents as they were read, before any step."""
    for batch in in_batches(parse_items(work_item.items, funnel.counts)):
        funnel.documents_read += len(batch)
        yield batch


def cleaned_batches(recipe: Recipe, work_item: WorkItem, funnel: Funnel) -> Iterator[Batch]:
    """Yields the documents of a work item that the leading steps keep. Serials start at 0."""
    documents_before = 0
    for batch in raw_batches(work_item, funnel):
        serials = np.arange(documents_before, documents_before + len(batch), dtype=np.uint64)
        documents_before += len(batch)
        batch = normalise(batch, KEEP_NEWLINES).with_columns(serials=serials)
        batch = batch.with_digests(recipe.random_seed)
        if recipe.read.keeps_fields:
            ids = batch.fields.column(ID) if batch.is_from_export else Column(export_ids(batch))
            batch = batch.with_columns(export_ids=ids)
        for name in batch.measured_columns:
            batch = batch.with_columns(fields=batch.fields.without(name))
        funnel.enter(batch)
        for step in recipe.leading_steps:
            batch = apply_step(batch, step, recipe, funnel)
        if batch:
            yield batch
        funnel.end_batch()
