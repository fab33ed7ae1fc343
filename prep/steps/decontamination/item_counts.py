"""Discards matches that are only common phrases, and counts the excluded items that were found."""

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
    """Returns the number of the excluded input that an item came from."""
    return item_key % (1 << INPUT_BITS)


def drop_common_phrases(stem: str, read: Callable[[], Iterator[Rows]]) -> PassResult:
    """Writes the matches whose phrases are not common, without their first three columns.

    A match is a row (phrase, document's digest, has a mask, ...).

    A masked phrase stands for a different one in each item that has it, so it may be in more.
    """
    frequent = tables.KeyCounts(read(), _MAX_DOCUMENTS_OF_PHRASE)
    masked: set[tuple[int, int]] = set()
    for rows in read() if len(frequent) else ():
        masked_rows = rows[
            (rows[:, 2] > 0) & (rows[:, 0] != CERTAIN) & (frequent.look_up(rows[:, 0]) > 0)
        ]
        masked.update(zip(masked_rows[:, 0].tolist(), masked_rows[:, -1].tolist(), strict=True))
    items = Counter(phrase for phrase, _ in masked)
    limits = [_MAX_DOCUMENTS_OF_PHRASE * items[phrase] for phrase in frequent.keys.tolist()]
    common = frequent.keys[(frequent.counts > limits) & (frequent.keys != CERTAIN)]
    writer = tables.TableWriter(stem)
    for rows in read():
        writer.add(*rows[~np.isin(rows[:, 0], common), 3:].T)
    return writer.finish(), {}


def count_found_items(stem: str, matches: Table, items: Table) -> PassResult:
    """Counts, for each input's number, its items that are in any match (serial, ..., key)."""
    keys = np.empty(0, np.uint64)
    for rows in tables.read(matches):
        keys = np.union1d(keys, rows[:, -1])
    found_by_input: Counter[int] = Counter()
    for rows in tables.read(items):
        found_by_input.update(map(input_of, rows[np.isin(rows[:, 0], keys), 0].tolist()))
    return (), {"found": sorted(found_by_input.items())}
