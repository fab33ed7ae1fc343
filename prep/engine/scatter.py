"""Scatter: a unit's documents to records, in runs that are sorted by random keys."""

import functools
from collections.abc import Iterable, Iterator

from prep.counts import Counts
from prep.engine import documents
from prep.engine.accounts import Ledger
from prep.engine.job import Job
from prep.engine.spill import Spill
from prep.runners.scratch import ScratchFile
from prep.runners.task import Result
from prep.sources.units import Unit
from prep.tokenizers import loading
from prep.tokenizers.base import Tokenizer
from prep.tokenizers.vocabulary import Vocabulary
from prep.transforms.assign import Assigned, drop_unused
from prep.transforms.packing import Packer, RowBatch
from prep.transforms.passages import PassageBatch, PassageCutter
from prep.transforms.tokenise import Tally, tokenise


@functools.lru_cache(maxsize=1)
def _open_tokenizer(file: ScratchFile) -> Tokenizer:
    return loading.parse(file.read(), file.path)


def scatter(job: Job, unit: Unit, tokenizer_file: ScratchFile, vocabulary: Vocabulary) -> Result:
    """The task. It returns its `counts`, its `ledger`, and its `runs` as (split, name, size)."""
    counts, reader_counts, ledger = Counts(), Counts(), Ledger()
    tally = Tally(counts, job.spill.copies, by_group=job.reports_groups)
    spill = Spill(job.spill, job.work, unit.index, counts)
    to_records = _passages if job.record_format.holds_text else _rows

    assigned = documents.assigned_batches(job, unit, reader_counts, ledger)
    used = (drop_unused(batch, counts) for batch in assigned)
    for batch in to_records(used, job, _open_tokenizer(tokenizer_file), vocabulary, tally):
        spill.add(batch.records())
    spill.flush()

    ledger.documents_dropped = counts.dropped.total()
    ledger.digests = spill.digests
    counts += reader_counts
    return {
        "counts": counts.to_dict(),
        "ledger": vars(ledger),
        "runs": spill.runs,
        "files": spill.checksums,
    }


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
