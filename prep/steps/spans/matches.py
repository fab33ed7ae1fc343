"""Finds every window that is not the first of its kind, as a suffix array would.

Copies are ordered by their document's node, and then by their offset. There are three rounds, and
each takes only what the one before could not settle:

  1. Anchors are sorted with the hash of their context. If both equal an earlier anchor's, all its
     windows are repeats. That settles new text, and the inside of every repeated passage.
  2. An anchor that occurs in different contexts lies near a passage's end. Its contexts are
     fetched, and one task compares their windows.
  3. If it has too many contexts for one task, the windows that are still in doubt are sorted.

Rounds write *repeats*: rows (serial, stretch of windows). Held-out text has none.
"""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from prep.corpus.batches import Batch
from prep.corpus.hashing import mix_bits
from prep.corpus.store import lookups, tables
from prep.corpus.store.row_ranges import RowRange
from prep.corpus.store.tables import Integers, PassResult, Rows, Table, TableWriter
from prep.steps.dedup import clusters
from prep.steps.matcher import StoredCorpus, WantedDocuments
from prep.steps.spans import anchors, windows
from prep.steps.spans.windows import ByteReader, Offsets

_TITLE = "Matching passages"
_KNOWN_REPEATS = 0  # In place of an anchor's hash, for windows that their own piece has before.
_ANCHORS_PER_STRIDE, _CROWDED_ANCHORS_PER_STRIDE = 4 / 3, 2
_KEY_CELLS = 4
_CONTEXTS_AT_ONCE = 1 << 13
_CONTEXT_COST = 16  # See `row_cost` in `Passes.over_keys`.
_CELL_BYTES = 8


def key_bytes_per_byte(length: int) -> float:
    """Returns the size of the keys of prose, as a share of its own."""
    return _KEY_CELLS * _CELL_BYTES * _ANCHORS_PER_STRIDE / anchors.stride_for(length)


def add_keys(batch: Batch, is_training: NDArray[np.bool_], length: int, keys: TableWriter) -> None:
    """Writes a row (anchor, context, node, stretch) for each anchor. Held-out text has rank 0."""
    nodes = np.where(is_training, clusters.nodes(batch), batch.serials)
    for pieces in windows.in_pieces(batch, length):
        found = anchors.find(pieces, length)
        owners = pieces.starts.searchsorted(found.firsts, "right") - 1
        firsts = found.firsts + (pieces.offsets - pieces.starts)[owners]
        stretches = windows.pack(firsts, found.counts, found.leads)
        columns = [found.hashes, found.contexts, nodes[pieces.places][owners], stretches]
        if len(known := _repeats_in_crowded_pieces(found, owners, length)):
            ends = firsts[known] + found.counts[known]
            numbers, starts, ends = windows.joined(owners[known], firsts[known], ends)
            marks = np.full(len(numbers), _KNOWN_REPEATS)
            stretches = windows.pack(starts, ends - starts)
            keys.add(marks, marks, nodes[pieces.places[numbers]], stretches)
            columns = [np.delete(column, known) for column in columns]
        keys.add(*columns)


def _repeats_in_crowded_pieces(found: anchors.Anchors, owners: Offsets, length: int) -> Offsets:
    """Returns the numbers of the anchors that repeat, with their context, within a crowded piece.

    Text with a short period has an anchor in each period, and would fill the table.
    """
    usual = np.bincount(owners, found.counts) / anchors.stride_for(length) + 1
    is_crowded = np.bincount(owners) > _CROWDED_ANCHORS_PER_STRIDE * usual
    crowded = np.flatnonzero(is_crowded[owners])
    hashes = mix_bits(found.hashes[crowded] + owners[crowded].astype(np.uint64))
    _, firsts = np.unique(hashes + found.contexts[crowded], return_index=True)
    return np.delete(crowded, firsts)


