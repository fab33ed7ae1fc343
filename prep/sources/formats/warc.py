"""Web crawls: WARC, with pages as they were served, and WET, with their text."""

import io
import re
from collections.abc import Iterator
from typing import Any

from prep.sources import compression, records, streams
from prep.sources.formats import html
from prep.sources.formats.base import Items, StreamFormat
from prep.sources.read_state import Damage, Reading
from prep.sources.records import Record

_SIGNATURE = re.compile(rb"(\xef\xbb\xbf)?WARC/[01]\.\d+\r?\n")
_PAGE_RECORDS = ("conversion", "response", "resource")  # The others are about the crawl.
_HTML_TYPES = ("text/html", "application/xhtml+xml")
_MAX_HEADER_BYTES = 1 << 20
_FIELDS = ("text", "url", "language")


class Warc(StreamFormat):
    name = "warc"
    suffixes = ("warc", "wet")

    def has_signature(self, head: bytes) -> bool:
        return bool(_SIGNATURE.match(head))

    def read(self, stream: streams.Blocks, reading: Reading) -> Items:
        return records.of_text(_pages(stream, reading), "record", reading, _FIELDS)


class _Source(io.BufferedReader):
    """The library's own reader would search a line of any length, in quadratic time."""

    def readline(self, size: int | None = -1) -> bytes:
        line = super().readline(_MAX_HEADER_BYTES if size is None or size < 0 else size)
        if len(line) == _MAX_HEADER_BYTES:
            raise Damage(f"a header is longer than the limit of {_MAX_HEADER_BYTES >> 20} MiB")
        return line


def _records(stream: streams.Blocks) -> Iterator[tuple[int, Any, bytes]]:
    """Each record with its number and, if it may be a page, its block.

    The library's iterator is not used: it takes a record that is cut short for a whole one.
    """
    from warcio.exceptions import ArchiveLoadFailed
    from warcio.recordloader import ArcWarcRecordLoader

    source, loader = _Source(streams.as_file(stream)), ArcWarcRecordLoader()  # type: ignore[arg-type]
    starts = (line for line in iter(source.readline, b"") if line.strip())
    for number, line in enumerate(starts):
        fault = Damage(f"record {number} is cut short, or its Content-Length is wrong")
        try:
            line = line.removeprefix(b"\xef\xbb\xbf")
            record = loader.parse_record_stream(source, line, "warc", no_record_parse=True)
        except ArchiveLoadFailed:
            raise fault from None
        if not record.rec_headers.get_header("Content-Length", "").isdigit():
            raise fault
        is_page = record.rec_type in _PAGE_RECORDS and record.length <= html.MAX_PAGE_BYTES
        block = source.read(record.length) if is_page else b""
        unread = record.length - len(block)
        while unread and (skipped := source.read(min(unread, streams.MAX_BLOCK_BYTES))):
            unread -= len(skipped)
        if unread or source.readline().strip():
            raise fault
        yield number, record, block


def _pages(stream: streams.Blocks, reading: Reading) -> Iterator[Record]:
    for number, record, block in _records(stream):
        if record.rec_type not in _PAGE_RECORDS:
            continue
        if record.length > html.MAX_PAGE_BYTES:
            reading.counts.drop(f"page that {html.PAGE_TOO_LARGE}")
            continue
        header = record.rec_headers.get_header
        try:
            text = _text(record, block, reading)
        except Damage as damage:
            reading.damaged("damaged record", str(damage), "record", number)
            continue
        if text is not None:
            language = header("WARC-Identified-Content-Language", "").partition(",")[0]
            yield Record(
                number, {"text": text, "url": header("WARC-Target-URI"), "language": language}
            )


def _text(record: Any, block: bytes, reading: Reading) -> str | None:
    """None if the record is dropped."""
    content_type = (record.content_type or "text/plain").lower()
    if content_type.startswith("application/http"):
        status, content_type, block = _response(block, reading)
        if not status.startswith("2"):
            reading.counts.drop("page that is a redirect or an error")
            return None
    if not content_type.startswith((*_HTML_TYPES, "text/plain")):
        reading.counts.drop("page that is neither HTML nor text")
        return None
    if record.rec_type == "conversion" and "charset" not in content_type:
        content_type += "; charset=utf-8"  # Whatever the text says of the page that it came from.
    text = html.decoded(block, content_type, reading.settings.encoding)
    return html.visible_text(text) if content_type.startswith(_HTML_TYPES) else text


def _response(block: bytes, reading: Reading) -> tuple[str, str, bytes]:
    """The status of an HTTP response, its content type, and its body if that is text."""
    from warcio.bufferedreaders import ChunkedDataReader
    from warcio.statusandheaders import StatusAndHeadersParser

    body: Any = io.BytesIO(block)
    if not block:
        return "", "", b""
    headers = StatusAndHeadersParser([], verify=False).parse(body)
    content_type = headers.get_header("Content-Type", "").lower()
    if not content_type.startswith(("text/", *_HTML_TYPES)):
        return headers.get_statuscode(), content_type, b""
    if headers.get_header("Transfer-Encoding", "").lower() == "chunked":
        body = ChunkedDataReader(body)
    encoding = headers.get_header("Content-Encoding", "").lower()
    return headers.get_statuscode(), content_type, _unpacked(body.read(), encoding, reading)


def _unpacked(data: bytes, content_encoding: str, reading: Reading) -> bytes:
    """Some crawlers unpack a body and keep its header, so the bytes decide."""
    codec = compression.codec_of(data)
    if codec:
        unpacked = streams.as_file(compression.decompressed(iter([data]), codec, reading))
        data = unpacked.read(html.MAX_PAGE_BYTES + 1)
    elif content_encoding in ("br", "deflate") and not data.lstrip(
        b"\xef\xbb\xbf \t\r\n"
    ).startswith(b"<"):
        raise Damage(f"its body is packed with {content_encoding}, which is not read")
    if len(data) > html.MAX_PAGE_BYTES:
        raise Damage(f"its body {html.PAGE_TOO_LARGE}")
    return data
