"""Documents' tokens to rows. No token is dropped."""

import bisect
from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from prep.tokenizers import vocabulary as v
from prep.tokenizers.vocabulary import Ids, Vocabulary

_POOL_TOKENS = 1 << 20  # How much `best_fit` sorts at a time.


def _cut_quality() -> NDArray[np.uint8]:
    before, after = np.ogrid[:64, :64]
    word = after & v.STARTS_WORD != 0
    sentence = (before & v.ENDS_SENTENCE != 0) & word
    sentence |= (before & v.ENDS_UNSPACED_SENTENCE != 0) & (after & v.INSIDE_CHARACTER == 0)
    choices = [
        (before & v.SPECIAL != 0, 0),  # A row may not end with two separators.
        (sentence | (after & v.SPECIAL != 0), 4),
        (word, 3),
        (after & v.INSIDE_CHARACTER == 0, 2),
    ]
    conditions = np.broadcast_arrays(*(condition for condition, _ in choices))
    return np.select(conditions, [score for _, score in choices], 1).astype(np.uint8)


# How good a cut between two pieces is, by their traits. A row ends at the last of the best.
CUT_QUALITY = _cut_quality()
_QUALITY, _BEST = CUT_QUALITY.tolist(), int(CUT_QUALITY.max())


def reach(capacity: int) -> int:
    """How far before a row's end a better cut may lie. A twentieth keeps rows 95% full."""
    return min(max(8, capacity // 20), capacity // 2)


class Packer:
    """Packs a stream of documents into rows, given without their outer [CLS] and [SEP].

    With room for 6 tokens, the documents `a b c d`, `e f g` and `h` become:

        full       a b c d          |  e f g [SEP] h
        document   a b c d          |  e f g        |  h
        best_fit   a b c d [SEP] h  |  e f g
    """

    def __init__(self, packing: str, capacity: int, vocabulary: Vocabulary) -> None:
        self._packing = packing
        self._capacity = capacity
        self._reach = reach(capacity)
        self._traits = vocabulary.trait_bytes
        self._sep = vocabulary.sep
        self._separator = np.array([vocabulary.sep], vocabulary.dtype)
        self._open: list[Ids] = []
        self._open_size = 0
        self._pool: list[Ids] = []
        self._pool_size = 0

    def add(self, ids: Ids, continued: bool = False) -> Iterator[Ids]:
        """Takes a document, or a further piece of the last one; yields the rows now complete."""
        if self._open and not continued:
            if self._packing == "full":
                self._open.append(self._separator)
                self._open_size += 1
            else:
                yield from self._close()
        self._open.append(ids)
        self._open_size += len(ids)
        if self._open_size > self._capacity:
            rest = np.concatenate(self._open)
            ints, start = rest.data, 0  # NumPy is slow to give up one item at a time.
            while len(rest) - start > self._capacity:
                end = self._cut(ints, start + self._capacity)
                yield rest[start:end]
                start = end + (ints[end] == self._sep)
            self._open, self._open_size = [rest[start:].copy()], len(rest) - start

    def finish(self) -> Iterator[Ids]:
        yield from self._close()
        yield from self._drain()

    def _cut(self, ids: memoryview, last: int) -> int:
        traits, best, end = self._traits, 0, last
        after = traits[ids[last]]
        for place in range(last, last - self._reach - 1, -1):
            before = traits[ids[place - 1]]
            if (quality := _QUALITY[before][after]) > best:
                best, end = quality, place
                if best == _BEST:
                    break
            after = before
        return end

    def _close(self) -> Iterator[Ids]:
        if not self._open:
            return
        row = np.concatenate(self._open)
        self._open, self._open_size = [], 0
        if self._packing != "best_fit":
            yield row
            return
        self._pool.append(row)
        self._pool_size += len(row)
        if self._pool_size >= _POOL_TOKENS:
            yield from self._drain()

    def _drain(self) -> Iterator[Ids]:
        """Best-fit decreasing: each document, longest first, goes where it leaves least room."""
        rows: list[list[Ids]] = []
        room: list[tuple[int, int]] = []  # Sorted (free tokens, row).
        for ids in sorted(self._pool, key=len, reverse=True):
            place = bisect.bisect_left(room, (len(ids) + 1, 0))
            if place < len(room):
                free, row = room.pop(place)
                rows[row] += [self._separator, ids]
                free -= len(ids) + 1
            else:
                free, row = self._capacity - len(ids), len(rows)
                rows.append([ids])
            if free > 1:
                bisect.insort(room, (free, row))
        self._pool, self._pool_size = [], 0
        return map(np.concatenate, rows)
