"""`min_words`: drops short documents."""

import dataclasses

from prep.corpus.changes import Change
from prep.corpus.document import UNSPACED, Document
from prep.options import values
from prep.options.declaration import stage_option
from prep.steps.base import Step


def word_count(text: str) -> int:
    """Words lie between white space. In a script without spaces, each character counts as one."""
    if text.isascii():
        return len(text.split())
    spaced, unspaced_characters = UNSPACED.subn(" ", text)
    return len(spaced.split()) + unspaced_characters


@dataclasses.dataclass(frozen=True)
class MinWords(Step):
    min_words: int | None = stage_option(None, values.integer(0), "Drop shorter documents")

    def change(self, document: Document) -> Change | None:
        words = 0
        for chunk in document.chunks():
            words += word_count(chunk)
            if words >= (self.min_words or 0):
                return None
        return Change("too few words")
