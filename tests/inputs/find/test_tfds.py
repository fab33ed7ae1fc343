import pytest

import prep
from tests.support import text
from tests.support.reading import read_documents

DOCUMENTS = [*text.documents(60), 'A "quoted" caf\u00e9,\nwith; a\ttab.']


@pytest.mark.slow
def test_a_prepared_tfds_dataset(build, tmp_path, monkeypatch):
    import numpy as np
    import tensorflow_datasets as tfds

    features = tfds.features.FeaturesDict(
        {"article": tfds.features.Text(), "id": tfds.features.Text(), "meta": {"n": np.int64}}
    )
    examples = [{"article": d, "id": f"id{n}", "meta": {"n": n}} for n, d in enumerate(DOCUMENTS)]
    monkeypatch.setattr(tfds.core.DatasetInfo, "initialize_from_bucket", lambda self: None)
    tfds.dataset_builders.store_as_tfds_dataset(
        name="news",
        version="1.2.0",
        config="en",
        features=features,
        split_datasets={
            "train": list(enumerate(examples[5:])),
            "test": list(enumerate(examples[:5])),
            "translate-test": [(0, examples[0] | {"article": "Its name ends as another's does."})],
        },
        data_dir=str(tmp_path),
        download_config=tfds.download.DownloadConfig(try_download_gcs=False),
    )
    monkeypatch.setenv("TFDS_DATA_DIR", str(tmp_path))
    for address in ("tfds://news", "tfds://news/en:1.2.0"):
        assert sorted(read_documents(address, hub_split="train,test")[0]) == sorted(DOCUMENTS)
    built = build("tfds://news/en", format="text", max_encoder_length=512, test_fraction=0.5)
    assert sorted(built.texts("test")) == sorted(DOCUMENTS[:5])
    with pytest.raises(prep.UsageError, match=r"these configs are: en:1\.2\.0"):
        read_documents("tfds://news/de")
    with pytest.raises(prep.UsageError, match="tfds build absent"):
        read_documents("tfds://absent")
