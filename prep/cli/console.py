"""Turns failures and signals into one message and an exit status."""

import contextlib
import logging
import signal
import sys
import threading
from collections.abc import Iterator
from types import FrameType

from prep.display import printable
from prep.errors import PrepError, system_failures


class _Formatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        return ("Warning: " if record.levelno >= logging.WARNING else "") + printable(
            record.getMessage()
        )


def _terminate(number: int, frame: FrameType | None) -> None:
    raise KeyboardInterrupt(number)


@contextlib.contextmanager
def reporting(resumable: bool) -> Iterator[None]:
    """Sends our notes to stderr, and raises `SystemExit` for an expected failure or a signal."""
    log, handler = logging.getLogger("prep"), logging.StreamHandler()
    handler.setFormatter(_Formatter())
    log.handlers, log.propagate = [handler], False
    log.setLevel(logging.INFO)
    if threading.current_thread() is threading.main_thread():
        signal.signal(signal.SIGTERM, _terminate)
    try:
        with system_failures():
            yield
    except PrepError as error:
        print(f"Error: {printable(str(error))}", file=sys.stderr)
        raise SystemExit(error.exit_status) from None
    except KeyboardInterrupt as stop:
        advice = " Finished work is kept: run the same command again to resume." * resumable
        print(f"\nStopped.{advice}", file=sys.stderr)
        raise SystemExit(128 + (stop.args[0] if stop.args else signal.SIGINT)) from None
