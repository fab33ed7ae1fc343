"""Which of several copies survives, and the table of those that do not.

A node is a document's serial with a rank before it, so that the least node is the one to keep.
"""

import heapq
from collections.abc import Callable, Iterable, Iterator, Sequence

import numpy as np

from prep.corpus import funnel, serials, tables
from prep.corpus.document import Document
from prep.corpus.tables import Found, Integers, Rows, Table
from prep.matchers.base import Removals

_HELD_OUT_RANKS = {"test": 0, "validation": 1}
_OTHER_SPLIT_RANK = 2
_FIRST_TRAINING_RANK = 3
_LAST_RANK = tables.MAX_KEY >> serials.BITS
_SERIAL = np.uint64((1 << serials.BITS) - 1)


def nodes(documents: Sequence[Document]) -> Integers:
    """First come the splits that the user gave, then training text by its source's weight."""

    def rank(document: Document) -> int:
        if document.file.split != "train":
            return _HELD_OUT_RANKS.get(document.file.split, _OTHER_SPLIT_RANK)
        return min(_FIRST_TRAINING_RANK + document.file.rank, _LAST_RANK)

    return np.array(
        [rank(document) << serials.BITS | document.serial for document in documents], np.uint64
    )


def rank_of(node: int) -> int:
    return node >> serials.BITS


def by_equal_keys(stem: str, keys: Callable[[], Iterator[Rows]]) -> Found:
    """`duplicates`, from sorted rows (key, node). The first node of each key survives."""
    pairs = (
        np.stack([node, first], axis=1)[node != first]
        for _, node, first in tables.with_first_values(keys())
    )
    return duplicates(stem, pairs)


def duplicates(stem: str, pairs: Iterable[Rows]) -> Found:
    """From rows (node, node of its survivor): a table of their serials, and a few to show."""
    writer = tables.Writer(stem)
    shown: list[tuple[int, int]] = []
    for rows in pairs:
        dropped, kept = (rows & _SERIAL).T
        writer.add(dropped, kept)
        ordered = zip(funnel.duplicate_order(dropped).tolist(), kept.tolist(), strict=True)
        shown = heapq.nsmallest(funnel.MAX_EXAMPLES, [*shown, *ordered])
    return writer.finish(), {"shown": shown}


def removals(found: tuple[Table, Sequence[dict[str, list[list[int]]]]]) -> Removals:
    """From the table and the notes of a pass whose tasks end in `duplicates`."""
    table, notes = found
    shown = heapq.nsmallest(funnel.MAX_EXAMPLES, (pair for one in notes for pair in one["shown"]))
    return Removals(table, frozenset(survivor for _, survivor in shown))
