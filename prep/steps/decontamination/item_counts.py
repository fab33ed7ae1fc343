"""Which matches with excluded items stand, and how many items each input has lost to the corpus."""

from collections import Counter
from collections.abc import Callable, Iterator

import numpy as np

from prep.corpus.store import tables
from prep.corpus.store.tables import PassResult, Rows, Table
from prep.steps.decontamination.item_pieces import INPUT_BITS
from prep.steps.decontamination.item_search import CERTAIN

# A phrase that more distinct documents have is part of the language, as Brown et al. 2020 judged.
_MAX_DOCUMENTS_OF_PHRASE = 10


def input_of(item_key: int) -> int:
    return item_key % (1 << INPUT_BITS)


def standing(stem: str, read: Callable[[], Iterator[Rows]]) -> PassResult:
    """From rows (phrase, document's digest, has a mask, ...), the rest of the uncommon ones.

    A masked phrase stands for a different one in each item that has it, so it may be in more.
    """
    frequent = tables.KeyCounts(read(), _MAX_DOCUMENTS_OF_PHRASE)
    masked: set[tuple[int, int]] = set()
    for rows in read() if len(frequent) else ():
        chosen = rows[
            (rows[:, 2] > 0) & (rows[:, 0] != CERTAIN) & (frequent.look_up(rows[:, 0]) > 0)
        ]
        masked.update(zip(chosen[:, 0].tolist(), chosen[:, -1].tolist(), strict=True))
    items = Counter(phrase for phrase, _ in masked)
    limits = [_MAX_DOCUMENTS_OF_PHRASE * items[phrase] for phrase in frequent.keys.tolist()]
    common = frequent.keys[(frequent.counts > limits) & (frequent.keys != CERTAIN)]
    writer = tables.TableWriter(stem)
    for rows in read():
        writer.add(*rows[~np.isin(rows[:, 0], common), 3:].T)
    return writer.finish(), {}


def found_items(stem: str, matches: Table, items: Table) -> PassResult:
    """By the number of each input, its items that are in any row (serial, ..., item's key)."""
    keys = np.empty(0, np.uint64)
    for rows in tables.read(matches):
        keys = np.union1d(keys, rows[:, -1])
    found: Counter[int] = Counter()
    for rows in tables.read(items):
        found.update(map(input_of, rows[np.isin(rows[:, 0], keys), 0].tolist()))
    return (), {"found": sorted(found.items())}
