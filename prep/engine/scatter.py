"""Scatter: a unit's documents to records, in runs that are sorted by random keys."""

import functools
import itertools
from collections.abc import Iterable, Iterator

from prep.counts import Counts
from prep.curation.funnel import Funnel
from prep.engine import documents, tails
from prep.engine.accounts import Ledger
from prep.engine.job import Job
from prep.engine.spill import Record, Spill
from prep.runners.scratch import ScratchFile
from prep.runners.task import Result
from prep.sources.reading import Meter
from prep.sources.units import Unit
from prep.tokenizers import loading
from prep.tokenizers.base import Tokenizer
from prep.tokenizers.vocabulary import Vocabulary
from prep.transforms.assign import Assigned, drop_unused
from prep.transforms.packing import Packer
from prep.transforms.passages import PassageBatch, PassageCutter
from prep.transforms.tokenise import Tally, TokenBatch, tokenise


@functools.lru_cache(maxsize=1)
def _parsed(tokenizer_bytes: bytes) -> Tokenizer:
    return loading.parse(tokenizer_bytes, "The job's tokenizer")


@functools.lru_cache(maxsize=1)
def _open_tokenizer(file: ScratchFile) -> Tokenizer:
    return _parsed(file.read())


def warm_up(tokenizer_bytes: bytes) -> None:
    """Gets a worker ready for its first unit, while the inputs are still being listed."""
    _parsed(tokenizer_bytes).encode([""])


def scatter(job: Job, unit: Unit, tokenizer_file: ScratchFile, vocabulary: Vocabulary) -> Result:
    """The task. It returns what `stages.Scattered` adds up, with `runs` as (split, name, size)."""
    counts, reader_counts, meter = Counts(), Counts(), Meter()
    funnel = Funnel(counts, job.reports_groups)
    tally = Tally(counts, job.spill.copies, by_group=job.reports_groups)
    spill = Spill(job.spill, job.work, unit.index, counts)
    to_records = _passages if job.record_format.holds_text else _rows

    assigned = documents.assigned_batches(job, unit, reader_counts, meter, funnel)
    used = (drop_unused(batch, counts) for batch in assigned)
    records = to_records(used, job, _open_tokenizer(tokenizer_file), vocabulary, tally)
    if job.record_format.is_causal and job.pack.packing == "full":
        records = tails.set_apart(records, job.record_format.length)
    spill.add(records)
    spill.flush()

    ledger = Ledger(meter.documents, counts.dropped.total(), spill.digests, spill.payload_bytes)
    counts += reader_counts
    return {
        "counts": counts.to_dict(),
        "ledger": vars(ledger),
        "runs": spill.runs,
        "files": spill.checksums,
        "examples": vars(funnel.examples),
        "line_counts": meter.line_counts,
    }


def count_tokens(
    batch: list[Assigned], job: Job, tokenizer_file: ScratchFile, vocabulary: Vocabulary
) -> list[int]:
    """The text tokens that one copy of each document would be written as."""
    tokenizer, uncounted = _open_tokenizer(tokenizer_file), Tally(Counts())
    encoded: Iterable[TokenBatch | PassageBatch]
    if job.record_format.holds_text:
        encoded = PassageCutter(job.record_format.length, tokenizer, vocabulary).cut(
            batch, uncounted
        )
    else:
        encoded = tokenise(batch, tokenizer, vocabulary, uncounted)
    tokens = {assigned.document.serial: 0 for assigned in batch}
    for own in encoded:
        for assigned, count in zip(own.documents, own.tokens_by_document(), strict=True):
            tokens[assigned.document.serial] += count
    return list(tokens.values())


def _rows(
    batches: Iterable[list[Assigned]],
    job: Job,
    tokenizer: Tokenizer,
    vocabulary: Vocabulary,
    tally: Tally,
) -> Iterator[Record]:
    packer = Packer(job.pack, vocabulary)
    id_bytes = vocabulary.dtype.itemsize
    tokens = (own for batch in batches for own in tokenise(batch, tokenizer, vocabulary, tally))
    completed = itertools.chain.from_iterable(map(packer.add, tokens))
    for split, row in itertools.chain(completed, packer.finish()):
        yield split, row.body, len(row.body) // id_bytes, row.documents


def _passages(
    batches: Iterable[list[Assigned]],
    job: Job,
    tokenizer: Tokenizer,
    vocabulary: Vocabulary,
    tally: Tally,
) -> Iterator[Record]:
    cutter = PassageCutter(job.record_format.length, tokenizer, vocabulary)
    for batch in batches:
        for passages in cutter.cut(batch, tally):
            yield from passages.records()