def find(keys: Table, length: int, corpus: StoredCorpus) -> Table:
    """Returns rows (serial, start, end) of the bytes that lie in repeats. Rows may overlap."""
    passes = corpus.passes
    whole, notes = passes.over_keys("anchors", _TITLE, _compare_anchors, keys, splits_keys=True)
    wanted = passes.further_table("wanted", notes)
    contexts, _ = corpus.over_documents("contexts", _TITLE, _fetch_contexts, wanted, length)
    partial, notes = passes.over_keys(
        "ends",
        _TITLE,
        _compare_contexts,
        contexts,
        length,
        splits_keys=True,
        row_cost=_CONTEXT_COST,
    )
    in_doubt = passes.further_table("windows", notes)
    single, _ = passes.over_keys("windows", _TITLE, _compare_windows, in_doubt, splits_keys=True)
    # Each round's repeats are joined by themselves, since merging them would copy them all.
    matches = [
        run
        for repeats in (whole, partial, single)
        for run in passes.over_keys("matches", _TITLE, _join, repeats, length, splits_keys=True)[0]
    ]
    return passes.readable("matches", matches)


def _add_repeats(repeats: TableWriter, nodes: Integers, stretches: Integers) -> None:
    is_training = nodes >= np.uint64(clusters.FIRST_NEW_NODE)
    repeats.add(nodes[is_training] & clusters.SERIAL_MASK, stretches[is_training])


def _compare_anchors(stem: str, read: RowRange) -> PassResult:
    """Round 1. Its table "wanted" has a row (serial, stretch, node, anchor) for each context."""
    repeats, wanted = TableWriter(stem), TableWriter(f"{stem}-wanted")
    # The first row of the latest anchor, and the latest row. Where a task starts within an anchor,
    # it may take a repeat for a new context, which round 2 then finds.
    carried = read.leading_rows()[:1]
    for stretch in read():
        rows = np.concatenate([carried, stretch])
        is_new_anchor = tables.starts_of_groups(rows[:, :1])
        is_new = tables.starts_of_groups(rows[:, :2])
        is_repeat = ~is_new | (rows[:, 0] == _KNOWN_REPEATS)
        is_repeat[: len(carried)] = False
        _add_repeats(repeats, rows[is_repeat, 2], rows[is_repeat, 3])

        firsts = np.flatnonzero(is_new_anchor)
        others = np.flatnonzero(is_new & ~is_new_anchor)
        others = others[others >= len(carried)]
        anchor, _, node, cell = rows[np.union1d(others, firsts[firsts.searchsorted(others) - 1])].T
        wanted.add(node & clusters.SERIAL_MASK, cell, node, anchor)
        carried = rows[[firsts[-1], -1]]
    return repeats.finish(), {"tables": {"wanted": wanted.finish()}}


