"""`min_words`: drops short documents."""

import dataclasses

from prep.corpus import words
from prep.corpus.changes import Change, Drop
from prep.corpus.document import Document
from prep.options import values
from prep.options.declaration import stage_option
from prep.steps.base import Step


@dataclasses.dataclass(frozen=True)
class MinWords(Step):
    min_words: int | None = stage_option(None, values.integer(0), "Drop shorter documents")

    def change(self, document: Document) -> Change:
        count = 0
        for chunk in document.chunks():
            count += words.count(chunk)
            if count >= (self.min_words or 0):
                return None
        return Drop("too few words")
