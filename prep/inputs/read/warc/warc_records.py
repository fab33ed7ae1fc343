"""The records of a WARC file, in bounded memory and linear time.

A record is believed only if its Content-Length leads to the start of another, or to the end of the
file. After one that does not, reading can go on at the next line such as `WARC/1.0`.

The library's own iterator is not used: it takes a record that is cut short for a whole one, and
reads headers of any size.
"""

import base64
import codecs
import hashlib
import io
import re
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from prep.inputs.read.read_state import Damage, ReadState
from prep.inputs.read.streams import byte_streams
from prep.inputs.read.streams.stream_window import StreamWindow

MAX_HEADER_BYTES = 256 << 10
MAX_RECORD_BYTES = 16 << 20
DAMAGED_RECORD = "damaged record of a crawl"

_VERSION_LINE = re.compile(rb"WARC/[01]\.\d{1,2}\r?\n")
_NOT_BLANK = re.compile(rb"\S")
_END_OF_HEADER = re.compile(rb"\n\r?\n")
_LENGTH = re.compile(rb"\ncontent-length:[ \t]*(\d{1,18})[ \t]*\r?\n", re.IGNORECASE)
_TYPE = re.compile(rb"\nwarc-type[ \t]*:(?:[ \t]|\r?\n[ \t])*([^\r\n]*)", re.IGNORECASE)
_FIELD_NAME = re.compile(rb"^([\w-]+)[ \t]*:", re.MULTILINE)
_RECORD_ID = re.compile(rb"\nwarc-record-id[ \t]*:", re.IGNORECASE)
_TYPE_NAME = re.compile(rb"[\w-]+\s*")
_BLOCK_DIGEST = re.compile(rb"\nwarc-block-digest:\s*(sha1|sha256|md5):(\w+)", re.IGNORECASE)
_METADATA = re.compile(rb"^warc-type\s*:\s*metadata", re.IGNORECASE | re.MULTILINE)
_COMMON_CRAWL = re.compile(
    rb"^(isPartOf: CC-MAIN|software: Nutch \S+ \(CC|(publisher|operator): Common ?Crawl)", re.M
)
_TRAILERS = (b"\r\n\r\n", b"\n\n")  # What follows each block.
_RECORD_IN_A_BLOCK = re.compile(rb"\nWARC/[01]\.\d{1,2}\r?\n")
# What no page goes on with after a blank line: the remains of a header, or binary data.
_REMAINS_OF_A_RECORD = re.compile(
    rb"HTTP/1\.[01] \d{3}|[^\n]*[\x00-\x08]"
    rb"|([^\r\n]+\r?\n){0,20}WARC-(Type|Record-ID|Date|Target-URI):"
)
_ONCE_IN_A_RECORD = (b"\nWARC-Type:", b"\nWARC-Record-ID:")
_END_OF_HTML = re.compile(rb"</html\s*>\s*(<!--((?!-->).)*-->\s*)*\Z", re.IGNORECASE | re.DOTALL)
_GLANCE_BYTES = 4096


class WarcRecord(NamedTuple):
    """One record of a WARC file.

    Attributes:
      number: Its position in the file, from 0.
      header_lines: Its header, without the version line. Empty if they are over the limit.
      block: Its content. None if that is over the limit.
      is_common_crawl: Whether the file's `warcinfo` record names Common Crawl.
    """

    number: int
    header_lines: bytes
    block: bytes | None
    is_common_crawl: bool = False

    @property
    def may_be_metadata(self) -> bool:
        return bool(_METADATA.search(self.header_lines))

    def headers(self) -> Callable[[str], str] | None:
        """Returns a lookup from a header's name to its value or ''; None if over the limit."""
        if not self.header_lines:
            return None
        headers = parse_headers(b"WARC/1.0\r\n" + self.header_lines).headers
        values = {name.lower(): value.strip() for name, value in reversed(headers)}
        return lambda name: values.get(name.lower(), "")


def parse_headers(lines: bytes) -> Any:
    """Parses WARC or HTTP headers, including the status line before them."""
    from warcio.statusandheaders import StatusAndHeadersParser

    return StatusAndHeadersParser([], verify=False).parse(io.BytesIO(lines))


