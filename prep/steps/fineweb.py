"""FineWeb's own rules (Penedo et al. 2024, section 3.6), and its way of finding words."""

import re

from prep.corpus.words import SENTENCE_ENDS

_MIN_LINES_WITH_STOPS = 0.12
_SHORT_LINE_CHARACTERS, _MAX_SHORT_LINES = 30, 0.67
_MAX_REPEATED_CHARACTERS = 0.01
_MAX_NEWLINES_PER_WORD = 0.3
# Near to spaCy's English words, among which are punctuation marks and the end of "it's".
_WORD = re.compile(
    r"https?://\S+|\w+(?:[.,:/@]\w+)*(?:(?<!\d)\.(?<=\.\w\.))?|['\u2019](?<=\w.)\w+|\.{2,}|-{2,}|\S"
)


def words_of(text: str) -> list[str]:
    return _WORD.findall(text)


def first_fault(text: str, is_english: bool) -> str | None:
    """Another language is judged only by its repeated lines."""
    lines = [line for line in text.split("\n") if line.strip()]
    if is_english:
        if sum(line.endswith(SENTENCE_ENDS) for line in lines) < _MIN_LINES_WITH_STOPS * len(lines):
            return "FineWeb: few lines end a sentence"
        short = sum(len(line) <= _SHORT_LINE_CHARACTERS for line in lines)
        if short > _MAX_SHORT_LINES * len(lines):
            return "FineWeb: most lines are short"
    newlines = text.count("\n")
    repeated = sum(map(len, lines)) - sum(map(len, set(lines)))
    if repeated > _MAX_REPEATED_CHARACTERS * (len(text) - newlines):
        return "FineWeb: repeated lines"
    may_be_list = is_english and newlines > _MAX_NEWLINES_PER_WORD * text.count(" ")
    if may_be_list and newlines > _MAX_NEWLINES_PER_WORD * len(words_of(text)):
        return "FineWeb: it is a list"
    return None
