"""FineWeb's way to split English into words. The usual way is `prep.corpus.words.split`."""

import re
from collections.abc import Callable

from prep import _core
from prep.corpus import characters, words

Split = Callable[[str], list[str]]

# Near to spaCy's English words, among which are punctuation marks and the end of "it's".
_WORD = re.compile(
    r"https?://\S+|\w+(?:[.,:/@]\w+)*(?:(?<!\d)\.(?<=\.\w\.))?|['\u2019](?<=\w.)\w+|\.{2,}|-{2,}|\S"
)


def words_of(text: str) -> list[str]:
    """Returns FineWeb's words of an English text, with each punctuation mark as a word."""
    return _WORD.findall(text)


def count_words_of(text: str) -> int:
    """Returns the length of `words_of(text)`."""
    if _core.in_use():
        from prep._core import native

        return native.count_fineweb_words(characters.compiled_classes(), text)
    return len(words_of(text))


def split_as_fineweb(text: str) -> list[str]:
    """Returns FineWeb's words, or the usual ones if some of the text is written without spaces."""
    return words_of(text) if words.is_spaced(text) else words.split(text)
