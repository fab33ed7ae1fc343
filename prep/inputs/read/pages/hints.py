"""What an element's tag, role, class and id say about whether it is boilerplate."""

import enum
import functools
import re
from collections.abc import Iterable

from prep.inputs.read.pages.layout import Region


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
_NEVER_HINTED = _NAMED_FOR_THE_PAGE | _CONTENT_TAGS
_WORDS_AS_BYTES = frozenset(word.encode() for word in _BY_WORD)
_ONLY_LETTERS = bytes(byte if bytes([byte]).isalpha() else ord(" ") for byte in range(256))
_WORD = re.compile("[A-Z]?[a-z]+|[A-Z]+")
# A topic, a state of the page, or a style that applies only at some widths.
_NO_ROLE = re.compile(r"(?:tag|category|has|no|with)-|.*[:\[]")


def hinted(regions: Iterable[Region]) -> list[tuple[Hint, Region]]:
    """Returns each region whose markup suggests boilerplate, after the strongest sign of that."""
    found, no_hint = [], Hint.NONE
    for region in regions:
        element = region.element
        tag = element.tag
        if tag in _NEVER_HINTED:
            continue
        hint = _BY_TAG.get(tag, no_hint)
        if (classes := element.attr("class")) and (by_class := _classify_names(classes)):
            hint = max(hint, by_class)
        if (identifier := element.attr("id")) and "section" not in (tag, classes):
            hint = max(hint, _classify_names(identifier))
        if role := element.attr("role"):
            hint = max(hint, _BY_ROLE.get(role, no_hint))
        if hint:
            found.append((hint, region))
        elif element.attr("aria-hidden") == "true":
            found.append((Hint.WEAK, region))
    return found


@functools.lru_cache(maxsize=4096)
def _classify_names(names: str) -> Hint:
    """Returns the strongest hint in a class or an id: 'wide shareBar' -> `Hint.STRONG`."""
    # Most have no capitals to divide their words at, and no word that we know. This finds so fast.
    words = names.encode().translate(_ONLY_LETTERS).split()
    if not words or (names.islower() and _WORDS_AS_BYTES.isdisjoint(words)):
        return Hint.NONE
    return max(map(_classify_name, names.split()))


@functools.lru_cache(maxsize=16384)
def _classify_name(name: str) -> Hint:
    known = [_BY_WORD[word] for word in map(str.lower, _WORD.findall(name)) if word in _BY_WORD]
    return max(known) if known and not _NO_ROLE.match(name) else Hint.NONE
