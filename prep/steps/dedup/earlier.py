"""Finds the keys that the corpus shares with the earlier data of `dedup_against`.

That data is kept as members, (key, node, file, address), beside their sketches. It is usually far
larger than the corpus, so it is only searched, and not sorted again.
"""

import json
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from prep.corpus.store import lookups, tables
from prep.corpus.store.row_ranges import RowRange
from prep.corpus.store.tables import Integers, PassResult, Rows, Table, TableRun
from prep.runners.keys import hash_key
from prep.runners.passes import Passes
from prep.steps.dedup.bands import SURVIVORS_PER_KEY
from prep.storage import scratch
from prep.storage.scratch import ScratchFile

_SEARCH_COST = 0.125  # As a share of the time that sorting takes.


class EarlierData(NamedTuple):
    """The members of all the earlier data, by their usual keys and by their fine keys."""

    keys: Table = ()
    fine_keys: Table = ()


NO_EARLIER_DATA = EarlierData()


def save(data: EarlierData, folder: str) -> ScratchFile:
    """Lists the tables in a file, so that no task need carry them."""
    listed = json.dumps(data).encode()
    return scratch.write(f"{folder}/earlier-{hash_key(data)}.list", listed)


def load(files: Iterable[ScratchFile | None]) -> EarlierData:
    """Returns the tables that these files list, together."""
    saved = [json.loads(file.read()) for file in dict.fromkeys(files) if file]
    keys = [TableRun(*run) for runs, _ in saved for run in runs]
    return EarlierData(keys, [TableRun(*run) for _, runs in saved for run in runs])


class Matches(NamedTuple):
    """The first few earlier documents of each key of the corpus: as members, and (key, node)."""

    members: Table = ()
    keys: Table = ()


def matches(earlier: Table, keys: Table, passes: Passes) -> Matches:
    """Returns the members of `earlier` that share a key with the table `keys`."""
    if not (earlier and keys):
        return Matches()
    title = "Matching with earlier data"
    distinct, _ = passes.over_keys("distinct-keys", title, _distinct_keys, keys, splits_keys=True)
    found, _ = passes.over_keys(
        "earlier", title, _search, [*earlier, *distinct], splits_keys=True, row_cost=_SEARCH_COST
    )
    members, notes = passes.over_keys("first-earlier", title, _keep_first, found, splits_keys=True)
    return Matches(members, passes.further_table("keys", notes))


def _distinct_keys(stem: str, read: RowRange) -> PassResult:
    writer = tables.TableWriter(stem)
    for keyed in read.with_leaders(1):
        writer.add(keyed.rows[keyed.is_new & (keyed.positions == 0), 0])
    return writer.finish(), {}


def _search(stem: str, read: RowRange) -> PassResult:
    """Writes the members in a range whose keys are among its runs of one column."""
    key_runs = [run for run in (*read.leading_runs, *read.runs) if run.columns == 1]
    # A key sorts before its members, so it may lie in an earlier range.
    start, end = tables.key_bound(read.start), read.end
    wanted = [rows[:, 0] for rows in tables.read_between(key_runs, start, end)]
    writer = tables.TableWriter(stem)
    if wanted:
        keys = np.concatenate(wanted)
        for run in (run for run in read.runs if run.columns > 1):
            for rows in tables.read_between([run], read.start, end):
                writer.add(*_first_with_keys(rows, keys).T)
    return writer.finish(), {}


def _first_with_keys(members: Rows, keys: Integers) -> Rows:
    """Returns the first few of the sorted members for each of the sorted keys that they have."""
    their_keys = np.ascontiguousarray(members[:, 0])
    keys = keys[keys.searchsorted(their_keys[0]) : keys.searchsorted(their_keys[-1], "right")]
    if len(keys) > len(their_keys):  # The search is quicker from the shorter side.
        keys = np.unique(their_keys[lookups.is_among(their_keys, keys)])
    starts = their_keys.searchsorted(keys)
    starts = starts[their_keys[starts] == keys]
    ends = their_keys.searchsorted(their_keys[starts], "right")
    places, _ = lookups.ranges(starts, np.minimum(ends, starts + SURVIVORS_PER_KEY))
    return members[places]


def _keep_first(stem: str, read: RowRange) -> PassResult:
    members, keys = tables.TableWriter(stem), tables.TableWriter(f"{stem}-keys")
    for keyed in read.with_leaders(SURVIVORS_PER_KEY):
        rows = keyed.rows[keyed.is_new & (keyed.positions < SURVIVORS_PER_KEY)]
        members.add(*rows.T)
        keys.add(*rows[:, :2].T)
    return members.finish(), {"tables": {"keys": keys.finish()}}
