import random
import tracemalloc
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import prep
from prep.corpus import tables
from prep.matchers import clusters

CELLS = st.integers(0, 5) | st.integers(0, tables.MAX_KEY) | st.just(tables.MAX_KEY)
ROWS = st.lists(st.tuples(CELLS, CELLS), max_size=80)


def written(folder, rows, name="a"):
    writer = tables.Writer(f"{folder}/{name}")
    for row in rows:
        writer.add(*([cell] for cell in row))
    return writer.finish()


def listed(stretches):
    return [tuple(row) for rows in stretches for row in rows.tolist()]


@given(rows=ROWS, bounds=st.tuples(CELLS, CELLS).map(sorted))
def test_a_table_is_a_sorted_set(tmp_path, tiny_tables, rows, bounds):
    table, (low, high) = written(tmp_path, rows), bounds
    assert listed(tables.read(table)) == sorted(set(rows))
    within = sorted({row for row in rows if low <= row[0] <= high})
    assert listed(tables.read(table, low, high)) == within
    if table:
        assert listed(tables.read([tables.merge(table, f"{tmp_path}/b")])) == sorted(set(rows))


@given(rows=ROWS, keys=st.lists(CELLS))
def test_a_cursor_gives_each_key_once(tmp_path, tiny_tables, rows, keys):
    cursor, found = tables.Cursor(written(tmp_path, rows), 0, tables.MAX_KEY), []
    for key in [*sorted(keys), tables.MAX_KEY]:
        found += [(first, *tail) for first, tails in cursor.up_to(key).items() for tail in tails]
        assert found == sorted({row for row in rows if row[0] <= key})


def test_any_damage_is_noticed(tmp_path, tiny_tables):
    (run,) = written(tmp_path, [(number, 7) for number in range(8)])
    whole = Path(run.path).read_bytes()
    flipped = [whole[:at] + bytes([whole[at] ^ 1]) + whole[at + 1 :] for at in range(len(whole))]
    for damaged in [*flipped, whole[:-1], whole + b"\0", b""]:
        Path(run.path).write_bytes(damaged)
        with pytest.raises(prep.DataError, match="damaged"):
            listed(tables.read([run]))


def least_of_each_component(groups):
    components = []
    for group in groups:
        touching = [own for own in components if own & group]
        components = [own for own in components if not own & group] + [group.union(*touching)]
    return sorted((node, min(own)) for own in components for node in own if node != min(own))


@given(keys=st.lists(st.tuples(st.integers(0, 25), st.integers(0, 40)), max_size=70))
def test_clusters_are_the_connected_components(tmp_path, tiny_tables, keys):
    links, _ = clusters.link(f"{tmp_path}/links", lambda: tables.read(written(tmp_path, keys)))
    found, _ = clusters.duplicates(f"{tmp_path}/found", links, str(tmp_path))
    groups = [{node for own, node in keys if own == key} for key, _ in keys]
    assert listed(tables.read(found)) == least_of_each_component(groups)


def test_a_long_chain_is_one_cluster(tmp_path):
    nodes = random.Random(0).sample(range(20_000), 20_000)
    writer = tables.Writer(f"{tmp_path}/links")
    writer.add(np.maximum(nodes[1:], nodes[:-1]), np.minimum(nodes[1:], nodes[:-1]))
    found, _ = clusters.duplicates(f"{tmp_path}/found", writer.finish(), str(tmp_path))
    assert listed(tables.read(found)) == [(node, 0) for node in range(1, 20_000)]


def test_a_cluster_of_a_million_is_never_held_whole(tmp_path, monkeypatch):
    monkeypatch.setattr(tables, "_RUN_ROWS", 1 << 15)
    monkeypatch.setattr(tables, "_BLOCK_ROWS", 256)
    copies, step = 1_000_000, 10_000
    tracemalloc.start()
    try:
        writer = tables.Writer(f"{tmp_path}/keys")
        for first in range(0, copies, step):
            writer.add([7] * step, range(first, first + step))
        links, _ = clusters.link(f"{tmp_path}/links", lambda: tables.read(writer.finish()))
        found, _ = clusters.duplicates(f"{tmp_path}/found", links, str(tmp_path))
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert tables.row_count(found) == copies - 1 and peak < 8 * copies