def _fetch_contexts(stem: str, batches: Iterator[WantedDocuments], length: int) -> PassResult:
    """Writes rows (anchor, node, stretch, *bytes): all that a window can have beside its anchor."""
    contexts = TableWriter(stem)
    side, size = anchors.stride_for(length) - 1, anchors.anchor_bytes(length)
    width = -(-2 * side // _CELL_BYTES) * _CELL_BYTES
    for batch, rows_by_document in batches:
        cells, nodes, hashes = np.array([row for rows in rows_by_document for row in rows], "u8").T
        firsts, _, leads = windows.unpack(cells)
        starts, data = iter((firsts + leads).tolist()), bytearray()
        for document, rows in zip(batch, rows_by_document, strict=True):
            text = ByteReader(document.chunks())
            for _, start in zip(rows, starts, strict=False):
                data += text.read(max(start - side, 0), start).rjust(side)
                data += text.read(start + size, start + size + side).ljust(width - side)
        contexts.add(hashes, nodes, cells, *np.frombuffer(data, "<u8").reshape(len(cells), -1).T)
    return contexts.finish(), {}


def _compare_contexts(stem: str, read: RowRange, length: int) -> PassResult:
    """Round 2. Its table "windows" has rows (hash, node, stretch) for the windows in doubt."""
    repeats, in_doubt = TableWriter(stem), TableWriter(f"{stem}-windows")
    for rows, divided in _in_blocks(read):
        hashes, owners, offsets = _hash_windows(rows, length)
        nodes, is_first = rows[owners, 1], np.zeros(len(hashes), bool)
        is_first[np.unique(hashes, return_index=True)[1]] = True
        later = offsets[~is_first]
        numbers, starts, ends = windows.joined(owners[~is_first], later, later + 1)
        _add_repeats(repeats, rows[numbers, 1], windows.pack(starts, ends - starts))
        is_first &= np.isin(rows[:, 0], np.array(divided, np.uint64))[owners]
        in_doubt.add(hashes[is_first], nodes[is_first], windows.pack(offsets[is_first], 1))
    return repeats.finish(), {"tables": {"windows": in_doubt.finish()}}


def _in_blocks(read: RowRange) -> Iterator[tuple[Rows, list[int]]]:
    """Yields rows in blocks, each with the keys that may also have rows in another block or task.

    A block ends with a key's last row, unless that key fills it.
    """
    bounds = (tables.cells_of(bound) for bound in (read.start, read.end) if bound)
    shared = [int(cells[0]) for cells in bounds if len(cells) > 1]
    rest: list[Rows] = []
    large: list[int] = []  # The latest key that filled a block.
    for stretch in read():
        rows = np.concatenate([*rest, stretch])
        while len(rows) > _CONTEXTS_AT_ONCE:
            end = int(rows[:_CONTEXTS_AT_ONCE, 0].searchsorted(rows[_CONTEXTS_AT_ONCE, 0]))
            if not end:
                end, large = _CONTEXTS_AT_ONCE, [int(rows[0, 0])]
            yield rows[:end], shared + large
            rows = rows[end:]
        rest = [rows]
    for rows in rest:
        yield rows, shared + large


def _hash_windows(rows: Rows, length: int) -> tuple[Integers, Offsets, Offsets]:
    """Returns the hash of each window of some contexts, the number of its row, and its offset.

    Equal windows cover the same columns of their contexts. So each column has a random factor, and
    the difference of two running sums is a hash.
    """
    side = anchors.stride_for(length) - 1
    data = np.ascontiguousarray(rows[:, 3:]).view(np.uint8)
    sums = np.zeros((len(rows), data.shape[1] + 1), np.uint64)
    np.cumsum(data * mix_bits(range(data.shape[1])), axis=1, out=sums[:, 1:])
    firsts, counts, leads = windows.unpack(rows[:, 2])
    columns, owners = lookups.ranges(side - leads, side - leads + counts)
    hashes = sums[owners, columns + side] - sums[owners, columns]
    hashes += mix_bits(rows[owners, 0] + columns.astype(np.uint64))
    return hashes, owners, columns + (firsts + leads - side)[owners]


def _compare_windows(stem: str, read: RowRange) -> PassResult:
    """Round 3."""
    repeats, leading = TableWriter(stem), read.leading_rows()
    previous = leading[0, :1] if len(leading) else None
    for rows in read():
        _, nodes, stretches = rows[~tables.starts_of_groups(rows[:, :1], previous)].T
        _add_repeats(repeats, nodes, stretches)
        previous = rows[-1, :1]
    return repeats.finish(), {}


def _join(stem: str, read: RowRange, length: int) -> PassResult:
    """Turns repeats into ranges of bytes, so that a long passage takes one row."""
    matches = TableWriter(stem)
    for rows in read():
        firsts, counts, _ = windows.unpack(rows[:, 1])
        serials = rows[:, 0].astype(np.int64)
        matches.add(*windows.joined(serials, firsts, firsts + counts - 1 + length))
    return matches.finish(), {}
