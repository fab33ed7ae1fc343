"""The gcsfs client, set up so that one layer retries, and with its errors turned into ours."""

import functools
import logging
import os
from typing import Any

from prep.errors import DataError
from prep.storage.buckets import ARRIVED_DAMAGED
from prep.storage.retry import TransientError, timeout_seconds

_TIMEOUTS_PER_TRANSFER = 30  # A steady transfer of a few megabytes may take so much longer.


def prepare_environment() -> None:
    """With an emulator there is no cloud to ask for credentials, so keep clients from asking."""
    if not os.environ.get("STORAGE_EMULATOR_HOST"):
        return
    os.environ.setdefault("NO_GCE_CHECK", "true")
    os.environ.setdefault("GCSFS_EXPERIMENTAL_ZB_HNS_SUPPORT", "false")
    import fsspec.config

    for protocol in ("gs", "gcs"):
        fsspec.config.conf.setdefault(protocol, {}).setdefault("token", "anon")


def project_to_bill() -> str | None:
    """fsspec reads this variable only once, and a Beam worker is told it later."""
    return os.environ.get("FSSPEC_GS_REQUESTER_PAYS") or None


@functools.cache
def _client(emulator: str | None, billed: str | None, timeout: float, process: int) -> Any:
    """One for each endpoint, which gcsfs reads from the environment itself, and for each fork."""
    prepare_environment()
    import aiohttp
    from gcsfs.core import GCSFileSystem  # The package's default also uses gRPC, which forks break.

    class Client(GCSFileSystem):
        _request = GCSFileSystem._request.__wrapped__  # Without its own six attempts.

    logging.getLogger("gcsfs").addHandler(logging.NullHandler())  # It logs what it also raises.
    return Client(
        **({"requester_pays": billed} if billed else {}),
        use_listings_cache=False,
        skip_instance_cache=True,
        requests_timeout=aiohttp.ClientTimeout(
            total=_TIMEOUTS_PER_TRANSFER * timeout, sock_connect=timeout, sock_read=timeout
        ),
        # An object with `Content-Encoding: gzip` has ranges and a checksum only as it is stored.
        session_kwargs={"auto_decompress": False, "headers": {"Accept-Encoding": "identity"}},
    )


def call_once(subject: str, method: str, *arguments: Any, **options: Any) -> Any:
    """Calls a method of the client.

    Raises:
      FileNotFoundError: There is no such object or bucket.
      FileExistsError: A precondition failed.
      TransientError: It is worth another attempt.
      DataError: It is not.
    """
    timeout = timeout_seconds()
    try:
        client = _client(
            os.environ.get("STORAGE_EMULATOR_HOST"), project_to_bill(), timeout, os.getpid()
        )
        return getattr(client, method)(*arguments, **options)
    except (FileNotFoundError, FileExistsError):
        raise
    except Exception as error:
        raise _translated(subject, error) from error


def _translated(subject: str, error: Exception) -> Exception:
    from gcsfs.retry import is_retriable
    from google.auth.exceptions import TransportError

    cause = " ".join(str(error).split())
    is_unauthorised = getattr(error, "code", None) in (401, "401")
    if getattr(error.__cause__, "retryable", False):  # The service of tokens was down.
        return TransientError(error.__cause__)
    if is_unauthorised:
        return DataError(
            f"{subject}: the credentials are missing, expired or revoked ({cause}). Run "
            "`gcloud auth application-default login`."
        )
    if is_retriable(error) or isinstance(error, TimeoutError | ConnectionError | TransportError):
        return TransientError(error)
    if "CRC32C" in cause:
        return TransientError(ARRIVED_DAMAGED)
    if "requester pays" in cause.lower():
        return DataError(f"{subject}: {cause} Set FSSPEC_GS_REQUESTER_PAYS to a project to bill.")
    return DataError(
        f"{subject}: {cause}. Check the bucket's name and your access: reading needs "
        "roles/storage.objectViewer, and writing roles/storage.objectUser. "
        "`gcloud auth application-default login` sets up credentials."
    )
