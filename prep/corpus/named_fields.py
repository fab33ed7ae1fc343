"""Finds the values of a field that a user names, as in `where`.

A name stands for the first of these that a document has: a field of its record, or one that a step
added; the field that its text came from; a folder such as `year=2024`.
"""

from collections.abc import Sequence
from typing import Any

from prep.corpus import field_paths
from prep.corpus.addresses import URL_PATHS
from prep.corpus.batches import Batch
from prep.corpus.columns import Places
from prep.corpus.fields import HIDDEN, RENAMED, TEXT
from prep.corpus.origin import Origin


def values_of(batch: Batch, name: str) -> list[Any]:
    """Returns each document's value, or None where it has none."""
    values = batch.fields.values_at(name)
    if None not in values:
        return values
    values = _or_else(values, batch.fields.values_at(HIDDEN + name))
    for origin, places in batch.origins.groups():
        others = _outside_the_record(batch, name, origin, places)
        for place, other in zip(places.tolist(), others, strict=False):
            if values[place] is None:
                values[place] = other
    return values


def is_in_file(name: str, origin: Origin) -> bool:
    """Whether the start of a document's file shows a field of this name."""
    return bool(origin.schema and field_paths.named(name, origin.schema.names))


def is_outside_the_record(name: str, origin: Origin) -> bool:
    """Whether all documents of this origin have a value, though it is not among their fields."""
    return _is_text(name, origin) or _folder_value(name, origin) is not None


def before_renaming(name: str, added_fields: Sequence[str]) -> str:
    """'original_language' -> 'language', if a step adds that and so hides the record's own."""
    own_name = name.removeprefix(RENAMED)
    return own_name if own_name in added_fields else name


def urls(batch: Batch) -> list[Any]:
    """Returns each document's address, or a list of them, or something false."""
    found = batch.fields.values_at(URL_PATHS[0])
    for path in URL_PATHS[1:] if not all(found) else ():
        found = [
            url or other for url, other in zip(found, batch.fields.values_at(path), strict=True)
        ]
    return found


def _or_else(values: list[Any], others: list[Any]) -> list[Any]:
    return [other if value is None else value for value, other in zip(values, others, strict=True)]


def _outside_the_record(batch: Batch, name: str, origin: Origin, places: Places) -> list[Any]:
    if _is_text(name, origin):
        return ["".join(document.chunks()) for document in batch.take(places)]
    value = _folder_value(name, origin)
    return [] if value is None else [value] * len(places)


def _is_text(name: str, origin: Origin) -> bool:
    text_names = origin.schema.text_names if origin.schema else ()
    if len(text_names) == 1 and field_paths.named(name, text_names):
        return True
    return name.casefold() == TEXT and not is_in_file(name, origin)


def _folder_value(name: str, origin: Origin) -> str | None:
    folders = dict(origin.folder_fields)
    key = field_paths.named(name, folders)
    return folders[key] if key and not is_in_file(name, origin) else None
