"""Google Cloud Storage through gcsfs, as a `Backend`. Objects are written whole."""

import base64
import contextlib
import functools
import gzip
import re
import tempfile
from collections.abc import Callable, Iterable, Iterator
from typing import Any, BinaryIO

from prep import threads
from prep.errors import DataError, UsageError
from prep.storage import gcs_client
from prep.storage.entry import WILDCARD, Entry, OnSkip, changed_meanwhile, crc32c, crc32c_of
from prep.storage.ranges import open_ranges
from prep.storage.retry import TransientError, retrying

_UPLOAD_CHUNK_BYTES = 8 << 20
_CONCURRENT_STATS = 16
_DOWNLOADS = "../../download/storage/v1/b/{}/o/{}"
_UPLOADS = "../../upload/storage/v1/b/{}/o"  # From the client's base, /storage/v1/.


def _call(method: str, path: str, *arguments: Any, **options: Any) -> Any:
    return retrying(path, lambda: gcs_client.call_once(path, method, path, *arguments, **options))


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


def _objects(
    prefix: str, recursive: bool, enters: Callable[[str], object] | None = None
) -> Iterator[Entry]:
    """Those whose paths start so, a page at a time. The client's own listings hold them all.

    If it is not `recursive`, it still walks each subfolder that `enters` is true of.
    """
    bucket, _, start = prefix.removeprefix("gs://").partition("/")
    query = {"prefix": start, "delimiter": None if recursive else "/"}

    def request() -> Any:
        return gcs_client.call_once(prefix, "call", "GET", "b/{}/o", bucket, json_out=True, **query)

    def complete(info: dict[str, Any]) -> Entry | None:
        """Under a customer-managed key, a listing has no checksums."""
        path = f"gs://{bucket}/{info['name']}"
        return _entry(path, info) if "crc32c" in info else stat(path)

    while True:
        try:
            page = retrying(prefix, request)
        except FileNotFoundError:
            return
        # An empty object whose name ends so stands for a folder.
        infos = [info for info in page.get("items", []) if not info["name"].endswith("/")]
        entries: Iterable[Entry | None] = map(complete, infos)
        if not all("crc32c" in info for info in infos):
            entries = threads.ordered_map(complete, infos, _CONCURRENT_STATS, len(infos))
        yield from filter(None, entries)
        folders = (f"gs://{bucket}/{name.removesuffix('/')}" for name in page.get("prefixes", []))
        for folder in filter(enters, folders) if enters else ():
            yield from _objects(f"{folder}/", recursive=True)
        query["pageToken"] = page.get("nextPageToken")
        if not query["pageToken"]:
            return


def listing(folder: str) -> Iterator[Entry]:
    return _objects(f"{folder}/", recursive=False)


def walk(folder: str, on_skip: OnSkip) -> Iterator[Entry]:
    return _objects(f"{folder}/", recursive=True)


def glob(pattern: str, on_skip: OnSkip) -> Iterator[Entry]:
    """A folder that matches stands for its files; after `**`, for those directly in it."""
    from fsspec.utils import glob_translate

    prefix = WILDCARD.split(pattern)[0]
    if "/" not in prefix.removeprefix("gs://"):
        raise UsageError(f"{pattern}: name the bucket in full.")
    inside = f"{pattern}/*" if "**" in pattern else f"{pattern}/**"
    try:
        matcher = re.compile("|".join(map(glob_translate, (pattern, inside))))
    except ValueError:
        raise UsageError(f"{pattern}: ** must stand alone between slashes.") from None
    rest = pattern.removeprefix(prefix)
    candidates = _objects(prefix, recursive="/" in rest or "**" in rest, enters=matcher.match)
    return (entry for entry in candidates if matcher.match(entry.path))


def read(path: str, start: int | None, end: int | None, generation: int | None = None) -> bytes:
    """A range is of the bytes as they are stored. With a `generation`, of no other."""
    bucket, _, name = path.removeprefix("gs://").partition("/")
    headers = {"Accept-Encoding": "gzip"}  # Or the service would decompress, and ignore the range.
    first, is_range = start or 0, start is not None or end is not None
    if is_range:
        headers["Range"] = f"bytes={first}-{'' if end is None else end - 1}"
    options = {"alt": "media", "headers": headers, "ifGenerationMatch": generation}

    def attempt() -> bytes:
        answer, data = gcs_client.call_once(
            path, "call", "GET", _DOWNLOADS, bucket, name, **options
        )
        sent = f"bytes {first}-{first + len(data) - 1}/"
        is_whole = not first and "Content-Range" not in answer and (end is None or len(data) <= end)
        if is_range and not is_whole and not answer.get("Content-Range", "").startswith(sent):
            raise DataError(
                f"{path}: the answer is not the range of bytes that was asked for. Check any "
                "proxy on the way, or copy the file to disk."
            )
        is_encoded = answer.get("Content-Encoding") == "gzip"
        return gzip.decompress(data) if is_encoded and not is_range else data

    try:
        return retrying(path, attempt)
    except FileExistsError:
        raise changed_meanwhile(path) from None


def open_file(entry: Entry) -> BinaryIO:
    return open_ranges(entry, functools.partial(read, generation=entry.version or None))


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
        info = gcs_client.call_once(
            path, "call", "POST", _UPLOADS, bucket, json_out=True, **options
        )
        if _entry(path, info).checksum != checksum:
            raise TransientError(gcs_client.ARRIVED_DAMAGED)

    try:
        retrying(path, attempt)
    except FileNotFoundError:
        raise DataError(f"{path}: no such bucket. Check its name, or create it first.") from None


def write(path: str, data: bytes) -> None:
    _put(path, data)


def create(path: str, data: bytes) -> None:
    _put(path, data, ifGenerationMatch=0)


def replace(entry: Entry, data: bytes) -> None:
    _put(entry.path, data, ifGenerationMatch=entry.version)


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
        gcs_client.call_once(path, "put_file", local_path, path, chunksize=_UPLOAD_CHUNK_BYTES)
        stored = stat(path)
        if stored is None or stored.checksum != expected:
            remove(path)
            raise TransientError(gcs_client.ARRIVED_DAMAGED)

    retrying(path, attempt)


def rename(path: str, new_path: str) -> None:
    """The service copies the object, so its bytes do not pass through here."""
    _call("cp_file", path, new_path)
    remove(path)


def remove(path: str) -> None:
    with contextlib.suppress(FileNotFoundError):
        _call("rm_file", path)
