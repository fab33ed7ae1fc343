import importlib.metadata
import re
from pathlib import Path

import prep
from prep.runners import keys


def test_the_public_api():
    names = (
        "Config DataError Drop Edit Manifest PrepError Source UsageError build clean data_source "
        "load stats"
    )
    assert prep.__all__ == names.split() and all(callable(getattr(prep, n)) for n in prep.__all__)


def test_few_modules_lie_loose_in_the_package():
    loose = [path.name for path in Path(prep.__file__).parent.glob("[!_]*.py")]
    assert len(loose) <= 8, loose


def test_each_dependency_is_known_to_shape_the_bytes_or_not():
    """One that does must be part of the keys, or its upgrade leaves stale work in a cache."""
    only_carry_or_show = {
        *("apache-beam", "fsspec", "gcsfs", "google-crc32c", "huggingface_hub", "humanize"),
        *("importlib_resources", "loky", "matplotlib", "ml_dtypes", "mlcroissant", "psutil"),
        *("pyyaml", "requests", "tabulate", "tenacity", "tensorflow", "tensorflow-datasets"),
        *("tensorflow-text", "tqdm", "urllib3", "wcwidth", "cloudpickle"),
    }
    required = {
        re.split(r"[^\w.-]", requirement)[0]
        for requirement in importlib.metadata.requires("pretrain-prep")
        if "extra ==" not in requirement
    }
    assert required - set(keys.SHAPING_LIBRARIES) == only_carry_or_show
