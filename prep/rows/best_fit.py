"""Best-fit decreasing: each document, longest first, goes where it leaves least room."""

import bisect
import math
from collections.abc import Iterable, Iterator

from prep.rows.lanes import Row
from prep.tokenizers.vocabulary import Vocabulary

# How much is sorted at a time. These shape the output.
_POOL_TOKENS = 1 << 20
_POOL_DOCUMENTS = 1 << 16


class WaitingDocuments:
    """Documents, and the ends of long ones, that wait to be fitted into rows."""

    def __init__(self, capacity: int, vocabulary: Vocabulary) -> None:
        self._capacity = capacity
        self._separator = vocabulary.as_bytes(None if vocabulary.is_causal else vocabulary.sep)
        self._id_bytes = vocabulary.dtype.itemsize
        self._gap = len(self._separator) // self._id_bytes
        self._waiting: list[tuple[Row, int, bool]] = []
        self._tokens = 0

    def add(self, document: Row, copies: int, opens_row: bool) -> Iterable[Row]:
        """Adds a document. If that fills the pool, returns the rows of all that waited.

        Args:
          document: A whole document, or the end of a long one.
          copies: How often it is written.
          opens_row: Whether nothing may come before it in a row.
        """
        self._waiting.append((document, copies, opens_row))
        self._tokens += len(document.body) // self._id_bytes
        is_full = self._tokens >= _POOL_TOKENS or len(self._waiting) >= _POOL_DOCUMENTS
        return self.drain() if is_full else ()

    def drain(self) -> Iterator[Row]:
        """Yields the rows of all waiting documents, and empties the pool.

        Where the copies are too many to fit at once, they are dealt out among several rounds.
        """
        waiting = sorted(self._waiting, key=lambda item: (item[2], len(item[0].body)), reverse=True)
        self._waiting, self._tokens = [], 0
        rounds = math.ceil(sum(copies for _, copies, _ in waiting) / _POOL_DOCUMENTS)
        for number in range(rounds):
            yield from self._fit(
                (document, (copies + (place + number) % rounds) // rounds, opens_row)
                for place, (document, copies, opens_row) in enumerate(waiting)
            )

    def _fit(self, longest_first: Iterable[tuple[Row, int, bool]]) -> Iterator[Row]:
        spans: list[list[bytes]] = []
        documents: list[list[bytes]] = []
        room: list[tuple[int, int]] = []  # (Free tokens, row), sorted.
        for document, copies, opens_row in longest_first:
            size = len(document.body) // self._id_bytes
            # The tightest rows that it fits in with a separator: one for each copy.
            needed = size + self._gap
            first = len(room) if opens_row else bisect.bisect_left(room, (needed, 0))
            changed = [(free - needed, row) for free, row in room[first : first + copies]]
            del room[first : first + copies]
            for _, row in changed:
                spans[row].append(document.body)
                documents[row] += document.documents
            for _ in range(copies - len(changed)):
                changed.append((self._capacity - size, len(spans)))
                spans.append([document.body])
                documents.append(list(document.documents))
            for free, row in changed:
                if free > self._gap:
                    bisect.insort(room, (free, row))
        return map(Row, map(self._separator.join, spans), documents)
