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
from prep.urls import without_secrets


def exit_status_for(signal_number: int) -> int:
    """Returns the status that a shell reports for a process that this signal ended."""
    return 128 + signal_number


class _Formatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        prefix = "Warning: " if record.levelno >= logging.WARNING else ""
        return prefix + printable(record.getMessage())


def _interrupt(signal_number: int, frame: FrameType | None) -> None:
    raise KeyboardInterrupt(signal_number)


@contextlib.contextmanager
def _interrupted_by(number: int) -> Iterator[None]:
    """Makes a signal raise `KeyboardInterrupt` within the block.

    It puts the old handler back, or the processes that `tfds` forks later would inherit ours.
    """
    is_ignored = signal.getsignal(number) == signal.SIG_IGN  # As under nohup.
    if is_ignored or threading.current_thread() is not threading.main_thread():
        yield
        return
    previous = signal.signal(number, _interrupt)
    try:
        yield
    finally:
        signal.signal(number, previous or signal.SIG_DFL)  # None if C code had set it.


@contextlib.contextmanager
def reporting(resumable: bool) -> Iterator[None]:
    """Sends our notes to stderr, and raises `SystemExit` for an expected failure or a signal.

    Args:
      resumable: Whether the command goes on from where it stopped, when it is run again.
    """
    handler = logging.StreamHandler()
    handler.setFormatter(_Formatter())
    log = logging.getLogger("prep")
    log.handlers = [handler]
    log.propagate = False
    log.setLevel(logging.INFO)
    try:
        with _interrupted_by(signal.SIGTERM), _interrupted_by(signal.SIGHUP), system_failures():
            yield
    except PrepError as error:
        print(f"Error: {printable(without_secrets(str(error)))}", file=sys.stderr)
        raise SystemExit(error.exit_status) from None
    except KeyboardInterrupt as interrupt:
        advice = (
            " Finished work is kept: run the same command again to resume." if resumable else ""
        )
        print(f"\nStopped.{advice}", file=sys.stderr)
        signal_number = interrupt.args[0] if interrupt.args else signal.SIGINT
        raise SystemExit(exit_status_for(signal_number)) from None
