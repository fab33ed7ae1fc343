"""Gopher's quality and repetition rules (Rae et al. 2021, appendix A.1 and table A1)."""

import itertools
import re
import string
from collections.abc import Callable

from prep.corpus import words as word_rules
from prep.steps.quality import ngrams
from prep.steps.quality.rules import (
    ENGLISH,
    ENGLISH_OR_UNCLEAR,
    CanSkip,
    Measures,
    Rule,
    at_least,
    at_most,
    ratio,
)

WORD_COUNT = Rule("word_count", 50, 100_000, "too few words", "too many words")
_ODD_WORDS = "words too short or too long"
RULES = (
    WORD_COUNT,
    at_most("hash_to_word_ratio", 0.1, "too many hash signs"),
    at_most("ellipsis_to_word_ratio", 0.1, "too many ellipses"),
    at_most("bullet_line_fraction", 0.9, "most lines are bullet points"),
    at_most("ellipsis_line_fraction", 0.3, "many lines end in an ellipsis"),
    Rule("mean_word_length", 3, 10, _ODD_WORDS, _ODD_WORDS, ENGLISH),
    # Text with hardly a letter is in no clear language.
    at_least("alpha_word_fraction", 0.8, "too many words without a letter", ENGLISH_OR_UNCLEAR),
    at_least("stop_word_count", 2, "too few English stop words", ENGLISH),
    at_most("duplicate_paragraph_fraction", 0.3, "repeated paragraphs"),
    at_most("duplicate_paragraph_char_fraction", 0.2, "repeated paragraphs"),
    at_most("duplicate_line_fraction", 0.3, "repeated lines"),
    at_most("duplicate_line_char_fraction", 0.2, "repeated lines"),
    at_most("top_2gram_fraction", 0.20, "one phrase is much of the text"),
    at_most("top_3gram_fraction", 0.18, "one phrase is much of the text"),
    at_most("top_4gram_fraction", 0.16, "one phrase is much of the text"),
    at_most("duplicate_5gram_fraction", 0.15, "repeated phrases"),
    at_most("duplicate_6gram_fraction", 0.14, "repeated phrases"),
    at_most("duplicate_7gram_fraction", 0.13, "repeated phrases"),
    at_most("duplicate_8gram_fraction", 0.12, "repeated phrases"),
    at_most("duplicate_9gram_fraction", 0.11, "repeated phrases"),
    at_most("duplicate_10gram_fraction", 0.10, "repeated phrases"),
)

_MAX_TOP_N, _MAX_N = 4, 10
_NGRAM_SIGNALS = [
    f"top_{n}gram_fraction" if n <= _MAX_TOP_N else f"duplicate_{n}gram_fraction"
    for n in range(2, _MAX_N + 1)
]
_STOP_WORDS = frozenset(("the", "be", "to", "of", "and", "that", "have", "with"))
_OPENING_WORDS = 50  # Most prose has enough stop words among its first so many.
_PUNCTUATION = string.punctuation + "\u2018\u2019\u201c\u201d\u00ab\u00bb\u2013\u2014\u2026\u2022"
_BULLETS = tuple("-*\u2022\u2023\u25e6\u25aa\u25cf")
_ELLIPSES = ("...", "\u2026")
_PARAGRAPH_END = re.compile(r"\n\s*\n")


class Words:
    """The words of a text, as `split` finds them.

    Attributes:
      all: Every word, even if it is only punctuation.
      spaced: Those in scripts that put spaces between words.
      bare: The spaced ones without the punctuation around them, if anything is left.
      count: The number of bare words, and of words in scripts without spaces.
      is_mostly_unspaced: Whether half or more of those are in scripts without spaces.
    """

    def __init__(self, text: str, split: Callable[[str], list[str]]) -> None:
        self.all = self.spaced = split(text)
        unspaced_count = 0
        if not word_rules.is_spaced(text):
            self.spaced = list(itertools.filterfalse(word_rules.UNSPACED.match, self.all))
            unspaced_count = word_rules.count(text) - len(self.spaced)
        self.bare = list(filter(None, map(str.strip, self.spaced, itertools.repeat(_PUNCTUATION))))
        self.count = len(self.bare) + unspaced_count
        self.is_mostly_unspaced = unspaced_count > 0 and unspaced_count >= len(self.bare)


def measures(text: str, words: Words, can_skip: CanSkip, further_words: int = 0) -> Measures:
    """Yields the signals of `RULES`. `further_words` counts a document's words beyond `text`."""
    yield "word_count", words.count + further_words

    tokens = max(words.count, len(words.all))
    yield "hash_to_word_ratio", ratio(text.count("#"), tokens)
    yield "ellipsis_to_word_ratio", ratio(sum(map(text.count, _ELLIPSES)), tokens)

    lines = list(filter(None, map(str.strip, text.split("\n"))))
    bullets = sum(map(str.startswith, lines, itertools.repeat(_BULLETS)))
    yield "bullet_line_fraction", ratio(bullets, len(lines))
    unfinished = sum(map(str.endswith, lines, itertools.repeat(_ELLIPSES)))
    yield "ellipsis_line_fraction", ratio(unfinished, len(lines))

    yield from _word_measures(words, can_skip)

    paragraphs = _PARAGRAPH_END.split(text)
    count, characters = duplicates(paragraphs)
    yield "duplicate_paragraph_fraction", ratio(count, len(paragraphs))
    yield "duplicate_paragraph_char_fraction", ratio(characters, len(text))
    count, characters = duplicates(lines)
    yield "duplicate_line_fraction", ratio(count, len(lines))
    yield "duplicate_line_char_fraction", ratio(characters, len(text))

    repeated = ngrams.repeated_characters(words.all, _MAX_TOP_N, _MAX_N)
    for index, signal in enumerate(_NGRAM_SIGNALS):
        yield signal, repeated[index] / len(text) if index < len(repeated) else 0.0


def duplicates(parts: list[str]) -> tuple[int, int]:
    """Returns how many of the parts repeat an earlier one, and their characters."""
    distinct = set(parts)
    if len(distinct) == len(parts):
        return 0, 0
    return len(parts) - len(distinct), sum(map(len, parts)) - sum(map(len, distinct))


def _word_measures(words: Words, can_skip: CanSkip) -> Measures:
    yield "mean_word_length", ratio(len("".join(words.bare)), len(words.bare))

    doubtful = list(itertools.filterfalse(str.isalpha, words.bare))
    only_letters = len(words.bare) - len(doubtful)
    if not can_skip("alpha_word_fraction", ratio(only_letters, len(words.spaced)), 1):
        with_a_letter = sum(any(map(str.isalpha, word)) for word in doubtful)
        yield "alpha_word_fraction", ratio(only_letters + with_a_letter, len(words.spaced))

    in_opening = _stop_word_count(words.bare[:_OPENING_WORDS])
    if not can_skip("stop_word_count", in_opening, len(_STOP_WORDS)):
        yield "stop_word_count", _stop_word_count(words.bare)


def _stop_word_count(words: list[str]) -> int:
    return len(_STOP_WORDS.intersection(map(str.lower, words)))
