"""Plain text, and which files are read."""

import gzip
import os
import random
import re

import pytest

import prep
from prep.sources import decoding, streams
from tests.support.builds import read_documents

CLEAN = ["One two.\nThree.", "Four."]
SAVED = "One two.\r\nThree.\r\n\r\nFour."


@pytest.fixture
def read(tmp_path):
    def from_bytes(data, name="a.txt", **options):
        (tmp_path / name).write_bytes(data)
        return read_documents(tmp_path / name, **options)

    return from_bytes


@pytest.mark.parametrize(
    "data",
    [
        b"One two.\nThree.\n\nFour.\n",
        b"\n\n One two.\nThree.\n \t\n\n\nFour.\n\n",
        b"One two.\rThree.\r\rFour.\r",
        b"\xef\xbb\xbfOne two.\nThree.\n\n\xef\xbb\xbfFour.\n",
        *(SAVED.encode(e) for e in ("utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32")),
        gzip.compress(SAVED.encode("utf-16"), mtime=0),
    ],
    ids=range(10),
)
@pytest.mark.parametrize("name", ["a.txt", "A.TXT", "notes"])
def test_a_file_however_saved_gives_the_clean_files_documents(read, data, name):
    assert read(data, name)[0] == CLEAN


def test_and_so_the_clean_files_records(build, tmp_path):
    (path := tmp_path / "saved.txt").write_bytes(SAVED.encode("utf-16"))
    assert build(path).shard_digests() == build("One two.\nThree.\n\nFour.\n").shard_digests()


def test_undecodable_bytes(read):
    data = b"1\n2\n3\n4\n5\n\ncaf\xe9 au lait\n\nlast"
    with pytest.raises(prep.DataError, match=r"a\.txt, line 7: .*--encoding.*--on_error"):
        read(data)
    assert read(data, encoding="cp1252")[0][1] == "caf\u00e9 au lait"
    documents, counts = read(data, on_error="skip")
    assert documents == ["1\n2\n3\n4\n5", "last"] and counts.dropped == {"undecodable document": 1}
    documents, counts = read(data, on_error="replace")
    assert documents[1] == "caf\ufffd au lait" and counts.replaced_characters == 1


@pytest.mark.parametrize("newline", [b"\n", b"\r\n", b"\r"])
def test_a_line_number_counts_from_the_start_of_the_file(read, newline):
    data = newline.join([b"fine"] * 776 + [b"\xff"] + [b"fine"] * 100)
    for unit_bytes in range(700, 712):
        with pytest.raises(prep.DataError, match="line 777:"):
            read(data, unit_bytes=unit_bytes, documents="line")


def test_only_lf_and_cr_end_a_line(read):
    assert read("a\u2028b\x0bc\x85d\n".encode(), documents="line")[0] == ["a\u2028b\x0bc\x85d"]
    assert read(b"a\n\nb\n", documents="file")[0] == ["a\n\nb"]


@pytest.mark.parametrize(("mode", "separator"), [("blank_line", r"\n\s*\n"), ("line", "\n")])
def test_units_and_blocks_may_end_anywhere(read, monkeypatch, mode, separator):
    atoms = ["a", "word ", "\u00e9", "\u4e2d", "\U0001f980", " ", "\t", " " * 70, "x" * 200]
    for seed in range(120):
        rng = random.Random(seed)
        monkeypatch.setattr(streams, "FIRST_BLOCK", rng.choice([4, 7, 90]))
        ends = rng.choice([["\n"], ["\r\n"], ["\r"], ["\n", "\r\n", "\r"]])
        content = "text" + "".join(rng.choices(atoms + ends * 4, k=400))
        pieces = re.split(separator, re.sub("\r\n?", "\n", content))
        found, _ = read(content.encode(), unit_bytes=rng.choice([31, 100, 1000]), documents=mode)
        assert found == [piece.strip() for piece in pieces if piece.strip()]


@pytest.mark.parametrize("encoding", ["utf-16", "shift_jis", "iso2022_jp"])
def test_a_large_file_in_any_encoding(read, encoding):
    documents = [f"\u65e5\u672c {n}" for n in range(300)]
    data = "\n\n".join(documents).encode(encoding)
    assert read(data, unit_bytes=100, encoding=encoding)[0] == documents


def test_files_are_read_once_and_others_are_reported(tmp_path):
    files = {"a.txt": b"A", "sub/b.md": b"B", ".hidden.txt": b"H", ".git/c.txt": b"H"}
    files |= {"photo.JPG": b"x", "blob": bytes(range(256)), "meta.json": b'{"version": "v1"}'}
    for name, data in files.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_bytes(data)
    os.symlink(tmp_path, tmp_path / "sub" / "loop")
    os.symlink(tmp_path / "a.txt", tmp_path / "z.txt")
    documents, counts = read_documents([tmp_path, tmp_path / "*.txt", tmp_path / "a.txt"])
    assert documents == ["A", "B"]
    assert counts.passed_over == {"hidden": 1, "not text": 2, "no text field": 1}
    assert "photo.JPG" in counts.examples


def test_a_name_with_glob_characters_is_taken_literally(read):
    assert read(b"A", "a [1].txt")[0] == ["A"]


def test_inputs_with_nothing_in_them(build, tmp_path):
    (tmp_path / "a.txt").write_text("Some text.")
    with pytest.raises(prep.UsageError, match=r"\*\.text: no file matches"):
        read_documents([tmp_path / "*.txt", tmp_path / "*.text"])
    (tmp_path / "a.txt").write_text("")
    with pytest.raises(prep.DataError, match=r"\*\.txt: every file is empty"):
        read_documents(tmp_path / "*.txt")
    (tmp_path / "a.txt").write_text(" \n\n")
    with pytest.raises(prep.DataError, match=r"a\.txt: no text was found"):
        build(tmp_path / "a.txt", out=tmp_path / "out")
    assert not list((tmp_path / "out").glob("[!.]*"))
    os.mkfifo(tmp_path / "pipe")
    with pytest.raises(prep.UsageError, match="pipe"):
        read_documents(tmp_path / "pipe")


def test_a_text_file_that_is_not_text(read):
    with pytest.raises(prep.DataError, match="binary data"):
        read(random.Random(0).randbytes(5000))
    with pytest.raises(prep.DataError, match="git lfs pull"):
        read(b"version https://git-lfs.github.com/spec/v1\noid sha256:0\nsize 1\n")


def test_utf_16_is_not_seen_in_ordinary_text():
    assert decoding.encoding_of(b"a stray \x00 or \x00 two" * 3, None) == "utf-8"
