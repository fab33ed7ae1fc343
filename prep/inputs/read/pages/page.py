"""The result of extracting a page, and the exception for a page that must be dropped."""

from typing import NamedTuple

OUT_OF_MEMORY_STATUS = 3  # The exit status of a helper process that ran out of memory.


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
