"""A step of the user's own: a function from a document to a `Drop`, an `Edit` or None."""

from __future__ import annotations

import copy
import dataclasses
import reprlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any, Self

from prep import user_code
from prep.corpus import field_paths
from prep.corpus.changes import Change, Changes, Drop, Edit
from prep.corpus.document import BadDocument, Document
from prep.corpus.unicode import is_valid_unicode
from prep.display import printable
from prep.errors import DataError
from prep.iterables import batched
from prep.steps.base import DocumentStep, Step
from prep.steps.classifiers import language_labels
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
    """Calls the user's function on each document, or its method `batch` on many.

    Attributes:
      language_field: The job's option. If the function sets that field, it regroups the document.
      masks_reasons: Whether `pii` is anywhere in the recipe. A reason may quote an address.
    """

    code: user_code.UserCode
    language_field: str | None = None
    masks: bool = False
    masks_reasons: bool = False
    _reasons: set[str] = dataclasses.field(default_factory=set, repr=False, compare=False)

    @property
    def title(self) -> str:
        return self.code.name

    def with_neighbours(self, earlier: Sequence[Step], later: Sequence[Step]) -> Self:
        has_pii = any(isinstance(step, PersonalData) for step in (*earlier, *later))
        return dataclasses.replace(super().with_neighbours(earlier, later), masks_reasons=has_pii)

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
                        _refuse_lost_changes(user_documents.changed_in_place(document), change)
                    except WrongResult as error:
                        raise self.failure(batch[place], str(error)) from None
                    if change is not None:
                        changes[place] = change
        return changes

    def _results(
        self, function: Any, documents: list[tuple[int, UserDocument]], batch: Batch
    ) -> Iterator[Any]:
        """Yields the user's result for each of these (place, document) pairs.

        Each must be used before the next is asked for, since the code may reuse a dict or an array.
        """
        if self.code.has_batch:
            yield from self._results_of_batch(function, documents, batch)
            return
        for place, document in documents:
            try:
                result = function(document)
            except (Exception, SystemExit) as error:
                raise self.failure(batch[place], _describe(error)) from error
            yield result

    def _results_of_batch(
        self, function: Any, documents: list[tuple[int, UserDocument]], batch: Batch
    ) -> list[Any]:
        first = documents[0][0]
        others = f" for this document and the next {len(documents) - 1}" if documents[1:] else ""
        try:
            returned = function.batch([document for _, document in documents])
            if isinstance(returned, Iterator):  # A generator may reuse a dict or an array.
                returned = map(copy.deepcopy, returned)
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
            kind = (
                f"the class {result.__name__}"
                if isinstance(result, type)
                else type(result).__name__
            )
            raise WrongResult(f"returned {kind}. {_WHAT_TO_RETURN}")
        if not isinstance(result.text, str | None):
            raise WrongResult(f"gave {type(result.text).__name__} as the text. It must be a str")
        fields = self._checked_fields(result.fields, document, is_from_export)
        edit = None if result.text is None else self.edit_of_text(document.text, str(result.text))
        if edit is None and not fields:
            return None
        language = self._language_in(fields or {})
        return Edit(
            text=edit.text if edit else None,
            fields=fields,
            language=language,
            is_grouped_by_language=bool(language),
            is_masking=bool(edit and edit.is_masking),
        )

    def _language_in(self, fields: dict[str, Any]) -> str:
        """Returns the language that new fields give under `language_field`, or ''."""
        path = self.language_field
        value = field_paths.value_in_any_case(fields, path) if path else None
        return "" if value is None else language_labels.language_of(value)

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
        return printable(personal_data.mask_text(reason) if self.masks_reasons else reason).strip()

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


def _describe(error: BaseException) -> str:
    """Says what a call of the user's function raised, and what to do about it."""
    if isinstance(error, dataclasses.FrozenInstanceError):
        return "changed its document, which is read-only. Return prep.Edit(text=..., fields={...})"
    if isinstance(error, TypeError) and error.__traceback__ and not error.__traceback__.tb_next:
        return f"cannot be called with one document ({error}). Give it just that parameter"
    return f"{user_code.describe_error(error)}. Correct it"


def _refuse_lost_changes(changed_names: list[str], change: Change) -> None:
    """Raises `WrongResult` if a list or a dict was changed in place, and then not returned."""
    for name in changed_names:
        if not isinstance(change, Drop) and name not in ((change and change.fields) or {}):
            raise WrongResult(
                f"changed the field {name!r} in place, which does not last. Return "
                f"prep.Edit(fields={{{name!r}: ...}}), or work on a copy"
            )
