"""Each back end keeps the one protocol."""

import glob
import os

import pytest

import prep
from prep import storage


@pytest.fixture(params=["disk", "bucket", "s3"])
def folder(request, tmp_path):
    if request.param == "s3":
        return f"{request.getfixturevalue('s3').root}/files"
    if request.param == "bucket":
        request.getfixturevalue("bucket")
        return "gs://bucket/files"
    return str(tmp_path / "files")


def test_a_file_is_read_whole_or_by_range(folder):
    storage.write(path := f"{folder}/a", b"0123456789")
    assert storage.read(path) == b"0123456789"
    assert (storage.read(path, 2, 5), storage.read(path, 5, 5)) == (b"234", b"")
    with storage.open_file(storage.stat(path)) as file:
        file.seek(-3, os.SEEK_END)
        assert file.read(10) == b"789"


def test_the_checksum_is_crc32c(folder):
    storage.write(path := f"{folder}/a", b"123456789")
    assert storage.checksum(storage.stat(path)) == "e3069283"  # The standard's check value.


def test_listings_and_globs_give_files_only(folder):
    for name in ("a.txt", "b.bin", "sub/c.txt"):
        storage.write(f"{folder}/{name}", b"x")

    def names(entries):
        return sorted(entry.path.removeprefix(f"{folder}/") for entry in entries)

    assert names(storage.listing(folder)) == ["a.txt", "b.bin"]
    assert names(storage.walk(folder)) == ["a.txt", "b.bin", "sub/c.txt"]
    assert names(storage.glob(f"{folder}/*.txt")) == ["a.txt"]
    assert names(storage.glob(f"{folder}/**/*.txt")) == ["a.txt", "sub/c.txt"]
    assert names(storage.glob(f"{folder}/**")) == ["a.txt", "b.bin", "sub/c.txt"]
    assert names(storage.glob(f"{folder}/s?b/[a-c].txt")) == ["sub/c.txt"]
    assert storage.stat(f"{folder}/sub") is None


def test_what_is_absent(folder):
    storage.remove([f"{folder}/a"])
    assert (storage.stat(f"{folder}/a"), list(storage.listing(folder))) == (None, [])
    with pytest.raises(FileNotFoundError):
        storage.read(f"{folder}/a")


def test_a_failed_write_leaves_the_old_file_and_nothing_else(folder):
    storage.write(path := f"{folder}/a", b"old")
    with pytest.raises(ZeroDivisionError), storage.writing(path) as file:
        file.write(b"new")
        raise ZeroDivisionError
    assert (storage.read(path), list(storage.files_by_name(folder))) == (b"old", ["a"])


def test_a_file_is_created_once_and_replaced_only_as_it_was_seen(folder):
    storage.write(f"{folder}/other", b"x")
    storage.create(path := f"{folder}/a", b"first")
    seen = storage.stat(path)
    with pytest.raises(FileExistsError):
        storage.create(path, b"second")
    storage.replace(seen, b"the third")
    with pytest.raises(FileExistsError):
        storage.replace(seen, b"fourth")
    with pytest.raises(prep.DataError, match="changed while being read"):
        storage.require_unchanged(seen)
    assert storage.read(path) == b"the third"


def test_a_move_keeps_the_content_and_its_checksum(folder, tmp_path):
    (tmp_path / "local").write_bytes(b"123456789")
    storage.move(str(tmp_path / "local"), f"{folder}/a b+c%")
    storage.move(f"{folder}/a b+c%", f"{folder}/caf\u00e9")
    (entry,) = storage.walk(folder)
    assert (entry, storage.checksum(entry)) == (storage.stat(f"{folder}/caf\u00e9"), "e3069283")
    storage.remove_tree(folder)
    assert not list(storage.walk(folder))


def test_the_hub_is_never_written_to_as_a_folder():
    with pytest.raises(prep.UsageError, match="prep publish"):
        storage.write("hf://datasets/org/a/b.json", b"")


@pytest.mark.parametrize(
    "pattern",
    ["*.txt", ".*", "*/*.txt", "**/*.txt", "**/c.txt", "s*/**/[cd].txt", "a**.txt", "?/*"],
)
def test_a_local_glob_finds_what_the_standard_library_does(tmp_path, monkeypatch, pattern):
    monkeypatch.chdir(tmp_path)
    for name in ("a.txt", ".h.txt", "b/c.txt", "sub/c.txt", "sub/[x]/d.txt", "sub/.git/d.txt"):
        storage.write(name, b"x")
    expected = sorted(glob.glob(pattern, recursive=True))
    assert expected and sorted(entry.path for entry in storage.glob(pattern)) == expected
