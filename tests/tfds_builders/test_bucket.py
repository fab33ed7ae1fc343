import json

import pytest

from tests.support import text
from tests.support.builds import digests, run

pytestmark = pytest.mark.slow

CORPUS = text.corpus(200)
OPTIONS = {"shard_size": "50kB"}


@pytest.fixture
def source(tmp_path):
    (path := tmp_path / "a.txt").write_text(CORPUS)
    return path


@pytest.fixture
def expected(build, source):
    return digests(build(source, **OPTIONS).folder)


def test_tfds_build_with_beam_into_a_bucket(bucket, source, model, expected):
    config = {"name": "mine", "inputs": [str(source)], "tokenizer": str(model), "test_fraction": 0}
    config |= {"max_encoder_length": 64, **OPTIONS}
    beam = "runner=FnApiRunner,direct_running_mode=multi_processing,direct_num_workers=2"
    flags = [
        "--data_dir",
        "gs://bucket/tfds",
        "--beam_pipeline_options",
        beam,
        "--config",
        json.dumps(config),
    ]
    run("build", "local_text", "--imports", "tfds_builders", *flags, program="tfds")
    written = bucket.digests("tfds/local_text/mine/1.0.0")
    assert written | {"dataset_info.json": ""} == expected | {"dataset_info.json": ""}
    assert bucket.requests(r"scatter-0-0\.run") and not bucket.requests("incomplete")
