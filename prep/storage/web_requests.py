"""Sends one request to a web server: paced, and repeated for as long as it is throttled.

Status 403 may mean "never" or "not so often". It is taken for throttling only from a server that
has served us, and only while that server also refuses what it served before.
"""

import logging
import os
import random
import re
import threading
import time
from http import HTTPStatus
from typing import Any, NamedTuple

from prep.errors import DataError
from prep.storage import pacing
from prep.storage.retry import attempts_if_set, seconds_asked, timeout_seconds
from prep.urls import Url

_PATIENCE_SECONDS = 2 * 3600
_THROTTLING = (HTTPStatus.TOO_MANY_REQUESTS, HTTPStatus.SERVICE_UNAVAILABLE)
# As buckets and content networks word it.
_BAD_SIGNATURE = re.compile(rb"expired|signature|InvalidAccessKey|MissingKey", re.IGNORECASE)
_EXPLANATION_BYTES = 4096
# A server that throttles any share of requests at random passes all once in a million times.
_ROUNDS_TO_PROVE_A_REFUSAL = 7
_SECONDS_BETWEEN_TRIES = 0.3

_thread_state = threading.local()
_last_served: dict[str, list[Url]] = {}  # By server: two addresses, so that one is always another.


class _Reply(NamedTuple):
    """A server's answer, when its request started, and whether it is taken for throttling."""

    answer: Any
    started: float
    is_throttled: bool


def remember_served(url: Url) -> None:
    """Notes an address that its server has served, to this process or another of the build."""
    server = pacing.server_name(url)
    others = [other for other in _last_served.get(server, ()) if other != url]
    _last_served[server] = [url, *others[:1]]


def get(url: Url, byte_range: str | None) -> Any:
    """Returns the first response that is not throttled, with its body unread. It may be an error.

    Raises:
      DataError: The throttling outlasted our patience, or `PREP_ATTEMPTS`.
    """
    began, attempts, wait = time.time(), 0, pacing.FIRST_PAUSE_SECONDS
    while True:
        reply = _attempt(url, byte_range)
        answer = reply.answer
        if not reply.is_throttled:
            return answer
        answer.close()
        asked = seconds_asked(answer.headers.get("Retry-After", ""))
        pause = pacing.note_throttled(url, reply.started, asked)
        attempts += 1
        if time.time() - began > _PATIENCE_SECONDS or attempts >= attempts_if_set():
            pacing.note_given_up(url)
            raise DataError(
                f"{url}: gave up after {attempts} attempts in {(time.time() - began) / 60:.0f} "
                f"minutes (HTTP {answer.status_code}). The server is overloaded or limits our "
                "requests, or our access has ended. Run the same command later to resume, perhaps "
                "with a lower PREP_REQUEST_RATE."
            )
        if max(pause, wait) >= pacing.MIN_REPORTED_WAIT_SECONDS:
            logging.getLogger("prep").warning(
                "%s: the server is throttling (HTTP %d). Waiting %.0f s.",
                *(url, answer.status_code, max(pause, wait)),
            )
        time.sleep(
            wait
        )  # This request's own backoff, in case the server refuses only this request.
        wait = min(2 * wait, pacing.MAX_PAUSE_SECONDS)


def _attempt(url: Url, byte_range: str | None) -> _Reply:
    """Sends the request. After status 403, it sends more to tell throttling from a refusal."""
    reply = _send(url, byte_range)
    answer = reply.answer
    if answer.status_code != HTTPStatus.FORBIDDEN:
        return reply
    if url.query and _BAD_SIGNATURE.search(answer.raw.read(_EXPLANATION_BYTES)):
        return reply
    served = _last_served.get(pacing.server_name(url))
    if not served:  # An earlier run may have been throttled, though with another password.
        return reply._replace(is_throttled=not url.has_secret and pacing.is_throttling(url))
    other = next((other for other in served if other != url), None)
    if other is None or seconds_asked(answer.headers.get("Retry-After", "")):
        return reply._replace(is_throttled=True)
    return _confirm_refusal(other, reply, url, byte_range)


def _confirm_refusal(other: Url, refused: _Reply, url: Url, byte_range: str | None) -> _Reply:
    """Tells a refusal from throttling, by also asking for an address that was served before.

    A refusal is final if the server keeps to it, while it keeps serving the `other` address.
    """
    reply = refused
    for _ in range(_ROUNDS_TO_PROVE_A_REFUSAL):
        control = _send(other, "bytes=0-0")
        control.answer.close()
        if control.is_throttled or control.answer.status_code == HTTPStatus.FORBIDDEN:
            reply.answer.close()
            return control._replace(is_throttled=True)
        for _ in range(random.randint(2, 3)):  # So as not to keep step with "every third request".
            reply.answer.close()
            time.sleep(_SECONDS_BETWEEN_TRIES)
            reply = _send(url, byte_range)
            if reply.answer.status_code != HTTPStatus.FORBIDDEN:
                return reply
    return reply


def _send(url: Url, byte_range: str | None) -> _Reply:
    import requests

    if getattr(_thread_state, "process", None) != os.getpid():
        _thread_state.process, _thread_state.session = os.getpid(), requests.Session()
    started = pacing.wait_for_turn(url)
    answer = _thread_state.session.get(
        url.full,
        headers={"Accept-Encoding": "identity", "User-Agent": "pretrain-prep", "Range": byte_range},
        stream=True,
        timeout=timeout_seconds(),
        verify=os.environ.get("SSL_CERT_FILE") or True,
    )
    if answer.ok:
        pacing.note_served(url, started)
        remember_served(url)
    return _Reply(answer, started, answer.status_code in _THROTTLING)
