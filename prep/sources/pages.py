"""A page's text, for the formats that hold pages. None that is garbled passes for whole."""

import codecs
import re

from prep.pages import isolation
from prep.pages.page import BadPage, Page
from prep.sources.read_state import Reading

_CHARSET = re.compile(r"""charset\s*=\s*["']?([\w.:-]+)""", re.IGNORECASE)
_DECLARATION = re.compile(rb"<meta[^<>]{0,200}charset", re.IGNORECASE)
_DEFAULTS_OF_SERVERS = ("iso-8859-1", "latin1", "us-ascii")
_MIN_SHARE_IN_UTF8 = 0.75
_MARKS = (codecs.BOM_UTF8, codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)
_REPLACEMENT = "\ufffd"
_SPELT_REPLACEMENT = re.compile(rb"\xef\xbf\xbd|&#0*65533|&#x0*fffd", re.IGNORECASE)


class Undecodable(BadPage):
    """Some of its text is not in the encoding that it is said to have."""


def charset_of(content_type: str) -> str | None:
    """The encoding that a Content-Type names, if browsers know it."""
    import turbohtml.detect  # noqa: F401  # Registers the codecs that are named whatwg-*.

    named = _CHARSET.search(content_type)
    try:
        return named[1] if named and codecs.lookup(f"whatwg-{named[1]}") else None
    except LookupError:
        return None


def read_html(data: bytes, charset: str | None, memory: int, reading: Reading) -> Page:
    """Raises `BadPage`. `memory` is the most that its extraction may take."""
    charset, fallback = _credible(charset, data), reading.settings.encoding
    if fallback and not (charset or data.startswith(_MARKS) or _DECLARATION.search(data)):
        page = isolation.extract(
            data.decode(fallback, "replace").encode(), "utf-8", reading.file.extract, memory
        )
    else:
        page = isolation.extract(data, charset, reading.file.extract, memory)
    return _checked(page, data, reading)


def read_plain_text(data: bytes, charset: str | None, reading: Reading) -> Page:
    """Raises `BadPage`."""
    import turbohtml.detect

    if charset := _credible(charset, data):
        codec = codecs.lookup(f"whatwg-{charset}")
    else:
        codec = codecs.lookup(turbohtml.detect.detect(data).codec or "ascii")
    encoding = "UTF-8" if "utf" in codec.name.lower() else codec.name
    text = data.decode(codec.name, "replace").lstrip("\ufeff")
    return _checked(Page(text, encoding), data, reading)


def _credible(charset: str | None, data: bytes) -> str | None:
    """A server's word, unless the page plainly knows better."""
    label = (charset or "").lower()
    is_default = label in _DEFAULTS_OF_SERVERS and _DECLARATION.search(data)
    is_impossible = label.startswith("utf-16") and b"\0" not in data
    return None if is_default or is_impossible or data.startswith(_MARKS) else charset


def _checked(page: Page, data: bytes, reading: Reading) -> Page:
    if page.text.isascii():
        return page
    if page.encoding != "UTF-8" and _is_utf8(data):
        raise Undecodable("is UTF-8, but declares another encoding")
    replaced = page.text.count(_REPLACEMENT)
    if replaced and replaced > len(_SPELT_REPLACEMENT.findall(data)):
        if reading.settings.on_error != "replace":
            raise Undecodable("has bytes that its encoding cannot have")
        reading.counts.replaced_characters += replaced
    return page


def _is_utf8(data: bytes) -> bool:
    """Whether most of its bytes beyond ASCII are. In another encoding, few are by chance."""
    in_ascii = len(data.decode("ascii", "ignore"))
    valid = len(data.decode(errors="ignore").encode()) - in_ascii
    return valid > _MIN_SHARE_IN_UTF8 * (len(data) - in_ascii)
