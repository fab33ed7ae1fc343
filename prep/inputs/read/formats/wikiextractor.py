"""What WikiExtractor makes of a Wikipedia dump: each article between <doc ...> and </doc>."""

import re
from collections.abc import Iterator

from prep.inputs.files import File
from prep.inputs.read.formats.articles import Article
from prep.inputs.read.formats.base import Items, TextFormat
from prep.inputs.read.read_state import ReadState
from prep.inputs.read.records import record_reading
from prep.inputs.read.records.record_reading import Record
from prep.inputs.read.streams.decoding import BYTE_ORDER_MARK, DecodedText

_START = re.compile(
    r'<doc id="[^"]*"(?P<attributes> [^\r\n]{0,4096})>[ \t]*(?=[\r\n]|$)', re.IGNORECASE
)
_TITLE = re.compile(r' title="(.*?)"(?= \w+="|$)', re.IGNORECASE)
_URL = re.compile(r' url="([^"]*)"', re.IGNORECASE)
_QUOTE = {"&quot;": '"'}
_END = "</doc>"
_BEFORE_A_START = re.compile(rb'[\r\n]<doc id="')
_FIELDS = ("text", "title", "url")


class WikiExtractor(TextFormat):
    name = "wikiextractor"
    suffixes = ()
    is_divisible = True

    def has_text_signature(self, opening: str) -> bool:
        start = _START.match(opening.lstrip(f"{BYTE_ORDER_MARK} \t\r\n"))
        return bool(start and _TITLE.search(start["attributes"]))

    def separator(self, opening: str, file: File) -> re.Pattern[bytes]:
        return _BEFORE_A_START

    def read(self, text: DecodedText, state: ReadState) -> Items:
        return record_reading.read_text_records(_articles(text, state), "line", state, _FIELDS)


def _articles(text: DecodedText, state: ReadState) -> Iterator[Record]:
    article, attributes = None, ""
    is_lost = False  # Text outside an article is reported once, not line by line.
    for number, line in enumerate(text.lines(), 1):
        start = _START.match(line.removeprefix(BYTE_ORDER_MARK))
        if start:
            if article:
                _report_unended(article, state)
            article, attributes = Article(number), start["attributes"]
            is_lost = False
        elif article and line.strip().lower() == _END:
            yield from _record(article, attributes, state)
            article = None
        elif article:
            article.add(line)
        elif line.strip() and not is_lost:
            state.damaged("damaged record", "there is text outside any <doc>", "line", number)
            is_lost = True
    if article:
        _report_unended(article, state)


def _report_unended(article: Article, state: ReadState) -> None:
    state.damaged("damaged record", f"the article has no {_END}", "line", article.number)


def _record(article: Article, attributes: str, state: ReadState) -> Iterator[Record]:
    """Yields an article's record, unless it has only its title line, as a redirect does."""
    from xml.sax.saxutils import unescape  # It brings urllib with it.

    title, url = (
        match[1] if match else "" for match in (_TITLE.search(attributes), _URL.search(attributes))
    )
    value = {"text": unescape(article.text, _QUOTE), "title": unescape(title, _QUOTE), "url": url}
    if value["text"] == value["title"]:
        state.counts.drop("article with only a title")
    else:
        yield Record(article.number, value)
