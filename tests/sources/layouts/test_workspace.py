import pytest

import prep
from prep.config.settings import settings_for
from prep.sources.discovery import DiscoverySettings, discover
from tests.support.files import write


def test_a_dev_folder_well_above_an_input_is_no_split(tmp_path):
    row = b'{"text": "Some text."}'
    write(tmp_path, {"dev/corpus/a.jsonl": row, "dev/b.jsonl": row, "other/c.jsonl": row})

    def files(*inputs):
        config = prep.Config(inputs=[tmp_path / name for name in inputs])
        return discover(settings_for(DiscoverySettings, config)).files

    assert [file.split for file in files("dev/corpus", "other")] == ["train", "train"]
    for held_out in ("dev", "dev/b.jsonl"):
        with pytest.raises(prep.UsageError, match="held-out"):
            files(held_out, "other")
