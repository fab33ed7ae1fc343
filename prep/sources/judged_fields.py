"""Finds the fields that `where` and other steps judge in a file, or says why it cannot."""

import datetime
import enum
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from prep.counts import Counts
from prep.display import listed
from prep.errors import UsageError
from prep.options import conditions
from prep.options.conditions import Comparison, Word
from prep.records.arrow_library import import_pyarrow
from prep.sources import fields, kept_fields
from prep.sources.layouts import tables
from prep.sources.read_state import Reading
from prep.steps import comparisons

_MAX_LISTED_FIELDS = 30
_PLACES_OF_NEEDED_FIELDS = ("", "metadata.", "meta.")


class Known(enum.Enum):
    """What a list of a file's fields tells."""

    SAMPLE = enum.auto()  # Later records may have others.
    SCHEMA = enum.auto()  # All records have just these.
    POSSIBLE = enum.auto()  # They have no others, and may all lack some.


class Judged(NamedTuple):
    """By the user's spelling of each field of `where`.

    Attributes:
      paths: The file's spelling.
      constants: The values of those that a folder such as `lang=en` stands for.
    """

    paths: Mapping[str, str]
    constants: Mapping[str, str]

    def of(self, record: Any, counts: Counts) -> dict[str, Any]:
        values = {name: fields.value_at(record, path) for name, path in self.paths.items()}
        for name, value in values.items():
            if value is not None:
                counts.judged_fields[name] = 1
        return {**values, **self.constants}


def _comparisons(reading: Reading) -> list[Comparison]:
    where = reading.file.where
    return conditions.comparisons_of(conditions.parse(where)) if where else []


def names(reading: Reading) -> list[str]:
    return list(dict.fromkeys(comparison.field for comparison in _comparisons(reading)))


def by_folders(reading: Reading) -> dict[str, str]:
    """The fields of `where`, if folders such as `lang=en` stand for them all."""
    if not reading.file.where:
        return {}
    partitions = tables.partitions(reading.path)
    keys = {wanted: fields.named(wanted, partitions) for wanted in names(reading)}
    found = {wanted: partitions[key] for wanted, key in keys.items() if key}
    return found if len(found) == len(keys) else {}


def choose(present: Sequence[str], texts: Sequence[str], known: Known, reading: Reading) -> Judged:
    """Raises `UsageError` if a schema lacks a field, unless the condition allows for that.

    Args:
      present: The file's fields.
      texts: Those that hold its text.
      known: Where that leaves doubt, `require_seen` has the last word.
      reading: The file's.
    """
    paths, constants, seen = {}, {}, reading.counts.judged_fields
    all_comparisons = _comparisons(reading)
    may_be_null = {one.field for one in all_comparisons if one.value is None}
    added = reading.settings.added_fields
    for wanted in names(reading):
        partitions = tables.partitions(reading.path)
        key, path = fields.named(wanted, partitions), fields.named(wanted, present)
        if not path and (hidden := wanted.removeprefix(kept_fields.RENAMED)) in added:
            path = fields.named(hidden, present)
        if key and not path:
            constants[wanted] = partitions[key]
        elif not path and known is not Known.SAMPLE and wanted not in (*may_be_null, *added):
            paths[wanted] = fields.required("where", wanted, present, reading)
        else:
            paths[wanted] = path or wanted
        is_there = key or wanted in added or (path and known is not Known.POSSIBLE)
        seen[wanted] = int(bool(is_there or seen[wanted]))
    for wanted in (name for name in reading.settings.needed_fields if name not in paths):
        found = (fields.named(prefix + wanted, present) for prefix in _PLACES_OF_NEEDED_FIELDS)
        if path := next(filter(None, found), None):
            paths[wanted] = path
        elif known is Known.SAMPLE:
            paths[wanted] = wanted
    if not all(seen.values()):
        seen.update([name for name in present[:_MAX_LISTED_FIELDS] if name not in seen])
    for word in (one.value for one in all_comparisons if isinstance(one.value, Word)):
        if word in present and word not in texts:
            raise UsageError(
                f"{reading.place()} has a field {str(word)!r}, and --where compares a field only "
                f"with a fixed value. If you mean the word, quote it: '{word}'."
            )
    return Judged(paths, constants)


def unseen(counts: Counts) -> list[str]:
    return sorted(name for name, count in counts.judged_fields.items() if not count)


def require_seen(counts: Counts, records: str = "No record") -> None:
    """Raises `UsageError` for a field that was in none of these records."""
    for name in unseen(counts):
        present = sorted(name for name, count in counts.judged_fields.items() if count)
        raise UsageError(
            f"{records} has the field {name!r}. "
            f"In --where, name one of: {listed(present, _MAX_LISTED_FIELDS)}."
        )


def require_needed(counts: Counts, name: str, option: str) -> None:
    if not counts.judged_fields[name]:
        raise UsageError(f"No record has the field {name!r}, which --{option} goes by. Drop that.")


def check_types(judged: Judged, types: Mapping[str, Any], reading: Reading) -> None:
    """Raises `UsageError` if no value of a column's Arrow type could be compared."""
    for comparison in _comparisons(reading):
        kind = types.get(judged.paths.get(comparison.field, ""))
        is_numeric = conditions.is_number(comparison.value)
        try:
            comparisons.holds(comparison, kind and _specimen(kind), is_numeric)
        except comparisons.Incomparable as error:
            raise UsageError(
                f"{reading.place()}, row 1 and all others: the field {comparison.field!r} is of "
                f"the type {kind}, which cannot be compared with {comparison.value!r}. {error.fix}"
            ) from None


def _specimen(kind: Any) -> Any:
    """A value of an Arrow type. None for text, which may spell anything."""
    types = import_pyarrow().types
    if hasattr(kind, "value_field"):
        return [_specimen(kind.value_type)]
    if types.is_timestamp(kind) or types.is_date(kind):
        return datetime.date.min
    if types.is_integer(kind) or types.is_floating(kind) or types.is_decimal(kind):
        return 0
    return False if types.is_boolean(kind) else None
