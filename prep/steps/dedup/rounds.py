"""Checks the documents that share keys, in parallel, with the result that one task would give.

That one task would take the documents in the order of their nodes. It would compare each with the
first few survivors of each of its keys, and drop it for the first that it copies, or else keep it.
So every dropped document is close to its own survivor, and no chain of matches leads further.

Here each task does that for one range of nodes, and passes over any document whose verdict depends
on one that is still undecided. Those wait for the next round. A round has two passes:

    members, by key      (key, node, file, address): each key's survivors, and then its undecided
    links, by document   what `survivors.py` needs to know of each undecided document's keys

The first range is always decided whole, so the rounds end. A cluster of copies takes two, whatever
its size: one to keep its first document, and one to drop the others.
"""

import functools
import itertools
from typing import Any

import numpy as np

from prep.corpus.store import lookups, tables
from prep.corpus.store.row_ranges import RowRange
from prep.corpus.store.tables import PassResult, Table, TableRun
from prep.runners.passes import Passes
from prep.steps.dedup import clusters, survivors, verdicts
from prep.steps.dedup.bands import SURVIVORS_PER_KEY
from prep.steps.dedup.survivors import IS_KEPT, SURVIVOR
from prep.steps.matcher import Removals

_LINK_COST = 16  # Deciding takes about this many times as long as sorting.


def decide_all(
    undecided: Table, kept: Table, passes: Passes, max_extra_shingles: float
) -> Removals:
    """Returns the verdicts on some members. `kept` has those of earlier data."""
    decide = functools.partial(survivors.decide, folder=passes.workspace.folder)
    found: list[TableRun] = []
    all_notes: list[dict[str, Any]] = []
    checked: Table = ()
    round_numbers = itertools.count(1)
    while undecided:
        title = f"Checking matches, round {next(round_numbers)}"
        members = [*undecided, *kept]
        links, notes = passes.over_keys("links", title, _link, members, splits_keys=True)
        still_needed = passes.further_table("kept", notes)
        table, notes = passes.over_keys(
            "near", title, decide, [*links, *checked], max_extra_shingles, row_cost=_LINK_COST
        )
        found += table
        all_notes += notes
        undecided = passes.further_table("undecided", notes)
        checked = passes.further_table("checked", notes)
        kept = [*still_needed, *passes.further_table("kept", notes)] if undecided else ()
    return verdicts.removals(passes.readable("near", found), all_notes)


def _link(stem: str, read: RowRange) -> PassResult:
    """Writes the links of a range of members. "kept" has the survivors that are still needed."""
    links, kept = tables.TableWriter(stem), tables.TableWriter(f"{stem}-kept")
    for keyed in read.with_leaders(SURVIVORS_PER_KEY):
        keys, nodes, files, addresses = keyed.rows.T
        is_kept = (addresses >= IS_KEPT) | (nodes < clusters.FIRST_NEW_NODE)
        waiting = np.flatnonzero(keyed.is_new & ~is_kept)
        firsts, kept_before = keyed.firsts[waiting], is_kept.cumsum() - is_kept
        counts = kept_before[waiting] - kept_before[firsts]
        first_undecided = nodes[firsts + counts] * (counts < SURVIVORS_PER_KEY)
        own = files[waiting], addresses[waiting]
        links.add(nodes[waiting], keys[waiting], counts, first_undecided, *own)

        leaders, owners = lookups.ranges(firsts, firsts + counts)
        roles, nothing = np.full(len(leaders), SURVIVOR), np.zeros(len(leaders), np.uint64)
        locations = files[leaders], addresses[leaders] & ~IS_KEPT
        links.add(nodes[waiting[owners]], nodes[leaders], roles, nothing, *locations)
        kept.add(*keyed.rows[np.unique(leaders)].T)
    return links.finish(), {"tables": {"kept": kept.finish()}}
