"""A web page, as one document: its visible text, with a line for each block."""

import re
from typing import Any

from prep.sources import records, streams
from prep.sources.decoding import MARK_BAD_BYTES, UNDECODABLE
from prep.sources.formats.base import Items, StreamFormat
from prep.sources.read_state import Damage, Reading
from prep.sources.records import Record

MAX_PAGE_BYTES = 64 << 20
PAGE_TOO_LARGE = f"is larger than the limit of {MAX_PAGE_BYTES >> 20} MiB"

_MAX_DEPTH = 2000  # The parser's time for an end tag grows with the depth.
_FED_CHARACTERS = 64 << 10
ASSETS = (".css", ".js", ".json", ".map", ".woff", ".woff2", ".ttf", ".eot", ".xml")
# Not <nav> and the like: one unclosed tag in there would take the rest of the page with it.
_UNREAD = {"script", "style", "template", "title"}
_BLOCKS = {
    *("address", "article", "aside", "blockquote", "br", "caption", "center", "dd", "details"),
    *("div", "dl", "dt", "fieldset", "figcaption", "figure", "footer", "form", "h1", "h2", "h3"),
    *("h4", "h5", "h6", "header", "hr", "legend", "li", "main", "nav", "ol", "p", "pre", "section"),
    *("summary", "table", "tr", "ul"),
}
_CELLS = {"td", "th", "button", "option"}
_START_OF_A_PAGE = re.compile(
    r"\ufeff?\s*+(<\?xml[^>]*>\s*+)?(<!--.*?-->\s*+)*+"
    r"(<(!doctype\s+html|html|head|body)\b[^>]*>\s*+<[a-z!]|<(!doctype|html)\b.*</html>\s*$)",
    re.IGNORECASE | re.DOTALL,
)
_WHITE_SPACE = re.compile(r"[ \t\r\n\f]+")


class Html(StreamFormat):
    name = "html"
    suffixes = ("html", "htm", "xhtml")

    def recognises(self, opening: str) -> bool:
        return bool(_START_OF_A_PAGE.match(opening))

    def read(self, stream: streams.Blocks, reading: Reading) -> Items:
        if not reading.file.asked_for and reading.path.lower().endswith(ASSETS):
            reading.counts.skip_file(reading.path, "not a page")
            return iter(())
        data = streams.as_file(stream).read(MAX_PAGE_BYTES + 1)
        if len(data) > MAX_PAGE_BYTES:
            raise Damage(f"the page {PAGE_TOO_LARGE}")
        text = visible_text(decoded(data, None, reading.settings.encoding))
        return records.of_text([Record(1, {"text": text})], "line", reading)


def decoded(data: bytes, content_type: str | None, default_encoding: str | None) -> str:
    """As a browser would: by a byte order mark, the header or a <meta>. Bad bytes are marked."""
    from w3lib import encoding as web

    encoding, mark = web.read_bom(data)
    declared = web.http_content_type_encoding(content_type) or web.html_body_declared_encoding(data)
    encoding = encoding or declared or default_encoding or "utf-8"
    return data[len(mark or b"") :].decode(encoding, MARK_BAD_BYTES)


def visible_text(page: str) -> str:
    r"""'<p>One &amp; <b>two</b>.<p>Three.' -> 'One & two.\nThree.'."""
    from lxml import etree

    if not page.strip():
        return ""
    target: Any = _Lines()
    parser = etree.HTMLParser(target=target, encoding="utf-8", huge_tree=True)
    for start in range(0, len(page), _FED_CHARACTERS):  # It stops at an error only between two.
        parser.feed(page[start : start + _FED_CHARACTERS].replace(UNDECODABLE, "\ufffd").encode())
    text = str(parser.close())
    return text.replace("\ufffd", UNDECODABLE) if UNDECODABLE in page else text


class _Lines:
    """A target for lxml's parser."""

    def __init__(self) -> None:
        self._lines: list[str] = []
        self._line: list[str] = []
        self._depth = 0
        self._unread_depth = 0
        self._preformatted_depth = 0

    def start(self, tag: str, attributes: object) -> None:
        self._cross(tag, 1)

    def end(self, tag: str) -> None:
        self._cross(tag, -1)

    def data(self, text: str) -> None:
        if not self._unread_depth:
            self._line.append(text)

    def close(self) -> str:
        self._end_line()
        return "\n".join(self._lines)

    def _cross(self, tag: str, step: int) -> None:
        self._depth += step
        if self._depth > _MAX_DEPTH:
            raise Damage(f"its tags are nested deeper than the limit of {_MAX_DEPTH:,}")
        if tag in _BLOCKS:
            self._end_line()
        elif tag in _CELLS:
            self._line.append(" ")
        elif tag in _UNREAD:
            self._unread_depth += step
        if tag == "pre":
            self._preformatted_depth += step

    def _end_line(self) -> None:
        line = "".join(self._line)
        self._line.clear()
        if not line.strip():
            return
        if self._preformatted_depth:
            self._lines.append(line.strip("\r\n"))
        else:
            self._lines.append(_WHITE_SPACE.sub(" ", line).strip())
