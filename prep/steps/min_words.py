"""`min_words`: drops short documents."""

import dataclasses
from typing import TYPE_CHECKING

from prep.corpus.changes import Changes, Drop
from prep.options import values
from prep.options.declaration import step_option
from prep.steps.base import DocumentStep, Limit

if TYPE_CHECKING:
    from prep.corpus.batches import Batch

FIELD = "words (counted)"  # In the report. A record may have a field `words` of its own.

_TOO_SHORT = Drop("too few words")


@dataclasses.dataclass(frozen=True)
class MinWords(DocumentStep):
    """Drops each document that has fewer than `min_words` words."""

    min_words: int | None = step_option(None, values.integer(0), "Drop shorter documents")

    @property
    def limits(self) -> list[Limit]:
        return [Limit(FIELD, ">=", self.min_words or 0)]

    def __call__(self, batch: "Batch") -> Changes:
        from prep.corpus import measures

        (too_short,) = (measures.word_counts(batch) < (self.min_words or 0)).nonzero()
        return dict.fromkeys(too_short.tolist(), _TOO_SHORT)
