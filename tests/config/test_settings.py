import dataclasses

import pytest

import prep
from prep.config.settings import settings_for, stored_settings


def test_a_step_takes_the_options_that_its_fields_name():
    @dataclasses.dataclass
    class Own:
        packing: str
        extra: int

    assert settings_for(Own, prep.Config(packing="best-fit"), extra=1) == Own("best_fit", 1)


def test_how_a_job_runs_is_not_stored():
    other = prep.Config(out="a", workers=3, memory="2GB", work_dir="b", overwrite=True)
    assert stored_settings(other) == stored_settings(prep.Config())


@pytest.mark.parametrize(("length", "predictions"), [(8, 1), (512, 75), (4096, 600)])
def test_the_default_number_of_predictions_follows_the_length(length, predictions):
    settings = stored_settings(prep.Config(max_encoder_length=length))
    assert settings["max_predictions_per_seq"] == predictions


@pytest.mark.parametrize(
    ("given", "size"), [("64MB", 64_000_000), ("1.5 GiB", 3 << 29), ("4G", 4 << 30), (5000, 5000)]
)
def test_sizes(given, size):
    assert prep.Config(shard_size=given).shard_size == size
