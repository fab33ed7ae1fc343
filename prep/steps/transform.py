"""`transform`: the user's own function, from a document's text to new text."""

import dataclasses
from typing import TYPE_CHECKING, Self

from prep import user_code
from prep.corpus.changes import Change, Changes, Drop, Edit
from prep.corpus.document import BadDocument, Document
from prep.errors import DataError
from prep.options import values
from prep.options.declaration import stage_option
from prep.records.unicode import is_valid_unicode
from prep.steps import personal_data
from prep.steps.base import Step

if TYPE_CHECKING:
    from prep.corpus.batches import Batch

MAX_CHARACTERS = 64 << 20


@dataclasses.dataclass(frozen=True)
class Transform(Step):
    """Its `code` is what `resolved` found in the working directory, or where Python looks."""

    runs_user_code = True

    transform: str | None = stage_option(
        None,
        values.function_name,
        "module:function, from a document's text to new text, or to None to drop it",
    )
    code: user_code.UserCode | None = None
    pii: str = "keep"  # What it returns is masked again, in case it has spelt an address out.

    @property
    def content_key(self) -> str:
        return self.code.version if self.code else ""

    def resolved(self) -> Self:
        return dataclasses.replace(self, code=user_code.resolve(self.transform, "transform"))

    def __call__(self, batch: "Batch") -> Changes:
        assert self.code
        with self.code.running():
            return super().__call__(batch)

    def change(self, document: Document) -> Change:
        assert self.code
        function = self.code.load()

        def failure(what: str) -> BadDocument:
            return BadDocument(document, DataError(f"the transform {self.transform} {what}."))

        if sum(map(len, document.chunks())) > MAX_CHARACTERS:
            raise failure(
                f"takes at most {MAX_CHARACTERS >> 20} Mi characters. Divide the document"
            )
        before = "".join(document.chunks())
        try:
            text = function(before)
        except (Exception, SystemExit) as error:
            raise failure(
                f"{user_code.describe_error(error)}. Correct it, or have it return None to drop "
                "the document"
            ) from error
        if text is not None and not isinstance(text, str):
            raise failure(f"returned a {type(text).__name__}. It must return a str, or None")
        if not text or text.isspace():
            return Drop("it returned None, or no text")
        if not is_valid_unicode(text):
            raise failure("returned text that is not valid Unicode. Correct it")
        masked = personal_data.masked(text) if self.pii == "mask" else text
        return None if masked == before else Edit(text=masked, is_masking=masked != text)
