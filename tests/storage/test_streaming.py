"""A file of any size reaches a bucket with no copy on a local disk."""

import random

import pytest

import prep
from prep import storage
from prep.dataset.reader import DatasetReader
from prep.dataset.verify import verify
from prep.publish import folder as to_folder
from prep.storage import streaming
from prep.storage.entry import crc32c_of
from tests.support import text
from tests.support.builds import digests

pytestmark = pytest.mark.slow

PIECE_BYTES = 5 << 20  # The least that S3 takes.


@pytest.fixture(params=["s3", "bucket"])
def server(request, monkeypatch):
    monkeypatch.setattr("prep.storage.s3._MIN_PART_BYTES", PIECE_BYTES)
    monkeypatch.setattr("prep.storage.gcs._UPLOAD_CHUNK_BYTES", PIECE_BYTES)
    served = request.getfixturevalue(request.param)
    served.root = getattr(served, "root", "gs://bucket")
    return served


@pytest.mark.parametrize("size", [1, PIECE_BYTES, PIECE_BYTES + 1, 2 * PIECE_BYTES])
def test_blocks_arrive_whole_though_a_piece_is_dropped(server, size):
    data, path = random.Random(0).randbytes(size), f"{server.root}/a"
    server.fail("partNumber=2|upload_id", "drop")
    written = streaming.write(path, lambda: (data[:7], b"", data[7:]))
    assert storage.read(path) == data
    assert storage.known_checksum(storage.stat(path)) == written.checksum == crc32c_of(data)


@pytest.mark.parametrize("size", [10, 2 * PIECE_BYTES])
@pytest.mark.parametrize("change", ["other bytes", "longer", "shorter"])
def test_blocks_that_change_replace_nothing(server, size, change):
    later = {"other bytes": b"b" * size, "longer": b"a" * 2 * size, "shorter": b"a" * (size // 2)}
    versions, path = iter([b"a" * size, later[change]]), server.put("a", b"old")
    with pytest.raises(prep.DataError, match="damaged or has changed"):
        streaming.write(path, lambda: [next(versions)])
    assert storage.read(path) == b"old"


@pytest.mark.parametrize("is_work_remote", [False, True])
def test_a_flat_file_is_never_joined_on_a_local_disk(build, server, monkeypatch, is_work_remote):
    corpus, options = text.corpus(100), {"file_format": "megatron"}
    expected, staged, staging = digests(build(corpus, **options).folder), [], storage.staging
    monkeypatch.setattr(storage, "staging", lambda path: staged.append(path) or staging(path))
    options |= {"work_dir": f"{server.root}/work"} if is_work_remote else {}
    build(corpus, out=f"{server.root}/out", **options)
    assert server.digests("out")["train.bin"] == expected["train.bin"]
    to_folder.publish(DatasetReader(f"{server.root}/out"), f"{server.root}/copy", overwrite=False)
    verify(DatasetReader(f"{server.root}/copy"), progress=False)
    assert staged and not [path for path in staged if path.endswith((".bin", ".idx"))]
