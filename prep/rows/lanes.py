"""The open row of one stream of documents, and the rows that are cut off it."""

import bisect
import itertools
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from prep.rows import cuts
from prep.tokenizers.vocabulary import Vocabulary


class Row(NamedTuple):
    """The bytes of a row's body, and the JSON id of the document behind each of its spans."""

    body: bytes
    documents: list[bytes]


class Lane:
    """Lays documents end to end, with a separator between two.

    It takes ids as the bytes of `vocabulary.dtype`, which are cheaper to cut and join than small
    arrays. Each method returns the rows that it completes. The last ids stay in the open row.

    Attributes:
      rows_completed: How many rows it has returned so far.
    """

    def __init__(self, capacity: int, vocabulary: Vocabulary) -> None:
        self.rows_completed = 0
        self._capacity = capacity
        self._vocabulary = vocabulary
        self._separator = vocabulary.as_bytes(vocabulary.sep)
        self._max_bytes = capacity * len(self._separator)
        # The open row, and the byte of it at which each document starts.
        self._body = b""
        self._documents: list[bytes] = []
        self._starts: list[int] = []

    def add(self, spans: Sequence[bytes], documents: Sequence[bytes]) -> list[Row]:
        """Adds the ids of new documents."""
        gap = len(self._separator)
        first_start = len(self._body) + gap if self._body else 0
        steps = [len(span) + gap for span in spans[:-1]]
        self._starts += itertools.accumulate(steps, initial=first_start)
        self._documents += documents
        self._body = self._separator.join([self._body, *spans] if self._body else spans)
        return self._cut() if len(self._body) > self._max_bytes else []

    def extend(self, span: bytes) -> list[Row]:
        """Adds more ids of the latest document."""
        self._body += span
        return self._cut() if len(self._body) > self._max_bytes else []

    def close(self) -> list[Row]:
        """Completes the open row, if there is one."""
        if not self._body:
            return []
        row = Row(self._body, self._documents)
        self._body, self._documents, self._starts = b"", [], []
        self.rows_completed += 1
        return [row]

    def _cut(self) -> list[Row]:
        """Cuts rows off the open one until it fits."""
        body, documents, starts = self._body, self._documents, self._starts
        ids = np.frombuffer(body, self._vocabulary.dtype)
        rows = []
        start = first_document = 0
        for end_id in cuts.row_ends(ids, self._capacity, self._vocabulary):
            end = end_id * ids.itemsize
            next_document = bisect.bisect_left(starts, end, first_document)
            rows.append(Row(body[start:end], documents[first_document:next_document]))
            if body.startswith(self._separator, end):
                start, first_document = end + len(self._separator), next_document
            else:
                start, first_document = end, next_document - 1
        self._body, self._documents = body[start:], documents[first_document:]
        self._starts = [offset - start for offset in starts[first_document:]]
        self.rows_completed += len(rows)
        return rows
