"""The gcsfs client, set up so that one layer retries, and with its errors turned into ours."""

import functools
import io
import logging
import os
from typing import Any

from prep.errors import DataError
from prep.storage.buckets import ARRIVED_DAMAGED
from prep.storage.login import Connection, Login, Refused
from prep.storage.retry import TransientError, timeout_seconds
from prep.storage.stalls import unless_stalled

_TIMEOUTS_PER_TRANSFER = 30  # A steady transfer of a few megabytes may last this many timeouts.
CONTENT_TYPE = "application/octet-stream"


def prepare_environment() -> None:
    """Keeps the clients from looking for cloud credentials if an emulator is in use."""
    if not os.environ.get("STORAGE_EMULATOR_HOST"):
        return
    os.environ.setdefault("NO_GCE_CHECK", "true")
    os.environ.setdefault("GCSFS_EXPERIMENTAL_ZB_HNS_SUPPORT", "false")
    import fsspec.config

    for protocol in ("gs", "gcs"):
        fsspec.config.conf.setdefault(protocol, {}).setdefault("token", "anon")


def project_to_bill() -> str | None:
    """Returns the project that pays for requester-pays buckets, if one is set.

    fsspec reads this variable only once, and a Beam worker is told it later.
    """
    return os.environ.get("FSSPEC_GS_REQUESTER_PAYS") or None


def _asks_metadata_service() -> bool:
    return os.environ.get("NO_GCE_CHECK") != "true"


@functools.cache
def _login(emulator: str | None, billed: str | None, timeout: float, process: int) -> Login:
    """Returns the cached `Login` for these settings and this process.

    `emulator` and `process` only key the cache: gcsfs reads its endpoint from the environment
    itself, and each fork needs a client of its own.
    """
    return Login(lambda is_patient: _connect(billed, timeout))  # Every look-up is patient.


def _connect(billed: str | None, timeout: float) -> Connection:
    prepare_environment()
    import aiohttp
    from fsspec.asyn import sync
    from gcsfs import core  # The package's default client also uses gRPC, which forks break.

    request_once = core.GCSFileSystem._request.__wrapped__  # Without its own six attempts.

    class Client(core.GCSFileSystem):
        async def _request(self, *arguments: Any, data: Any = None, **options: Any) -> Any:
            if data is None:
                return await request_once(self, *arguments, **options)
            body = data if isinstance(data, io.BytesIO) else io.BytesIO(data)
            request = request_once(self, *arguments, data=body, **options)
            return await unless_stalled(request, body, timeout)

        def start_upload(self, bucket: str, name: str) -> str:
            """Returns the address to send the chunks to."""
            return sync(self.loop, core.initiate_upload, self, bucket, name, CONTENT_TYPE)

        def send_chunk(self, address: str, data: bytes, offset: int, size: int) -> None:
            sync(self.loop, core.upload_chunk, self, address, data, offset, size, CONTENT_TYPE)

    logging.getLogger("gcsfs").addHandler(logging.NullHandler())  # It logs what it also raises.
    client = Client(
        **({"requester_pays": billed} if billed else {}),
        use_listings_cache=False,
        skip_instance_cache=True,
        requests_timeout=aiohttp.ClientTimeout(
            total=_TIMEOUTS_PER_TRANSFER * timeout, sock_connect=timeout, sock_read=timeout
        ),
        # An object with `Content-Encoding: gzip` has ranges and a checksum only as it is stored.
        session_kwargs={"auto_decompress": False, "headers": {"Accept-Encoding": "identity"}},
    )
    fell_back = client.credentials.token is None and client.credentials.credentials is None
    return Connection(client, fell_back and _asks_metadata_service())


def call_once(subject: str, method: str, *arguments: Any, **options: Any) -> Any:
    """Calls a method of the client.

    Raises:
      FileNotFoundError: There is no such object or bucket.
      FileExistsError: A precondition failed.
      TransientError: The request is worth another attempt.
      DataError: The request failed for good.
    """
    emulator = os.environ.get("STORAGE_EMULATOR_HOST")
    return _login(emulator, project_to_bill(), timeout_seconds(), os.getpid()).call(
        lambda client: getattr(client, method)(*arguments, **options),
        lambda error, client: _translate_error(subject, error),
    )


def _translate_error(subject: str, error: Exception) -> Exception:
    """Returns our error for one that the client raised."""
    from gcsfs.retry import is_retriable
    from google.auth.exceptions import TransportError

    if isinstance(error, FileNotFoundError | FileExistsError):
        return error
    cause = " ".join(str(error).split())
    is_unauthorised = getattr(error, "code", None) in (401, "401")
    refresh_error = error.__cause__
    if getattr(refresh_error, "retryable", False) or (
        is_unauthorised and isinstance(getattr(refresh_error, "__cause__", None), TransportError)
    ):
        return TransientError(refresh_error)  # The service of tokens was down, or did not answer.
    if is_unauthorised:
        return Refused(
            f"{subject}: the credentials are missing, expired or revoked ({cause}). Run "
            "`gcloud auth application-default login`."
        )
    if is_retriable(error) or isinstance(error, TimeoutError | ConnectionError | TransportError):
        return TransientError(error)
    if "CRC32C" in cause:
        return TransientError(ARRIVED_DAMAGED)
    if "requester pays" in cause.lower():
        return DataError(f"{subject}: {cause} Set FSSPEC_GS_REQUESTER_PAYS to a project to bill.")
    return Refused(
        f"{subject}: {cause}. Check the bucket's name and your access: reading needs "
        "roles/storage.objectViewer, and writing roles/storage.objectUser. "
        "`gcloud auth application-default login` sets up credentials."
    )
