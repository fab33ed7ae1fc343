"""Which path is in use, and what the user is told of it."""

import os
import sys

import pytest

from prep import _core
from tests.support import text
from tests.support.builds import run


@pytest.mark.parametrize(("switch", "said"), [("", "compiled core is in"), ("0", "PREP_CORE is 0")])
def test_the_version_names_the_path(switch, said):
    version, path = run("--version", env=os.environ | {"PREP_CORE": switch}).stdout.splitlines()
    assert version.startswith("pretrain-prep 0.") and said in path


@pytest.fixture
def asked_afresh():
    _core.fault.cache_clear()
    yield
    _core.fault.cache_clear()


def test_a_core_from_other_sources_is_not_used(asked_afresh, monkeypatch):
    monkeypatch.setattr("prep._core.sources.digest", lambda: 0)
    _core.fault.cache_clear()
    assert not _core.in_use() and "other source files" in _core.status()


def test_only_a_large_build_says_how_to_get_the_core(asked_afresh, build, monkeypatch, caplog):
    monkeypatch.setattr("prep.engine.job.notices._LARGE_INPUT_BYTES", 5000)

    def notices(documents):
        caplog.clear()
        build(text.corpus(documents), format="tokens")
        return caplog.text.count("a C++17 compiler")

    assert notices(50) == 0
    monkeypatch.setitem(sys.modules, "prep._core.native", None)
    _core.fault.cache_clear()
    assert (notices(2), notices(50)) == (0, 1)
    monkeypatch.setenv("PREP_CORE", "0")
    assert notices(50) == 0
