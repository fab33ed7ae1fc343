"""Removes what a reader of a page would not see, such as scripts and hidden elements."""

import functools
import re

from turbohtml import Document, Node

# The parser's index finds each of these several times as fast as one selector that lists them.
_UNSEEN_TAGS = (
    *("title", "script", "style", "template", "noframes", "noembed", "iframe", "svg", "canvas"),
    *("video", "audio", "textarea", "select", "datalist", "rt", "rp"),
)
_UNSEEN = "dialog:not([open]), .linenos, .lineno, .line-numbers-rows"
_FOR_SCREEN_READERS = ".sr-only, .visually-hidden, .screen-reader-text"
# React sends the parts of a page hidden, under ids such as S:0, and then moves them into place.
_HIDDEN = 'noscript, body [hidden]:not([hidden="until-found" i], [id^="S:"])'
_HIDING = re.compile(r"(^|;)\s*(display\s*:\s*none|visibility\s*:\s*hidden)", re.IGNORECASE)
_MAYBE_HIDDEN = 'body [style*="none" i], body [style*="hidden" i]'
# A hidden element this large, with so much of the text, is the page itself, waiting for a script.
_MIN_WAITING_CHARACTERS, _MIN_WAITING_SHARE = 1000, 0.6


def remove(document: Document) -> None:
    """Removes the unseen elements from `document`."""
    for element in [element for tag in _UNSEEN_TAGS for element in document.select(tag)]:
        element.extract()
    head = next(document.iter_elements("head"), None)
    if head and not head.text.strip():  # So that nothing walks through its <link> and <meta> tags.
        head.extract()
    document.remove(_UNSEEN)
    for element in document.select(_FOR_SCREEN_READERS):
        if len(element.text) > 1:  # The plus sign in a mixed number stays.
            element.extract()
    styled = document.select(_MAYBE_HIDDEN)
    hidden = [element for element in styled if _HIDING.search(element.attr("style") or "")]
    size_of_page = functools.cache(lambda: _size(document))
    for element in [*document.select(_HIDDEN), *hidden]:
        size = _size(element)
        if size < _MIN_WAITING_CHARACTERS or size < _MIN_WAITING_SHARE * size_of_page():
            element.extract()


def _size(node: Node) -> int:
    return sum(map(len, node.stripped_strings))
