"""The records of a WARC file, in bounded memory and linear time.

The library's own iterator is not used: it takes a record that is cut short for a whole one, and
reads headers of any size.
"""

import codecs
import io
import re
from collections.abc import Callable, Iterator
from typing import IO, Any, NamedTuple

from prep.sources import streams
from prep.sources.read_state import Damage

MAX_HEADER_BYTES = 256 << 10
MAX_BLOCK_BYTES = 16 << 20

_LENGTH = re.compile(rb"content-length:\s*(\d{1,18})\s*", re.IGNORECASE)
_METADATA = re.compile(rb"^warc-type\s*:\s*metadata", re.IGNORECASE | re.MULTILINE)
_BLANK_LINES = (b"\r\n", b"\n")


class WarcRecord(NamedTuple):
    """A record.

    Attributes:
      number: From 0.
      header_lines: Empty if they are over the limit.
      block: Its content. None if that is over the limit.
    """

    number: int
    header_lines: bytes
    block: bytes | None

    @property
    def may_be_metadata(self) -> bool:
        return bool(_METADATA.search(self.header_lines))

    def headers(self) -> Callable[[str], str] | None:
        """Gives a header's value by its name, or else ''. None if they are over the limit."""
        if not self.header_lines:
            return None
        headers = parse_headers(b"WARC/1.0\r\n" + self.header_lines).headers
        values = {name.lower(): value for name, value in reversed(headers)}
        return lambda name: values.get(name.lower(), "")


def parse_headers(lines: bytes) -> Any:
    """Of WARC or of HTTP, with the line before them."""
    from warcio.statusandheaders import StatusAndHeadersParser

    return StatusAndHeadersParser([], verify=False).parse(io.BytesIO(lines))


def read(stream: streams.Blocks) -> Iterator[WarcRecord]:
    """Raises `Damage` where the file is cut short, or is no WARC."""
    source, number = streams.as_file(stream), 0
    while line := source.readline(MAX_HEADER_BYTES):
        if not line.strip():
            continue
        fault = Damage(f"record {number} is cut short, or its Content-Length is wrong")
        if not line.removeprefix(codecs.BOM_UTF8).startswith(b"WARC/"):
            raise fault
        lines, length = _header_lines(source)
        if length is None:
            raise fault
        block = source.read(length) if length <= MAX_BLOCK_BYTES else None
        unread = length - len(block or b"")
        while unread and (skipped := source.read(min(unread, streams.MAX_BLOCK_BYTES))):
            unread -= len(skipped)
        if unread or source.readline(MAX_HEADER_BYTES).strip():
            raise fault
        yield WarcRecord(number, lines, block)
        number += 1


def _header_lines(source: IO[bytes]) -> tuple[bytes, int | None]:
    """The lines up to a blank one, or none if they are over the limit; and the Content-Length."""
    kept: list[bytes] = []
    size, length, starts_line = 0, None, True
    while line := source.readline(MAX_HEADER_BYTES):
        if starts_line and line in _BLANK_LINES:
            return b"".join(kept) if size <= MAX_HEADER_BYTES else b"", length
        if starts_line and length is None and (found := _LENGTH.fullmatch(line)):
            length = int(found[1])
        size += len(line)
        starts_line = line.endswith(b"\n")
        if size <= MAX_HEADER_BYTES:
            kept.append(line)
    return b"", None
