"""A bucket's client that is anonymous only for as long as no credentials can be found.

A cloud machine gets its credentials from a metadata service, which misses requests when many
workers start at once. The client libraries take such a miss for a machine with no credentials.
Looking for longer at the start would delay every read of a public bucket. So the first look-up is
brief, and the patient ones wait until a bucket refuses an anonymous request.
"""

import contextlib
import logging
import threading
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple, TypeVar

from prep.errors import DataError, PrepError

T = TypeVar("T")
# Returns our error for a library's. It also takes the client, or None if there is none yet.
Translate = Callable[[Exception, Any], Exception]

_MAX_LOOKUPS, _MAX_SEARCH_SECONDS = 5, 15
_FIRST_WAIT_SECONDS = 0.25  # It doubles each time, and as much again is added at random.

log = logging.getLogger("prep")


class Refused(DataError):
    """A service denied a request."""


class Connection(NamedTuple):
    """A client, and whether it is anonymous only because a look-up may have missed."""

    client: Any
    may_have_missed: bool


@contextlib.contextmanager
def _translating(translate: Translate, client: Any) -> Iterator[None]:
    try:
        yield
    except PrepError:
        raise
    except Exception as error:
        raise translate(error, client) from None


class Login:
    """Makes requests with one client, which all threads share.

    Args:
      connect: Looks for credentials and makes a client. Its argument says whether to be patient.
    """

    def __init__(self, connect: Callable[[bool], Connection]) -> None:
        self._connect = connect
        self._connection: Connection | None = None
        self._connecting = threading.Lock()

    def call(self, request: Callable[[Any], T], translate: Translate) -> T:
        """Passes the client to `request`, and once more if credentials turn up after a refusal."""
        with self._connecting, _translating(translate, None):
            connection = self._connection = self._connection or self._connect(False)
        try:
            with _translating(translate, connection.client):
                return request(connection.client)
        except Refused:
            if not connection.may_have_missed:
                raise
            with self._connecting, _translating(translate, None):
                if self._connection is connection:  # Or else another thread has just searched.
                    self._connection = self._search()
                new_connection = self._connection
            if new_connection.may_have_missed:
                raise
        with _translating(translate, new_connection.client):
            return request(new_connection.client)

    def _search(self) -> Connection:
        """Looks patiently for credentials, several times, and returns the last connection."""
        import tenacity

        log.info("An anonymous request was refused. Looking again for this machine's credentials.")
        search = tenacity.Retrying(
            retry=tenacity.retry_if_result(lambda connection: connection.may_have_missed),
            stop=tenacity.stop_after_attempt(_MAX_LOOKUPS)
            | tenacity.stop_after_delay(_MAX_SEARCH_SECONDS),
            wait=tenacity.wait_exponential(_FIRST_WAIT_SECONDS)
            + tenacity.wait_random_exponential(_FIRST_WAIT_SECONDS),
            retry_error_callback=lambda state: state.outcome and state.outcome.result(),
        )
        return search(self._connect, True)
