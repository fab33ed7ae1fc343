import os
from collections import Counter, defaultdict
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import prep
from prep.corpus.store import lookups, row_ranges, tables
from prep.runners.local import InProcess
from prep.runners.passes import Passes
from prep.runners.workspace import Workspace

CELLS = st.integers(0, 5) | st.integers(0, tables.MAX_KEY) | st.just(tables.MAX_KEY)
ROWS = st.lists(st.tuples(CELLS, CELLS), max_size=80)


def written(folder, rows, name="a"):
    writer = tables.TableWriter(f"{folder}/{name}")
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
        merged, _ = tables.merge(f"{tmp_path}/b", lambda: tables.read(table))
        assert listed(tables.read(merged)) == sorted(set(rows))


@given(rows=st.lists(st.tuples(CELLS, CELLS, CELLS), max_size=80))
def test_wider_rows_are_sorted_by_every_column(tmp_path, tiny_tables, rows):
    assert listed(tables.read(written(tmp_path, rows))) == sorted(set(rows))


@given(rows=ROWS, count=st.integers(1, 4))
def test_each_row_comes_with_the_first_of_its_key(tmp_path, tiny_tables, rows, count):
    by_key, actual = defaultdict(list), []
    for key, value in sorted(set(rows)):
        by_key[key].append(value)
    expected = [
        (key, value, values[0], min(position, count))
        for key, values in by_key.items()
        for position, value in enumerate(values)
    ]
    for read in row_ranges.divide(written(tmp_path, rows), 5, splits_keys=True):
        for keyed in read.with_leaders(count):
            firsts, positions = keyed.rows[keyed.firsts, 1], np.minimum(keyed.positions, count)
            found = np.column_stack([keyed.rows, firsts, positions.astype(np.uint64)])
            actual += listed([found[keyed.is_new]])
    assert actual == expected


@given(rows=ROWS, keys=st.lists(CELLS))
def test_a_cursor_gives_each_key_once(tmp_path, tiny_tables, rows, keys):
    cursor, actual = lookups.Cursor(written(tmp_path, rows), 0, tables.MAX_KEY), []
    for key in [*sorted(keys), tables.MAX_KEY]:
        actual += [(first, *tail) for first, tails in cursor.up_to(key).items() for tail in tails]
        assert actual == sorted({row for row in rows if row[0] <= key})


def test_any_damage_is_noticed(tmp_path, tiny_tables):
    (run,) = written(tmp_path, [(number, 7) for number in range(8)])
    whole = Path(run.path).read_bytes()
    flipped = [whole[:at] + bytes([whole[at] ^ 1]) + whole[at + 1 :] for at in range(len(whole))]
    for damaged in [*flipped, whole[:-1], whole + b"\0", b""]:
        Path(run.path).write_bytes(damaged)
        with pytest.raises(prep.DataError, match="damaged"):
            listed(tables.read([run]))


@given(rows=ROWS, limit=st.integers(0, 3))
def test_the_keys_with_many_values(tmp_path, tiny_tables, rows, limit):
    expected = Counter(key for key, _ in set(rows))
    actual = lookups.KeyCounts(tables.read(written(tmp_path, rows)), limit)
    counts = actual.look_up(np.array(list(expected), np.uint64)).tolist()
    assert counts == [count * (count > limit) for count in expected.values()]


WIDE_ROWS = st.lists(st.tuples(*[st.integers(0, 2)] * 4, CELLS), max_size=80)


@given(rows=WIDE_ROWS, size=st.integers(1, 30), splits_keys=st.booleans())
def test_ranges_cover_a_table_once(tmp_path, tiny_tables, rows, size, splits_keys):
    expected, done = sorted(set(rows)), 0
    for read in row_ranges.divide(written(tmp_path, rows), size, splits_keys):
        actual = listed(read())
        assert actual and actual == expected[done : done + len(actual)]
        leading = [row for row in expected[:done] if row[0] == actual[0][0]]
        assert listed([read.leading_rows()]) == leading[: row_ranges.LEADING_ROWS]
        assert splits_keys or not leading
        done += len(actual)
    assert done == len(expected)


@pytest.mark.parametrize("shape", ["hashes", "serials", "one key"])
def test_ranges_are_even_whatever_the_keys(tmp_path, shape):
    rng, table = np.random.default_rng(0), []
    for number in range(20):
        writer = tables.TableWriter(f"{tmp_path}/{number}")
        values = rng.integers(0, 2**63, 10_000)
        serials = (values % 50) << 34 | values % 9973
        keys = {"hashes": values[::-1], "serials": serials, "one key": values * 0}[shape]
        writer.add(keys, values)
        table += writer.finish()
    sizes = [sum(map(len, read())) for read in row_ranges.divide(table, 20_000, splits_keys=True)]
    assert sum(sizes) == 200_000 and max(sizes) < 30_000 and len(sizes) <= 10


def test_no_merge_grows_with_the_table(tmp_path, tiny_tables, monkeypatch):
    monkeypatch.setattr(tables, "MAX_RUNS", 3)
    rng = np.random.default_rng(0)
    rows = [(7 * (value % 2), value) for value in rng.integers(0, 2**63, 3000).tolist()]
    passes = Passes.in_workspace(Workspace(f"{tmp_path}/work", InProcess(), progress=False))
    table = passes.readable("rows", written(tmp_path, rows))
    assert listed(tables.read(table)) == sorted(rows)
    assert len(row_ranges.chains(table)) <= 3 and max(run.rows for run in table) < 400


def _some_rows(stem, unit):
    return written(os.path.dirname(stem), unit.rows, os.path.basename(stem)), {"unit": unit.key}


def test_merged_runs_are_removed_and_a_rerun_does_without_them(tmp_path, tiny_tables):
    units = [
        SimpleNamespace(key=str(n), size=1, rows=[(key, n) for key in range(9)]) for n in range(8)
    ]

    def run(wanted, passes=None):
        passes = passes or Passes.in_workspace(Workspace(str(tmp_path), InProcess(), False))
        table, notes = passes.over_units("rows", "", _some_rows, wanted)
        assert listed(tables.read(table)) == sorted(row for unit in wanted for row in unit.rows)
        assert notes == [{"unit": unit.key} for unit in wanted]
        return table, passes

    def tables_on_disk():
        return {str(path): path.stat().st_mtime_ns for path in tmp_path.glob("*.table")}

    table, _ = run(units)
    before = tables_on_disk()
    assert set(before) == {run.path for run in table} and run(units)[0] == table
    assert tables_on_disk() == before

    Path(table[0].path).write_bytes(b"damaged")
    _, passes = run(units)
    few, _ = run(units[:2], passes)  # Their runs are made again, and must now stay.
    run(units[:7], passes)
    assert len(listed(tables.read(few))) == 18
