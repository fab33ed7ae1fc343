import zipfile
from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st

from prep.inputs import units
from prep.inputs.files import File
from prep.storage.entry import Entry
from tests.support import text
from tests.support.files import zipped


@pytest.mark.slow
def test_small_files_are_grouped_so_that_rows_stay_full(build, tmp_path):
    stories = {f"{n}.txt": d.encode() for n, d in enumerate(text.documents(2000, sentences=(1, 2)))}
    (path := tmp_path / "a.zip").write_bytes(zipped(stories))
    zipfile.ZipFile(path).extractall(tmp_path / "loose")
    for source in (path, tmp_path / "loose"):
        counts = build(source, max_encoder_length=512, format="tokens").manifest.counts
        assert (
            counts.documents == 2000
            and counts.positions["train"] > 0.95 * 512 * counts.records["train"]
        )


def planned(sizes, name="{}.txt"):
    return units.plan_units(
        [File(Entry(name.format(i), n), name.format(i)) for i, n in enumerate(sizes)]
    )


@given(st.lists(st.integers(1, 10**8), min_size=1))
def test_units_cover_each_byte_once(sizes):
    reached = Counter()
    for part in (part for unit in planned(sizes) for part in unit.parts):
        assert part.start == reached[part.file.name] < part.end
        reached[part.file.name] = part.end
    assert list(reached.values()) == sizes


def test_a_compressed_file_is_never_divided():
    assert len(planned([10**9], "{}.txt.gz")) == 1


def test_a_terabyte_has_units_of_bounded_size():
    plan = planned([10**9] * 1000)
    assert len(plan) == 16_000
    assert max(unit.size for unit in plan) <= 64 << 20
