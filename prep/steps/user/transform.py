"""`transform`: the user's own function, from a document's text to new text."""

import dataclasses
from typing import TYPE_CHECKING, Self

from prep import user_code
from prep.corpus.changes import Change, Changes, Drop
from prep.corpus.document import Document
from prep.options import values
from prep.options.declaration import step_option
from prep.steps.user.user_step import UserCodeStep, WrongResult

if TYPE_CHECKING:
    from prep.corpus.batches import Batch

_NO_TEXT = Drop("it returned None, or no text")


@dataclasses.dataclass(frozen=True)
class Transform(UserCodeStep):
    """Replaces each document's text by what the user's function returns for it.

    `resolved` finds the `code` in the working directory, or where Python looks.
    """

    transform: str | None = step_option(
        None,
        values.function_name,
        "module:function, from a document's text to new text, or to None to drop it",
    )
    code: user_code.UserCode | None = None
    masks: bool = False

    def resolved(self) -> Self:
        return dataclasses.replace(self, code=user_code.resolve(self.transform, "transform"))

    def __call__(self, batch: "Batch") -> Changes:
        assert self.code
        with self.code.running():
            return super().__call__(batch)

    def change(self, document: Document) -> Change:
        assert self.code
        function = self.code.load()
        self.require_short(document)
        before = "".join(document.chunks())
        try:
            text = function(before)
        except (Exception, SystemExit) as error:
            fix = "Correct it, or have it return None to drop the document"
            raise self.failure(document, f"{user_code.describe_error(error)}. {fix}") from error
        try:
            if not isinstance(text, str | None):
                raise WrongResult(
                    f"returned a {type(text).__name__}. It must return a str, or None"
                )
            return self.edit_of_text(before, text) if text and not text.isspace() else _NO_TEXT
        except WrongResult as error:
            raise self.failure(document, str(error)) from None
