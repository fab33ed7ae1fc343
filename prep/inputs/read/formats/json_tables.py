"""The rows of a table that was saved as one JSON object, as pandas and `datasets` do."""

from typing import Any

from prep.corpus import field_paths
from prep.inputs.read.records import text_fields


def rows(value: Any, text_field: str | None) -> list[Any]:
    """Returns the rows of a JSON value. A value that is no table is a single row."""
    if not isinstance(value, dict) or not value:
        return [value]
    text_names = list(text_fields.wanted_names(text_field))
    if any("." in name and field_paths.value_at(value, name) for name in text_names):
        return [value]
    for layout in (_with_column_names, _by_position, _by_label, _wrapped):
        table = layout(value, text_names)
        if table:
            return table
    return [value]


def holds_documents(value: Any) -> bool:
    """Returns whether its rows have a field named for text, or it is an array of prose records."""
    is_array = isinstance(value, list)
    table = [row for row in (value if is_array else rows(value, None)) if isinstance(row, dict)]

    def has_prose(row: dict[str, Any]) -> bool:
        return any(
            isinstance(cell, str)
            and text_fields.is_prose(cell)
            and (is_array or name.casefold() in text_fields.TEXT_NAMES)
            for name, cell in row.items()
        )

    return 2 * sum(map(has_prose, table)) > len(table)


def _names_text(value: dict[str, Any], text_names: list[str]) -> bool:
    return any(field_paths.matching_name(name, value) for name in text_names)


def _by_position(value: dict[str, Any], text_names: list[str]) -> list[Any]:
    """Reads {'text': ['a', 'b'], 'n': [1, 2]}. One list alone is the lines of one document."""
    columns = list(value.values())
    if len(columns) < 2 or not all(isinstance(column, list) for column in columns):
        return []
    if len(set(map(len, columns))) > 1 or _wrapped(value, text_names):
        return []
    return [dict(zip(value, row, strict=True)) for row in zip(*columns, strict=True)]


def _by_label(value: dict[str, Any], text_names: list[str]) -> list[Any]:
    """Reads {'text': {'0': 'a', '1': 'b'}}, or its transpose, {'0': {'text': 'a'}, ...}."""
    first, *others = inner = list(value.values())
    if not all(isinstance(mapping, dict) for mapping in inner):
        return []
    if _are_numbers(value) or (
        others and all(_names_text(mapping, text_names) for mapping in inner)
    ):
        return inner
    if any(mapping.keys() != first.keys() for mapping in others):
        return []
    if _are_numbers(first) or _names_text(value, text_names):
        return [{name: column[label] for name, column in value.items()} for label in first]
    return []


def _are_numbers(labels: dict[str, Any]) -> bool:
    return all(label.removeprefix("-").isdigit() for label in labels)


def _with_column_names(value: dict[str, Any], text_names: list[str]) -> list[Any]:
    """Reads {'columns': ['text'], 'data': [['a'], ['b']]}."""
    names, data = value.get("columns"), value.get("data")
    if not (isinstance(names, list) and isinstance(data, list)):
        return []
    if not all(isinstance(row, list) and len(row) == len(names) for row in data):
        return []
    return [dict(zip(map(str, names), row, strict=True)) for row in data]


def _wrapped(value: dict[str, Any], text_names: list[str]) -> list[Any]:
    """Reads {'version': 1, 'data': [{...}, {...}]}."""
    if _names_text(value, text_names):
        return []
    lists = [
        item
        for item in value.values()
        if isinstance(item, list) and item and isinstance(item[0], dict)
    ]
    return lists[0] if len(lists) == 1 else []
