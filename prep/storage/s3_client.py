"""The s3fs client, set up so that one layer retries, and with its errors turned into ours."""

import functools
import os
from http import HTTPStatus
from typing import Any

from prep.errors import DataError, UsageError
from prep.storage.buckets import ARRIVED_DAMAGED
from prep.storage.login import Connection, Login, Refused
from prep.storage.retry import TransientError, is_transient, timeout_seconds
from prep.storage.stalls import unless_stalled

_CONNECTIONS = 32
_PATIENT_LOOKUP_SECONDS = 4  # For each request to the metadata service. botocore allows 1.
_ROLE_PROVIDERS = ("iam-role", "container-role")  # botocore's names for a machine's credentials.
_YES = ("1", "true", "yes")
_DAMAGE = ("BadDigest", "XAmzContentSHA256Mismatch", "IncompleteBody")
# The first is a race of two conditional writes. A copy can fail with any of them under status 200.
_TRANSIENT = ("ConditionalRequestConflict", "RequestTimeout", "SlowDown", "InternalError")
_BAD_CREDENTIALS = ("ExpiredToken", "InvalidAccessKeyId", "InvalidToken", "SignatureDoesNotMatch")
_HOW_TO_LOG_IN = "Set AWS_PROFILE, or AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY"


def _is_set(variable: str) -> bool:
    return os.environ.get(variable, "").lower() in _YES


@functools.cache
def _login(settings: tuple[tuple[str, str], ...], timeout: float, process: int) -> Login:
    """Returns the cached `Login` for these settings and this process.

    `settings` and `process` only key the cache: the client reads the environment itself, and each
    fork needs a client of its own.
    """
    return Login(functools.partial(_connect, timeout))


def _connect(timeout: float, is_patient: bool) -> Connection:
    try:
        import s3fs
        from aiobotocore.session import AioSession
        from fsspec.asyn import sync
    except ImportError:
        raise UsageError("s3:// needs the extra `s3`: pip install '.[s3]'.") from None

    client = s3fs.S3FileSystem(
        anon=_is_set("FSSPEC_S3_ANON"),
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
    if client.anon or client.key or "aws_access_key_id" in client.client_kwargs:
        return Connection(client, may_have_missed=False)
    # The session keeps what it finds. Left to itself, the client would look again, and might miss.
    session = client.session = AioSession(**client.kwargs)
    if is_patient:
        seconds = session.get_config_variable("metadata_service_timeout")
        session.set_config_variable(
            "metadata_service_timeout", max(seconds, _PATIENT_LOOKUP_SECONDS)
        )
    client.anon = sync(client.loop, session.get_credentials) is None
    return Connection(client, client.anon and not _is_set("AWS_EC2_METADATA_DISABLED"))


def call_once(subject: str, operation: str, **parameters: Any) -> Any:
    """Calls an S3 operation once. A request's `Body` is a file, and a response's is bytes.

    Raises:
      FileNotFoundError: There is no such object or bucket.
      FileExistsError: A precondition failed.
      TransientError: The request is worth another attempt.
      DataError: The request failed for good.
    """
    from fsspec.asyn import sync

    settings = tuple(item for item in os.environ.items() if item[0].startswith(("AWS_", "FSSPEC_")))
    timeout = timeout_seconds()
    return _login(settings, timeout, os.getpid()).call(
        lambda client: sync(client.loop, _send, client, operation, parameters, timeout),
        lambda error, client: _translate_error(subject, error, bool(client and client.anon)),
    )


async def _send(client: Any, operation: str, parameters: dict[str, Any], timeout: float) -> Any:
    request = client._call_s3(operation, **parameters)
    if body := parameters.get("Body"):
        body.seek(0)
        request = unless_stalled(request, body, timeout)
    answer = await request
    if "Body" in answer:
        stream = answer["Body"]
        async with stream:
            answer["Body"] = await stream.read()
    return answer


def _translate_error(subject: str, error: Exception, is_anonymous: bool) -> Exception:
    """Returns our error for the client's. S3's message is left out where it may quote a key."""
    import aiohttp
    from botocore import exceptions

    response = getattr(error.__cause__, "response", None)
    if not isinstance(response, dict):
        lost = exceptions.ConnectionError | exceptions.HTTPClientError | aiohttp.ClientError
        if isinstance(
            error, lost | exceptions.IncompleteReadError | ConnectionError | TimeoutError
        ):
            return TransientError(error)
        if isinstance(error, exceptions.MetadataRetrievalError) or (
            isinstance(error, exceptions.CredentialRetrievalError)
            and error.kwargs.get("provider") in _ROLE_PROVIDERS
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
    return Refused(
        f"{subject}: S3 refused ({code}: {error}). Check the bucket's name and your access: "
        "reading needs s3:GetObject and s3:ListBucket, and writing also s3:PutObject and "
        f"s3:DeleteObject.{advice}"
    )
