"""The program that `isolation.py` starts. It answers one request after another, within limits."""

import gc
import os
import pickle
import resource
import signal
import sys

from prep.pages import extraction
from prep.pages.page import BadPage, Page

_WALL_TIME_FACTOR = 20  # A page that waits, and uses no processor, gets so much more time.
_OBJECTS_BETWEEN_COLLECTIONS = 100_000


def _answer(
    data: bytes, encoding: str | None, mode: str, memory: int, seconds: float
) -> Page | str:
    """The page, or why it is bad. Either timer's signal ends the process."""
    before = _, hard_limit = resource.getrlimit(resource.RLIMIT_AS)
    if sys.platform == "linux":  # Elsewhere this limit cannot be set, or does not hold.
        limit = memory if hard_limit == resource.RLIM_INFINITY else min(memory, hard_limit)
        resource.setrlimit(resource.RLIMIT_AS, (limit, hard_limit))
    signal.setitimer(signal.ITIMER_PROF, seconds)
    signal.setitimer(signal.ITIMER_REAL, _WALL_TIME_FACTOR * seconds)
    try:
        return extraction.extract(data, encoding, mode)
    except BadPage as fault:
        return str(fault)
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)
        signal.setitimer(signal.ITIMER_REAL, 0)
        resource.setrlimit(resource.RLIMIT_AS, before)


def main() -> None:
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    answers = os.fdopen(os.dup(1), "wb")
    answer: Page | str = "ready"
    while True:
        pickle.dump(answer, answers)
        answers.flush()
        try:
            request = pickle.load(sys.stdin.buffer)
        except EOFError:  # Its parent has ended.
            return
        answer = _answer(*request)


if __name__ == "__main__":
    main()
