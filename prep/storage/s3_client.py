"""The s3fs client, set up so that one layer retries, and with its errors turned into ours."""

import functools
import os
from http import HTTPStatus
from typing import Any

from prep.errors import DataError, UsageError
from prep.storage.buckets import ARRIVED_DAMAGED
from prep.storage.retry import TransientError, is_transient, timeout_seconds

_CONNECTIONS = 32
_YES = ("1", "true", "yes")
_DAMAGE = ("BadDigest", "XAmzContentSHA256Mismatch", "IncompleteBody")
# The first is a race of two conditional writes. A copy can fail with any of them under status 200.
_TRANSIENT = ("ConditionalRequestConflict", "RequestTimeout", "SlowDown", "InternalError")
_BAD_CREDENTIALS = ("ExpiredToken", "InvalidAccessKeyId", "InvalidToken", "SignatureDoesNotMatch")
_HOW_TO_LOG_IN = "Set AWS_PROFILE, or AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY"


@functools.cache
def _client(settings: tuple[tuple[str, str], ...], timeout: float, process: int) -> Any:
    """One for each fork, and for each value of the settings that it reads from the environment."""
    try:
        import botocore.session
        import s3fs
    except ImportError:
        raise UsageError("s3:// needs the extra `s3`: pip install '.[s3]'.") from None

    is_anonymous = os.environ.get("FSSPEC_S3_ANON", "").lower() in _YES
    client = s3fs.S3FileSystem(
        anon=is_anonymous or botocore.session.get_session().get_credentials() is None,
        use_listings_cache=False,
        skip_instance_cache=True,
        config_kwargs={
            "retries": {"total_max_attempts": 1},
            "connect_timeout": timeout,
            "read_timeout": timeout,
            "max_pool_connections": _CONNECTIONS,
            # We send Content-MD5, which every server that speaks S3 knows.
            "request_checksum_calculation": "when_required",
            "response_checksum_validation": "when_required",
        },
    )
    client.retries = 1
    return client


def call_once(subject: str, operation: str, **parameters: Any) -> Any:
    """Calls an operation of S3. An answer's `Body` has been read.

    Raises:
      FileNotFoundError: There is no such object or bucket.
      FileExistsError: A precondition failed.
      TransientError: It is worth another attempt.
      DataError: It is not.
    """
    from fsspec.asyn import sync

    settings = tuple(item for item in os.environ.items() if item[0].startswith(("AWS_", "FSSPEC_")))
    timeout, client = timeout_seconds(), None
    try:
        client = _client(settings, timeout, os.getpid())
        answer = client.call_s3(operation, **parameters)
        if "Body" in answer:
            answer["Body"] = sync(client.loop, _read, answer["Body"])
    except UsageError:
        raise
    except Exception as error:
        raise _translated(subject, error, bool(client and client.anon)) from None
    return answer


async def _read(body: Any) -> bytes:
    async with body:
        return await body.read()


def _translated(subject: str, error: Exception, is_anonymous: bool) -> Exception:
    """S3's own message is left out where it may quote a key."""
    import aiohttp
    from botocore import exceptions

    response = getattr(error.__cause__, "response", None)
    if not isinstance(response, dict):
        lost = exceptions.ConnectionError | exceptions.HTTPClientError | aiohttp.ClientError
        if isinstance(
            error, lost | exceptions.IncompleteReadError | ConnectionError | TimeoutError
        ):
            return TransientError(error)
        return DataError(f"{subject}: {' '.join(str(error).split())}. Check the AWS settings.")
    code, status = response["Error"].get("Code"), response["ResponseMetadata"]["HTTPStatusCode"]
    if status == HTTPStatus.NOT_FOUND:
        return FileNotFoundError(subject)
    if status == HTTPStatus.PRECONDITION_FAILED:
        return FileExistsError(subject)
    if code in _DAMAGE:
        return TransientError(ARRIVED_DAMAGED)
    if status == HTTPStatus.NOT_IMPLEMENTED:
        return DataError(f"{subject}: the server lacks a part of S3, such as conditional writes.")
    if code in _TRANSIENT or is_transient(status):
        return TransientError(f"HTTP {status}, {code}")
    if code in _BAD_CREDENTIALS:
        return DataError(
            f"{subject}: the credentials are wrong or expired ({code}). {_HOW_TO_LOG_IN}."
        )
    advice = f" No credentials are in use. {_HOW_TO_LOG_IN}." if is_anonymous else ""
    return DataError(
        f"{subject}: S3 refused ({code}: {error}). Check the bucket's name and your access: "
        "reading needs s3:GetObject and s3:ListBucket, and writing also s3:PutObject and "
        f"s3:DeleteObject.{advice}"
    )
