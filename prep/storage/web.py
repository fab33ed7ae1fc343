"""Files on a web server, which are only read: as a stream that resumes where it broke off."""

import contextlib
import functools
import os
import re
import shutil
import tempfile
from collections.abc import Iterator
from http import HTTPStatus
from typing import IO, Any, BinaryIO, NamedTuple, cast

import google_crc32c

from prep.errors import DataError
from prep.storage import web_requests
from prep.storage.entry import Entry, changed_meanwhile
from prep.storage.ranges import RemoteFile
from prep.storage.retry import TransientError, is_transient, retrying, seconds_asked
from prep.urls import Url

_HEAD_BYTES = 1024
_READ_BYTES = 256 << 10
_MAX_SKIPPED_BYTES = 1 << 20  # For a longer way ahead, a new request is quicker.
_CONTENT_RANGE = re.compile(r"bytes (\d+)-\d+/(\d+)")
_ANSWERS_TO_A_RANGE = (HTTPStatus.PARTIAL_CONTENT, HTTPStatus.REQUESTED_RANGE_NOT_SATISFIABLE)
_STORED_ENCODINGS = ("identity", "gzip", "x-gzip", "zstd")  # The reader knows these by content.


class Probe(NamedTuple):
    """A file, and what shows whether the server sent some page in its place.

    Attributes:
      entry: Its version is its ETag, or else its date. With neither, it has a checksum.
      head: Its first bytes.
      content_type: The server's `Content-Type`.
      is_encoded: Whether the server says that it compressed them.
      final_name: The last part of its address, after any redirects.
    """

    entry: Entry
    head: bytes
    content_type: str
    is_encoded: bool
    final_name: str


def probe(url: Url) -> Probe:
    """Returns a file's size, version and first bytes.

    It uses GET and not HEAD, since a signed address is often valid for nothing else.
    """
    return retrying(url, functools.partial(_probe_once, url))


def _probe_once(url: Url) -> Probe:
    with _translating_errors(url), _request(url, f"bytes=0-{_HEAD_BYTES - 1}") as answer:
        size, version = _file_size(answer), _file_version(answer)
        if answer.headers.get("Content-Range") == "bytes */0":
            return _make_probe(answer, Entry(url, 0, None, version, has_ranges=False), b"")
        if version and size is not None:
            entry = Entry(url, size, None, version, answer.status_code != HTTPStatus.OK)
            return _make_probe(answer, entry, answer.raw.read(_HEAD_BYTES))
    with (
        _translating_errors(url),
        _request(url, None) as answer,
    ):  # Nothing else would show a change.
        head = answer.raw.read(_HEAD_BYTES)
        size, checksum = len(head), google_crc32c.value(head)
        while block := answer.raw.read(_READ_BYTES):
            size, checksum = size + len(block), google_crc32c.extend(checksum, block)
        return _make_probe(answer, Entry(url, size, f"{checksum:08x}", has_ranges=False), head)


def _make_probe(answer: Any, entry: Entry, head: bytes) -> Probe:
    return Probe(
        entry,
        head,
        answer.headers.get("Content-Type", "").lower(),
        answer.headers.get("Content-Encoding", "identity").lower() != "identity",
        Url(answer.url).rpartition("/")[2],
    )


def _file_version(answer: Any) -> str:
    return answer.headers.get("ETag") or answer.headers.get("Last-Modified", "")


def _file_size(answer: Any) -> int | None:
    """Returns the size of the whole file, if the response gives it."""
    if answer.status_code == HTTPStatus.OK:
        length = answer.headers.get("Content-Length", "")
        return int(length) if length.isdecimal() else None
    content_range = _CONTENT_RANGE.fullmatch(answer.headers.get("Content-Range", ""))
    return int(content_range[2]) if content_range else None


def _request(url: Url, byte_range: str | None) -> Any:
    answer = web_requests.get(url, byte_range)
    try:
        _require_success(url, answer, is_range=bool(byte_range))
    except BaseException:
        answer.close()
        raise
    return answer


def _require_success(url: Url, answer: Any, is_range: bool) -> None:
    status = answer.status_code
    if is_transient(status):
        raise TransientError(f"HTTP {status}", seconds_asked(answer.headers.get("Retry-After", "")))
    if status in (HTTPStatus.UNAUTHORIZED, HTTPStatus.FORBIDDEN):
        advice = "Check its password or its signature"
        if status == HTTPStatus.FORBIDDEN and not url.has_secret:
            advice = "Check the address and your access, or wait if it has had too many requests"
        raise DataError(f"{url}: the server refused (HTTP {status}). {advice}.")
    if status in (HTTPStatus.NOT_FOUND, HTTPStatus.GONE):
        advice = "Wildcards do not work on the web" if "*" in url else "Check the address"
        raise DataError(f"{url}: the server has no such file (HTTP {status}). {advice}.")
    if status != HTTPStatus.OK and not (is_range and status in _ANSWERS_TO_A_RANGE):
        raise DataError(f"{url}: the server did not send it (HTTP {status}). Check the address.")
    if answer.headers.get("Content-Encoding", "identity").lower() not in _STORED_ENCODINGS:
        raise DataError(
            f"{url}: the server encodes it in a way that is not read. Download it first."
        )


