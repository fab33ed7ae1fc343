"""FineWeb's own rules (Penedo et al. 2024, section 3.6), and its way of finding words."""

import itertools
import re

from prep.corpus.words import SENTENCE_ENDS
from prep.steps.quality.gopher import duplicates
from prep.steps.quality.rules import ENGLISH, CanSkip, Measures, at_least, at_most, ratio

RULES = (
    at_least("punctuated_line_fraction", 0.12, "few lines end a sentence", ENGLISH),
    at_most("short_line_fraction", 0.67, "most lines are short", ENGLISH),
    at_most("fineweb_duplicate_char_fraction", 0.01, "repeated lines"),
    at_most("newline_to_word_ratio", 0.3, "it is a list", ENGLISH),
)
SHORT_LINE_LENGTH = at_most("short_line_length", 30)  # The characters of a line that is short.

# Near to spaCy's English words, among which are punctuation marks and the end of "it's".
_WORD = re.compile(
    r"https?://\S+|\w+(?:[.,:/@]\w+)*(?:(?<!\d)\.(?<=\.\w\.))?|['\u2019](?<=\w.)\w+|\.{2,}|-{2,}|\S"
)


def words_of(text: str) -> list[str]:
    """Returns FineWeb's words of an English text, with each punctuation mark as a word."""
    return _WORD.findall(text)


def measures(text: str, short_line_length: float, can_skip: CanSkip) -> Measures:
    """Yields the signals of `RULES`, for the text that C4's rules leave."""
    lines = list(filter(str.strip, text.split("\n")))
    punctuated = sum(map(str.endswith, lines, itertools.repeat(SENTENCE_ENDS)))
    yield "punctuated_line_fraction", ratio(punctuated, len(lines))
    short = sum(len(line) <= short_line_length for line in lines)
    yield "short_line_fraction", ratio(short, len(lines))

    newlines = text.count("\n")
    _, characters = duplicates(lines)
    yield "fineweb_duplicate_char_fraction", ratio(characters, len(text) - newlines)

    # A text counts as having a word for each space, at least. So most need not be split.
    spaces = text.count(" ")
    if not can_skip("newline_to_word_ratio", 0, newlines / max(spaces, 1)):
        yield "newline_to_word_ratio", ratio(newlines, max(spaces, len(words_of(text))))
