"""The start of the chain, which every pass over a unit shares: read, normalise, assign."""

from collections.abc import Iterator

from prep.counts import Counts
from prep.engine.accounts import Ledger
from prep.engine.job import Job
from prep.sources import reader
from prep.sources.document import Document
from prep.sources.units import Unit
from prep.transforms.assign import Assigned, assign
from prep.transforms.normalise import normalise

_BATCH_CHARACTERS = 256 << 10
_MAX_BATCH_DOCUMENTS = 4096


def assigned_batches(
    job: Job, unit: Unit, counts: Counts, ledger: Ledger | None = None
) -> Iterator[list[Assigned]]:
    """The unit's documents, in order. Where a batch ends does not show in the output."""
    for documents in _read_batches(job, unit, counts):
        if ledger:
            ledger.documents_read += len(documents)
        documents = normalise(documents, job.normalise)
        yield assign(documents, job.assign)


def _read_batches(job: Job, unit: Unit, counts: Counts) -> Iterator[list[Document]]:
    batch: list[Document] = []
    size = 0
    for part in unit.parts:
        for document in reader.read(part, job.read, counts):
            batch.append(document)
            size += len(document.text)
            if size >= _BATCH_CHARACTERS or len(batch) == _MAX_BATCH_DOCUMENTS or document.rest:
                yield batch
                batch, size = [], 0
    if batch:
        yield batch
