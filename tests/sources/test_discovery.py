import os

import pytest

import prep
from tests.support import text
from tests.support.reading import read_documents

CORPUS = text.corpus(120)


@pytest.fixture
def source(tmp_path):
    (tmp_path / "data").mkdir()
    (path := tmp_path / "data" / "a.txt").write_text(CORPUS)
    return path


@pytest.mark.parametrize("place", [".", "out"])
def test_output_among_the_input_is_never_read(build, source, place):
    first = build(source.parent, out=source.parent / place).manifest
    assert build(source.parent, out=source.parent / place).manifest == first
    assert build(source.parent, out=source.parent / "another").manifest == first
    assert build(source.parent / "**").manifest == first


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
    assert read("a [1].txt", "A")[0] == ["A"]


def test_an_input_that_matches_nothing_is_an_error_beside_one_that_does(tmp_path):
    (tmp_path / "a.txt").write_text("Some text.")
    with pytest.raises(prep.UsageError, match=r"\*\.text: no file matches"):
        read_documents([tmp_path / "*.txt", tmp_path / "*.text"])


def test_empty_files_are_an_error(read):
    with pytest.raises(prep.DataError, match=r"a\.txt: every file is empty"):
        read("a.txt", "")


def test_a_pipe_is_refused(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    with pytest.raises(prep.UsageError, match="it is a pipe"):
        read_documents(tmp_path / "pipe")
