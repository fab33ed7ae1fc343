"""The open row of one stream of documents, and the rows that are cut off it."""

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

    Attributes:
      rows_completed: How many rows it has given so far.
    """

    def __init__(self, capacity: int, vocabulary: Vocabulary) -> None:
        self.rows_completed = 0
        self._capacity = capacity
        self._vocabulary = vocabulary
        self._separator = np.array([vocabulary.sep], vocabulary.dtype)
        # The open row, and where in it the latest document starts.
        self._spans: list[Ids] = []
        self._documents: list[DocumentId] = []
        self._size = 0
        self._latest_start = 0

    def add(self, ids: Ids, document: DocumentId, continues: bool = False) -> list[Row]:
        """Returns the rows that this completes. The last of `ids` stay in the open row."""
        if not continues:
            if self._spans:
                self._spans.append(self._separator)
                self._size += 1
            self._documents.append(document)
            self._latest_start = self._size
        self._spans.append(ids)
        self._size += len(ids)
        return self._cut() if self._size > self._capacity else []

    def close(self) -> list[Row]:
        """Returns the open row, if there is one."""
        if not self._spans:
            return []
        row = Row(np.concatenate(self._spans), self._documents)
        self._spans, self._documents, self._size = [], [], 0
        self.rows_completed += 1
        return [row]

    def _cut(self) -> list[Row]:
        """Cuts rows off the open one until it fits."""
        ids = np.concatenate(self._spans)
        items = ids.data  # NumPy is slow to give up one item at a time.
        reach, latest = cuts.reach(self._capacity), self._documents[-1]
        rows: list[Row] = []
        start = 0
        while len(ids) - start > self._capacity:
            end = cuts.best(items, start + self._capacity, reach, self._vocabulary.trait_bytes)
            # No cut is better than a document's end, so only the first row has earlier documents.
            documents = [] if rows else self._documents[:-1]
            if end > self._latest_start:
                documents.append(latest)
            rows.append(Row(ids[start:end], documents))
            start = end + 1 if items[end] == self._vocabulary.sep else end
        self._spans, self._documents = [ids[start:].copy()], [latest]
        self._size, self._latest_start = len(ids) - start, 0
        self.rows_completed += len(rows)
        return rows
