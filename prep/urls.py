"""Web addresses, which may hold a password or a signature."""

import re
from typing import Any, Self
from urllib.parse import quote, unquote, urlsplit

SCHEMES = ("http://", "https://")
_ADDRESS = re.compile(r"(https?://)(?:[^\s/]*@)?([^\s?'\"]*)(?:\?[^\s'\"]+)?", re.IGNORECASE)


class Url(str):
    """A web address whose string value leaves out its user, password and query.

    So no name, key or message that is made from it holds a secret. Only a request uses `full`.
    """

    full: str

    def __new__(cls, full: str) -> Self:
        parts = urlsplit(full)
        url = super().__new__(
            cls, f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{parts.path}"
        )
        url.full = full
        return url

    def __reduce__(self) -> tuple[Any, ...]:
        """Pickles both forms, so that a long list's addresses need not be parsed again."""
        return _unpickle, (str(self), self.full)

    def __eq__(self, other: object) -> bool:
        """Compares full addresses, since two queries may name two files.

        An address with a query equals no plain string.
        """
        if isinstance(other, Url):
            return self.full == other.full
        return not self.query and str(self) == other

    def __ne__(self, other: object) -> bool:
        return not self == other

    def __hash__(self) -> int:
        return hash(self.full) if self.query else super().__hash__()

    @property
    def has_secret(self) -> bool:
        parts = urlsplit(self.full)
        return bool(parts.query or "@" in parts.netloc)

    @property
    def query(self) -> str:
        return self.full.partition("#")[0].partition("?")[2]

    def sibling(self, address: str) -> "Url":
        """Returns another address on this server.

        It gets this address's password, and its query if it has none.
        """
        parts, other = urlsplit(self.full), urlsplit(address)
        path = quote(unquote(other.path), safe="/=+@:,;")
        return Url(parts._replace(path=path, query=other.query or parts.query).geturl())


def _unpickle(shown: str, full: str) -> Url:
    url = str.__new__(Url, shown)
    url.full = full
    return url


def without_secrets(message: str) -> str:
    """Removes the user, password and query from every web address in a message.

    A message may quote the user's words, which need not have been parsed as an address.
    """
    return _ADDRESS.sub(r"\1\2", message)


def is_url(path: str) -> bool:
    return path[: len("https://")].lower().startswith(SCHEMES)


def parse(address: str) -> Url:
    """Parses a web address, or raises a `ValueError` that does not quote it."""
    try:
        parts = urlsplit(address)
        # An unescaped slash in a password would put the rest of it into the path.
        is_valid = parts.hostname and parts.port != 0 and not ("@" in parts.path and parts.port)
    except ValueError:
        is_valid = False
    if not is_valid:
        raise ValueError("such as https://HOST/PATH, with any / or # in a password as %2F or %23")
    return Url(address)
