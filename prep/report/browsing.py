"""Finds the records that `prep inspect` is asked for, each with its documents."""

import itertools
import random
from collections.abc import Iterator
from typing import Any, NamedTuple

from prep.dataset import flat_files
from prep.dataset.reader import DatasetReader, ShardOffsets
from prep.dataset.trace import Trace
from prep.errors import UsageError
from prep.formats.shard import Shard
from prep.rows import array_masking
from prep.tokenizers import traits

_BATCH_RECORDS = 64

Record = dict[str, Any]


class TracedRecord(NamedTuple):
    """A record, its number in its split, and where its documents are in the input."""

    split: str
    number: int
    record: Record
    places: list[str]


class Browser:
    """Reads one split of a dataset."""

    def __init__(self, dataset: DatasetReader, split: str) -> None:
        self._dataset = dataset
        self._split = split
        self._trace = Trace(dataset)
        self._shards = dataset.shards(split)
        self._offsets = ShardOffsets(self._shards)
        dataset.require_intact(self._shards)

    def first(self, count: int) -> Iterator[TracedRecord]:
        """Yields the split's first `count` records."""
        return itertools.starmap(self._traced, itertools.islice(self._records_from(0), count))

    def at(self, number: int) -> TracedRecord:
        """Returns the record with this number, or raises `UsageError`."""
        if not 0 <= number < self._offsets.count:
            raise UsageError(
                f"--record {number}: the records of {self._split} are numbered from 0 to "
                f"{self._offsets.count - 1}."
            )
        return self._traced(*next(self._records_from(number)))

    def at_random(self, count: int) -> Iterator[TracedRecord]:
        """Yields up to `count` distinct records, chosen at random."""
        total = self._offsets.count
        return map(self.at, random.sample(range(total), min(count, total)))

    def containing(self, text: str) -> Iterator[TracedRecord]:
        """Yields the records whose unmasked text contains `text`, in any case and spacing."""
        spellings = {_comparable(text)}
        if not self._dataset.record_format.holds_documents:
            tokenizer = self._dataset.tokenizer
            ids = tokenizer.encode([text]).ids
            if not self._dataset.vocabulary.count_unknown(ids):  # The tokenizer may drop accents.
                spellings.add(_comparable(tokenizer.decode(ids.tolist())))
        spellings.discard("")
        for number, record, line in self._records_from(0):
            record_text = _comparable(self._text_of(record))
            if any(spelling in record_text for spelling in spellings):
                yield self._traced(number, record, line)

    def _text_of(self, record: Record) -> str:
        if self._dataset.record_format.holds_text:
            return record["text"].decode(errors="replace")
        ids = array_masking.unmask(record)
        vocabulary = self._dataset.vocabulary
        is_text = ~vocabulary.has_trait(traits.SPECIAL)[ids]
        return self._dataset.tokenizer.decode(ids[is_text].tolist())

    def _traced(self, number: int, record: Record, line: bytes) -> TracedRecord:
        return TracedRecord(self._split, number, record, self._trace.places(line))

    def _records_from(self, number: int) -> Iterator[tuple[int, Record, bytes]]:
        """Yields (number, record, line of the trace) for each record from `number` on."""
        first_shard, skipped = self._offsets.locate(number)
        for shard in self._shards[first_shard:]:
            lines = itertools.islice(self._trace.lines(shard), skipped, None)
            yield from zip(itertools.count(number), self._records(shard, skipped), lines)
            number, skipped = number + shard.records - skipped, 0

    def _records(self, shard: Shard, skipped: int) -> Iterator[Record]:
        if self._dataset.record_format.is_flat:
            documents = flat_files.documents(self._dataset, shard, skipped)
            yield from ({"input_ids": ids} for ids in documents)
            return
        for batch in self._dataset.batches(shard, _BATCH_RECORDS, skipped):
            for values in zip(*batch.values(), strict=True):
                yield dict(zip(batch, values, strict=True))


def _comparable(text: str) -> str:
    return " ".join(text.casefold().split())
