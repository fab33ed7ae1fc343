"""Retries of passing faults, for every remote service."""

import os
import random
import time
from collections.abc import Callable
from typing import TypeVar

from prep.errors import DataError

T = TypeVar("T")

_LONGEST_WAIT = 300


class PassingFault(Exception):
    """A request failed in a way that may not last. `wait` is the server's own advice."""

    def __init__(self, cause: object, wait: float | None = None) -> None:
        super().__init__(str(cause) or type(cause).__name__)
        self.wait = wait


def stall_seconds() -> float:
    """How long a request may take before it counts as stalled."""
    return float(os.environ.get("PREP_TIMEOUT", "60"))


def retrying(subject: str, request: Callable[[], T]) -> T:
    """Makes the request until it passes: eight times at most, with a minute of waits in all."""
    attempts = int(os.environ.get("PREP_ATTEMPTS", "8"))
    attempt = 0
    while True:
        try:
            return request()
        except PassingFault as fault:
            attempt += 1
            if attempt >= attempts:
                raise DataError(
                    f"{subject}: gave up after {attempt} attempts ({fault}). Check the "
                    "connection and the service, then run the same command again to resume."
                ) from None
            backoff = 0.25 * 2**attempt * random.uniform(0.5, 1)
            time.sleep(min(_LONGEST_WAIT, backoff if fault.wait is None else fault.wait))
