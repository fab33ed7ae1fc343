"""Google Cloud Storage through gcsfs, as a `Backend`. Objects are written whole."""

import base64
import contextlib
import functools
import logging
import os
import re
import tempfile
from collections.abc import Iterator
from typing import Any, BinaryIO

from prep.errors import DataError, UsageError
from prep.storage.entry import WILDCARD, Entry, OnSkip, crc32c, crc32c_of
from prep.storage.ranges import open_ranges
from prep.storage.retry import TransientError, retrying, timeout_seconds

_UPLOAD_CHUNK_BYTES = 8 << 20
_UPLOADS = "../../upload/storage/v1/b/{}/o"  # From the client's base, /storage/v1/.
_ARRIVED_DAMAGED = "the upload arrived damaged"


def prepare_environment() -> None:
    """With an emulator there is no cloud to ask for credentials, so keep clients from asking."""
    if not os.environ.get("STORAGE_EMULATOR_HOST"):
        return
    os.environ.setdefault("NO_GCE_CHECK", "true")
    os.environ.setdefault("GCSFS_EXPERIMENTAL_ZB_HNS_SUPPORT", "false")
    import fsspec.config

    for protocol in ("gs", "gcs"):
        fsspec.config.conf.setdefault(protocol, {}).setdefault("token", "anon")


@functools.cache
def _client(emulator: str | None, timeout: float, process: int) -> Any:
    """One for each endpoint, which gcsfs reads from the environment itself, and for each fork."""
    prepare_environment()
    import gcsfs.core  # The package's default class also uses gRPC, which a fork breaks.

    logging.getLogger("gcsfs").addHandler(logging.NullHandler())  # It logs what it also raises.
    return gcsfs.core.GCSFileSystem(
        use_listings_cache=False, requests_timeout=timeout, skip_instance_cache=True
    )


def _call_once(subject: str, method: str, *arguments: Any, **options: Any) -> Any:
    """Calls a method of the client, and turns its errors into ours."""
    from gcsfs.retry import is_retriable

    timeout = timeout_seconds()
    try:
        client = _client(os.environ.get("STORAGE_EMULATOR_HOST"), timeout, os.getpid())
        return getattr(client, method)(*arguments, **options)
    except (FileNotFoundError, FileExistsError):
        raise
    except Exception as error:
        if is_retriable(error) or isinstance(error, TimeoutError | ConnectionError):
            raise TransientError(error) from error
        if "CRC32C" in str(error):
            raise TransientError(_ARRIVED_DAMAGED) from error
        raise DataError(
            f"{subject}: {' '.join(str(error).split())}. Check the bucket's name and your access "
            "to it; `gcloud auth application-default login` sets up credentials."
        ) from error


def _call(method: str, path: str, *arguments: Any, **options: Any) -> Any:
    return retrying(path, lambda: _call_once(path, method, path, *arguments, **options))


def _entry(path: str, info: dict[str, Any]) -> Entry:
    checksum = info.get("etag")
    if info.get("crc32c"):
        checksum = base64.b64decode(info["crc32c"]).hex()
    return Entry(path, int(info["size"]), checksum, int(info.get("generation") or 0))


def stat(path: str) -> Entry | None:
    try:
        info = _call("info", path)
    except FileNotFoundError:
        return None
    is_file = info["type"] == "file" and not info["name"].endswith("/")
    return _entry(f"gs://{info['name']}", info) if is_file else None


def _objects(prefix: str, recursive: bool) -> Iterator[Entry]:
    """Those whose paths start so, a page at a time. The client's own listings hold them all."""
    bucket, _, start = prefix.removeprefix("gs://").partition("/")
    query = {"prefix": start, "delimiter": None if recursive else "/"}

    def request() -> Any:
        return _call_once(prefix, "call", "GET", "b/{}/o", bucket, json_out=True, **query)

    while True:
        try:
            page = retrying(prefix, request)
        except FileNotFoundError:
            return
        for info in page.get("items", []):
            if not info["name"].endswith("/"):  # An empty object that stands for a folder.
                yield _entry(f"gs://{bucket}/{info['name']}", info)
        query["pageToken"] = page.get("nextPageToken")
        if not query["pageToken"]:
            return


def listing(folder: str) -> Iterator[Entry]:
    return _objects(f"{folder}/", recursive=False)


def walk(folder: str, on_skip: OnSkip) -> Iterator[Entry]:
    return _objects(f"{folder}/", recursive=True)


def glob(pattern: str, on_skip: OnSkip) -> Iterator[Entry]:
    from fsspec.utils import glob_translate

    prefix = WILDCARD.split(pattern)[0]
    rest = pattern.removeprefix(prefix)
    if "/" not in prefix.removeprefix("gs://"):
        raise UsageError(f"{pattern}: name the bucket in full.")
    try:
        matcher = re.compile(glob_translate(pattern))
    except ValueError:
        raise UsageError(f"{pattern}: ** must stand alone between slashes.") from None
    candidates = _objects(prefix, recursive="/" in rest or "**" in rest)
    return (entry for entry in candidates if matcher.match(entry.path))


def read(path: str, start: int | None, end: int | None) -> bytes:
    return _call("cat_file", path, start=start, end=end)


def open_file(entry: Entry) -> BinaryIO:
    return open_ranges(entry, read)


def _put(path: str, data: bytes, **preconditions: int) -> None:
    """Sends the checksum too, so that damage on the way is refused and replaces nothing.

    The client's own `pipe_file` compares only afterwards, when a lock's list would be lost.
    """
    bucket, _, name = path.removeprefix("gs://").partition("/")
    checksum = crc32c_of(data)
    headers = {
        "Content-Type": "application/octet-stream",
        "X-Goog-Hash": f"crc32c={base64.b64encode(bytes.fromhex(checksum)).decode()}",
    }
    options = {
        "uploadType": "media",
        "name": name,
        "headers": headers,
        "data": data,
        **preconditions,
    }

    def attempt() -> None:
        info = _call_once(path, "call", "POST", _UPLOADS, bucket, json_out=True, **options)
        if _entry(path, info).checksum != checksum:
            raise TransientError(_ARRIVED_DAMAGED)

    try:
        retrying(path, attempt)
    except FileNotFoundError:
        raise DataError(f"{path}: no such bucket. Check its name, or create it first.") from None


def write(path: str, data: bytes) -> None:
    _put(path, data)


def create(path: str, data: bytes) -> None:
    _put(path, data, ifGenerationMatch=0)


@contextlib.contextmanager
def staging(path: str) -> Iterator[str]:
    with tempfile.TemporaryDirectory(prefix="prep-") as folder:
        temporary = f"{folder}/upload"
        yield temporary
        upload(temporary, path)


def upload(local_path: str, path: str) -> None:
    """Uploads a file, again if need be, until the object's checksum is the file's."""
    expected = crc32c(local_path)

    def attempt() -> None:
        _call_once(path, "put_file", local_path, path, chunksize=_UPLOAD_CHUNK_BYTES)
        stored = stat(path)
        if stored is None or stored.checksum != expected:
            remove(path)
            raise TransientError(_ARRIVED_DAMAGED)

    retrying(path, attempt)


def rename(path: str, new_path: str) -> None:
    """The service copies the object, so its bytes do not pass through here."""
    _call("cp_file", path, new_path)
    remove(path)


def remove(path: str) -> None:
    with contextlib.suppress(FileNotFoundError):
        _call("rm_file", path)
