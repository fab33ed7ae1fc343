"""WikiText-2 and WikiText-103 (Merity et al., 2016): an article starts at ` = Title = `."""

import itertools
import re
from collections.abc import Iterator

from prep.inputs.read.formats.articles import Article
from prep.inputs.read.formats.base import Items, TextFormat
from prep.inputs.read.read_state import ReadState
from prep.inputs.read.records import record_reading
from prep.inputs.read.records.record_reading import Record
from prep.inputs.read.streams.decoding import BYTE_ORDER_MARK, DecodedText

_HEADING = re.compile(r"(?P<opening>(?:= ){1,6})(?P<title>[^=].*?)(?P<closing>(?: =){1,6})")
_FIRST_TITLE = re.compile(r"\ufeff?([ \t]*[\r\n])*+(?P<indent> ?)= [^=\r\n]+ = ?[\r\n]")
_SPLIT_MARK = re.compile(r" @([-,.])@ ")  # 'well @-@ known', '1 @,@ 000'.


class WikiText(TextFormat):
    name = "wikitext"
    suffixes = ()

    def recognises(self, opening: str) -> bool:
        """Returns whether it starts as WikiText. Other wikis lack its spaces and split marks."""
        start = _FIRST_TITLE.match(opening)
        return bool(start and (start["indent"] or _SPLIT_MARK.search(opening)))

    def read(self, text: DecodedText, state: ReadState) -> Items:
        r"""Yields a document for each article, without the markup of headings and split marks.

        ' = Mill = \n\n = = Age = = \n\n It is 1 @,@ 000 . ' -> 'Mill\nAge\nIt is 1,000 .'
        """
        return record_reading.read_text_records(_articles(text), "line", state)


def _articles(text: DecodedText) -> Iterator[Record]:
    lines = (line.removeprefix(BYTE_ORDER_MARK).strip() for line in text.lines())
    article = None
    before = ""
    for number, (line, after) in enumerate(itertools.pairwise(itertools.chain(lines, [""])), 1):
        # The legend of a table can look like a heading, but has no blank lines around it.
        heading = None if before or after else _HEADING.fullmatch(line)
        before = line
        if heading and len(heading["opening"]) == len(heading["closing"]):
            line = heading["title"]
            if article and heading["opening"] == "= ":
                yield Record(article.number, {"text": article.text})
                article = None
        if line:
            article = article or Article(number)
            article.add(_SPLIT_MARK.sub(r"\1", line))
    if article:
        yield Record(article.number, {"text": article.text})
