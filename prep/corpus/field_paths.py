"""Finds a field in a record by its dotted path, such as `meta.url`, in any letter case."""

from collections.abc import Iterable
from typing import Any


def value_at(record: Any, path: str) -> Any:
    """Returns the value at a dotted path, or None if the record has none.

    ({'a': [{'b': 'x'}, {'b': 'y'}]}, 'a.b') -> ['x', 'y']
    """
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
    """Returns a path as the record spells it, or None if it has no such field.

    ({'Meta': {'URL': None}}, 'meta.url') -> 'Meta.URL'
    """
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
    """Returns the value at a dotted path, whatever letter case the record spells it in."""
    value = value_at(record, path)
    if value is None and (spelling := spelling_in(record, path)):
        return value_at(record, spelling)
    return value


def matching_name(wanted: str, names: Iterable[str]) -> str | None:
    """Returns the name that matches `wanted`, ignoring letter case and outer spaces, or None."""
    matches = [name for name in names if name.strip().casefold() == wanted.casefold()]
    if wanted in matches:
        return wanted
    return matches[0] if matches else None


def may_lead_to(name: str, path: str) -> bool:
    """Returns whether a field at the top of a record is the one at this path, or may hold it."""
    return f"{path.strip().casefold()}.".startswith(f"{name.strip().casefold()}.")
