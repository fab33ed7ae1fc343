"""Finds a field in a record by its dotted path, such as `meta.url`, in any letter case."""

from collections.abc import Iterable
from typing import Any


def value_at(record: Any, path: str) -> Any:
    """({'a': [{'b': 'x'}, {'b': 'y'}]}, 'a.b') -> ['x', 'y']; None where the path ends early."""
    if not path:
        return record
    if isinstance(record, list):
        return [value_at(item, path) for item in record]
    if not isinstance(record, dict):
        return None
    if path in record:
        return record[path]
    for key in record if "." in path else ():
        if path.startswith(f"{key}."):
            return value_at(record[key], path[len(key) + 1 :])
    return None


def spelling_in(record: Any, path: str) -> str | None:
    """({'Meta': {'URL': None}}, 'meta.url') -> 'Meta.URL'; None if the record has no such field."""
    if isinstance(record, list):
        return next(filter(None, (spelling_in(item, path) for item in record)), None)
    if not isinstance(record, dict):
        return None
    if path in record:
        return path
    wanted = path.strip().casefold()
    for key in record:
        name = key.strip().casefold()
        if name == wanted:
            return str(key)
        is_above = wanted.startswith(f"{name}.")
        if is_above and (rest := spelling_in(record[key], wanted[len(name) + 1 :])):
            return f"{key}.{rest}"
    return None


def value_in_any_case(record: Any, path: str) -> Any:
    """`value_at`, for a record that may spell the field otherwise than the first of its file."""
    value = value_at(record, path)
    if value is None and (spelling := spelling_in(record, path)):
        return value_at(record, spelling)
    return value


def named(wanted: str, names: Iterable[str]) -> str | None:
    """The field that the user means, in the file's own letter case and spacing."""
    matches = [name for name in names if name.strip().casefold() == wanted.casefold()]
    if wanted in matches:
        return wanted
    return matches[0] if matches else None


def may_lead_to(name: str, path: str) -> bool:
    """Whether a field at the top of a record is the one at this path, or may hold it."""
    return f"{path.strip().casefold()}.".startswith(f"{name.strip().casefold()}.")
