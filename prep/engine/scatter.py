"""Scatter: a unit's documents to records, in runs that are sorted by random keys."""

from collections.abc import Iterable, Iterator

from prep.counts import Counts
from prep.engine import documents
from prep.engine.job import Job
from prep.engine.spill import Spill
from prep.runners.task import Result
from prep.sources.units import Unit
from prep.tokenizers import loading
from prep.tokenizers.base import Tokenizer
from prep.tokenizers.vocabulary import Vocabulary
from prep.transforms.assign import Assigned, drop_unused
from prep.transforms.packing import Packer, RowBatch
from prep.transforms.passages import PassageBatch, PassageCutter
from prep.transforms.tokenise import Tally, tokenise


def scatter(job: Job, unit: Unit, tokenizer_path: str, vocabulary: Vocabulary) -> Result:
    """The task. It returns its `counts`, and its `runs` as (split, name, size)."""
    counts = Counts()
    tally = Tally(counts, job.spill.copies, by_group=job.reports_groups)
    spill = Spill(job.spill, job.work, unit.index, counts)
    to_records = _passages if job.record_format.holds_text else _rows

    assigned = documents.assigned_batches(job, unit, counts)
    used = (drop_unused(batch, counts) for batch in assigned)
    for batch in to_records(used, job, loading.cached(tokenizer_path), vocabulary, tally):
        spill.add(batch.records())
    spill.flush()
    return {"counts": counts.to_dict(), "runs": spill.runs}


def _rows(
    batches: Iterable[list[Assigned]],
    job: Job,
    tokenizer: Tokenizer,
    vocabulary: Vocabulary,
    tally: Tally,
) -> Iterator[RowBatch]:
    packer = Packer(job.pack, vocabulary)
    for batch in batches:
        for tokens in tokenise(batch, tokenizer, vocabulary, tally):
            yield from packer.add(tokens)
    yield from packer.finish()


def _passages(
    batches: Iterable[list[Assigned]],
    job: Job,
    tokenizer: Tokenizer,
    vocabulary: Vocabulary,
    tally: Tally,
) -> Iterator[PassageBatch]:
    cutter = PassageCutter(job.record_format.length, tokenizer, vocabulary)
    for batch in batches:
        yield from cutter.cut(batch, tally)
