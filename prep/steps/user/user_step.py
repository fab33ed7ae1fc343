"""A step of the user's own: a function from a document to a `Drop`, an `Edit` or None."""

from __future__ import annotations

import dataclasses
import reprlib
from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, Self

from prep import user_code
from prep.corpus.changes import Change, Changes, Drop, Edit
from prep.corpus.document import BadDocument, Document
from prep.corpus.unicode import is_valid_unicode
from prep.display import printable
from prep.errors import DataError
from prep.iterables import batched
from prep.steps.base import DocumentStep, Step
from prep.steps.pii import personal_data
from prep.steps.pii.personal_data import PersonalData

if TYPE_CHECKING:
    from prep.corpus.batches import Batch
    from prep.steps.user.user_documents import UserDocument

MAX_CHARACTERS = 64 << 20  # Of a document that the user's code is given whole.

_MAX_DOCUMENTS_AT_ONCE = 256  # For a method `batch`.
_MAX_REASONS, _MAX_REASON_CHARACTERS = 100, 200
_WHAT_TO_RETURN = "It must return None, prep.Drop(reason) or prep.Edit(text=..., fields=...)"


class WrongResult(Exception):
    """The user's code returned something invalid.

    The message says what it did and what to do about it, as the end of a sentence.
    """


class UserCodeStep(DocumentStep):
    """The base class of the steps that run the user's code: `Transform` and `UserStep`.

    Attributes:
      code: The user's code; None until the step is resolved.
      masks: Whether `pii` came earlier. What the code returns is then masked too, in case it has
        spelt an address out.
    """

    runs_user_code = True

    code: user_code.UserCode | None
    masks: bool

    @property
    def content_key(self) -> str:
        return self.code.version if self.code else ""

    @property
    def memory_bytes(self) -> int:
        return self.code.memory_bytes if self.code else 0

    def with_neighbours(self, earlier: Sequence[Step], later: Sequence[Step]) -> Self:
        masks = any(isinstance(step, PersonalData) for step in earlier)
        return dataclasses.replace(self, masks=masks)  # type: ignore[call-arg]

    def failure(self, document: Document, what: str) -> BadDocument:
        """Returns the error for a document on which the code failed. `what` ends its sentence."""
        assert self.code
        return BadDocument(document, DataError(f"the {self.code.option} {self.code.label} {what}."))

    def require_short(self, document: Document) -> None:
        """Raises `BadDocument` if a document is too long to give to the user's code whole."""
        if document.rest and sum(map(len, document.chunks())) > MAX_CHARACTERS:
            limit = f"{MAX_CHARACTERS >> 20} Mi characters"
            raise self.failure(document, f"takes at most {limit}. Divide the document")

    def edit_of_text(self, before: str, text: str) -> Edit | None:
        """Returns the edit that gives a document this text; None if the text is unchanged."""
        if not is_valid_unicode(text):
            raise WrongResult("returned text that is not valid Unicode. Correct it")
        masked = personal_data.mask_text(text) if self.masks else text
        return None if masked == before else Edit(text=masked, is_masking=masked != text)


