r"""A page's visible text, as a line for each block, and the elements that those lines lie in.

'<p>One <b>two</b>.<ul><li>2<sup>8</sup></ul><table><tr><td>a<td>b' -> 'One two.\n- 2^8\na | b'
"""

import functools
import re
from typing import NamedTuple

from turbohtml import Document, Element, Node, Text

from prep.inputs.read.pages import formulas
from prep.inputs.read.pages.page import BadPage

MAX_DEPTH = 400  # A browser's parser stops nesting at 512.

_UNSEEN = (
    "title, script, style, template, noframes, noembed, iframe, svg, canvas, video, audio, "
    "textarea, select, datalist, rt, rp, dialog:not([open]), .linenos, .lineno, .line-numbers-rows"
)
# React sends the parts of a page hidden, under ids such as S:0, and then moves them into place.
_HIDDEN = 'noscript, body [hidden]:not([hidden="until-found" i], [id^="S:"])'
_MAYBE_HIDDEN = 'body [style*="none" i], body [style*="hidden" i]'
_FOR_SCREEN_READERS = ".sr-only, .visually-hidden, .screen-reader-text"
# A hidden element this large, with so much of the text, is the page itself, waiting for a script.
_MIN_WAITING_CHARACTERS, _MIN_WAITING_SHARE = 1000, 0.6
_HIDING = re.compile(r"(^|;)\s*(display\s*:\s*none|visibility\s*:\s*hidden)", re.IGNORECASE)
_KEEPS_SPACES = re.compile(r"white-space\s*:\s*pre", re.IGNORECASE)
HEADINGS = frozenset(("h1", "h2", "h3", "h4", "h5", "h6"))
_BLOCKS = HEADINGS | {
    *("address", "article", "aside", "blockquote", "body", "caption", "center", "dd", "details"),
    *("dialog", "div", "dl", "dt", "fieldset", "figcaption", "figure", "footer", "form", "header"),
    *(
        "hgroup",
        "hr",
        "legend",
        "li",
        "main",
        "menu",
        "nav",
        "ol",
        "p",
        "pre",
        "section",
        "summary",
    ),
    *("table", "tbody", "td", "tfoot", "th", "thead", "tr", "ul"),
}
_SET_APART = frozenset(("button", "img", "input", "ins", "label"))
_BRACKETS = {"sup": ("^(", ")"), "sub": ("_(", ")")} | dict.fromkeys(
    ("del", "s", "strike"), ("~~", "~~")
)
_CLICKED = frozenset(("a", "button"))
_LAYOUT_IN_A_ROW = "table, ul, ol, pre, h1, h2, h3, p + p, br + br + br, form"
_LINES_OF_CODE = 'div:not(:has(div)), p, li, tr, span.line, span[style*="block"]'
_MAX_ROW_CHARACTERS = 3000
_MAX_INDENTS = 8

# While a line is gathered, these stand where markup might let two words run together.
_BETWEEN_ELEMENTS, _APART = "\ufdd0", "\ufdd1"
_FUSED = re.compile(f"{_BETWEEN_ELEMENTS}(?:(?<=[a-z\\d.:,!?].)(?=[A-Z])|(?<=[a-z\\d].)(?=\\d))")
_FUSED_APART = re.compile(f"{_APART}(?<=\\w.)[{_BETWEEN_ELEMENTS}{_APART}]*(?=[\\w$])")
_UNPRINTED = (_BETWEEN_ELEMENTS, _APART, "\u00ad", "\ufeff")
_SMALL_FRACTION = re.compile(r"(\d?)\^(\d+)[/\u2044]_(\d+)")
_NO_EXPONENT = re.compile(r"st|nd|rd|th|\W+|\[.*\]|TM|SM", re.DOTALL)
_SIMPLE_EXPONENT = re.compile(r"[-+\u2212]?(\d+|\w)")


