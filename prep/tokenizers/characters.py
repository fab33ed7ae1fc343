"""What the compiled core asks about each new character, as the `tokenizers` library answers it.

The library's Unicode tables are its own, and differ from Python's and between its releases.
"""

import functools
import itertools
import re
import unicodedata
from typing import Any

from prep.tokenizers import tokenizer_json
from prep.tokenizers.json_library import Library, WordCounter

SINGLE_DIGITS = {"type": "Digits", "individual_digits": True}
BERT_WORDS = {"type": "BertPreTokenizer"}

_LETTER, _NUMBER, _OTHER, _SPACE, _DIGIT = 1, 2, 4, 8, 16  # As `ByteBpe::Kind`.
_KIND_BY_EXAMPLE = {"a": _LETTER, "!": _OTHER, "1": _NUMBER}

_count_around_digits = WordCounter(SINGLE_DIGITS)
_count_bert_words = WordCounter(BERT_WORDS)

# Unicode's White_Space, which has not changed since its version 6.3.
_WHITE_SPACE = re.compile("[\t-\r\x85\xa0\u1680\u2000-\u200a\u2028\u2029\u202f\u205f\u3000]")

# Marks, format characters, and whatever is newer than Python's tables.
_DEPENDENT_CATEGORIES = ("Mn", "Mc", "Me", "Cf", "Cn")
# The other characters that Unicode joins to a neighbour, in a grapheme or by composition.
_OTHER_DEPENDENTS = re.compile(
    "[\r"
    "\u1100-\u11ff\ua960-\ua97f\ud7b0-\ud7ff\U00016d63-\U00016d6a"  # The parts of a syllable.
    "\u0e33\u0eb3\uff9e\uff9f"  # Letters that act as marks.
    "\U0001f1e6-\U0001f1ff\U0001f3fb-\U0001f3ff"  # The halves of flags, and skin tones.
    "\u0d4e\U000111c2\U000111c3\U000113d1\U0001193f\U00011941\U00011a3a"  # Prefixed letters.
    "\U00011a84-\U00011a89\U00011d46\U00011f02]"
)


def is_dependent(character: str) -> bool:
    """Returns whether a normaliser might treat a character and its neighbours as one."""
    is_mark = unicodedata.category(character) in _DEPENDENT_CATEGORIES
    return is_mark or bool(_OTHER_DEPENDENTS.match(character))


def gpt2_kind(splits_digits: bool, code_point: int) -> int:
    """Classifies a character by which others GPT-2's pattern joins it to."""
    character = chr(code_point)
    if splits_digits and _count_around_digits("a" + character) > 1:
        return _DIGIT
    for example, kind in _KIND_BY_EXAMPLE.items():
        if len(_gpt2_merger().encode(example + character).ids) == len(character.encode()):
            return kind
    return _SPACE


@functools.cache
def _gpt2_merger() -> Any:
    """Returns a tokenizer that merges each example with the next byte, if they are in one word."""
    byte_names = tokenizer_json.names_of_bytes()
    merges = list(itertools.product(_KIND_BY_EXAMPLE, byte_names))
    ids = {name: index for index, name in enumerate([*byte_names, *map("".join, merges)])}
    pattern = {"type": "ByteLevel", "add_prefix_space": False, "trim_offsets": True}
    model = {"type": "BPE", "vocab": ids, "merges": merges}
    return Library.from_parts(pre_tokenizer=pattern, model=model).tokenizer


def with_plain_spaces(text: str) -> str:
    """Replaces each character at which `WhitespaceSplit` cuts by a plain space."""
    return _WHITE_SPACE.sub(" ", text)


def with_bert_spaces(text: str) -> str:
    """Makes white space plain, and puts spaces around punctuation beyond ASCII."""
    return "".join(map(_spaced_for_bert, with_plain_spaces(text)))


@functools.lru_cache(maxsize=1 << 16)
def _spaced_for_bert(character: str) -> str:
    is_punctuation = not character.isascii() and _count_bert_words("a" + character) > 1
    return f" {character} " if is_punctuation else character
