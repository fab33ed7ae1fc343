"""Scatter: a unit's documents to records, in runs that are sorted by random keys."""

import dataclasses
import functools
import itertools
from collections.abc import Iterable, Iterator

from prep.corpus.funnel import Funnel
from prep.counts import Counts
from prep.curation.reading import CorpusUnit
from prep.engine import front, tails
from prep.engine.accounts import Ledger
from prep.engine.job import Job
from prep.engine.spill import Record, Spill
from prep.records.formats import RecordFormat
from prep.rows.packing import Packer
from prep.rows.passages import PassageBatch, PassageCutter
from prep.rows.tokenise import Tally, TokenBatch, tokenise
from prep.runners.task import Result
from prep.selection.splits import Assigned, assigned_batches, drop_unused
from prep.storage.scratch import ScratchFile
from prep.tokenizers import loading
from prep.tokenizers.base import Tokenizer
from prep.tokenizers.vocabulary import Vocabulary


@functools.lru_cache(maxsize=1)
def _parsed(tokenizer_bytes: bytes) -> Tokenizer:
    return loading.parse(tokenizer_bytes, "The job's tokenizer")


@functools.lru_cache(maxsize=1)
def _open_tokenizer(file: ScratchFile) -> Tokenizer:
    return _parsed(file.read())


def warm_up(tokenizer_bytes: bytes) -> None:
    """Gets a worker ready for its first unit, while the inputs are still being listed."""
    _parsed(tokenizer_bytes).encode([""])


def scatter(
    job: Job, unit: CorpusUnit, tokenizer_file: ScratchFile, vocabulary: Vocabulary
) -> Result:
    """The task. It returns what `stages.Scattered` adds up, with `runs` as (split, name, size)."""
    counts, funnel = Counts(), Funnel()
    tally = Tally(counts, job.spill.copies, by_group=job.reports_groups)
    spill = Spill(job.spill, job.work, unit.index, counts)
    to_records = _passages if job.record_format.holds_text else _rows

    assigned = assigned_batches(job.selector, unit, funnel)
    used = (drop_unused(batch, counts) for batch in assigned)
    records = to_records(used, job, _open_tokenizer(tokenizer_file), vocabulary, tally)
    if job.record_format.is_causal and job.pack.packing == "full":
        records = tails.set_apart(records, job.record_format.length)
    spill.add(records)
    spill.flush()

    dropped = counts.dropped.total() + funnel.counts.documents_removed.total()
    ledger = Ledger(funnel.documents_read, dropped, spill.digests, spill.payload_bytes)
    counts += front.reported(funnel, job.selector, job.reports_groups)
    return {
        "counts": counts.to_dict(),
        "ledger": vars(ledger),
        "runs": spill.runs,
        "files": spill.checksums,
        "examples": vars(funnel.examples),
        "line_counts": funnel.line_counts,
    }


@dataclasses.dataclass(frozen=True)
class TokenCounter:
    """Gives the text tokens that one copy of each document would be written as."""

    record_format: RecordFormat
    tokenizer_file: ScratchFile
    vocabulary: Vocabulary

    def __repr__(self) -> str:
        return self.tokenizer_file.checksum

    def __call__(self, batch: list[Assigned]) -> list[int]:
        tokenizer, uncounted = _open_tokenizer(self.tokenizer_file), Tally(Counts())
        encoded: Iterable[TokenBatch | PassageBatch]
        if self.record_format.holds_text:
            cutter = PassageCutter(self.record_format.length, tokenizer, self.vocabulary)
            encoded = cutter.cut(batch, uncounted)
        else:
            encoded = tokenise(batch, tokenizer, self.vocabulary, uncounted)
        tokens = {assigned.document.serial: 0 for assigned in batch}
        for part in encoded:
            for assigned, count in zip(part.documents, part.tokens_by_document(), strict=True):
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
    tokens = (part for batch in batches for part in tokenise(batch, tokenizer, vocabulary, tally))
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
