"""`quality`: the rules of Gopher, of C4, or of both with FineWeb's own, as FineWeb ran them."""

import dataclasses
import functools

from prep.corpus import words
from prep.corpus.changes import Change, Drop
from prep.corpus.document import Document
from prep.options import values
from prep.options.declaration import stage_option
from prep.steps import c4, fineweb, gopher, language
from prep.steps.base import Step
from prep.steps.models import Model


@dataclasses.dataclass(frozen=True)
class Quality(Step):
    quality: str = stage_option(
        "none",
        values.one_of("none", "gopher", "c4", "fineweb"),
        "none; or drop what fails the rules of gopher, of c4, or of fineweb, which includes both",
    )

    @property
    def memory_bytes(self) -> int:
        return Model().memory_bytes

    def change(self, document: Document) -> Change:
        guess = functools.cache(functools.partial(language.guess, document))
        if self.quality == "c4":
            text = "".join(document.chunks())
            return c4.change(text, guess() == "english", needs_full_stops=True)
        if document.rest:
            return Drop("too many words")
        if self.quality == "gopher":
            fault = gopher.first_fault(document.text, words.split(document.text), guess)
            return Drop(fault) if fault else None

        is_english = guess() == "english"
        split = fineweb.words_of if is_english and words.is_spaced(document.text) else words.split
        if fault := gopher.first_fault(document.text, split(document.text), guess):
            return Drop(f"Gopher: {fault}")
        edit = c4.change(document.text, is_english, needs_full_stops=False)
        if isinstance(edit, Drop):
            return edit
        fault = fineweb.first_fault(edit.text or "" if edit else document.text, is_english)
        return Drop(fault) if fault else edit
