"""Documents' tokens to the bodies of rows. No token is dropped.

With room for 6 tokens, the documents `a b c d`, `e f g` and `h` become:

    full       a b c d          |  e f g [SEP] h
    document   a b c d          |  e f g        |  h
    best_fit   a b c d [SEP] h  |  e f g
"""

import bisect
import dataclasses
import itertools
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from prep.records import row_layout
from prep.sources.document import DocumentId
from prep.tokenizers.vocabulary import Ids, Vocabulary
from prep.transforms import cuts
from prep.transforms.tokenise import TokenBatch

_POOL_TOKENS = 1 << 20  # How much `best_fit` sorts at a time. This shapes the output.
_BATCH_TOKENS = 1 << 18


@dataclasses.dataclass(frozen=True)
class PackSettings:
    """The options of these names."""

    packing: str
    max_encoder_length: int


class RowBatch(NamedTuple):
    """Bodies of rows.

    Attributes:
      ids: Those of all rows. Row i has `ids[offsets[i]:offsets[i+1]]`.
      offsets: One more than there are rows.
      splits: Of each row.
      documents: For each row, the document behind each span between its separators.
    """

    ids: Ids
    offsets: list[int]
    splits: list[str]
    documents: list[list[DocumentId]]

    def records(self) -> Iterator[tuple[str, bytes, int]]:
        """Each row's split, its bytes and its number of ids."""
        data, id_bytes = self.ids.tobytes(), self.ids.itemsize
        for split, (start, end) in zip(self.splits, itertools.pairwise(self.offsets), strict=True):
            yield split, data[start * id_bytes : end * id_bytes], end - start


class _Row(NamedTuple):
    ids: Ids
    documents: list[DocumentId]


class Packer:
    """Packs each split apart, and each copy of a document too.

    Two copies in one row would give away each other's masked words.
    """

    def __init__(self, settings: PackSettings, vocabulary: Vocabulary) -> None:
        self._lanes: dict[tuple[str, int], _Lane] = defaultdict(lambda: _Lane(settings, vocabulary))

    def add(self, batch: TokenBatch) -> Iterator[RowBatch]:
        """Yields the rows that these tokens complete."""
        return _batched(self._completed_rows(batch))

    def finish(self) -> Iterator[RowBatch]:
        """Yields the rows that are still open."""
        lanes = self._lanes.items()
        return _batched((split, row) for (split, _), lane in lanes for row in lane.finish())

    def _completed_rows(self, batch: TokenBatch) -> Iterator[tuple[str, _Row]]:
        spans = itertools.pairwise(batch.offsets)
        for (document, split, _, copies), (start, end) in zip(batch.documents, spans, strict=True):
            if start == end:
                continue
            ids = batch.ids[start:end]
            for copy in range(copies):
                for row in self._lanes[split, copy].add(ids, document.id, batch.continues):
                    yield split, row


def _batched(rows: Iterable[tuple[str, _Row]]) -> Iterator[RowBatch]:
    rows = iter(rows)
    while True:
        bodies, offsets, splits, documents = [], [0], [], []
        for split, row in rows:
            bodies.append(row.ids)
            offsets.append(offsets[-1] + len(row.ids))
            splits.append(split)
            documents.append(row.documents)
            if offsets[-1] >= _BATCH_TOKENS:
                break
        if not bodies:
            return
        yield RowBatch(np.concatenate(bodies), offsets, splits, documents)


class _Lane:
    """Packs one stream of documents. Each method returns the rows that it completes."""

    def __init__(self, settings: PackSettings, vocabulary: Vocabulary) -> None:
        self._packing = settings.packing
        self._capacity = row_layout.capacity(settings.max_encoder_length)
        self._vocabulary = vocabulary
        self._separator = np.array([vocabulary.sep], vocabulary.dtype)
        # The open row, and where in it the latest document starts.
        self._spans: list[Ids] = []
        self._documents: list[DocumentId] = []
        self._size = 0
        self._latest_start = 0
        # For `best_fit`: documents, and the ends of long ones, that wait to be fitted.
        self._pool: list[_Row] = []
        self._pool_size = 0

    def add(self, ids: Ids, document: DocumentId, continues: bool) -> list[_Row]:
        rows = [] if continues else self._start(document)
        self._spans.append(ids)
        self._size += len(ids)
        if self._size > self._capacity:
            rows += self._cut()
        return rows

    def finish(self) -> list[_Row]:
        return self._close() + self._drain_pool()

    def _start(self, document: DocumentId) -> list[_Row]:
        rows = []
        if self._packing != "full":
            rows = self._close()
        elif self._spans:
            self._spans.append(self._separator)
            self._size += 1
        self._documents.append(document)
        self._latest_start = self._size
        return rows

    def _cut(self) -> list[_Row]:
        """Cuts rows off the open one until it fits."""
        ids = np.concatenate(self._spans)
        items = ids.data  # NumPy is slow to give up one item at a time.
        reach, latest = cuts.reach(self._capacity), self._documents[-1]
        rows: list[_Row] = []
        start = 0
        while len(ids) - start > self._capacity:
            end = cuts.best(items, start + self._capacity, reach, self._vocabulary.trait_bytes)
            # No cut is better than a document's end, so only the first row has earlier documents.
            documents = [] if rows else self._documents[:-1]
            if end > self._latest_start:
                documents.append(latest)
            rows.append(_Row(ids[start:end], documents))
            start = end + 1 if items[end] == self._vocabulary.sep else end
        self._spans, self._documents = [ids[start:].copy()], [latest]
        self._size, self._latest_start = len(ids) - start, 0
        return rows

    def _close(self) -> list[_Row]:
        if not self._spans:
            return []
        row = _Row(np.concatenate(self._spans), self._documents)
        self._spans, self._documents, self._size = [], [], 0
        if self._packing != "best_fit":
            return [row]
        self._pool.append(row)
        self._pool_size += len(row.ids)
        return self._drain_pool() if self._pool_size >= _POOL_TOKENS else []

    def _drain_pool(self) -> list[_Row]:
        """Best-fit decreasing: each document, longest first, goes where it leaves least room."""
        spans: list[list[Ids]] = []
        documents: list[list[DocumentId]] = []
        room: list[tuple[int, int]] = []  # (Free tokens, row), sorted.
        for item in sorted(self._pool, key=lambda row: len(row.ids), reverse=True):
            needed = len(item.ids) + 1  # With a separator.
            place = bisect.bisect_left(room, (needed, 0))
            if place < len(room):
                free, row = room.pop(place)
                free -= needed
                spans[row] += [self._separator, item.ids]
                documents[row] += item.documents
            else:
                free, row = self._capacity - len(item.ids), len(spans)
                spans.append([item.ids])
                documents.append(item.documents)
            if free > 1:
                bisect.insort(room, (free, row))
        self._pool, self._pool_size = [], 0
        return list(map(_Row, map(np.concatenate, spans), documents))
