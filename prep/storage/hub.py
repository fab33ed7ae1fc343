"""The Hugging Face Hub: calls with retries and plain errors, and reads of its files.

`huggingface_hub` finds the endpoint and the credentials. The token goes to that endpoint alone.
"""

import contextlib
import errno
import functools
import re
from collections.abc import Callable, Iterable
from http import HTTPStatus
from typing import Any, BinaryIO, NamedTuple, TypeVar
from urllib.parse import urljoin, urlsplit

from prep.display import printable
from prep.errors import DataError, PrepError, UsageError
from prep.storage.entry import Entry
from prep.storage.ranges import open_ranges
from prep.storage.retry import (
    TransientError,
    is_transient,
    retrying,
    seconds_asked,
    timeout_seconds,
)

T = TypeVar("T")

_ADDRESS = re.compile(
    r"hf://datasets/(?P<repo>[\w.-]+/[\w.-]+)"
    r"(?:@(?P<revision>refs/(?:convert|pr)/[^/]+|[^/]+))?(?:/(?P<path>.+))?"
)
_RESET = re.compile(r"\bt=(\d+)")  # In `RateLimit: "resolvers";r=0;t=55`.
_KEPT_LOCATIONS = 256
_MAX_MESSAGE_CHARACTERS = 500
_MAX_REDIRECTS = 5
_QUICK_SECONDS = 3
# The Hub answers "not found" for a private repository too.
_DENIED_STATUSES = (HTTPStatus.UNAUTHORIZED, HTTPStatus.FORBIDDEN, HTTPStatus.NOT_FOUND)


class Address(NamedTuple):
    """The parts of an hf:// address."""

    repo: str
    revision: str | None
    path: str


def parse(address: str) -> Address:
    """Splits an address: 'hf://datasets/a/b@v1/c.csv' -> ('a/b', 'v1', 'c.csv')."""
    match = _ADDRESS.fullmatch(address)
    if not match:
        raise UsageError(f"{address}: write a Hub dataset as hf://datasets/ORG/NAME[@REVISION].")
    return Address(match["repo"], match["revision"], match["path"] or "")


def _give_a_timeout(request: Any) -> None:
    """Gives a request our timeout wherever it has none.

    The client's API calls have no timeout, and most take no argument for one.
    """
    limits = request.extensions.get("timeout", {})
    request.extensions["timeout"] = {
        name: seconds or timeout_seconds() for name, seconds in limits.items()
    }


def _with_timeouts(session: Any) -> Any:
    if _give_a_timeout not in session.event_hooks["request"]:
        session.event_hooks["request"].append(_give_a_timeout)
    return session


@functools.cache
def _give_later_sessions_timeouts() -> None:
    """Makes every session that the client creates from now on use our timeout.

    After a failed connection, the client makes a new session in the middle of an upload. Its public
    way to set a factory would discard the user's factory, which may name a proxy.
    """
    from huggingface_hub.utils import _http

    new_session = _http._GLOBAL_CLIENT_FACTORY
    _http._GLOBAL_CLIENT_FACTORY = lambda: _with_timeouts(new_session())


def api() -> Any:
    """Returns an `HfApi` whose requests have timeouts."""
    from huggingface_hub import HfApi, get_session

    _give_later_sessions_timeouts()
    _with_timeouts(get_session())
    return HfApi()


def call(subject: str, request: Callable[[], T]) -> T:
    """Makes a request of the Hub, with retries.

    Raises:
      FileNotFoundError: The repository lacks the file.
      DataError: The Hub refused, or could not be reached. The message starts with `subject`.
    """

    def attempt() -> T:
        try:
            return request()
        except (TransientError, PrepError):
            raise
        except Exception as error:
            translated = _translate_error(subject, error)
            if translated is None:
                raise
            raise translated from None

    return retrying(subject, attempt)


def _translate_error(subject: str, error: BaseException) -> Exception | None:
    """Returns our error for the client's, or None if it is not about the Hub or the network."""
    response = getattr(error, "response", None)
    if response is not None:
        return _error_for_response(subject, response)
    # By name, because the client's releases use different HTTP libraries.
    kinds = {kind.__name__ for kind in type(error).__mro__}
    if kinds & {"OfflineModeIsEnabled", "HFValidationError"}:
        return DataError(f"{subject}: {error}")
    if kinds & {"RequestError", "ConnectionError", "TimeoutError"}:
        return TransientError(error)
    if error.__cause__:
        return _translate_error(subject, error.__cause__)
    return None


