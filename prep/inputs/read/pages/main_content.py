"""Chooses the lines of a page that are its main content.

The markup's hints take out menus and notices, unless they hold the page's prose. The library's
choice of an article, or else the smallest element with nearly all that prose, bounds the rest. The
limits were tuned on WCXB's dev pages.
"""

import bisect
import itertools
import operator
from collections import Counter
from collections.abc import Iterable, Sequence

from turbohtml import Document, Element

from prep.corpus import words
from prep.inputs.read.pages import hints
from prep.inputs.read.pages.hints import Hint
from prep.inputs.read.pages.layout import HEADINGS, Line, PageLayout, Region

_MENUS = "nav, footer, [role=navigation], [role=contentinfo], [role=menu], [role=dialog]"
# The library's article is one of these, or has paragraphs as children or grandchildren.
_ARTICLE_TAGS, _PARAGRAPHS_IN_ARTICLE = ("article", "main"), "p | td | pre | */p | */td | */pre"
_CONTENT = "main, article, h1, [role=main]"
_MAIN = "main, [role=main]"

_MIN_LINE_CHARACTERS = 10  # Of a line, only what exceeds this and twice its links is prose.
# By hint, the share of the prose past which a region is taken for content all the same.
_MAX_SHARES = {Hint.STRONG: 0.85, Hint.WEAK: 0.15, Hint.COMMENTS: 0.75}
_MAX_NOTICE_CHARACTERS = 400  # A region this small may be most of a small page.
_MIN_PROSE_BESIDE_COMMENTS = 600
_PARAGRAPH_CHARACTERS, _MIN_SHARE_IN_PARAGRAPHS = 120, 0.5  # What makes a page an article.
_MAX_LINKED_IN_LINE, _MAX_LINKED_IN_REGION, _MAX_SHARE_OF_LINK_LIST = 0.8, 0.6, 0.2
_MAX_LINKED_ON_PLAIN_PAGE, _MAX_SMALL_PAGE_CHARACTERS = 0.05, 2000
_MIN_LABEL_REPEATS = 3
_MIN_SHARE_IN_MAIN, _MIN_SHARE_IN_ARTICLE, _MIN_SHARE_IN_ROOT = 0.4, 0.7, 0.93
_MIN_SOLID_CHARACTERS = 40  # A shorter line that is no sentence is a scrap.
_SENTENCE_ENDS = (*words.SENTENCE_ENDS, *':"$\u2019\u201d')


def lines_of(document: Document) -> list[Line]:
    """Returns the lines of a page's main content. Removes the menus from `document` on the way."""
    had_menus = _remove_menus(document)
    page = _Page(PageLayout(document))
    hinted = hints.hinted(page.regions)
    if not had_menus and not hinted and page.has_no_menu():
        return page.lines
    page.drop_hinted(hinted)
    is_article = page.is_article()
    if is_article:
        page.drop_links()
    page.narrow(document)
    page.drop_repeats()
    if is_article:
        page.trim()
    return page.kept_lines()


def _remove_menus(document: Document) -> bool:
    """Removes the obvious menus, which hold most elements, and says whether there were any.

    A menu with content in it stays, since one unclosed tag can put the whole page there.
    """
    menus = [
        menu
        for menu in document.select(_MENUS)
        if menu.select_one(f"{_CONTENT}, p + p + p") is None and menu.select_one("a") is not None
    ]
    for menu in menus:
        menu.extract()
    return bool(menus)


def _prefix_sums(values: Iterable[int]) -> list[int]:
    return list(itertools.accumulate(values, initial=0))


def _sum_within(sums: Sequence[int], region: Region) -> int:
    return sums[region.end] - sums[region.start]


def _is_structured(line: Line) -> bool:
    return bool(line.marker) or line.tag in ("pre", "tr", "td", "th", "dt", "dd")


