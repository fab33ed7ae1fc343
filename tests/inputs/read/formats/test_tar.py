"""Our reader of tar archives, beside `tarfile` and GNU tar."""

import io
import random
import shutil
import subprocess
import tarfile

import pytest

from prep.errors import DataError
from tests.support import files
from tests.support.reading import read_documents, stream_documents

NAMES = ["a.txt", "caf\u00e9/\u6c34.txt", "deep/" * 25 + "b.txt", "\udcff.txt", "a b=c.txt"]
FORMATS = [tarfile.USTAR_FORMAT, tarfile.GNU_FORMAT, tarfile.PAX_FORMAT]


def archive(kind, texts):
    with tarfile.open(fileobj=(buffer := io.BytesIO()), mode="w", format=kind) as tar:
        for name, text in texts.items():
            for other in (tarfile.DIRTYPE, tarfile.SYMTYPE, tarfile.FIFOTYPE):
                header = tarfile.TarInfo(f"{name}.d")
                header.type, header.linkname = other, "x" * (90 if kind == FORMATS[0] else 300)
                tar.addfile(header)
            header = tarfile.TarInfo(name)
            header.size, header.mtime = len(text), 1.5
            tar.addfile(header, io.BytesIO(text.encode()))
    return buffer.getvalue()


@pytest.mark.parametrize("kind", FORMATS)
def test_each_file_comes_with_its_name(tmp_path, kind):
    texts = dict(zip(NAMES, ["x" * size for size in (1, 511, 512, 513, 70_000)], strict=True))
    (tmp_path / "a.tar").write_bytes(archive(kind, texts))
    documents, _ = stream_documents(tmp_path / "a.tar")
    assert {document.id.member: document.text for document in documents} == texts


@pytest.mark.parametrize("kind", FORMATS)
def test_no_damage_to_a_header_and_no_cut_goes_unnoticed(read, kind):
    whole, rng = archive(kind, dict.fromkeys(NAMES, "Some text.")), random.Random(0)
    with tarfile.open(fileobj=io.BytesIO(whole)) as tar:
        headers = [member.offset_data - 512 for member in tar]
    damaged = [whole[: rng.randrange(300, headers[-1] + 1024)] for _ in range(20)]
    for start in rng.choices(headers, k=20):
        place = start + rng.randrange(148)
        damaged.append(whole[:place] + bytes([whole[place] ^ 1]) + whole[place + 1 :])
    for data in damaged:
        with pytest.raises(DataError, match="cut short"):
            read("a.tar", data)


def sparse_archive(folder, name, flags):
    """Has a file with more holes than a header can list, between two others."""
    with (folder / name).open("wb") as file:
        for number in range(40):
            file.seek(number << 16)
            file.write(b"A story.")
    files.write(folder, {"a.txt": b"The first.", "z.txt": b"The last."})
    command = ["tar", "--sparse", *flags.split(), "-cf", "a.tar", "a.txt", name, "z.txt"]
    subprocess.run(command, cwd=folder, check=True)
    with tarfile.open(folder / "a.tar") as tar:
        if not tar.getmember(name).issparse():
            pytest.skip("this file system has no holes")
    return folder / "a.tar"


@pytest.mark.skipif(not shutil.which("tar"), reason="there is no tar")
@pytest.mark.parametrize(
    "flags", ["--format=gnu", *(f"--posix --sparse-version={v}" for v in ("0.0", "0.1", "1.0"))]
)
def test_a_sparse_member_is_refused_and_costs_only_itself(tmp_path, flags):
    path = sparse_archive(tmp_path, "holes.txt", flags)
    with pytest.raises(DataError, match=r"a\.tar/holes\.txt: .* sparse file; .* without --sparse"):
        read_documents(path)
    texts, counts = read_documents(path, on_error="skip")
    assert texts == ["The first.", "The last."] and sum(counts.dropped.values()) == 1


@pytest.mark.skipif(not shutil.which("tar"), reason="there is no tar")
@pytest.mark.parametrize("name", [".hidden", "photo.png"])
def test_a_sparse_member_that_is_not_read_stops_nothing(tmp_path, name):
    texts, counts = read_documents(sparse_archive(tmp_path, name, "--posix"))
    assert texts == ["The first.", "The last."] and not counts.dropped


def test_what_follows_the_end_is_not_lost_in_silence(read):
    whole = files.tar({"a.txt": b"One.", "b.txt": b"Two."})
    for data in (whole + whole, whole[:1024] + bytes(512) + whole[1536:]):
        with pytest.raises(DataError, match="more follows what marks its end"):
            read("a.tar", data)