def _error_for_response(subject: str, response: Any) -> Exception:
    status = response.status_code
    code = response.headers.get("X-Error-Code")
    if is_transient(status):
        reset = _RESET.search(response.headers.get("RateLimit", ""))
        if reset and status == HTTPStatus.TOO_MANY_REQUESTS:
            return TransientError("the Hub's rate limit is reached", int(reset[1]) + 1)
        asked = seconds_asked(response.headers.get("Retry-After", ""))
        return TransientError(f"HTTP {status}", asked)
    if code == "EntryNotFound":
        return FileNotFoundError(errno.ENOENT, "Not in the repository", subject)
    if code == "RevisionNotFound":
        return DataError(f"{subject}: no such revision. Name a branch, a tag or a commit.")
    answer = f"HTTP {status}{_error_message(response)}"
    if status in _DENIED_STATUSES:
        return DataError(
            f"{subject}: the Hub refused ({answer}). Unless that says why, check the name. If it "
            "is private or gated, accept its terms on the Hub, then log in with `hf auth login` "
            "or set HF_TOKEN; to publish, use a token that may write."
        )
    return DataError(f"{subject}: the Hub refused ({answer}). Mend that, and try again.")


def _error_message(response: Any) -> str:
    """Returns ': ' and the Hub's explanation, such as that a quota is full, or else ''."""
    message = response.headers.get("X-Error-Message")
    with contextlib.suppress(ValueError, KeyError, AttributeError, RuntimeError):
        saved = response.json()
        message = message or saved.get("message") or saved["error"]
    return f": {printable(str(message)[:_MAX_MESSAGE_CHARACTERS])}" if message else ""


@functools.lru_cache(maxsize=_KEPT_LOCATIONS)
def _signed_url(url: str) -> str | None:
    """Returns the signed address on another host that a large file redirects to, if any.

    The Hub limits requests for such an address, but not requests to it.
    """
    from huggingface_hub import get_session
    from huggingface_hub.utils import build_hf_headers, hf_raise_for_status

    for _ in range(_MAX_REDIRECTS):  # A repository that was renamed leads to its new name first.
        response = get_session().head(
            url, headers=build_hf_headers(), follow_redirects=False, timeout=timeout_seconds()
        )
        if "Location" not in response.headers:
            hf_raise_for_status(response)
            break
        location = urljoin(url, response.headers["Location"])
        if urlsplit(location)[:2] != urlsplit(url)[:2]:
            return location
        url = location
    return None


def read(path: str, start: int | None, end: int | None) -> bytes:
    """Returns a file of a Hub dataset, or its bytes [start, end)."""
    import huggingface_hub
    from huggingface_hub.utils import build_hf_headers, hf_raise_for_status

    address = parse(path)
    url = huggingface_hub.hf_hub_url(
        address.repo, address.path, repo_type="dataset", revision=address.revision
    )
    headers = {"Accept-Encoding": "identity"}
    expected_size = None
    if start is not None and end is not None:
        headers["Range"] = f"bytes={start}-{end - 1}"
        expected_size = end - start

    def request() -> bytes:
        signed_url = _signed_url(url) if expected_size and address.revision else None
        response = huggingface_hub.get_session().get(
            signed_url or url,
            headers=headers if signed_url else build_hf_headers() | headers,
            follow_redirects=True,
            timeout=timeout_seconds(),
        )
        if signed_url and response.status_code in _DENIED_STATUSES:
            _signed_url.cache_clear()
            raise TransientError(f"HTTP {response.status_code} for a signed address", 0)
        hf_raise_for_status(response)
        data = response.content
        if response.status_code != HTTPStatus.PARTIAL_CONTENT:  # The server ignored the range.
            data = data[start:end]
        if expected_size not in (None, len(data)):
            raise TransientError("the body was cut short")
        return data

    return call(path, request)


def open_file(entry: Entry) -> BinaryIO:
    return open_ranges(entry, read)


def _is_unreachable() -> bool:
    """Whether one quick request to the Hub fails. This spares a cached file 30 s of retries."""
    from huggingface_hub import constants, get_session

    try:
        get_session().head(constants.ENDPOINT, timeout=_QUICK_SECONDS)
    except Exception:  # The client's releases use different HTTP libraries.
        return True
    return False


def prefers_cache(repo: str, file_names: Iterable[str], revision: str | None) -> bool:
    """Whether the client's cache has one of a model's files, and the Hub cannot be reached."""
    from huggingface_hub import try_to_load_from_cache

    cached = (try_to_load_from_cache(repo, name, revision=revision) for name in file_names)
    return any(isinstance(path, str) for path in cached) and _is_unreachable()