class _Page:
    """A page's lines, and which of them are still kept. Each step drops more."""

    def __init__(self, layout: PageLayout) -> None:
        self.lines, self.regions = layout.lines, layout.regions
        self._long_regions = [region for region in self.regions if region.end - region.start > 1]
        self._titles = [
            number for number, line in enumerate(self.lines) if line.tag == "h1" and not line.linked
        ]
        self._is_kept = [True] * len(self.lines)
        self._sizes = [len(line.text) for line in self.lines]
        self._prose, seen = [], set()
        for line, size in zip(self.lines, self._sizes, strict=True):
            prose = size - 2 * line.linked - _MIN_LINE_CHARACTERS
            self._prose.append(prose if prose > 0 and line.text not in seen else 0)
            seen.add(line.text)

    def kept_lines(self) -> list[Line]:
        return list(itertools.compress(self.lines, self._is_kept))

    def has_no_menu(self) -> bool:
        """Returns whether few lines are only links, or the page is small and starts with none."""
        size = sum(self._sizes)
        links = sum(line.linked for line in self.lines if _is_link(line))
        is_small = size <= _MAX_SMALL_PAGE_CHARACTERS and not any(map(_is_link, self.lines[:2]))
        return is_small or links <= _MAX_LINKED_ON_PLAIN_PAGE * size

    def is_article(self) -> bool:
        sizes = list(itertools.compress(self._sizes, self._is_kept))
        kept = zip(sizes, itertools.compress(self._prose, self._is_kept), strict=True)
        in_paragraphs = sum([prose for size, prose in kept if size >= _PARAGRAPH_CHARACTERS])
        return in_paragraphs > _MIN_SHARE_IN_PARAGRAPHS * sum(sizes)

    def drop_hinted(self, hinted: Sequence[tuple[Hint, Region]]) -> None:
        for wanted in (Hint.STRONG, Hint.WEAK, Hint.COMMENTS):
            regions = [region for hint, region in hinted if hint is wanted]
            if not regions:
                continue
            prose, before = self._kept_sums(self._prose), self._is_kept.copy()
            for region in regions:
                if _is_boilerplate(wanted, region, prose):
                    self._drop(region.start, region.end)
            left = sum(itertools.compress(self._prose, self._is_kept))
            is_forum = wanted is Hint.COMMENTS and left < min(
                _MIN_PROSE_BESIDE_COMMENTS, prose[-1] / 2
            )
            if is_forum or not any(self._is_kept):
                self._is_kept = before

    def drop_links(self) -> None:
        prose, sizes = self._kept_sums(self._prose), self._kept_sums(self._sizes)
        linked = self._kept_sums([line.linked for line in self.lines])
        in_tables_or_steps = _prefix_sums(
            [line.tag == "tr" or line.marker.endswith(". ") for line in self.lines]
        )
        for region in self._long_regions:
            if (
                _sum_within(linked, region) > _MAX_LINKED_IN_REGION * _sum_within(sizes, region)
                and not _sum_within(in_tables_or_steps, region)
                and _sum_within(prose, region) < _MAX_SHARE_OF_LINK_LIST * prose[-1]
            ):
                self._drop(region.start, region.end)
        for number in self._kept_numbers():
            line = self.lines[number]
            if _is_link(line) and line.tag not in HEADINGS and not _is_structured(line):
                self._is_kept[number] = False

    def narrow(self, document: Document) -> None:
        """Keeps only the element that holds the content, and the title before it."""
        root, articles = self._root_and_articles()
        kept = self._kept_within(root) if root else self._is_kept
        # The library is slow to choose, so it is asked only if its answer can change what is kept.
        rivals = {
            region.element: region
            for region in articles
            if _may_be_article(region.element) and self._kept_within(region) != kept
        }
        article = document.main_content() if rivals else None
        chosen = rivals.get(article) if article else None
        self._is_kept = self._kept_within(chosen) if chosen else kept

    def _root_and_articles(self) -> tuple[Region | None, list[Region]]:
        """Returns the smallest region with nearly all the prose, and those with most of it."""
        prose = self._kept_sums(self._prose)
        if not prose[-1]:
            return None, []

        def having(least: float, regions: list[Region]) -> list[Region]:
            return [
                region for region in regions if prose[region.end] - prose[region.start] >= least
            ]

        least_in_main = _MIN_SHARE_IN_MAIN * prose[-1]
        large = having(_MIN_SHARE_IN_ARTICLE * least_in_main, self.regions)  # No other can qualify.
        mains = (region for region in having(least_in_main, large) if region.element.matches(_MAIN))
        main = next(mains, None)
        total = _sum_within(prose, main) if main else prose[-1]
        roots = having(_MIN_SHARE_IN_ROOT * total, large)
        root = next((region for region in roots if region.end - region.start > 1), None)
        return root, having(_MIN_SHARE_IN_ARTICLE * total, large)

    def _kept_within(self, region: Region) -> list[bool]:
        """Returns which lines would be kept, if only those in `region` and its title stayed."""
        is_kept = [False] * len(self.lines)
        is_kept[region.start : region.end] = self._is_kept[region.start : region.end]
        if titles := bisect.bisect_left(self._titles, region.end):
            is_kept[self._titles[titles - 1]] = True
        return is_kept

    def drop_repeats(self) -> None:
        """Drops repeated lines: pull quotes, copies for other screen widths, and labels of cards.

        A short answer, a refrain, a formula, and the repeats of a list or a table all stay.
        """
        in_verses = {
            number
            for region in self._long_regions
            if region.element.tag == "p"
            for number in range(region.start, region.end)
        }
        counts, seen = Counter([line.text for line in self.kept_lines()]), set()
        for number in self._kept_numbers():
            line = self.lines[number]
            if line.text in seen and not _is_structured(line) and number not in in_verses:
                is_long = len(line.text) >= _MIN_SOLID_CHARACTERS and not line.text.startswith("$")
                is_label = counts[line.text] >= _MIN_LABEL_REPEATS and not _ends_sentence(line)
                is_echo = line.text == self.lines[number - 1].text
                self._is_kept[number] = not (is_long or is_label or is_echo or _is_link(line))
            seen.add(line.text)

    def trim(self) -> None:
        """Drops the scraps before an article, but for its headings, and all after it."""
        kept = self._kept_numbers()

        def first_solid(numbers: Iterable[int]) -> int | None:
            return next((number for number in numbers if _is_solid(self.lines[number])), None)

        first, last = first_solid(kept), first_solid(reversed(kept))
        if first is not None and last is not None:
            self._drop(last + 1, len(self.lines))
            for number in range(first):
                self._is_kept[number] &= self.lines[number].tag in HEADINGS

    def _kept_numbers(self) -> list[int]:
        return list(itertools.compress(range(len(self.lines)), self._is_kept))

    def _kept_sums(self, values: Iterable[int]) -> list[int]:
        return _prefix_sums(map(operator.mul, values, self._is_kept))

    def _drop(self, start: int, end: int) -> None:
        self._is_kept[start:end] = [False] * (end - start)


def _is_boilerplate(hint: Hint, region: Region, prose: Sequence[int]) -> bool:
    size = _sum_within(prose, region)
    if hint is not Hint.COMMENTS and size and any(region.element.iter_elements("pre")):
        return False
    if size <= _MAX_SHARES[hint] * prose[-1]:
        return True
    is_notice = size <= _MAX_NOTICE_CHARACTERS and size < prose[-1]
    return is_notice and region.element.select_one(_CONTENT) is None


def _may_be_article(element: Element) -> bool:
    return element.tag in _ARTICLE_TAGS or bool(element.xpath(_PARAGRAPHS_IN_ARTICLE))


def _is_link(line: Line) -> bool:
    return line.linked > _MAX_LINKED_IN_LINE * len(line.text)


def _ends_sentence(line: Line) -> bool:
    return line.text.endswith(_SENTENCE_ENDS)


def _is_solid(line: Line) -> bool:
    return line.tag not in HEADINGS and (
        len(line.text) >= _MIN_SOLID_CHARACTERS or _ends_sentence(line) or _is_structured(line)
    )
