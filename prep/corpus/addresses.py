"""Web addresses in a document's fields."""

import contextlib
import functools
import re
import urllib.parse

URL = "url"
URL_PATHS = (URL, f"metadata.{URL}", f"meta.{URL}")  # Where a record may have its address.

_CREDENTIALS = re.compile(r"\A(\s*[a-z][a-z\d+.-]*://)[^/?#\s]*@", re.IGNORECASE)
_UP_TO_PATH = re.compile(r"\s*(?:([\w+.-]+:)?//)?([^/?#]*)")
_MAX_HOST_CHARACTERS = 255
_REMEMBERED_HOSTS = 1 << 14


def without_credentials(text: str) -> str:
    """Removes any user and password: 'http://me:secret@a.org/' -> 'http://a.org/'."""
    return _CREDENTIALS.sub(r"\1", text) if "@" in text else text


def host_of(url: object) -> str:
    """Returns a URL's host, or '' if it has none: 'http://WWW.A.org:80/b' -> 'www.a.org'."""
    text = url.decode(errors="replace") if isinstance(url, bytes) else str(url or "")
    return _host_in(_UP_TO_PATH.match(text)[2])  # type: ignore[index]  # It always matches.


@functools.lru_cache(_REMEMBERED_HOSTS)
def _host_in(authority: str) -> str:
    host = None
    with contextlib.suppress(ValueError):
        host = urllib.parse.urlsplit(f"//{authority.strip()}").hostname
    return (host or "")[-_MAX_HOST_CHARACTERS:].encode(errors="replace").decode()
