"""The core's columns of bytes and its splitter of text, beside their portable twins."""

import random
import struct
import sys

import google_crc32c
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from prep.corpus.byte_strings import ByteStrings, join_rows
from prep.engine.shuffle import sorted_runs
from tests.support.reading import stream_documents

SPACES = [chr(code) for code in range(sys.maxunicode + 1) if chr(code).isspace()]
LOOKALIKES = ["\u200b", "\u180e", "\u00a1", "\u00e0", "\u2060", "\u3001", "\x1b", "\x08"]


@given(st.lists(st.tuples(st.binary(max_size=40), st.binary(max_size=3))), st.randoms())
def test_columns_act_as_lists_of_bytes(both, rows, rng):
    order = np.array([rng.randrange(len(rows)) for _ in rows], np.int64)
    firsts, seconds = (ByteStrings.from_list([row[n] for row in rows]) for n in (0, 1))
    expected = [b"".join(rows[row]) for row in order] + [row[0] for row in rows]

    def combined():
        column = ByteStrings.concatenate([join_rows(firsts, seconds)[order], firsts])
        return list(column), column.to_bytes(), column.checksums().tolist()

    checksums = list(map(google_crc32c.value, expected))
    assert both(combined) == ((expected, b"".join(expected), checksums),) * 2


@pytest.mark.parametrize("row", [(0, 0, 4), (0, 2, 1), (0, -1, 1), (1, 0, 1), (-1, 0, 1)])
def test_a_view_outside_its_buffer_is_refused(row):
    with pytest.raises((ValueError, IndexError)):
        ByteStrings([b"abc"], np.array([row])).to_list()


@pytest.mark.parametrize("seed", range(30))
def test_entries_are_found_alike_even_in_damaged_runs(both, seed):
    rng = random.Random(seed)
    contents = [b"[]\n" + rng.randbytes(rng.randrange(300)) for _ in range(5)]
    data = bytearray(b"".join(struct.pack(">QI", 10, len(body)) + body for body in contents))
    if seed % 3 == 1:
        data[rng.randrange(8, 15)] ^= 1 << rng.randrange(8)
    elif seed % 3 == 2:
        del data[rng.randrange(len(data)) :]

    def bounds():
        try:
            return sorted_runs._entry_bounds(bytes(data)).tolist()
        except ValueError:
            return None

    compiled, portable = both(bounds)
    assert compiled == portable and (seed % 3 or len(compiled) == 5)


@pytest.mark.parametrize("documents", ["line", "blank_line"])
@pytest.mark.parametrize("seed", range(5))
def test_text_is_split_alike(both, tmp_path, monkeypatch, documents, seed):
    monkeypatch.setattr("prep.inputs.read.streams.decoding._MAX_DECODED_BYTES", 9001)
    rng = random.Random(seed)
    pieces = [*SPACES, *LOOKALIKES, *["\n"] * 15, *["word", "\u4e2d", "\U0001f600"] * 4]
    text = "Plain text. " * 400 + "".join(rng.choices(pieces, k=20_000))
    (path := tmp_path / "a.txt").write_bytes(text.encode())

    def read():
        found, _ = stream_documents(path, documents=documents, input_format="text")
        return [(document.number, document.text) for document in found]

    compiled, portable = both(read)
    assert compiled == portable and len(compiled) > 500
