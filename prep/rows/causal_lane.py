"""The open row of a stream of documents for a causal model. Rows are cut wherever they are full."""

from collections.abc import Sequence

import numpy as np

from prep.rows.lanes import Row
from prep.tokenizers.vocabulary import Vocabulary

_MAX_HELD_ROWS = 32


class CausalLane:
    """A `Lane` for causal rows: each document is BOS, text and EOS, and a cut changes no id.

    Args:
      capacity: The ids in a row.
      vocabulary: A vocabulary with an EOS.
      leaves_tail: Whether what `close` gives will be joined to other text. An EOS at its start
        would then end no text, so it may keep full rows before it, and be longer than a row.
    """

    def __init__(self, capacity: int, vocabulary: Vocabulary, leaves_tail: bool = False) -> None:
        self._capacity = capacity
        self._vocabulary = vocabulary
        self._leaves_tail = leaves_tail
        self._bos = vocabulary.as_bytes(vocabulary.bos)
        self._eos = vocabulary.as_bytes(vocabulary.eos)
        self._row_bytes = capacity * len(self._eos)
        self._rows_returned = 0
        self._body = b""  # Unless it is empty, it ends with an EOS.
        self._documents: list[bytes] = []

    @property
    def rows_completed(self) -> int:
        return self._rows_returned + max(len(self._body) - 1, 0) // self._row_bytes

    def add(self, spans: Sequence[bytes], documents: Sequence[bytes]) -> list[Row]:
        """Adds new documents with their markers, and returns the rows that they complete."""
        marked = self._bos + (self._eos + self._bos).join(spans) + self._eos
        return self.join(Row(marked, list(documents)))

    def join(self, tail: Row) -> list[Row]:
        """Adds ids that already have their markers, and returns the rows that they complete."""
        self._body += tail.body
        self._documents += tail.documents
        return self._cut()

    def extend(self, span: bytes) -> list[Row]:
        """Adds more ids of the latest document, and returns the rows that they complete."""
        self._body = self._body.removesuffix(self._eos) + span + self._eos
        return self._cut()

    def close(self) -> list[Row]:
        """Completes and returns the open row, if there is one."""
        if not self._body:
            return []
        row = Row(self._body, self._documents)
        self._rows_returned = self.rows_completed + 1
        self._body, self._documents = b"", []
        return [row]

    def _rows_to_cut(self) -> int:
        full_rows = (len(self._body) - 1) // self._row_bytes
        if not self._leaves_tail:
            return full_rows
        fewest = max(full_rows - _MAX_HELD_ROWS, 0)
        for count in range(full_rows, fewest, -1):
            if not self._body.startswith(self._eos, count * self._row_bytes):
                return count
        return fewest

    def _cut(self) -> list[Row]:
        count = self._rows_to_cut()
        if not count:
            return []
        body, documents, size = self._body, self._documents, self._row_bytes
        ids = np.frombuffer(body, self._vocabulary.dtype, count * self._capacity)
        is_end = (ids == self._vocabulary.eos).reshape(count, self._capacity)
        ended = is_end.sum(axis=1).cumsum()  # Documents, by the end of each row.
        firsts, begun = [0, *ended.tolist()], (ended + ~is_end[:, -1]).tolist()
        self._body, self._documents = body[count * size :], documents[firsts[-1] :]
        self._rows_returned += count
        return [
            Row(body[row * size : (row + 1) * size], documents[firsts[row] : begun[row]])
            for row in range(count)
        ]
