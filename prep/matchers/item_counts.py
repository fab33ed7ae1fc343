"""Which matches with excluded items stand, and how many items each input has lost to the corpus."""

from collections import Counter
from collections.abc import Callable, Iterator

import numpy as np

from prep.corpus import tables
from prep.corpus.tables import Found, Rows, Table
from prep.matchers.item_pieces import INPUT_BITS
from prep.matchers.item_search import CERTAIN

# A phrase that more distinct documents have is part of the language, as Brown et al. 2020 judged.
_MAX_DOCUMENTS_OF_PHRASE = 10


def input_of(item_key: int) -> int:
    return item_key % (1 << INPUT_BITS)


def standing(stem: str, read: Callable[[], Iterator[Rows]]) -> Found:
    """From rows (phrase, document's digest, ...), the rest of those that are not common phrases."""
    common = tables.KeyCounts(read(), _MAX_DOCUMENTS_OF_PHRASE)
    writer = tables.Writer(stem)
    for rows in read():
        phrases = rows[:, 0]
        writer.add(*rows[(phrases == CERTAIN) | (common.of(phrases) == 0), 2:].T)
    return writer.finish(), {}


def found_items(stem: str, matches: Table, items: Table) -> Found:
    """By the number of each input, its items that are in any row (serial, ..., item's key)."""
    keys = np.empty(0, np.uint64)
    for rows in tables.read(matches):
        keys = np.union1d(keys, rows[:, -1])
    found: Counter[int] = Counter()
    for rows in tables.read(items):
        found.update(map(input_of, rows[np.isin(rows[:, 0], keys), 0].tolist()))
    return (), {"found": sorted(found.items())}
