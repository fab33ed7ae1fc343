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
HOLE = bytes(20_000)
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


@pytest.mark.skipif(not shutil.which("tar"), reason="there is no tar")
@pytest.mark.parametrize("flags", ["--format=gnu", "--posix", "--posix --sparse-version=0.1"])
def test_a_sparse_file_is_read_as_it_was(tmp_path, flags):
    members = {f"{n}.txt": f"Story {n}.".encode() for n in range(40)}
    inner = files.tar({k: v for n in members for k, v in [(n, members[n]), (f"{n}.png", HOLE)]})
    with (tmp_path / "inner.tar").open("wb") as file:
        for start in range(0, len(inner), 4096):
            block = inner[start : start + 4096]
            file.write(block) if any(block) else file.seek(len(block), io.SEEK_CUR)
        file.truncate()
    (tmp_path / "b.txt").write_text("The next.")
    command = ["tar", "--sparse", *flags.split(), "-cf", "a.tar", "inner.tar", "b.txt"]
    subprocess.run(command, cwd=tmp_path, check=True)
    texts, _ = read_documents(tmp_path / "a.tar")
    assert texts == [*map(bytes.decode, members.values()), "The next."]


def test_what_follows_the_end_is_not_lost_in_silence(read):
    one = files.tar({"a.txt": b"One.", "b.txt": b"Two."})
    for data in (one + one, one[:1024] + bytes(512) + one[1536:]):
        with pytest.raises(DataError, match="more follows what marks its end"):
            read("a.tar", data)
