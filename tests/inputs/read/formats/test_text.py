"""Plain text, however it was saved."""

import gzip
import random
import re
from unittest import mock

import pytest
from hypothesis import given
from hypothesis import strategies as st

import prep
from prep.inputs.read.streams import byte_streams
from tests.support.reading import stream_documents

CLEAN = ["One two.\nThree.", "Four."]
SAVED = "One two.\r\nThree.\r\n\r\nFour."
ENCODINGS = ("utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "utf-32-be")
CAFE = b"1\n2\n3\n4\n5\n\ncaf\xe9 au lait\n\nlast"


@pytest.mark.parametrize(
    "data",
    [
        b"One two.\nThree.\n\nFour.\n",
        b"\n\n One two.\nThree.\n \t\n\n\nFour.\n\n",
        b"One two.\rThree.\r\rFour.\r",
        b"\xef\xbb\xbfOne two.\nThree.\n\n\xef\xbb\xbfFour.\n",
        *(SAVED.encode(encoding) for encoding in ENCODINGS),
        gzip.compress(SAVED.encode("utf-16"), mtime=0),
    ],
    ids=range(11),
)
@pytest.mark.parametrize("name", ["a.txt", "A.TXT", "notes"])
def test_a_file_however_saved_gives_the_clean_files_documents(read, data, name):
    assert read(name, data)[0] == CLEAN


def test_a_byte_order_mark_wins_over_the_option(read):
    assert read("a.txt", "caf\u00e9".encode("utf-8-sig"), encoding="cp1252")[0] == ["caf\u00e9"]


def test_the_option_names_another_encoding(read):
    assert read("a.txt", CAFE, encoding="cp1252")[0][1] == "caf\u00e9 au lait"


@pytest.mark.parametrize("start", ["\u4e2d", "\u4e00", "1"])
@pytest.mark.parametrize("encoding", ["utf-16-le", "utf-16-be"])
@pytest.mark.parametrize("declared", [None, "utf-16"])
def test_unmarked_utf_16_that_is_not_latin_must_be_named(read, start, encoding, declared):
    chinese = start + "\u6587\u5b57\u8bed\u8a00" * 20
    with pytest.raises(prep.DataError, match="--encoding"):
        read("a.txt", chinese.encode(encoding), encoding=declared)
    assert read("a.txt", chinese.encode(encoding), encoding=encoding)[0] == [chinese]


def test_a_stray_zero_does_not_make_text_utf_16(read):
    assert read("a.txt", "A stray \0 here.")[0] == ["A stray \0 here."]


def test_undecodable_bytes_are_named_by_their_line(read):
    with pytest.raises(prep.DataError, match=r"a\.txt, line 7: .*--encoding.*--on_error"):
        read("a.txt", CAFE)


def test_undecodable_bytes_can_cost_their_document(read):
    documents, counts = read("a.txt", CAFE, on_error="skip")
    assert (documents, counts.dropped) == (["1\n2\n3\n4\n5", "last"], {"undecodable document": 1})


def test_undecodable_bytes_can_be_replaced(read):
    documents, counts = read("a.txt", CAFE, on_error="replace")
    assert (documents[1], counts.replaced_characters) == ("caf\ufffd au lait", 1)


@pytest.mark.parametrize("newline", [b"\n", b"\r\n", b"\r"])
def test_a_line_number_counts_from_the_start_of_the_file(read, newline):
    data = newline.join([b"fine"] * 776 + [b"\xff"] + [b"fine"] * 100)
    for unit_bytes in range(700, 712):
        with pytest.raises(prep.DataError, match="line 777:"):
            read("a.txt", data, unit_bytes=unit_bytes, documents="line")


def test_a_line_number_counts_across_blocks(read):
    with pytest.raises(prep.DataError, match="line 50001:"):
        read("a.txt", b"fine\n" * 50_000 + b"\xff")


def test_only_lf_and_cr_end_a_line(read):
    assert read("a.txt", "a\u2028b\x0bc\x85d\n", documents="line")[0] == ["a\u2028b\x0bc\x85d"]


def test_a_file_can_be_one_document(read):
    assert read("a.txt", "a\n\nb\n", documents="file")[0] == ["a\n\nb"]


ATOMS = ["a", "word ", "\u00e9", "\u4e2d", "\U0001f980", " ", "\t", " " * 70, "x" * 200]


@pytest.mark.parametrize(("mode", "separator"), [("blank_line", r"\n\s*\n"), ("line", "\n")])
@given(
    atoms=st.lists(st.sampled_from(ATOMS) | st.sampled_from(["\n", "\r\n", "\r"]), min_size=60),
    block_bytes=st.sampled_from([4, 7, 90]),
    unit_bytes=st.sampled_from([31, 100, 10_000]),
)
def test_units_and_blocks_may_end_anywhere(
    tmp_path, mode, separator, atoms, block_bytes, unit_bytes
):
    content = "text" + "".join(atoms)
    (tmp_path / "a.txt").write_bytes(data := content.encode())
    with mock.patch.multiple(
        byte_streams, FIRST_BLOCK_BYTES=block_bytes, MAX_BLOCK_BYTES=block_bytes
    ):
        actual = list(stream_documents(tmp_path / "a.txt", unit_bytes, documents=mode)[0])
    expected = [piece.strip() for piece in re.split(separator, re.sub("\r\n?", "\n", content))]
    assert [document.text for document in actual] == list(filter(None, expected))
    for document in actual:
        line = data[document.id.first_byte :].splitlines()[document.id.number - 1]
        assert line.decode().strip() == document.text.split("\n")[0].strip()


@pytest.mark.parametrize("encoding", ["utf-16", "shift_jis", "iso2022_jp"])
def test_a_large_file_in_any_encoding(read, encoding):
    documents = [f"\u65e5\u672c {n}" for n in range(300)]
    data = "\n\n".join(documents).encode(encoding)
    assert read("a.txt", data, unit_bytes=100, encoding=encoding)[0] == documents


@pytest.mark.parametrize("start", [b"", b"\0\1", b"\1\0"])
def test_binary_data_is_never_taken_for_text(read, start):
    data = start + random.Random(0).randbytes(5000)
    with pytest.raises(prep.DataError, match="binary data"):
        read("a.txt", data)
    documents, counts = read("unnamed", data)
    assert (documents, counts.passed_over) == ([], {"not text": 1})


def test_a_git_lfs_pointer_is_refused(read):
    with pytest.raises(prep.DataError, match="git lfs pull"):
        read("a.txt", "version https://git-lfs.github.com/spec/v1\noid sha256:0\nsize 1\n")