@dataclasses.dataclass(frozen=True)
class UserStep(UserCodeStep):
    """Calls the user's function on each document, or its method `batch` on many."""

    code: user_code.UserCode
    masks: bool = False
    _reasons: set[str] = dataclasses.field(default_factory=set, repr=False, compare=False)

    @property
    def title(self) -> str:
        return self.code.name

    def __call__(self, batch: Batch) -> Changes:
        from prep.steps.user import user_documents

        for place in batch.long_places:
            self.require_short(batch[place])
        changes: Changes = {}
        documents = enumerate(user_documents.to_user_documents(batch))
        with self.code.running() as function:
            for group in batched(documents, _MAX_DOCUMENTS_AT_ONCE):
                for (place, document), result in zip(
                    group, self._results(function, group, batch), strict=True
                ):
                    try:
                        change = self._checked(result, document, batch.is_from_export)
                    except WrongResult as error:
                        raise self.failure(batch[place], str(error)) from None
                    if change is not None:
                        changes[place] = change
        return changes

    def _results(
        self, function: Any, documents: list[tuple[int, UserDocument]], batch: Batch
    ) -> list[Any]:
        """Returns the user's result for each of these (place, document) pairs."""
        if self.code.has_batch:
            return self._results_of_batch(function, documents, batch)
        results = []
        for place, document in documents:
            try:
                results.append(function(document))
            except (Exception, SystemExit) as error:
                what = f"{user_code.describe_error(error)}. Correct it"
                raise self.failure(batch[place], what) from error
        return results

    def _results_of_batch(
        self, function: Any, documents: list[tuple[int, UserDocument]], batch: Batch
    ) -> list[Any]:
        first = documents[0][0]
        others = f" for this document and the next {len(documents) - 1}" if documents[1:] else ""
        try:
            returned = function.batch([document for _, document in documents])
            is_list = isinstance(returned, Iterable) and not isinstance(returned, str | Mapping)
            results = list(returned) if is_list else None
        except (Exception, SystemExit) as error:
            for document in documents if others else ():  # One of them may fail alone.
                self._results_of_batch(function, [document], batch)
            what = f"{user_code.describe_error(error)}{others}. Correct it"
            raise self.failure(batch[first], what) from error
        if results is None or len(results) != len(documents):
            description = type(returned).__name__ if results is None else f"{len(results)} results"
            what = f"returned {description}{others}. Have `batch` return a list with one for each"
            raise self.failure(batch[first], what)
        return results

    def _checked(self, result: Any, document: UserDocument, is_from_export: bool) -> Change:
        """Returns the user's result as the engine takes it. Raises `WrongResult`."""
        if result is None:
            return None
        if isinstance(result, Drop) and result == Drop(result.reason, result.fields):
            fields = self._checked_fields(result.fields, document, is_from_export)
            return Drop(self._checked_reason(result.reason), fields)
        if not (isinstance(result, Edit) and result == Edit(result.text, result.fields)):
            raise WrongResult(f"returned {type(result).__name__}. {_WHAT_TO_RETURN}")
        if not isinstance(result.text, str | None):
            raise WrongResult(f"gave {type(result.text).__name__} as the text. It must be a str")
        fields = self._checked_fields(result.fields, document, is_from_export)
        edit = None if result.text is None else self.edit_of_text(document.text, str(result.text))
        if edit is None:
            return Edit(fields=fields) if fields else None
        return Edit(edit.text, fields, is_masking=edit.is_masking)

    def _checked_reason(self, reason: Any) -> str:
        if not isinstance(reason, str) or not 0 < len(reason.strip()) <= _MAX_REASON_CHARACTERS:
            raise WrongResult(
                f"gave {reprlib.repr(reason)} as a reason. Give a few words, of at most "
                f"{_MAX_REASON_CHARACTERS} characters"
            )
        self._reasons.add(reason)
        if len(self._reasons) > _MAX_REASONS:
            raise WrongResult(
                f"gave more reasons than the limit of {_MAX_REASONS}. Each is a row of the "
                "summary, so put what varies in a field: prep.Drop(reason, fields={...})"
            )
        return printable(personal_data.mask_text(reason) if self.masks else reason).strip()

    def _checked_fields(
        self, fields: Any, document: UserDocument, is_from_export: bool
    ) -> dict[str, Any] | None:
        from prep.corpus.fields import HIDDEN, ID, IS_CODE, SOURCE, TEXT
        from prep.corpus.plain_values import to_plain_value
        from prep.user_code.values import NotPlain, plain_mapping

        if fields is None:
            return None
        if not isinstance(fields, Mapping):
            raise WrongResult(f"gave {type(fields).__name__} as fields. They must be a dict")
        for name in fields:
            if not (
                isinstance(name, str)
                and name.lstrip(HIDDEN) == name != ""
                and is_valid_unicode(name)
            ):
                raise WrongResult(f"gave a field the name {reprlib.repr(name)}. Name it with text")
            is_record_field = name in document.fields and not is_from_export
            if name in (TEXT, ID, SOURCE, IS_CODE) and not is_record_field:
                fix = "Use prep.Edit(text=...)" if name == TEXT else "Give yours another name"
                raise WrongResult(f"set the field {name!r}, which a build sets itself. {fix}")
        try:
            checked = to_plain_value(plain_mapping(fields))
        except NotPlain as error:
            raise WrongResult(str(error)) from None
        return personal_data.mask_value(checked) if self.masks else checked