class Line(NamedTuple):
    """A paragraph, a heading, an item, a row of a table, or a whole block of code.

    Attributes:
      text: Its text, without the marker.
      linked: How many of its characters are in links or buttons.
      tag: The tag of the innermost block that it is in.
      marker: Its indentation and its bullet or number, in a list.
    """

    text: str
    linked: int
    tag: str
    marker: str


class Region(NamedTuple):
    """An element, and the range of the lines within it."""

    element: Element
    start: int
    end: int


class _Numbers(NamedTuple):
    next: int
    step: int


def remove_unseen(document: Document) -> None:
    """Removes what a reader would not see, such as scripts and hidden elements."""
    formulas.write_out(document)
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


def text_of(lines: list[Line]) -> str:
    return "\n".join(line.marker + line.text for line in lines)


class PageLayout:
    """A page's text, laid out in lines. Raises `BadPage` if its tags are nested too deeply.

    Attributes:
      lines: The lines in order. None is empty.
      regions: One for each element that has a line. Each comes after those within it.
    """

    def __init__(self, document: Document) -> None:
        self.lines: list[Line] = []
        self.regions: list[Region] = []
        self._parts: list[str] = []
        self._linked = 0
        self._tag = self._marker = ""
        self._lists: list[_Numbers | None] = []  # Of each open list; None for bullets.
        self._is_in_link = self._is_in_row = False
        self._walk(document, 0)
        self._end_line()

    def _walk(self, parent: Node, depth: int) -> None:
        if depth > MAX_DEPTH:
            raise BadPage(f"has tags nested deeper than the limit of {MAX_DEPTH}")
        parts, follows_element = self._parts, False
        for node in parent:
            if type(node) is Text:
                text = node.data
                if parts or not text.isspace():
                    parts.append(text)
                    if self._is_in_link:
                        self._linked += len(text.strip())
                follows_element = False
            elif type(node) is Element:
                tag, start = node.tag, len(self.lines)
                if tag in _BLOCKS and not self._is_in_row:
                    self._end_line()
                    start = len(self.lines)
                    self._add_block(node, tag, depth + 1)
                else:
                    if follows_element and parts and parts[-1] is not _BETWEEN_ELEMENTS:
                        parts.append(_BETWEEN_ELEMENTS)
                    self._add_inline(node, tag, depth + 1)
                if len(self.lines) > start and tag != "br":
                    self.regions.append(Region(node, start, len(self.lines)))
                follows_element = True

    def _add_block(self, element: Element, tag: str, depth: int) -> None:
        outer_tag, self._tag = self._tag, tag
        if tag == "pre":
            self._add_code(element)
        elif tag == "tr" and _is_data(element):
            self._add_row(element, depth)
        elif tag in ("ul", "ol"):
            self._lists.append(_numbers(element) if tag == "ol" else None)
            self._walk(element, depth)
            self._lists.pop()
        else:
            if tag == "li":
                self._marker = self._next_marker(element)
            self._walk(element, depth)
        self._end_line()
        self._tag = outer_tag
        if tag == "li":
            self._marker = ""

    def _next_marker(self, item: Element) -> str:
        indent = "  " * min(max(len(self._lists) - 1, 0), _MAX_INDENTS)
        numbers = self._lists[-1] if self._lists else None
        if numbers is None:
            return f"{indent}- "
        number = _integer(item.attr("value"), numbers.next)
        self._lists[-1] = _Numbers(number + numbers.step, numbers.step)
        return f"{indent}{number}. "

    def _add_inline(self, element: Element, tag: str, depth: int) -> None:
        if tag == "br" and not self._is_in_row:
            self._end_line()
        elif (
            tag == "code"
            and _KEEPS_SPACES.search(element.attr("style") or "")
            and "\n" in element.text
        ):
            self._end_line()
            self._add_code(element)
        elif tag in ("sup", "sub") and element.select_one("sup, sub, p, div") is None:
            self._parts.append(_raised_or_lowered(element, tag))
        else:
            gap = " " if tag in _BLOCKS or tag == "br" else _APART if tag in _SET_APART else ""
            was_in_link = self._is_in_link
            self._is_in_link = was_in_link or (tag in _CLICKED and not _is_anchor(element))
            if gap and self._parts:
                self._parts.append(gap)
            brackets = _BRACKETS.get(tag) if tag in _BRACKETS and element.text.strip() else None
            if brackets:
                self._parts.append(brackets[0])
            self._walk(element, depth)
            if brackets:
                self._parts.append(brackets[1])
            if gap and self._parts:
                self._parts.append(gap)
            self._is_in_link = was_in_link

    def _add_code(self, element: Element) -> None:
        for line_end in element.select("br"):
            line_end.replace_with(Text("\n"))
        for line in element.select(_LINES_OF_CODE):
            following = line.next_sibling
            if not (line.text.endswith("\n") or (following and following.text.startswith("\n"))):
                line.append(Text("\n"))
        if text := element.remove("button").text.strip("\r\n").rstrip():
            self.lines.append(Line(text, 0, "pre", ""))

    def _add_row(self, row: Element, depth: int) -> None:
        self._is_in_row, cells = True, []
        for cell in row:
            if type(cell) is Element:
                self._walk(cell, depth)
                cells.append(_tidy(self._parts))
                self._parts.clear()
        self._is_in_row = False
        filled = list(filter(None, cells))
        table = row.closest("table") if len(filled) == 1 < len(cells) else None
        has_columns = len(filled) > 1 or (table and table.select_one("th"))
        self._parts.append(" | ".join(cells if has_columns else filled))

    def _end_line(self) -> None:
        if self._parts:
            if text := _tidy(self._parts):
                self.lines.append(Line(text, min(self._linked, len(text)), self._tag, self._marker))
                self._marker = ""
            self._parts.clear()
            self._linked = 0


