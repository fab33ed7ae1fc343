"""A document as the user's code sees it."""

import copy
import dataclasses
from collections.abc import Callable, Iterator
from typing import Any, NoReturn

from prep.corpus import measures, named_fields
from prep.corpus.batches import Batch

_HOW_TO_CHANGE = "A document is read-only. Return prep.Edit(text=..., fields={...}) to change it"


class _ReadOnlyFields(dict[str, Any]):
    """A document's fields. It also answers for `words`, `bytes` and `domain`.

    Attributes:
      originals: The fields that are lists or dicts. The user gets copies of those.
    """

    def __init__(self, fields: dict[str, Any], measure: Callable[[str], Any]) -> None:
        super().__init__(fields)
        self.originals = {
            name: value for name, value in fields.items() if isinstance(value, dict | list)
        }
        if self.originals:
            super().update(copy.deepcopy(self.originals))
        self._measure = measure

    def __missing__(self, name: str) -> Any:
        if name not in measures.MEASURES:
            raise KeyError(name)
        return self._measure(name)

    def get(self, name: str, default: Any = None) -> Any:
        if name in self or name not in measures.MEASURES:
            return super().get(name, default)
        return default if (value := self._measure(name)) is None else value

    def __reduce__(self) -> tuple[Any, ...]:
        return dict, (dict(self),)

    def _refuse(self, *arguments: Any, **options: Any) -> NoReturn:
        raise TypeError(_HOW_TO_CHANGE)

    __setitem__ = __delitem__ = __ior__ = _refuse
    clear = pop = popitem = setdefault = update = _refuse


@dataclasses.dataclass(frozen=True, slots=True)
class UserDocument:
    """A document, as a step of your own gets it and as `prep.clean` gives it.

    Attributes:
      text: Its whole text, with LF for its line ends, as the steps so far have left it.
      id: Its id in an export, and in the dropped table.
      source: What an export calls its input.
      fields: Its record's other fields, and those that steps have added.
      dropped: From `prep.clean`, 'step: reason' if it was dropped; otherwise None.
    """

    text: str
    id: str
    source: str
    fields: dict[str, Any]
    dropped: str | None = None


def to_user_documents(batch: Batch) -> Iterator[UserDocument]:
    """Yields a `UserDocument` for each document.

    Its lists and dicts are copies, so that only an `Edit` changes a document.
    """
    measured: dict[str, list[Any]] = {}

    def fields_of(place: int, record: dict[str, Any]) -> _ReadOnlyFields:
        def measure(name: str) -> Any:
            if name not in measured:
                measured[name] = named_fields.field_values(batch, name)
            return measured[name][place]

        return _ReadOnlyFields(record, measure)

    fields = map(fields_of, range(len(batch)), batch.fields.visible().records())
    texts = batch.whole_texts().strings
    return map(UserDocument, texts, batch.export_ids.values, batch.sources(), fields)


def changed_in_place(document: UserDocument) -> list[str]:
    """Returns the names of the fields within which the user's code has changed something."""
    fields = document.fields
    assert isinstance(fields, _ReadOnlyFields)
    return [name for name, value in fields.originals.items() if fields[name] != value]
