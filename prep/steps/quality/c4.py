"""The rules of C4 (Raffel et al. 2020, section 2.2), with the limits that datatrove gives them.

They take lines out of a page, and drop it for a few signs of code or filler, or if little is left.
Any page loses its citation marks, and the lines that mention JavaScript. An English one also loses
notices about cookies and terms of use, and the lines that fail its `LineRules`.
"""

import math
import re
from collections import Counter
from typing import NamedTuple

from prep.corpus.changes import Replacement
from prep.steps.quality.rules import ENGLISH, CanSkip, Measures, Rule, at_least, at_most

RULES = (
    at_most("lorem_ipsum_line_count", 0, "lorem ipsum"),
    at_most("curly_bracket_line_count", 0, "a curly bracket"),
    at_least("sentence_count", 5, "too few sentences", ENGLISH),
)
LINE_WORD_COUNT = at_least("line_word_count", 3)
LONGEST_WORD_LENGTH = at_most("longest_word_length", 1000)

CITATION = re.compile(r"\[(?:\d*|edit|citation needed)\]")
_SENTENCE_ENDS = (".", "?", "!", '"', "'")
_NOTICE = re.compile("terms of use|(?:privacy|cookie) policy|use(?:s| of)? cookies")
_NEXT_SENTENCE = re.compile(
    r"[.!?](?<!\b[A-Z]\.)(?<!\b[MD]r\.)(?<!\bMrs\.)[^\w\s]{0,3} +[^\w\s]{0,3}\w"
)


class LineRules(NamedTuple):
    """What a line of an English page needs, to be kept.

    Attributes:
      needs_full_stop: Whether it must end as a sentence does. FineWeb left this rule out.
      word_count: The limit on its words.
      longest_word: The limit on the characters of its longest word.
    """

    needs_full_stop: bool
    word_count: Rule = LINE_WORD_COUNT
    longest_word: Rule = LONGEST_WORD_LENGTH


USUAL_LINE_RULES = (LineRules(needs_full_stop=True), LineRules(needs_full_stop=False))


class KeptLines:
    """A text, with the lines that C4 keeps of it.

    Attributes:
      lines: The lines that are kept, without their citation marks.
    """

    def __init__(self, text: str, is_english: bool, line_rules: LineRules) -> None:
        self.lines: list[str] = []
        self._bad_lines = Counter[str]()  # By signal, in the order in which they first occur.
        for line in filter(None, map(str.strip, text.splitlines())):
            line = _as_sentence(line, line_rules) if is_english else _without_citations(line)
            if not line:
                continue
            lowered = line.lower()
            if "lorem ipsum" in lowered:
                self._bad_lines["lorem_ipsum_line_count"] += 1
            if "javascript" in lowered:
                continue
            if "{" in line:
                self._bad_lines["curly_bracket_line_count"] += 1
            if not (is_english and _is_notice(lowered)):
                self.lines.append(line)

    def cleaned_text(self) -> str:
        return "\n".join(self.lines).strip()

    def measures(self, can_skip: CanSkip) -> Measures:
        """Yields the signals of `RULES`. A page's first bad line gives the reason to drop it."""
        yield from self._bad_lines.items()
        for signal in ("lorem_ipsum_line_count", "curly_bracket_line_count"):
            if signal not in self._bad_lines:
                yield signal, 0

        sentences = len(self.lines)
        for line in self.lines:
            if can_skip("sentence_count", sentences, math.inf):
                return
            sentences += len(_NEXT_SENTENCE.findall(line))
        yield "sentence_count", sentences


def cuts(text: str, line_rules: LineRules) -> list[Replacement]:
    """Returns the lines and citation marks that C4 removes from this text in an English page."""
    removals, start = list[Replacement](), 0
    for line in text.splitlines(keepends=True):
        end = start + len(line)
        lowered = _as_sentence(line.strip(), line_rules).lower()
        if lowered and "javascript" not in lowered and not _is_notice(lowered):
            removals += (
                Replacement(*mark.span(), "") for mark in CITATION.finditer(text, start, end)
            )
        elif not line.isspace():
            removals.append(Replacement(start, end, ""))
        start = end
    return removals


def _as_sentence(line: str, line_rules: LineRules) -> str:
    """Returns an English line without its citation marks; empty if it fails a rule."""
    needs_full_stop, word_count, longest_word = line_rules
    cleaned = _without_citations(line)
    if needs_full_stop and (not cleaned.endswith(_SENTENCE_ENDS) or cleaned.endswith("...")):
        return ""
    words = line.split()
    if not word_count.min <= len(words) <= word_count.max:
        return ""
    may_fail = longest_word.min > 0 or len(line) > longest_word.max
    if may_fail and not longest_word.min <= max(map(len, words), default=0) <= longest_word.max:
        return ""
    return cleaned


def _without_citations(line: str) -> str:
    return CITATION.sub("", line) if "[" in line else line


def _is_notice(lowered: str) -> bool:
    may_be_notice = "cookie" in lowered or " of use" in lowered or "policy" in lowered
    return may_be_notice and bool(_NOTICE.search(lowered))
