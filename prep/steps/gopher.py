"""Gopher's quality and repetition rules (Rae et al. 2021, appendix A.1).

Some rules about words suit only English. Another language is spared those, and so is any stretch in
a script without spaces.
"""

import itertools
import re
import string
from collections.abc import Callable, Iterator

from prep.corpus import words as word_rules
from prep.steps import ngrams

_MIN_WORDS, _MAX_WORDS = 50, 100_000
_MIN_MEAN_WORD_LENGTH, _MAX_MEAN_WORD_LENGTH = 3, 10
_MAX_SYMBOLS_PER_WORD = 0.1
_MAX_BULLET_LINES = 0.9
_MAX_ELLIPSIS_LINES = 0.3
_MIN_WORDS_WITH_LETTERS = 0.8
_STOP_WORDS = frozenset(("the", "be", "to", "of", "and", "that", "have", "with"))
_MIN_STOP_WORDS = 2
# Of lines and of paragraphs alike: the share that repeat an earlier one, and their characters'.
_MAX_REPEATS, _MAX_REPEATED_CHARACTERS = 0.3, 0.2
# By n: the share of the text in the most frequent n-gram, and in all that repeat an earlier one.
_MAX_IN_TOP_NGRAM = {2: 0.20, 3: 0.18, 4: 0.16}
_MAX_IN_REPEATED_NGRAMS = {5: 0.15, 6: 0.14, 7: 0.13, 8: 0.12, 9: 0.11, 10: 0.10}

_PUNCTUATION = string.punctuation + "\u2018\u2019\u201c\u201d\u00ab\u00bb\u2013\u2014\u2026\u2022"
_BULLETS = tuple("-*\u2022\u2023\u25e6\u25aa\u25cf")
_ELLIPSES = ("...", "\u2026")
_PARAGRAPH_END = re.compile(r"\n\s*\n")
_FEW_LETTERS = "too many words without a letter"


def first_fault(text: str, words: list[str], guess_language: Callable[[], str]) -> str | None:
    """`guess_language` is `language.guess` for the document. It is called only where it matters."""
    spaced, unspaced_count = words, 0
    if not word_rules.is_spaced(text):
        spaced = list(itertools.filterfalse(word_rules.UNSPACED.match, words))
        unspaced_count = word_rules.count(text) - len(spaced)
    bare_words = list(filter(None, map(str.strip, spaced, itertools.repeat(_PUNCTUATION))))
    count = len(bare_words) + unspaced_count
    if count < _MIN_WORDS:
        return "too few words"
    if count > _MAX_WORDS:
        return "too many words"
    lines = list(filter(None, map(str.strip, text.split("\n"))))
    english_faults = _english_faults(spaced, bare_words) if len(bare_words) > unspaced_count else ()
    faults = itertools.chain(
        _symbol_faults(text, lines, max(count, len(words))),
        (fault for fault in english_faults if _applies(fault, guess_language())),
        _repeated_parts(text, lines),
        _repeated_ngrams(words, len(text)),
    )
    return next(faults, None)


def _applies(english_fault: str, language: str) -> bool:
    """Text with hardly a letter is in no clear language."""
    return language == "english" or (language == "unclear" and english_fault == _FEW_LETTERS)


def _symbol_faults(text: str, lines: list[str], words: int) -> Iterator[str]:
    if text.count("#") > _MAX_SYMBOLS_PER_WORD * words:
        yield "too many hash signs"
    if sum(map(text.count, _ELLIPSES)) > _MAX_SYMBOLS_PER_WORD * words:
        yield "too many ellipses"
    if sum(line.startswith(_BULLETS) for line in lines) > _MAX_BULLET_LINES * len(lines):
        yield "most lines are bullet points"
    if sum(line.endswith(_ELLIPSES) for line in lines) > _MAX_ELLIPSIS_LINES * len(lines):
        yield "many lines end in an ellipsis"


def _english_faults(words: list[str], bare_words: list[str]) -> Iterator[str]:
    mean_length = sum(map(len, bare_words)) / len(bare_words)
    if not _MIN_MEAN_WORD_LENGTH <= mean_length <= _MAX_MEAN_WORD_LENGTH:
        yield "words too short or too long"
    doubtful = list(itertools.filterfalse(str.isalpha, bare_words))
    most_without = len(bare_words) - _MIN_WORDS_WITH_LETTERS * len(words)
    without = (not any(map(str.isalpha, word)) for word in doubtful)
    if len(doubtful) > most_without and sum(without) > most_without:
        yield _FEW_LETTERS
    found = set()
    for word in filter(_STOP_WORDS.__contains__, map(str.lower, bare_words)):
        found.add(word)
        if len(found) == _MIN_STOP_WORDS:
            return
    yield "too few English stop words"


def _repeated_parts(text: str, lines: list[str]) -> Iterator[str]:
    for name, parts in (("paragraphs", _PARAGRAPH_END.split(text)), ("lines", lines)):
        distinct = set(parts)
        repeats = len(parts) - len(distinct)
        characters = sum(map(len, parts)) - sum(map(len, distinct))
        if repeats > _MAX_REPEATS * len(parts) or characters > _MAX_REPEATED_CHARACTERS * len(text):
            yield f"repeated {name}"


def _repeated_ngrams(words: list[str], characters: int) -> Iterator[str]:
    found = ngrams.repeated_characters(words, max(_MAX_IN_TOP_NGRAM), max(_MAX_IN_REPEATED_NGRAMS))
    for n, repeated in enumerate(found, 2):
        if n in _MAX_IN_TOP_NGRAM:
            if repeated > _MAX_IN_TOP_NGRAM[n] * characters:
                yield "one phrase is much of the text"
        elif repeated > _MAX_IN_REPEATED_NGRAMS[n] * characters:
            yield "repeated phrases"
