import contextlib
import logging
import signal

import pytest

import prep
from prep.cli import console


@pytest.mark.parametrize("fails", [False, True])
def test_sigterm_is_handled_only_inside(fails, monkeypatch):
    """The workers that `tfds` forks later would print a traceback as it ends them."""
    log = logging.getLogger("prep")
    for name in ("handlers", "propagate", "level"):  # Put back for the tests that follow.
        monkeypatch.setattr(log, name, getattr(log, name))
    before = signal.getsignal(signal.SIGTERM)
    with contextlib.suppress(SystemExit), console.reporting(resumable=False):
        assert signal.getsignal(signal.SIGTERM) != before
        if fails:
            raise prep.UsageError("Wrong.")
    assert signal.getsignal(signal.SIGTERM) == before
