"""Chooses which of several copies survives, and writes the table of those that do not.

A node is a document's serial with a rank before it, so that the least node is the one to keep.
"""

import heapq
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import TYPE_CHECKING

import numpy as np

from prep.corpus import funnel, serials
from prep.corpus.batches import Batch
from prep.corpus.store import tables
from prep.corpus.store.tables import Integers, PassResult, Rows, Table
from prep.steps.matcher import Removals

if TYPE_CHECKING:
    from prep.inputs.files import File

_HELD_OUT_RANKS = {"test": 0, "validation": 1}
_WEIGHTS = 83  # The number of weights told apart. The ranks then fill the 8 bits beside a serial.
_FIRST_EXPORT_RANK = 6  # After two ranks each for test, validation and any other held-out split.
_FIRST_TRAINING_RANK = _FIRST_EXPORT_RANK + _WEIGHTS
_SERIAL = np.uint64((1 << serials.BITS) - 1)


def nodes(batch: Batch) -> Integers:
    """Returns each document's node."""
    ranks = batch.origins.array(lambda origin: _rank(origin.file), np.uint64)
    return ranks << np.uint64(serials.BITS) | batch.serials


def _rank(file: "File") -> int:
    """Returns a file's rank: held-out splits first, then exports, then other text by weight.

    A copy that wins over an export's could be drawn for the test split, though a model has trained
    on the export. For the same reason, among equal weights a dataset with its own test split wins.
    """
    is_new = not file.holds_our_documents
    if file.split != "train":
        return 2 * _HELD_OUT_RANKS.get(file.split, len(_HELD_OUT_RANKS)) + is_new
    by_weight = min(file.rank, _WEIGHTS - 1)
    if not is_new:
        return _FIRST_EXPORT_RANK + by_weight
    return _FIRST_TRAINING_RANK + 2 * by_weight + ("test" in file.held_out_splits)


def rank_of(node: int) -> int:
    return node >> serials.BITS


def by_equal_keys(stem: str, keys: Callable[[], Iterator[Rows]]) -> PassResult:
    """Runs exact dedup on sorted rows (key, node): drops all but each key's first node."""
    pairs = (np.stack([node, first], axis=1) for _, node, first in tables.repeated_keys(keys()))
    return duplicates(stem, pairs)


def duplicates(stem: str, pairs: Iterable[Rows]) -> PassResult:
    """Writes rows (node, its survivor's node) as a table of serials, and notes a few to show."""
    writer = tables.TableWriter(stem)
    shown: list[tuple[int, int]] = []
    for rows in pairs:
        dropped, kept = (rows & _SERIAL).T
        writer.add(dropped, kept)
        ordered = zip(funnel.duplicate_order(dropped).tolist(), kept.tolist(), strict=True)
        shown = heapq.nsmallest(funnel.MAX_EXAMPLES, [*shown, *ordered])
    return writer.finish(), {"shown": shown}


def removals(pass_output: tuple[Table, Sequence[dict[str, list[list[int]]]]]) -> Removals:
    """Returns the result of a pass whose tasks end in `duplicates`, from its table and notes."""
    table, notes = pass_output
    pairs = (pair for note in notes for pair in note["shown"])
    shown = heapq.nsmallest(funnel.MAX_EXAMPLES, pairs)
    return Removals(table, frozenset(survivor for _, survivor in shown))
