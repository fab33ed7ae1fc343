"""The Hugging Face Hub: calls with retries and plain errors, and reads by range.

`huggingface_hub` finds the endpoint and the credentials. The token never passes through here.
"""

import re
from collections.abc import Callable
from typing import Any, TypeVar

from prep.errors import DataError, UsageError
from prep.storage.retry import PassingFault, retrying, stall_seconds

T = TypeVar("T")

_ADDRESS = re.compile(
    r"hf://datasets/(?P<repo>[\w.-]+/[\w.-]+)"
    r"(?:@(?P<revision>refs/(?:convert|pr)/[^/]+|[^/]+))?(?:/(?P<path>.+))?"
)


def parse(address: str) -> tuple[str, str | None, str]:
    """'hf://datasets/a/b@v1/c.csv' -> ('a/b', 'v1', 'c.csv')."""
    match = _ADDRESS.fullmatch(address)
    if not match:
        raise UsageError(f"{address}: write a Hub dataset as hf://datasets/ORG/NAME[@REVISION].")
    return match["repo"], match["revision"], match["path"] or ""


def call(subject: str, request: Callable[[], T]) -> T:
    """Makes a request of the Hub. Raises `FileNotFoundError` for a file that a repository lacks."""
    return retrying(subject, lambda: _translated(subject, request))


def _translated(subject: str, request: Callable[[], T]) -> T:
    try:
        return request()
    except (PassingFault, DataError, UsageError):
        raise
    except Exception as error:
        failure = _explain(subject, error)
        if failure is None:
            raise
        raise failure from None


def _explain(subject: str, error: BaseException) -> Exception | None:
    response = getattr(error, "response", None)
    if response is None:
        kinds = {kind.__name__ for kind in type(error).__mro__}
        if kinds & {"OfflineModeIsEnabled", "HFValidationError"}:
            return DataError(f"{subject}: {error}")
        if kinds & {"RequestError", "ConnectionError", "TimeoutError"}:
            return PassingFault(error)
        return _explain(subject, error.__cause__) if error.__cause__ else None
    status, code = response.status_code, response.headers.get("X-Error-Code")
    if status in (408, 429) or status >= 500:
        wait = response.headers.get("Retry-After", "")
        return PassingFault(f"HTTP {status}", int(wait) if wait.isdigit() else None)
    if code == "EntryNotFound":
        return FileNotFoundError(2, "Not in the repository", subject)
    if code == "RevisionNotFound":
        return DataError(f"{subject}: no such revision. Name a branch, a tag or a commit.")
    if status in (401, 403, 404):
        return DataError(
            f"{subject}: the Hub refused access (HTTP {status}). Check the name. If it is private "
            "or gated, accept its terms on the Hub, then log in with `hf auth login` or set "
            "HF_TOKEN; to publish, use a token that may write."
        )
    return DataError(f"{subject}: the Hub answered HTTP {status}. Check the name and try again.")


def api() -> Any:
    from huggingface_hub import HfApi

    return HfApi()


def read(address: str, start: int | None = None, end: int | None = None) -> bytes:
    import huggingface_hub as client
    from huggingface_hub.utils import build_hf_headers, hf_raise_for_status

    repo, revision, path = parse(address)
    url = client.hf_hub_url(repo, path, repo_type="dataset", revision=revision)
    headers = build_hf_headers() | {"Accept-Encoding": "identity"}
    if start is not None and end is not None:
        headers["Range"] = f"bytes={start}-{end - 1}"

    def request() -> bytes:
        response = client.get_session().get(
            url, headers=headers, follow_redirects=True, timeout=stall_seconds()
        )
        hf_raise_for_status(response)
        data = response.content if response.status_code == 206 else response.content[start:end]
        if start is not None and end is not None and len(data) != end - start:
            raise PassingFault("the body was cut short")
        return data

    return call(address, request)