def ends_as_html_does(data: bytes) -> bool:
    """Returns whether it has the closing tag at its end, but for any comments."""
    return bool(_END_OF_HTML.search(data[-_GLANCE_BYTES:]))


class _Frame(NamedTuple):
    """What a record's header says of it.

    Attributes:
      header: The header, with its version line. Empty if it is over the limit.
      kind: Its WARC-Type.
      block_start, block_end: Offsets in the file.
    """

    header: bytes
    kind: bytes
    block_start: int
    block_end: int


def read(stream: byte_streams.Blocks, state: ReadState) -> Iterator[WarcRecord]:
    """Yields the whole records, and counts the others if `on_error` lets it go on.

    Raises:
      Damage: At a bad record, if it may not go on, or if no record follows.
    """
    goes_on = state.settings.on_error != "fail"
    with StreamWindow(stream, state.settings.spool_folder) as window:
        start, number, is_common_crawl = _next_start(window, 0), 0, False
        while start is not None:
            window.release(start)
            frame = _frame_at(window, start)
            if frame and _is_too_large(frame) and not goes_on:
                window.release(frame.block_end - 1)
            block = _block_of(window, frame) if frame else None
            if frame and _is_whole(window, frame, block):
                if frame.kind == b"warcinfo":
                    is_common_crawl = bool(_COMMON_CRAWL.search(block or b""))
                yield WarcRecord(number, frame.header.partition(b"\n")[2], block, is_common_crawl)
                start, number = _next_start(window, frame.block_end), number + 1
                continue
            next_version = window.search(_VERSION_LINE, start + 1) if goes_on else None
            if next_version is None:
                fault = "its Content-Length is wrong" if frame else "its header is damaged"
                damage = window.damage or Damage(f"record {number} is cut short, or {fault}")
                damage.lost_bytes += window.end - start
                raise damage
            lost = _count_records(window, start, next_version[0])
            state.counts.drop(DAMAGED_RECORD, lost)
            state.counts.lost_bytes += next_version[0] - start
            start, number = next_version[0], number + lost
        if window.damage:
            raise window.damage


def _next_start(window: StreamWindow, offset: int) -> int | None:
    """Returns where the next record should start, after blank lines; None at the file's end."""
    span = window.search(_NOT_BLANK, offset)
    if span and window.read(span[0], len(codecs.BOM_UTF8)) == codecs.BOM_UTF8:
        return span[0] + len(codecs.BOM_UTF8)
    return span[0] if span else None


def _frame_at(window: StreamWindow, start: int) -> _Frame | None:
    """Parses the header at `start`. Returns None if it is absent, garbled or runs into another."""
    if window.read(start, len(b"WARC/")) != b"WARC/":
        return None
    size = _GLANCE_BYTES
    while True:
        header = window.read(start, size)
        blank_line = _END_OF_HEADER.search(header)
        header = header[: blank_line.start() + 1] if blank_line else header
        kinds = _TYPE.findall(header)
        if len(kinds) > 1 or _runs_into_another(header):
            return None
        if blank_line:
            break
        if len(header) < size or size >= MAX_RECORD_BYTES:
            return None
        size *= 2
    length, block_start = _LENGTH.search(header), start + blank_line.end()
    if length is None:
        return None
    if len(header) > MAX_HEADER_BYTES:
        return _Frame(b"", b"", block_start, block_start + int(length[1]))
    if not (kinds and _TYPE_NAME.fullmatch(kinds[0])):
        return None
    return _Frame(header, kinds[0].strip(), block_start, block_start + int(length[1]))


def _runs_into_another(header: bytes) -> bool:
    """Returns whether it is cut short, and the next record starts in it.

    A field's value, such as an address, may also end in `WARC/1.0`. No field is then repeated.
    """
    for version in _VERSION_LINE.finditer(header, 1):
        before, after = header[: version.start()].lower(), header[version.end() :].lower()
        is_in_a_value = b":" in before.rpartition(b"\n")[2]
        if not is_in_a_value or set(_FIELD_NAME.findall(before)) & set(_FIELD_NAME.findall(after)):
            return True
    return False


