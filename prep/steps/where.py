"""`where`: judges a record by its own fields, before its text is looked at."""

import dataclasses
import functools
import re
from collections.abc import Mapping
from typing import Any

from prep.corpus.changes import Change, Drop
from prep.corpus.document import BadDocument, Document
from prep.errors import UsageError
from prep.options import conditions
from prep.options.conditions import Comparison, Condition
from prep.options.declaration import stage_option
from prep.steps import comparisons
from prep.steps.base import Step

_SHOWN_CHARACTERS = 50


@dataclasses.dataclass(frozen=True)
class Where(Step):
    """A source's condition holds beside the job's. Its files have both, joined."""

    where: str | None = stage_option(
        None,
        conditions.joined,
        "Keep the records whose fields meet a condition, such as 'score >= 0.5'",
    )

    def change(self, document: Document) -> Change:
        where = document.file.where
        if document.judged is None or not _named_fields(where) <= document.judged.keys():
            error = UsageError(
                "it has no fields for --where to judge. In a config file, give `where` to just the "
                "inputs that have them."
            )
            raise BadDocument(document, error)
        try:
            holds = _holds(conditions.parse(where), document.judged, _numeric_fields(where))
        except UsageError as error:
            raise BadDocument(document, error) from None
        return None if holds else Drop("the condition does not hold")


@functools.lru_cache
def _named_fields(where: str) -> set[str]:
    return {one.field for one in conditions.comparisons_of(conditions.parse(where))}


@functools.lru_cache
def _numeric_fields(where: str) -> set[str]:
    found = conditions.comparisons_of(conditions.parse(where))
    return {one.field for one in found if conditions.is_number(one.value)}


def _holds(condition: Condition, fields: Mapping[str, Any], numeric: set[str]) -> bool:
    if isinstance(condition, Comparison):
        name, _, wanted = condition
        try:
            return comparisons.holds(condition, fields[name], name in numeric)
        except comparisons.Incomparable as error:
            raise UsageError(
                f"the field {name!r} is {_shown(fields[name])}, which cannot be "
                f"compared with {wanted!r} in --where. {error.fix}"
            ) from None
    results = (_holds(part, fields, numeric) for part in condition.parts)
    if condition.operator == "and":
        return all(results)
    return any(results) if condition.operator == "or" else not any(results)


def _shown(value: Any) -> str:
    text = re.sub(r"Decimal\('(.*?)'\)", r"\1", repr(value))  # As JSON's integers are read.
    return text[:_SHOWN_CHARACTERS]