@contextlib.contextmanager
def _translating_errors(url: Url) -> Iterator[None]:
    """Turns the HTTP client's errors into ours.

    The client's messages quote the whole address, so only their root causes are shown.
    """
    import ssl

    import requests
    import urllib3

    try:
        yield
    except (requests.RequestException, urllib3.exceptions.HTTPError, OSError, ValueError) as error:
        root: BaseException = error
        while root.__cause__ or root.__context__:
            root = cast(BaseException, root.__cause__ or root.__context__)
        if isinstance(root, ssl.SSLCertVerificationError):
            raise DataError(
                f"{url}: the server's certificate is not trusted ({root.verify_message}). If it is "
                "your organisation's own, name its authority's file in SSL_CERT_FILE."
            ) from None
        cause = getattr(root, "strerror", None) or type(root).__name__
        if isinstance(error, ValueError | requests.TooManyRedirects):
            raise DataError(f"{url}: it cannot be fetched ({cause}). Check the address.") from None
        raise TransientError(cause) from None


def open_file(entry: Entry) -> BinaryIO:
    web_requests.remember_served(cast(Url, entry.path))  # It was served when it was probed.
    return cast(BinaryIO, _WebFile(entry))


class _WebFile(RemoteFile):
    """A seekable file on a web server. Consecutive reads share one connection.

    If the server has no ranges and the reader goes back, as for Parquet or zip, the file is copied
    to a nameless temporary one.
    """

    def __init__(self, entry: Entry) -> None:
        super().__init__(entry)
        self._url = cast(Url, entry.path)
        self._answer: Any = None
        self._answer_position = 0  # The offset in the file of the response's next byte.
        self._checksum = self._checksummed_bytes = 0
        self._copy: IO[bytes] | None = None

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        position = super().seek(offset, whence)
        if position < self._answer_position and not self._entry.has_ranges:
            self._copy = self._copy or self._download_copy()
        return position

    def read(self, size: int | None = -1) -> bytes:
        end = self._entry.size
        if size is not None and size >= 0:
            end = min(end, self._position + size)
        parts = []
        while self._position < end:
            wanted = min(end - self._position, _READ_BYTES)
            if self._copy:
                parts.append(os.pread(self._copy.fileno(), wanted, self._position))
            else:  # Each step has all its attempts, so any progress will do.
                parts.append(retrying(self._url, functools.partial(self._read_some, wanted)))
            self._position += len(parts[-1])
        return b"".join(parts)

    def close(self) -> None:
        self._disconnect()
        if self._copy:
            self._copy.close()
        super().close()

    def _download_copy(self) -> IO[bytes]:
        self._disconnect()
        copy = tempfile.TemporaryFile()  # noqa: SIM115
        with _WebFile(self._entry) as source:
            shutil.copyfileobj(source, copy, _READ_BYTES)
        copy.flush()
        return copy

    def _disconnect(self) -> None:
        if self._answer is not None:
            self._answer.close()
            self._answer = None

    def _read_some(self, size: int) -> bytes:
        ahead = self._position - self._answer_position
        if ahead < 0 or (ahead > _MAX_SKIPPED_BYTES and self._entry.has_ranges):
            self._disconnect()
        try:
            with _translating_errors(self._url):
                if self._answer is None:
                    self._connect()
                while self._answer_position < self._position:
                    self._receive(min(self._position - self._answer_position, _READ_BYTES))
                return self._receive(size)
        except TransientError:
            self._disconnect()
            raise

    def _connect(self) -> None:
        entry = self._entry
        self._answer = _request(self._url, f"bytes={self._position}-" if entry.has_ranges else None)
        content_range = _CONTENT_RANGE.fullmatch(self._answer.headers.get("Content-Range", ""))
        self._answer_position = int(content_range[1]) if content_range else 0
        size = _file_size(self._answer)
        is_same = entry.checksum or _file_version(self._answer) == entry.version
        if not is_same or size not in (None, entry.size):
            raise changed_meanwhile(self._url)
        is_part = self._answer.status_code != HTTPStatus.OK
        if is_part != bool(content_range) or self._answer_position > self._position:
            raise TransientError("the answer is not the range that was asked for")

    def _receive(self, size: int) -> bytes:
        """Returns up to `size` bytes as soon as any arrive, so that a disconnect loses none."""
        data: bytes = self._answer.raw.read1(size)
        if not data:
            raise TransientError("the answer ended too soon")
        new = data[self._checksummed_bytes - self._answer_position :]
        self._answer_position += len(data)
        if not self._entry.has_ranges and new:
            self._checksum = google_crc32c.extend(self._checksum, new)
            self._checksummed_bytes += len(new)
            is_whole = self._checksummed_bytes == self._entry.size
            if is_whole and self._entry.checksum and self._has_changed():
                raise changed_meanwhile(self._url)
        return data

    def _has_changed(self) -> bool:
        """Whether a file that has no version differs from its probe. Call it once all is read."""
        return self._entry.checksum != f"{self._checksum:08x}" or bool(self._answer.raw.read(1))
