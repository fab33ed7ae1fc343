"""FineWeb's own rules (Penedo et al. 2024, section 3.6)."""

import itertools
from typing import NamedTuple

from prep import _core
from prep.corpus import characters
from prep.corpus.words import SENTENCE_ENDS
from prep.steps.quality import splitters
from prep.steps.quality.gopher import duplicates
from prep.steps.quality.rules import ONLY_ENGLISH, CanSkip, Measures, at_least, at_most, ratio

RULES = (
    at_least("punctuated_line_fraction", 0.12, "few lines end a sentence", ONLY_ENGLISH),
    at_most("short_line_fraction", 0.67, "most lines are short", ONLY_ENGLISH),
    at_most("fineweb_duplicate_char_fraction", 0.01, "repeated lines"),
    at_most("newline_to_word_ratio", 0.3, "it is a list", ONLY_ENGLISH),
)
SHORT_LINE_LENGTH = at_most("short_line_length", 30)  # The characters of a line that is short.


class LineCounts(NamedTuple):
    """What is counted of a text's lines that are not blank, and of its white space."""

    lines: int
    punctuated: int
    short: int
    duplicate_characters: int
    newlines: int
    spaces: int


def measures(text: str, short_line_length: float, can_skip: CanSkip) -> Measures:
    """Yields the signals of `RULES`, for the text that C4's rules leave."""
    lines, punctuated, short, duplicated, newlines, spaces = count_lines(text, short_line_length)
    yield "punctuated_line_fraction", ratio(punctuated, lines)
    yield "short_line_fraction", ratio(short, lines)
    yield "fineweb_duplicate_char_fraction", ratio(duplicated, len(text) - newlines)

    # A text counts as having a word for each space, at least. So most need not be split.
    if not can_skip("newline_to_word_ratio", 0, newlines / max(spaces, 1)):
        yield "newline_to_word_ratio", ratio(newlines, max(spaces, splitters.count_words_of(text)))


def count_lines(text: str, short_line_length: float) -> LineCounts:
    """Counts what the rules ask of a text, other than its words."""
    if _core.in_use():
        from prep._core import native

        counts = native.count_fineweb_lines(characters.compiled_classes(), text, short_line_length)
        return LineCounts(*counts)
    lines = list(filter(str.strip, text.split("\n")))
    return LineCounts(
        lines=len(lines),
        punctuated=sum(map(str.endswith, lines, itertools.repeat(SENTENCE_ENDS))),
        short=sum(len(line) <= short_line_length for line in lines),
        duplicate_characters=duplicates(lines)[1],
        newlines=text.count("\n"),
        spaces=text.count(" "),
    )
