"""`min_words`."""

from prep.curation.letters import UNSPACED
from prep.sources.document import Document


def word_count(text: str) -> int:
    """Words lie between white space. In a script without spaces, each character counts as one."""
    if text.isascii():
        return len(text.split())
    spaced, unspaced_characters = UNSPACED.subn(" ", text)
    return len(spaced.split()) + unspaced_characters


def reason(document: Document, min_words: int) -> str | None:
    words = 0
    for chunk in document.chunks():
        words += word_count(chunk)
        if words >= min_words:
            return None
    return "too few words"