def _numbers(ordered_list: Element) -> _Numbers:
    start = ordered_list.attr("start")
    if "reversed" not in ordered_list.attrs:
        return _Numbers(_integer(start, 1), 1)
    items = sum(type(child) is Element for child in ordered_list)
    return _Numbers(_integer(start, items), -1)


def _integer(text: str | None, default: int) -> int:
    return int(text) if text and re.fullmatch(r"-?[0-9]{1,9}", text) else default


def _is_anchor(element: Element) -> bool:
    """Returns whether it is only a place that links lead to."""
    return element.tag == "a" and element.attr("href") is None


def _is_data(row: Element) -> bool:
    """Returns whether a table's row holds values, and not the parts of a page."""
    return row.select_one(_LAYOUT_IN_A_ROW) is None and len(row.text) <= _MAX_ROW_CHARACTERS


def _raised_or_lowered(element: Element, tag: str) -> str:
    """Returns a <sup> or <sub> as text: '^8', '_(i+1)', '[3]' for a footnote, or 'st'."""
    text = " ".join(element.text.split())
    if not text or (tag == "sup" and _NO_EXPONENT.fullmatch(text)):
        return text
    link = element.closest("a")
    if element.select_one("a") or (link and link.text.strip() == text):
        return f"[{text}]"
    sign = "^" if tag == "sup" else "_"
    if not _SIMPLE_EXPONENT.fullmatch(text):
        return f"{sign}({text})"
    following = element.next_sibling
    next_character = following.text[:1] if isinstance(following, Text | Element) else ""
    runs_on = next_character.isdigit() or (next_character.isalpha() and text[-1].isalpha())
    return sign + text + " " * runs_on


def _tidy(parts: list[str]) -> str:
    text = "".join(parts)
    if not text.isascii():
        text = _FUSED_APART.sub(" ", _FUSED.sub(" ", text))
        for character in _UNPRINTED:
            text = text.replace(character, "")
    if "^" in text:
        text = _SMALL_FRACTION.sub(lambda match: "{} {}/{}".format(*match.groups()), text)
    return " ".join(text.split())
