"""Scatter: a unit's documents to tokens, to rows, to runs sorted by random keys."""

import dataclasses
import functools
from collections import defaultdict
from collections.abc import Iterable, Iterator

import numpy as np

from prep.config import Config
from prep.counts import Counts
from prep.engine import documents, shuffle
from prep.engine.documents import Prepared
from prep.engine.job import Job
from prep.runners.task import Receipt
from prep.sources.units import Unit
from prep.tokenizers import loading
from prep.tokenizers import vocabulary as v
from prep.tokenizers.base import Tokenizer
from prep.tokenizers.vocabulary import Ids, Vocabulary
from prep.transforms import packing, passages

_BATCH_BYTES = 256 << 10
_RUN_BYTES = 24 << 20


def scatter(job: Job, unit: Unit, tokenizer_path: str, vocabulary: Vocabulary) -> Receipt:
    counts = Counts()
    spill = _Spill(job, unit, counts)
    cutter = _Cutter(job.config, loading.cached(tokenizer_path), vocabulary, spill)
    cut = cutter.passages if job.config.format == "text" else cutter.rows
    cut(_wanted(documents.read(job, unit, counts), counts))
    spill.flush()
    return {"counts": counts.to_dict(), "runs": spill.runs}


def _wanted(prepared: Iterable[Prepared], counts: Counts) -> Iterator[list[Prepared]]:
    """In batches, the documents that are to be written at least once."""
    batch: list[Prepared] = []
    size = 0
    for document in prepared:
        if not document.copies:
            counts.dropped["document sampled out by weight"] += not document.continued
            continue
        batch.append(document)
        size += document.size
        if size >= _BATCH_BYTES:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch


class _Spill:
    """Gives rows their keys, and writes them out whenever enough are held."""

    def __init__(self, job: Job, unit: Unit, counts: Counts) -> None:
        self.counts = counts
        self.runs: list[tuple[str, str, int]] = []  # (split, name, size)
        self._job = job
        self._unit = unit
        self._copies = 1 if job.config.format == "text" else job.config.dupe_factor
        # Unlike a Generator's methods, the raw stream is the same in every release of NumPy.
        self._keys = np.random.PCG64([job.config.random_seed, unit.index])
        self._held: defaultdict[str, list[bytes]] = defaultdict(list)
        self._size = 0

    def count(self, document: Prepared, tokens: int) -> None:
        counts, written = self.counts, tokens * document.copies * self._copies
        counts.text_bytes += document.size
        counts.documents += bool(tokens) and not document.continued
        if not tokens:
            counts.dropped["document with no tokens"] += not document.continued
            return
        counts.tokens_read += tokens
        counts.tokens_repeated += written - tokens
        counts.tokens[document.split] += written
        if self._job.report_groups and document.split == "train":
            counts.group_tokens[document.group] += written

    def add(self, split: str, payload: bytes, tokens: int) -> None:
        self._held[split] += [payload] * self._copies
        self.counts.records[split] += self._copies
        self.counts.positions[split] += (tokens + 2) * self._copies
        self._size += (len(payload) + 150) * self._copies  # With Python's cost for a row.
        if self._size >= _RUN_BYTES:
            self.flush()

    def flush(self) -> None:
        for split, payloads in sorted(self._held.items()):
            rows = shuffle.keyed(payloads, self._keys.random_raw(len(payloads)).tolist())
            rows.sort()
            name, size = f"scatter-{self._unit.index}-{len(self.runs)}.run", sum(map(len, rows))
            shuffle.write(shuffle.Run(f"{self._job.work}/{name}", size), rows)
            self.runs.append((split, name, size))
        self._held.clear()
        self._size = 0


@dataclasses.dataclass(frozen=True)
class _Cutter:
    """Tokenises documents, and spills them as rows of ids or as passages of text."""

    config: Config
    tokenizer: Tokenizer
    vocabulary: Vocabulary
    spill: _Spill

    def rows(self, batches: Iterable[list[Prepared]]) -> None:
        # Each copy of a document has its own packer: two in one row would give away masked words.
        capacity, spill = self.config.max_encoder_length - 2, self.spill
        packers: defaultdict[tuple[str, int], packing.Packer] = defaultdict(
            functools.partial(packing.Packer, self.config.packing, capacity, self.vocabulary)
        )
        for batch in batches:
            for document, ids in zip(batch, self._encode(batch), strict=True):
                spill.count(document, len(ids))
                for copy in range(document.copies if len(ids) else 0):
                    for row in packers[document.split, copy].add(ids, document.continued):
                        spill.add(document.split, row.tobytes(), len(row))
        for (split, _), packer in packers.items():
            for row in packer.finish():
                spill.add(split, row.tobytes(), len(row))

    def passages(self, batches: Iterable[list[Prepared]]) -> None:
        most = passages.room(self.config.max_encoder_length)
        for batch in batches:
            written = []
            for document, (text, whole) in zip(batch, self._defused(batch), strict=True):
                tokens = 0
                for passage, ids in passages.cut(text, whole, most, self._ids, self.vocabulary):
                    tokens += len(ids)
                    written.append(ids)
                    for _ in range(document.copies if len(ids) else 0):
                        self.spill.add(document.split, passage.encode(), len(ids))
                self.spill.count(document, tokens)
            self._count_unknown(np.concatenate(written))

    def _defused(self, batch: list[Prepared]) -> Iterator[tuple[str, Ids]]:
        """Each document's text, changed if need be to spell no special token, and its ids."""
        encoded = self.tokenizer.encode(texts := [document.text for document in batch])
        suspect = self._holds_specials(np.concatenate(encoded))
        for text, ids in zip(texts, encoded, strict=True):
            if suspect and self._holds_specials(ids):
                text = passages.defused(text, ids, self.tokenizer.names, self.vocabulary)
                ids = self._ids(text)
            yield text, ids

    def _ids(self, text: str) -> Ids:
        return self.tokenizer.encode([text])[0]

    def _encode(self, batch: list[Prepared]) -> list[Ids]:
        """Checks a batch's ids in one pass, which for short documents costs far less than many."""
        encoded = self.tokenizer.encode([document.text for document in batch])
        if self._holds_specials(joined := np.concatenate(encoded)):
            encoded = [self.tokenizer.without_specials(ids, self.vocabulary) for ids in encoded]
            joined = np.concatenate(encoded)
        self._count_unknown(joined)
        narrow, end = joined.astype(self.vocabulary.dtype), 0
        return [narrow[end : (end := end + len(ids))] for ids in encoded]

    def _holds_specials(self, ids: Ids) -> bool:
        return bool(self.vocabulary.traits.take(ids).max(initial=0) >= v.SPECIAL)

    def _count_unknown(self, ids: Ids) -> None:
        self.spill.counts.unknown_tokens += int(np.count_nonzero(ids == self.vocabulary.unk))
