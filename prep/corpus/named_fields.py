"""Finds the values of a field that a user names, as in `where`.

A name stands for the first of these that a document has: a field of its record, or one that a step
added; the field that its text came from; a folder such as `year=2024`; a measure.
"""

import functools
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np

from prep.corpus import field_paths, measures
from prep.corpus.addresses import URL_PATHS
from prep.corpus.batches import Batch
from prep.corpus.fields import HIDDEN, RENAMED, TEXT, Fields
from prep.corpus.origin import Origin


def field_values(batch: Batch, name: str) -> list[Any]:
    """Returns each document's value for a name, or None where it has none."""
    values = batch.fields.values_at(name)
    if None not in values:
        return values
    values = _or_else(values, batch.fields.values_at(HIDDEN + name))
    fallbacks = batch.origins.map(functools.partial(_fallback_for, name)).merged()
    for fallback, places in fallbacks.groups():
        documents = batch if len(places) == len(batch) else batch.take(places)
        for place, other in zip(places.tolist(), fallback.values(documents), strict=False):
            if values[place] is None:
                values[place] = other
    return values


def is_in_file(name: str, origin: Origin) -> bool:
    """Returns whether the start of a document's file shows a field of this name."""
    if name in origin.file.measured_columns:
        return False
    return bool(origin.schema and field_paths.matching_name(name, origin.schema.names))


def is_outside_the_record(name: str, origin: Origin) -> bool:
    """Returns whether a name is the text, a folder or a size, which no document here lacks."""
    is_measured = name in (measures.WORDS, measures.BYTES)
    return is_measured or _is_text(name, origin) or _folder_value(name, origin) is not None


def may_be_in_file(name: str, origin: Origin) -> bool:
    """Returns whether the start of a file shows a field, or what it is computed from."""
    paths = (name, *URL_PATHS) if name == measures.DOMAIN else (name,)
    return any(is_in_file(path, origin) for path in paths)


def before_renaming(name: str, added_fields: Sequence[str]) -> str:
    """Returns the name that a field has in its file.

    'original_language' -> 'language', if a step adds `language` and so hides the record's field.
    """
    name_in_file = name.removeprefix(RENAMED)
    return name_in_file if name_in_file in added_fields else name


def with_measures(batch: Batch, names: Iterable[str]) -> Fields:
    """Returns a batch's fields, with these measures for each document that has no such field."""
    fields = batch.fields
    for name in names:
        is_lacking = ~batch.origins.array(functools.partial(is_in_file, name), bool)
        is_lacking &= fields.shapes.array(lambda shape, name=name: name not in shape, bool)  # type: ignore[misc]
        if is_lacking.all():
            fields = fields.with_column(name, field_values(batch, name))
        elif is_lacking.any():
            values, places = field_values(batch, name), np.flatnonzero(is_lacking).tolist()
            fields = fields.updated({place: {name: values[place]} for place in places})
    return fields


def _or_else(values: list[Any], others: list[Any]) -> list[Any]:
    return [other if value is None else value for value, other in zip(values, others, strict=True)]


class _Fallback(NamedTuple):
    """Where a value comes from if a record lacks it: the text, a folder, a measure, or nowhere."""

    is_text: bool
    folder_value: str | None
    measure: str | None

    def values(self, batch: Batch) -> list[Any]:
        if self.is_text:
            return batch.whole_texts().strings
        if self.folder_value is not None:
            return [self.folder_value] * len(batch)
        return measures.MEASURES[self.measure](batch) if self.measure else []


def _fallback_for(name: str, origin: Origin) -> _Fallback:
    is_measure = name in measures.MEASURES and not is_in_file(name, origin)
    return _Fallback(
        _is_text(name, origin), _folder_value(name, origin), name if is_measure else None
    )


def _is_text(name: str, origin: Origin) -> bool:
    text_names = origin.schema.text_names if origin.schema else ()
    if len(text_names) == 1 and field_paths.matching_name(name, text_names):
        return True
    return name.casefold() == TEXT and not is_in_file(name, origin)


def _folder_value(name: str, origin: Origin) -> str | None:
    folders = dict(origin.folder_fields)
    key = field_paths.matching_name(name, folders)
    return folders[key] if key and not is_in_file(name, origin) else None
