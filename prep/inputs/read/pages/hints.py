"""What an element's tag, role, class and id say about whether it is boilerplate."""

import enum
import functools
import re

from turbohtml import Element


class Hint(enum.IntEnum):
    """How strongly markup suggests boilerplate, from weakest to strongest."""

    NONE = 0
    WEAK = 1
    COMMENTS = 2  # Boilerplate under an article, and the content of a forum.
    STRONG = 3


def _words_with_hint(hint: Hint, words: str) -> dict[str, Hint]:
    return dict.fromkeys(words.split(), hint)


_BY_TAG = _words_with_hint(Hint.STRONG, "nav footer dialog") | _words_with_hint(
    Hint.WEAK, "aside form header figcaption"
)
_BY_ROLE = _words_with_hint(
    Hint.STRONG,
    "navigation contentinfo banner dialog alertdialog menu menubar search complementary",
)
_BY_WORD = {
    **_words_with_hint(
        Hint.STRONG,
        "advert advertisement breadcrumb breadcrumbs byline consent cookie copyright "
        "disclaimer footer gdpr login megamenu modal navbar newsletter pagination popular popup "
        "recommended related share sharing signature signup social submenu subscribe trending",
    ),
    **_words_with_hint(
        Hint.WEAK,
        "actions ad ads author banner bio caption cart controls credit cta drawer dropdown facet "
        "feedback filter filters latest legal masthead menu meta nav navigation overlay promo "
        "rating recent reviews search sidebar sponsored tags toc toolbar tooltip widgets",
    ),
    **_words_with_hint(Hint.COMMENTS, "comment comments disqus respond"),
}
_NAMED_FOR_THE_PAGE = frozenset(("html", "body", "main", "article"))
# The id of such an element names its subject, not its role.
_CONTENT_TAGS = frozenset(("pre", "tr", "td", "dt", "h2", "h3", "h4"))
_WORD = re.compile("[A-Z]?[a-z]+|[A-Z]+")
# A topic, a state of the page, or a style that applies only at some widths.
_NO_ROLE = re.compile(r"(?:tag|category|has|no|with)-|.*[:\[]")


def classify(element: Element) -> Hint:
    """Returns the strongest sign in an element's markup that it is boilerplate."""
    tag = element.tag
    if tag in _NAMED_FOR_THE_PAGE or tag in _CONTENT_TAGS:
        return Hint.NONE
    attribute = element.attr
    hint = _BY_TAG.get(tag, Hint.NONE)
    if classes := attribute("class"):
        hint = max(hint, _classify_names(classes))
    if "section" not in (tag, classes) and (identifier := attribute("id")):
        hint = max(hint, _classify_names(identifier))
    if role := attribute("role"):
        hint = max(hint, _BY_ROLE.get(role, Hint.NONE))
    return hint or (Hint.WEAK if attribute("aria-hidden") == "true" else Hint.NONE)


@functools.lru_cache(maxsize=4096)
def _classify_names(names: str) -> Hint:
    return max(map(_classify_name, names.split()), default=Hint.NONE)


@functools.lru_cache(maxsize=16384)
def _classify_name(name: str) -> Hint:
    words = () if _NO_ROLE.match(name) else _WORD.findall(name)
    return max((_BY_WORD.get(word.lower(), Hint.NONE) for word in words), default=Hint.NONE)
