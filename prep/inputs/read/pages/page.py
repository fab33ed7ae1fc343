"""What extraction gives, and how it fails."""

from typing import NamedTuple

OUT_OF_MEMORY_STATUS = 3  # With which the helper process then exits.


class Page(NamedTuple):
    """A page's text, the encoding that it was read in, and what its markup declares."""

    text: str
    encoding: str
    url: str | None = None
    date: str | None = None


class BadPage(Exception):
    """A page that must be dropped.

    Its message follows the words 'page that', and holds nothing of the page itself.
    """
