"""Splits text into words: at white space, or by length in a script that has no spaces.

No dictionary is used, so the words of an unspaced script are only about right.
"""

import re

# Ranges of characters, to go between the brackets of a pattern.
HAN = "\u3005\u3400-\u9fff\uf900-\ufaff\U00020000-\U0003ffff"
KANA = "\u3041-\u30fa\u30fc-\u30ff\uff66-\uff9f"
SOUTH_EAST_ASIAN = "\u0e00-\u0eff\u1000-\u1049\u1050-\u109f\u1780-\u17d3"  # Thai to Khmer.
_ALL_UNSPACED = HAN + KANA + SOUTH_EAST_ASIAN
# The punctuation of those scripts, and the signs between Tibetan syllables and Ethiopic words.
SEPARATORS = (
    "\u0f0b-\u0f14\u104a\u104b\u1361-\u1368\u17d4-\u17da\u3001-\u3004\u3008-\u301f\u30fb"
    "\uff01\uff08\uff09\uff0c\uff0e\uff1a\uff1b\uff1f"
)

UNSPACED = re.compile(f"[{_ALL_UNSPACED}]")
SENTENCE_ENDS = tuple(".!?\u0589\u061f\u06d4\u0964\u203c\u203d\u3002\uff01\uff0e\uff1f\uff61")

_NEEDS_DIVIDING = re.compile(f"[{_ALL_UNSPACED}{SEPARATORS}]")
_SPACED_WORD = f"[^\\s{_ALL_UNSPACED}{SEPARATORS}]+"
_SOUTH_EAST_ASIAN_WORD = f"[{SOUTH_EAST_ASIAN}]{{1,4}}"
_WORD = re.compile(f"{_SPACED_WORD}|[{HAN}]{{1,2}}|[{KANA}]{{1,4}}|{_SOUTH_EAST_ASIAN_WORD}")
_COUNTED_WORD = re.compile(f"{_SPACED_WORD}|[{HAN}{KANA}]|{_SOUTH_EAST_ASIAN_WORD}")


def is_spaced(text: str) -> bool:
    """Returns whether white space alone divides the text into words."""
    return text.isascii() or not _NEEDS_DIVIDING.search(text)


def split(text: str) -> list[str]:
    """Returns the words of a text.

    In a script without spaces, a word is two Han characters, or four of kana, Thai, Lao, Burmese or
    Khmer.
    """
    return text.split() if is_spaced(text) else _WORD.findall(text)


def count(text: str) -> int:
    """Returns the number of words in a text.

    Unlike in `split`, each Chinese or Japanese character is a word, as writers count them.
    """
    return len(text.split() if is_spaced(text) else _COUNTED_WORD.findall(text))