def _is_too_large(frame: _Frame) -> bool:
    return frame.block_end - frame.block_start > MAX_RECORD_BYTES


def _block_of(window: StreamWindow, frame: _Frame) -> bytes | None:
    """Returns a record's block; None if it is too large, or no line end or file end follows."""
    if _is_too_large(frame) or window.read(frame.block_end, 1).strip():
        return None
    return window.read(frame.block_start, frame.block_end - frame.block_start)


def _is_whole(window: StreamWindow, frame: _Frame, block: bytes | None) -> bool:
    """Returns whether its block ends where its Content-Length says."""
    if not window.read(frame.block_end - 1, 1):
        return False
    following = _next_start(window, frame.block_end)
    if following is None:
        return not _holds_later_records(window, frame, block or b"")
    gap = window.read(frame.block_end, min(following - frame.block_end, _GLANCE_BYTES))
    opening = window.read(following, len(b"WARC/1."))
    if b"\n" in gap and (b"WARC/1.".startswith(opening) or opening == b"WARC/0."):
        return not _holds_later_records(window, frame, block or b"")
    if block is None or not gap.startswith(_TRAILERS):
        return False
    return _is_whole_before_damage(frame, block, window.read(following, _GLANCE_BYTES))


def _holds_later_records(window: StreamWindow, frame: _Frame, block: bytes) -> bool:
    """Returns whether its length is too long, and by chance ends just where a later record does.

    A page that quotes a record, or a WARC file that was itself crawled, does not end so.
    """
    has_trailer = bool(window.read(frame.block_end, 1))  # Or else it may have taken the last one.
    for match in _RECORD_IN_A_BLOCK.finditer(block):
        if block.endswith(_TRAILERS, 0, match.start() + 1):
            inner = _frame_at(window, frame.block_start + match.start() + 1)
            if inner is None or not _is_written_alike(inner.header, frame.header):
                continue
            if 0 <= frame.block_end - inner.block_end <= len(_TRAILERS[0]) - has_trailer:
                return not _matches_digest(frame, block)
    return False


def _is_written_alike(inner: bytes, outer: bytes) -> bool:
    """Returns whether two headers may be by one writer, going by their line ends and ids."""
    if not (inner and outer):  # One is over the limit.
        return True
    lacks_id = _RECORD_ID.search(outer) and not _RECORD_ID.search(inner)
    return not lacks_id and inner.endswith(b"\r\n") == outer.endswith(b"\r\n")


def _is_whole_before_damage(frame: _Frame, block: bytes, after: bytes) -> bool:
    """Returns whether a block is whole, given that a blank line and then no record follow it.

    What follows is either damage or the rest of the block.
    """
    if _matches_digest(frame, block):
        return True
    if _RECORD_IN_A_BLOCK.search(block):
        return False
    next_record = _VERSION_LINE.search(after)
    stray = after[: next_record.start()] if next_record else after
    if next_record and not stray.endswith(_TRAILERS):  # The rest of a block would have one.
        return True
    return ends_as_html_does(block) or bool(_REMAINS_OF_A_RECORD.match(stray))


def _matches_digest(frame: _Frame, block: bytes) -> bool:
    """Returns whether a block has a digest and matches it.

    Some crawlers write wrong digests, so only a match proves anything.
    """
    stated = _BLOCK_DIGEST.search(frame.header)
    if stated is None:
        return False
    digest = hashlib.new(stated[1].decode().lower(), block, usedforsecurity=False).digest()
    return stated[2].upper() in (base64.b32encode(digest).rstrip(b"="), base64.b16encode(digest))


def _count_records(window: StreamWindow, start: int, end: int) -> int:
    """Returns how many records a damaged range held, as far as their headers still show."""
    counts = dict.fromkeys(_ONCE_IN_A_RECORD, 0)
    for offset in range(start, end, byte_streams.MAX_BLOCK_BYTES):
        data = window.read(offset, min(byte_streams.MAX_BLOCK_BYTES, end - offset))
        for name in counts:
            counts[name] += data.count(name)
    return max(1, *counts.values())
