"""From shared keys to clusters of duplicates, and one survivor of each, on disk.

A node is a document's serial with a rank before it, so that the least node of a cluster is the one
to keep. A link is a row (node, lesser node). Clusters are the connected components, found by the
large-star and small-star rounds of Kiveris et al. 2014. Each round is one sort, and a few suffice.
"""

import heapq
import itertools
import tempfile
from collections.abc import Callable, Iterator, Sequence

import numpy as np

from prep import storage
from prep.corpus import funnel, serials, tables
from prep.corpus.document import Document
from prep.corpus.tables import Found, Integers, Rows, Run, Table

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


def link(stem: str, keys: Callable[[], Iterator[Rows]]) -> Found:
    """From sorted rows (key, node), a link from each node to the first that has its key."""
    links = tables.Writer(stem)
    for _, node, first in tables.with_first_values(keys()):
        links.add(node[node != first], first[node != first])
    return links.finish(), {}


def duplicates(stem: str, links: Table, local_folder: str | None) -> Found:
    """Rows (serial, serial of its cluster's survivor), and the `survivors` that are to be shown."""
    with tempfile.TemporaryDirectory(prefix="rounds-", dir=local_folder) as folder:
        table = _duplicates(links, stem, folder)
    shown: list[tuple[int, int]] = []
    for rows in tables.read(table):
        pairs = zip(funnel.duplicate_order(rows[:, 0]).tolist(), rows[:, 1].tolist(), strict=True)
        shown = heapq.nsmallest(funnel.MAX_EXAMPLES, [*shown, *pairs])
    return table, {"survivors": [survivor for _, survivor in shown]}


def _duplicates(links: Table, stem: str, temporary_folder: str) -> list[Run]:
    stems = (f"{temporary_folder}/{number}" for number in itertools.count())
    stars, is_done = _large_star(links, stems)
    while not is_done:
        links = _small_star(stars, next(stems))
        _remove(stars)
        stars, is_done = _large_star(links, stems)
        _remove(links)
    found = tables.Writer(stem)
    for rows in tables.read(stars):
        found.add(*(rows & _SERIAL).T)
    return found.finish()


def _large_star(links: Table, stems: Iterator[str]) -> tuple[Table, bool]:
    """Links each node's greater neighbours to the least of it and its neighbours.

    Also says whether every cluster was a star already, with each node linked to its least alone.
    """
    reversing = tables.Writer(next(stems))
    for rows in tables.read(links):
        reversing.add(rows[:, 1], rows[:, 0])
    reversed_links = reversing.finish()

    relinked = tables.Writer(next(stems))
    is_done = True
    both_ways = tables.read([*links, *reversed_links])
    for node, neighbour, least in tables.with_first_values(both_ways):
        is_done &= not ((least < node) & (neighbour != least)).any()
        is_greater = neighbour > node
        relinked.add(neighbour[is_greater], np.minimum(node, least)[is_greater])
    _remove(reversed_links)
    return relinked.finish(), is_done


def _small_star(links: Table, stem: str) -> Table:
    """Links each node and its lesser neighbours to the least of those."""
    relinked = tables.Writer(stem)
    for node, neighbour, least in tables.with_first_values(tables.read(links)):
        relinked.add(np.where(neighbour == least, node, neighbour), least)
    return relinked.finish()


def _remove(table: Table) -> None:
    storage.remove([run.path for run in table])
