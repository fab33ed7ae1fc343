from pathlib import Path

import prep


def test_the_public_api():
    names = "Config DataError Manifest PrepError Source UsageError build data_source load stats"
    assert prep.__all__ == names.split() and all(callable(getattr(prep, n)) for n in prep.__all__)


def test_few_modules_lie_loose_in_the_package():
    loose = [path.name for path in Path(prep.__file__).parent.glob("[!_]*.py")]
    assert len(loose) <= 6, loose
