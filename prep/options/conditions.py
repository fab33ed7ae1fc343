"""Parses the option `where` into a small tree. Python's parser reads it; nothing is evaluated."""

import ast
import functools
import re
from typing import Any, NamedTuple

from prep.options import values

_FORM = (
    "comparisons such as score >= 0.5 or lang in [en, 'pt-BR'], joined by and, or and not. Each "
    "has a field on the left, then ==, !=, <, <=, >, >=, in or not in. "
    "Quote a value that is no plain word. To search a field's text, write '/tag/' in url"
)
_FORM_OF_IN = (
    "written as '/tag/' in url to search a field, with some text in quotes and the field without; "
    "or as lang in [en, de] to list a field's values"
)
_MAX_CHARACTERS = 100_000
_OPERATORS = {
    **dict.fromkeys((ast.Eq, ast.NotEq, ast.Is, ast.IsNot), "=="),
    ast.Lt: "<",
    ast.LtE: "<=",
    ast.Gt: ">",
    ast.GtE: ">=",
}
_NUMBER = re.compile(r"[-+]?[\d.]+(e[-+]?\d+)?%?")
_WORDS = {"true": True, "false": False, "null": None}


class Word(str):
    """A value that was not quoted, so that it may have been meant as a field."""


class Substring(str):
    """Text to look for in a field. It is never taken for a number."""


class _MiswrittenIn(ValueError):
    """An `in` that could be read in two ways, or that looks for nothing."""


class Comparison(NamedTuple):
    """A test of one field against a fixed value, such as `score >= 0.5`."""

    field: str
    operator: str  # ==, <, <=, >, >= or contains
    value: str | float | None


class Combination(NamedTuple):
    """Conditions joined by `and` (all hold), `or` (any holds) or `not` (none holds)."""

    operator: str  # and, or, not
    parts: "tuple[Condition, ...]"


Condition = Comparison | Combination


def join_conditions(value: Any) -> str:
    """Validates conditions and joins them: ['a > 1', 'b == x'] -> '(a > 1) and (b == x)'."""
    parts = [part.strip() for part in values.several(values.text)(value)]
    for part in parts or [""]:
        parse(part)
    return parts[0] if len(parts) == 1 else " and ".join(f"({part})" for part in parts)


@functools.lru_cache
def parse(text: str) -> Condition:
    """Returns the tree of a condition. Raises a `ValueError` that says what the text must be."""
    if len(text) > _MAX_CHARACTERS:
        raise ValueError(f"at most {_MAX_CHARACTERS:,} characters long")
    try:
        return _condition(ast.parse(f"({text})", mode="eval").body)
    except _MiswrittenIn:
        raise ValueError(_FORM_OF_IN) from None
    except (SyntaxError, ValueError, TypeError, RecursionError, MemoryError):
        raise ValueError(_FORM) from None


def comparisons_of(condition: Condition) -> list[Comparison]:
    """Returns all the comparisons in a condition, from left to right."""
    if isinstance(condition, Comparison):
        return [condition]
    return [comparison for part in condition.parts for comparison in comparisons_of(part)]


def is_number(value: object) -> bool:
    """Returns whether a comparison's value is a number, quoted or not."""
    return not isinstance(value, bool | Word | Substring) and bool(_NUMBER.fullmatch(str(value)))


def _condition(node: ast.expr) -> Condition:
    match node:
        case ast.BoolOp(operator, parts):
            name = "and" if isinstance(operator, ast.And) else "or"
            return Combination(name, tuple(map(_condition, parts)))
        case ast.UnaryOp(ast.Not(), part):
            return Combination("not", (_condition(part),))
        case ast.Compare(
            left, [ast.In() | ast.NotIn() as operator], [ast.List() | ast.Tuple() as right]
        ):
            listed = (
                str(item) if isinstance(item, Word) else item for item in map(_value, right.elts)
            )
            choices = tuple(Comparison(_name(left), "==", value) for value in listed)
            return Combination("or" if isinstance(operator, ast.In) else "not", choices)
        case ast.Compare(left, [ast.In() | ast.NotIn() as operator], [right]):
            search = _search(left, right)
            return search if isinstance(operator, ast.In) else Combination("not", (search,))
        case ast.Compare(left, [operator], [right]) if type(operator) in _OPERATORS:
            comparison = Comparison(_name(left), _OPERATORS[type(operator)], _value(right))
            if comparison.value is None and comparison.operator != "==":
                raise ValueError
            is_negated = isinstance(operator, ast.NotEq | ast.IsNot)
            return Combination("not", (comparison,)) if is_negated else comparison
    raise ValueError


def _search(text: ast.expr, field: ast.expr) -> Comparison:
    """Parses `'/tag/' in url`. The text must be quoted, and the field must not be."""
    match text, field:
        case ast.Constant(str(wanted)), ast.Name() | ast.Attribute() if wanted:
            return Comparison(_name(field), "contains", Substring(wanted))
    raise _MiswrittenIn


def _name(node: ast.expr) -> str:
    """Returns a field's name: a word, dotted words, or anything in quotes."""
    match node:
        case ast.Name(name) | ast.Constant(str(name)):
            return name
        case ast.Attribute(owner, name):
            return f"{_name(owner)}.{name}"
    raise ValueError


def _value(node: ast.expr) -> str | float | None:
    if isinstance(node, ast.Name):
        return _WORDS.get(node.id.lower(), Word(node.id))
    value = ast.literal_eval(node)
    if not isinstance(value, str | int | float | None):
        raise ValueError
    return value
