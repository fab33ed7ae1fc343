"""Decides whether workers may be forks of this process, which spares each a second of imports."""

import contextlib
import operator
import os
import signal
import sys
from collections.abc import Callable, Iterator
from typing import Any

_THREADS_FOLDER = "/proc/self/task"  # Linux alone has it, and there alone is a fork safe.
_NETWORK_CLIENTS = {"gcsfs", "huggingface_hub", "s3fs"}  # A fork would share their connections.

_is_allowed = False


def allow() -> None:
    """Permits forks. Only the `prep` command does: a user's program may hold anything."""
    global _is_allowed
    _is_allowed = True
    # loky would replace a worker that grows by a new fork, at a moment when that is not safe.
    os.environ["LOKY_MAX_MEMORY_LEAK_SIZE"] = str(sys.maxsize)


def is_safe() -> bool:
    """Whether forks are allowed, and this process has one thread and no network client."""
    if not _is_allowed or not os.path.isdir(_THREADS_FOLDER):
        return False
    return len(os.listdir(_THREADS_FOLDER)) == 1 and not _NETWORK_CLIENTS & sys.modules.keys()


@contextlib.contextmanager
def network_calls() -> Iterator[Callable[..., Any]]:
    """Gives `call(function, *arguments)`, for calls that would load a network client.

    While forks are safe, it runs them in a short-lived fork, so that they stay safe.
    """
    if not is_safe():
        yield operator.call
        return
    import multiprocessing

    with deferred_signals():
        pool = multiprocessing.get_context("fork").Pool(1, _leave_signals_to_parent)
    try:
        yield lambda function, *arguments: pool.apply(function, arguments)
    finally:
        pool.terminate()
        pool.join()


def _leave_signals_to_parent() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, signal.SIG_DFL)


@contextlib.contextmanager
def deferred_signals() -> Iterator[None]:
    """Defers signals until the block ends. Python ignores what a handler raises during a fork."""
    arrived: list[int] = []
    handlers = {
        number: signal.signal(number, lambda received, frame: arrived.append(received))
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
    }
    try:
        yield
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)
        if arrived:
            signal.raise_signal(arrived[0])
