import pytest

import prep
from prep.dataset.reader import DatasetReader
from prep.publish import folder
from tests.support import text
from tests.support.builds import digests

pytestmark = pytest.mark.slow

CORPUS = text.corpus(200)
OUT = "gs://bucket/out"
OPTIONS = {"shard_size": "50kB"}


@pytest.fixture
def source(tmp_path):
    (path := tmp_path / "a.txt").write_text(CORPUS)
    return path


@pytest.fixture
def expected(build, source):
    return untraced(digests(build(source, **OPTIONS).folder))


def untraced(files):
    return {name: content for name, content in files.items() if "trace" not in name} | {
        "manifest.json": ""
    }


def test_publishing_skips_what_is_there(build, bucket, source, expected):
    dataset = DatasetReader(build(source, **OPTIONS).folder)
    assert folder.publish(dataset, OUT, False) == len(dataset.manifest.shards)
    assert folder.publish(dataset, OUT, False) == 0
    bucket.put(f"out/{dataset.manifest.shards[1].name}", b"damaged")
    assert folder.publish(dataset, OUT, False) == 1
    assert bucket.digests("out") | {"manifest.json": ""} == expected
    assert prep.Manifest.read(OUT).splits == dataset.manifest.splits
    other = DatasetReader(build(source, format="text").folder)
    with pytest.raises(prep.UsageError, match="--overwrite"):
        folder.publish(other, OUT, False)
    folder.publish(other, OUT, True)
    assert bucket.digests("out") | {"manifest.json": ""} == untraced(digests(other.folder))
