"""The open row of one stream of documents, and the rows that are cut off it."""

import bisect
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from prep.sources.document import DocumentId
from prep.tokenizers.vocabulary import Ids, Vocabulary
from prep.transforms import cuts


class Row(NamedTuple):
    """The body of a row, and the document behind each span between its separators."""

    ids: Ids
    documents: list[DocumentId]


class Lane:
    """Lays documents end to end, with a separator between two.

    Each method returns the rows that it completes. The last ids always stay in the open row.

    Attributes:
      rows_completed: How many rows it has given so far.
    """

    def __init__(self, capacity: int, vocabulary: Vocabulary) -> None:
        self.rows_completed = 0
        self._capacity = capacity
        self._vocabulary = vocabulary
        self._separator = np.array([vocabulary.sep], vocabulary.dtype)
        # The open row, and where in it each document starts.
        self._spans: list[Ids] = []
        self._documents: list[DocumentId] = []
        self._starts: list[int] = []
        self._size = 0

    def add(self, spans: Sequence[Ids], documents: Sequence[DocumentId]) -> list[Row]:
        """Takes the ids of new documents."""
        size = self._size
        for ids in spans:
            if size:
                self._spans.append(self._separator)
                size += 1
            self._starts.append(size)
            self._spans.append(ids)
            size += len(ids)
        self._documents += documents
        self._size = size
        return self._cut() if size > self._capacity else []

    def extend(self, ids: Ids) -> list[Row]:
        """Takes more ids of the latest document."""
        self._spans.append(ids)
        self._size += len(ids)
        return self._cut() if self._size > self._capacity else []

    def close(self) -> list[Row]:
        """Completes the open row, if there is one."""
        if not self._spans:
            return []
        row = Row(np.concatenate(self._spans), self._documents)
        self._spans, self._documents, self._starts, self._size = [], [], [], 0
        self.rows_completed += 1
        return [row]

    def _cut(self) -> list[Row]:
        """Cuts rows off the open one until it fits."""
        ids = np.concatenate(self._spans)
        items = ids.data  # NumPy is slow to give up one item at a time.
        rows = []
        start = first_document = 0
        for end in cuts.row_ends(ids, self._capacity, self._vocabulary):
            next_document = bisect.bisect_left(self._starts, end, first_document)
            rows.append(Row(ids[start:end], self._documents[first_document:next_document]))
            if items[end] == self._vocabulary.sep:
                start, first_document = end + 1, next_document
            else:
                start, first_document = end, next_document - 1
        self._spans, self._size = [ids[start:].copy()], len(ids) - start
        self._documents = self._documents[first_document:]
        self._starts = [own - start for own in self._starts[first_document:]]
        self.rows_completed += len(rows)
        return rows
