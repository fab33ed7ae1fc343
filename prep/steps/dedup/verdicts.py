"""The table in which dedup says what it found. Its rows are (serial, kind, and two more cells):

(a copy, COPY, its survivor, 0)
(a survivor, COUNT, one of its copies, the number of its copies that were found with that one)
(a copy of earlier data, EARLIER, 0, the first 8 bytes of that document's name), (..., 1, ...)
"""

import heapq
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from prep.corpus import funnel
from prep.corpus.store import lookups, tables
from prep.corpus.store.tables import Integers, PassResult, Rows, Table
from prep.steps.dedup.clusters import SERIAL_MASK
from prep.steps.matcher import Removals

COPY, COUNT, EARLIER = range(3)


class VerdictWriter:
    """Writes one task's verdicts, and notes a few duplicates to show."""

    def __init__(self, stem: str) -> None:
        self._writer = tables.TableWriter(stem)
        self._shown: list[tuple[int, int]] = []

    def add_copies(self, nodes: Integers, survivor_nodes: Integers) -> None:
        dropped, kept = nodes & SERIAL_MASK, survivor_nodes & SERIAL_MASK
        self._writer.add(dropped, np.full_like(dropped, COPY), kept, np.zeros_like(dropped))
        survivors, places, counts = np.unique(kept, return_index=True, return_counts=True)
        self._writer.add(survivors, np.full_like(survivors, COUNT), dropped[places], counts)
        ordered = zip(funnel.duplicate_order(dropped).tolist(), kept.tolist(), strict=True)
        self._shown = heapq.nsmallest(funnel.MAX_EXAMPLES, [*self._shown, *ordered])

    def add_copies_of_earlier(self, nodes: Integers, names: Sequence[bytes]) -> None:
        """Adds copies of earlier data, each with the name of its match, as JSON."""
        cells, sizes = tables.text_as_cells(names)
        numbers, owners = lookups.ranges(np.zeros_like(sizes), sizes)
        self._writer.add(nodes[owners] & SERIAL_MASK, np.full_like(cells, EARLIER), numbers, cells)

    def finish(self) -> PassResult:
        return self._writer.finish(), {"shown": self._shown}


def removals(table: Table, notes: Sequence[Mapping[str, Any]]) -> Removals:
    """Returns dedup's result, from the tables and the notes of all `VerdictWriter`s."""
    pairs = (pair for note in notes for pair in note["shown"])
    shown = heapq.nsmallest(funnel.MAX_EXAMPLES, pairs)
    return Removals(table, frozenset(survivor for _, survivor in shown))


def copies(rows: Rows) -> Rows:
    """Returns the rows (a copy, its survivor) that some verdicts hold."""
    return rows[rows[:, 1] == COPY][:, [0, 2]]
