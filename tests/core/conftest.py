import pytest

from prep import _core


@pytest.fixture(autouse=True)
def native(monkeypatch):
    monkeypatch.delenv("PREP_CORE", raising=False)
    if _core.fault():
        pytest.skip(f"the compiled core cannot be used: {_core.fault()}")
    from prep._core import native

    return native


@pytest.fixture
def both(monkeypatch):
    """both(call) -> what it gives with the core, and on the portable path."""

    def run(call):
        compiled = call()
        with monkeypatch.context() as patch:
            patch.setenv("PREP_CORE", "0")
            return compiled, call()

    return run
