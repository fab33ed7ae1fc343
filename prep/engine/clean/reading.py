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
from prep.engine.clean.stepping import through_step
from prep.inputs.files import Part
from prep.inputs.find import listed_files
from prep.inputs.read import reader
from prep.inputs.read.read_state import SampleMeter
from prep.inputs.read.work_items import Parsed, UnparsedRecords, WorkItem, as_work_items, parsed
from prep.steps.user import user_step


def work_items_of(recipe: Recipe, parts: Iterable[Part], funnel: Funnel) -> Iterator[WorkItem]:
    """Reads the inputs. `as_read` or `cleaned` then gives each load's documents, in any process."""

    def items() -> Iterator[Parsed | UnparsedRecords]:
        meter = SampleMeter()
        for part in listed_files.probed_parts(parts):
            settings = recipe.read_settings(part.file.overrides)
            yield from reader.items_of(part, settings, funnel.counts, meter)
        funnel.line_counts += meter.line_counts

    found = as_work_items(items())
    runs_user_code = any(step.kind.runs_user_code for step in recipe.leading_steps)
    return map(_made_portable, found) if runs_user_code else found


def _made_portable(load: WorkItem) -> WorkItem:
    """The user's function must run in a worker, where a crash is survived and memory is watched."""
    last = load.items[-1]
    if not isinstance(last, Document) or not last.rest:
        return load._replace(is_portable=True)
    if sum(map(len, last.chunks())) > user_step.MAX_CHARACTERS:  # It will be refused.
        return load
    return WorkItem([*load.items[:-1], last._replace(rest=list(last.rest))])


def as_read(load: WorkItem, funnel: Funnel) -> Iterator[Batch]:
    """Yields a load's documents before any step."""
    for batch in in_batches(parsed(load.items, funnel.counts)):
        funnel.documents_read += len(batch)
        yield batch


def cleaned(recipe: Recipe, load: WorkItem, funnel: Funnel) -> Iterator[Batch]:
    """Yields what the leading steps keep of a load. Serials count from the load's start."""
    documents_before = 0
    for batch in as_read(load, funnel):
        serials = np.arange(documents_before, documents_before + len(batch), dtype=np.uint64)
        documents_before += len(batch)
        batch = normalise(batch, KEEP_NEWLINES).with_columns(serials=serials)
        batch = batch.with_digests(recipe.random_seed)
        if recipe.read.keeps_fields:
            ids = batch.fields.column(ID) if batch.is_from_export else Column(export_ids(batch))
            batch = batch.with_columns(export_ids=ids)
        funnel.enter(batch)
        for step in recipe.leading_steps:
            batch = through_step(batch, step, recipe, funnel)
        if batch:
            yield batch
        funnel.end_batch()
