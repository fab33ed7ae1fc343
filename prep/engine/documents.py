"""The start of the chain, which every pass over a unit shares: read, curate, normalise, assign."""

from collections.abc import Iterator

from prep.counts import Counts
from prep.curation import serials, tables
from prep.curation.curator import Curator
from prep.curation.funnel import Funnel
from prep.engine.job import Job
from prep.sources import reader
from prep.sources.document import Document
from prep.sources.reading import Meter
from prep.sources.units import Unit
from prep.transforms.assign import Assigned, assign
from prep.transforms.normalise import NormaliseSettings, normalise

_BATCH_CHARACTERS = 256 << 10
_MAX_BATCH_DOCUMENTS = 4096
_KEEP_NEWLINES = NormaliseSettings(substitute_newline="")


def assigned_batches(
    job: Job, unit: Unit, counts: Counts, meter: Meter | None = None, funnel: Funnel | None = None
) -> Iterator[list[Assigned]]:
    """The unit's documents that are kept, in order. Where a batch ends does not show in the output.

    Args:
      job: With the findings of the passes so far.
      unit: What to read.
      counts: Takes what the reader drops or skips.
      meter: Takes the documents and lines that it hands on.
      funnel: Takes what curation removes.
    """
    funnel = funnel or Funnel()
    curator = curator_of(job, unit, funnel)
    chosen = tables.Cursor(job.findings.within_budget or (), *serials.of_unit(unit.index))
    for documents in read_batches(job, unit, counts, meter):
        if job.curation.steps:
            documents = curator.keep(numbered(documents, curator))
        assigned = assign(normalise(documents, job.normalise), job.assign)
        if assigned and job.findings.within_budget is not None:
            assigned = _within_budget(assigned, chosen, funnel)
        yield assigned


def curator_of(job: Job, unit: Unit, funnel: Funnel) -> Curator:
    def is_for_training(document: Document) -> bool:
        return assign(normalise([document], job.normalise), job.assign)[0].split == "train"

    return Curator(
        job.curation, job.findings, unit.index, funnel, job.read.spool_folder, is_for_training
    )


def numbered(documents: list[Document], curator: Curator) -> list[Document]:
    """As the steps of curation take them."""
    return curator.number(normalise(documents, _KEEP_NEWLINES))


def _within_budget(batch: list[Assigned], chosen: tables.Cursor, funnel: Funnel) -> list[Assigned]:
    draws = chosen.up_to(batch[-1].document.serial)
    kept = []
    for assigned in batch:
        if assigned.split != "train" or not assigned.copies:
            kept.append(assigned)
        elif assigned.document.serial in draws:
            kept.append(assigned._replace(copies=len(draws[assigned.document.serial])))
        else:
            funnel.drop("max_tokens", "not in the sample", assigned.document)
    return kept


def read_batches(
    job: Job, unit: Unit, counts: Counts, meter: Meter | None = None
) -> Iterator[list[Document]]:
    """The unit's documents as the reader gives them. No batch is empty."""
    meter = meter or Meter()
    batch: list[Document] = []
    size = 0
    for part in unit.parts:
        for document in reader.read(part, job.read, counts, meter):
            batch.append(document)
            size += len(document.text)
            if size >= _BATCH_CHARACTERS or len(batch) == _MAX_BATCH_DOCUMENTS or document.rest:
                meter.documents += len(batch)
                yield batch
                batch, size = [], 0
    if batch:
        meter.documents += len(batch)
        yield batch
