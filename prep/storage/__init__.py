"""Files by path, wherever they are: on disk, in a bucket or, to read, on the Hub or the web."""

import contextlib
import errno
import hashlib
import os
import shutil
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import BinaryIO, TypeVar

from prep import urls
from prep.storage import gcs, hub, local, s3, threads, web
from prep.storage.backend import Backend
from prep.storage.buckets import Buckets
from prep.storage.entry import WILDCARD, Entry, OnSkip, changed_meanwhile, crc32c_of_file
from prep.storage.read_only import ReadOnly

T = TypeVar("T")
U = TypeVar("U")

_REMOTE_BACKENDS: dict[str, Backend] = {
    "gs://": gcs.CloudStorage(),
    "s3://": s3.S3(),
    "hf://": ReadOnly(hub.open_file, hub.read, "an input or the target of `prep publish`"),
    **dict.fromkeys(urls.SCHEMES, ReadOnly(web.open_file, None, "an input")),
}
_CONCURRENT_REQUESTS = 16
_MAX_STARTED_REQUESTS = 1024
_COPY_BUFFER_BYTES = 8 << 20
_BLOCK_BYTES = 1 << 20


def backend_for(path: str) -> Backend:
    """Returns the back end for a path's scheme. A path with none is local."""
    for scheme, backend in _REMOTE_BACKENDS.items():
        if path.startswith(scheme):
            return backend
    return local


def is_remote(path: str) -> bool:
    return path.startswith(tuple(_REMOTE_BACKENDS))


def is_bucket(path: str) -> bool:
    return isinstance(backend_for(path), Buckets)


def is_open_to_tensorflow(path: str) -> bool:
    """Whether TensorFlow's own readers can open the path."""
    return path.startswith("gs://") or not is_remote(path)


def is_hub_or_tfds(path: str) -> bool:
    """Whether the path is the address of a Hub or TFDS dataset, and not a file or a folder."""
    return path.startswith(("hf://", "tfds://"))


def is_glob(path: str) -> bool:
    return bool(WILDCARD.search(path)) and not urls.is_url(path)


def glob_root(pattern: str) -> str:
    """Returns the folder before the first wildcard: 'data/2024/*/a.txt' -> 'data/2024'."""
    return WILDCARD.split(pattern)[0].rpartition("/")[0]


def absolute(path: str) -> str:
    return path if "://" in path else os.path.abspath(path)


# `Backend` has the contract of each function that only passes its arguments on.


def stat(path: str) -> Entry | None:
    return backend_for(path).stat(path)


def listing(folder: str) -> Iterator[Entry]:
    return backend_for(folder).listing(folder)


def _ignore(path: str, reason: str) -> None:
    """The default `on_skip`, for callers that need not know what was skipped."""


def walk(folder: str, on_skip: OnSkip = _ignore) -> Iterator[Entry]:
    return backend_for(folder).walk(folder, on_skip)


def real_path(path: str) -> str:
    """Returns the path with links and `..` resolved, even through folders that do not exist yet."""
    return path if "://" in path else os.path.realpath(path)


def files_by_name(folder: str) -> dict[str, Entry]:
    """Returns the files directly in a folder, by name."""
    return {os.path.basename(entry.path): entry for entry in listing(folder)}


def glob(pattern: str, on_skip: OnSkip = _ignore) -> Iterator[Entry]:
    return backend_for(pattern).glob(pattern, on_skip)


def known_checksum(entry: Entry) -> str | None:
    """Returns the checksum that the service keeps, if any. It costs at most one request."""
    backend = backend_for(entry.path)
    return backend.known_checksum(entry) if isinstance(backend, Buckets) else entry.checksum


def checksum(entry: Entry) -> str:
    """Returns the checksum that the service keeps, or else reads the file for its CRC32C."""
    if known := known_checksum(entry):
        return known
    with open_file(entry) as file:
        return crc32c_of_file(file, _COPY_BUFFER_BYTES if is_remote(entry.path) else _BLOCK_BYTES)


def content_id(entry: Entry) -> str | None:
    """Returns an id that changes with a remote file's content, or None for a local file.

    It is made from the listing alone. Two files may share a version, as two on the web with the
    same date do, so the address is part of the id.
    """
    if entry.checksum or not is_remote(entry.path):
        return entry.checksum
    query = entry.path.query if isinstance(entry.path, urls.Url) else ""
    named = f"{entry.path}?{query} {entry.version}".encode(errors="surrogatepass")
    return hashlib.sha256(named).hexdigest()[:32]


def require_unchanged(entry: Entry) -> None:
    """Raises if a file was written since it was listed.

    A pinned file on the Hub cannot change, and a file on the web is checked by each read.
    """
    if not isinstance(backend_for(entry.path), ReadOnly) and stat(entry.path) != entry:
        raise changed_meanwhile(entry.path)


def read(path: str, start: int | None = None, end: int | None = None) -> bytes:
    if start is not None and start == end:  # HTTP has no empty range.
        return b""
    return backend_for(path).read(path, start, end)


def open_file(entry: Entry) -> BinaryIO:
    return backend_for(entry.path).open_file(entry)


def write(path: str, data: bytes) -> None:
    backend_for(path).write(path, data)


def create(path: str, data: bytes) -> None:
    backend_for(path).create(path, data)


def replace(entry: Entry, data: bytes) -> None:
    backend_for(entry.path).replace(entry, data)


def staging(path: str) -> contextlib.AbstractContextManager[str]:
    return backend_for(path).staging(path)


@contextlib.contextmanager
def writing(path: str) -> Iterator[BinaryIO]:
    """Yields a file to write to. It becomes `path` only if the block ends without an error."""
    with staging(path) as temporary, open(temporary, "wb") as file:
        yield file


def copy(source: Entry, path: str) -> None:
    """Copies a file to `path`, within a back end or between two."""
    if not is_remote(source.path):
        backend_for(path).upload(source.path, path)
        return
    with open_file(source) as reader, writing(path) as writer:
        shutil.copyfileobj(reader, writer, _COPY_BUFFER_BYTES)


def move(path: str, new_path: str) -> None:
    """Renames a file. A local one that cannot be renamed is copied, and then removed."""
    if backend_for(path) is backend_for(new_path):
        try:
            backend_for(path).rename(path, new_path)
            return
        except OSError as error:
            if error.errno != errno.EXDEV:
                raise
    backend_for(new_path).upload(path, new_path)
    local.remove(path)


def remove(paths: Sequence[str]) -> None:
    def remove_one(path: str) -> None:
        backend_for(path).remove(path)

    list(parallel_map(remove_one, paths, parallel=any(map(is_remote, paths))))


def remove_tree(folder: str) -> None:
    if not is_remote(folder):
        shutil.rmtree(folder, ignore_errors=True)
        return
    for _ in parallel_map(backend_for(folder).remove, (entry.path for entry in walk(folder))):
        pass
    discard_unfinished(folder)


def discard_unfinished(folder: str) -> None:
    """Discards the parts that interrupted uploads left below one of our folders."""
    if isinstance(backend := backend_for(folder), Buckets):
        backend.discard_unfinished(folder)


def parallel_map(
    request: Callable[[T], U], items: Iterable[T], parallel: bool = True
) -> Iterator[U]:
    """Maps `request` over `items` in threads, in order. It is for calls that mostly wait."""
    if not parallel:
        return map(request, items)
    return threads.ordered_map(request, items, _CONCURRENT_REQUESTS, _MAX_STARTED_REQUESTS)
