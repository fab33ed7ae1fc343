"""Retries of transient errors, for every remote service."""

import email.utils
import logging
import math
import os
import time
from collections.abc import Callable
from http import HTTPStatus
from typing import Any, TypeVar

from prep.errors import DataError, UsageError

T = TypeVar("T")

_DEFAULT_TIMEOUT_SECONDS = 60
_DEFAULT_ATTEMPTS = 8  # Their waits add up to about a minute.
_FIRST_WAIT_SECONDS = 0.25  # It doubles each time, and as much again is added at random.
MAX_WAIT_SECONDS = 3600  # The Hub limits commits by the hour.


class TransientError(Exception):
    """A request failed in a way that may not last.

    Attributes:
      retry_after: The seconds that the server asked us to wait, if it did.
    """

    def __init__(self, cause: object, retry_after: float | None = None) -> None:
        super().__init__(str(cause) or type(cause).__name__)
        self.retry_after = retry_after


def is_transient(status: int) -> bool:
    """Whether an HTTP status is worth another attempt."""
    is_busy = status in (HTTPStatus.REQUEST_TIMEOUT, HTTPStatus.TOO_MANY_REQUESTS)
    return is_busy or status >= HTTPStatus.INTERNAL_SERVER_ERROR


def seconds_asked(retry_after: str) -> float | None:
    """Returns the seconds to wait by a `Retry-After` header, which has a number or a date."""
    if retry_after.isdecimal():
        return int(retry_after)
    try:
        return max(0, email.utils.parsedate_to_datetime(retry_after).timestamp() - time.time())
    except ValueError:
        return None


def from_environment(name: str, default: float) -> float:
    """Returns the non-negative number in an environment variable, or `default` if it is unset."""
    text = os.environ.get(name) or str(default)
    try:
        value = float(text)
    except ValueError:
        value = math.nan
    if not 0 <= value < math.inf:
        raise UsageError(f"{name} must be a number, such as {default}, not {text!r}.")
    return value


def timeout_seconds() -> float:
    """Returns how long a request may stall before that counts as a transient error."""
    return from_environment("PREP_TIMEOUT", _DEFAULT_TIMEOUT_SECONDS)


def attempts_if_set() -> float:
    """Returns `PREP_ATTEMPTS`, or infinity if it is not set."""
    is_set = os.environ.get("PREP_ATTEMPTS")
    return from_environment("PREP_ATTEMPTS", _DEFAULT_ATTEMPTS) if is_set else math.inf


def retrying(subject: str, request: Callable[[], T]) -> T:
    """Makes the request until it raises no `TransientError`, `PREP_ATTEMPTS` times at most.

    Args:
      subject: What a message calls the thing requested.
      request: A call that is safe to repeat.

    Raises:
      DataError: The last attempt failed too.
    """
    import tenacity

    backoff = tenacity.wait_combine(
        tenacity.wait_exponential(_FIRST_WAIT_SECONDS),
        tenacity.wait_random_exponential(_FIRST_WAIT_SECONDS),
    )

    def wait(state: Any) -> float:
        asked = state.outcome.exception().retry_after
        seconds = min(backoff(state) if asked is None else asked, MAX_WAIT_SECONDS)
        if asked:
            cause = state.outcome.exception()
            logging.getLogger("prep").warning("%s: %s. Waiting %d s.", subject, cause, seconds)
        return seconds

    attempts = int(from_environment("PREP_ATTEMPTS", _DEFAULT_ATTEMPTS))
    retry = tenacity.Retrying(
        retry=tenacity.retry_if_exception_type(TransientError),
        stop=tenacity.stop_after_attempt(attempts),
        wait=wait,
    )
    try:
        return retry(request)
    except tenacity.RetryError as error:
        last = error.last_attempt
        raise DataError(
            f"{subject}: gave up after {last.attempt_number} attempts ({last.exception()}). Check "
            "the connection and the service, then run the same command again to resume."
        ) from None
