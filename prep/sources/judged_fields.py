"""Finds the fields that `where` and other steps judge in a file, or says why it cannot."""

import datetime
import enum
import itertools
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from prep.counts import IN_SOURCE, Counts, field_in_source
from prep.display import listed, printable
from prep.errors import UsageError
from prep.options import conditions
from prep.options.conditions import Comparison, Word
from prep.records.arrow_library import import_pyarrow
from prep.sources import fields, kept_fields
from prep.sources.layouts import tables
from prep.sources.read_state import Reading
from prep.steps import comparisons
from prep.steps.base import needed_key

_MAX_LISTED_FIELDS = 30
_PLACES_OF_NEEDED_FIELDS = ("", "metadata.", "meta.")


class Known(enum.Enum):
    """What a list of a file's fields tells."""

    SAMPLE = enum.auto()  # Later records may have others.
    SCHEMA = enum.auto()  # All records have just these.
    POSSIBLE = enum.auto()  # They have no others, and may all lack some.


class Judged(NamedTuple):
    """Where a file's records have the fields that steps judge.

    Attributes:
      paths: By the user's spelling of each field of `where`, the file's.
      constants: The values of those that a folder such as `lang=en` stands for.
      needed: For each of the steps' `needed_fields`, the paths at which a record may have it.
      source: The file's `input_name`.
    """

    paths: Mapping[str, str]
    constants: Mapping[str, str]
    needed: Mapping[str, Sequence[str]]
    source: str

    @property
    def all_paths(self) -> list[str]:
        return [*self.paths.values(), *itertools.chain.from_iterable(self.needed.values())]

    def of(self, record: Any, counts: Counts) -> dict[str, Any]:
        """The record's values. `counts` learns which of the fields it has."""
        values: dict[str, Any] = {}
        for name, path in self.paths.items():
            spelling = fields.spelling_in(record, path)
            values[name] = fields.value_at(record, spelling) if spelling else None
            if values[name] is not None:
                self._count(name, counts)
        for name, paths in self.needed.items():
            found = (fields.value_in_any_case(record, path) for path in paths)
            key = needed_key(name)
            values[key] = next(filter(None, found), None)
            if values[key]:
                counts.judged_fields[field_in_source(key, self.source)] = 1
        return {**values, **self.constants}

    def _count(self, name: str, counts: Counts) -> None:
        counts.judged_fields[name] = counts.judged_fields[field_in_source(name, self.source)] = 1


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
    added, source = reading.settings.added_fields, reading.file.input_name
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
        if is_there or wanted not in may_be_null:
            seen[field_in_source(wanted, source)] |= bool(is_there)
    if unseen(reading.counts):
        seen.update([name for name in present[:_MAX_LISTED_FIELDS] if name not in seen])
    for word in (one.value for one in all_comparisons if isinstance(one.value, Word)):
        if word in present and word not in texts:
            raise UsageError(
                f"{reading.place()} has a field {str(word)!r}, and --where compares a field only "
                f"with a fixed value. If you mean the word, quote it: '{word}'."
            )
    return Judged(paths, constants, _places_of_needed(present, known, reading), source)


def _places_of_needed(
    present: Sequence[str], known: Known, reading: Reading
) -> dict[str, list[str]]:
    """A format of text that cannot have such a field is not expected to."""
    needed = {}
    for name in reading.settings.needed_fields:
        places = [prefix + name for prefix in _PLACES_OF_NEEDED_FIELDS]
        if known is not Known.SAMPLE:
            places = list(filter(None, (fields.named(place, present) for place in places)))
        if places or known is Known.SCHEMA:
            needed[name] = places
            key = field_in_source(needed_key(name), reading.file.input_name)
            reading.counts.judged_fields.setdefault(key, 0)
    return needed


def _in_all_sources(counts: Counts) -> dict[str, int]:
    return {name: count for name, count in counts.judged_fields.items() if IN_SOURCE not in name}


def _by_source(counts: Counts) -> list[tuple[str, str, int]]:
    """Each field, a source that should have it, and 0 if none of its records did."""
    entries = ((key.rpartition(IN_SOURCE), count) for key, count in counts.judged_fields.items())
    return sorted((name, source, count) for (name, mark, source), count in entries if mark)


def unseen(counts: Counts) -> list[str]:
    """The fields of `where` that no record had."""
    return sorted(name for name, count in _in_all_sources(counts).items() if not count)


def require_seen(counts: Counts, records: str = "No record") -> None:
    """Raises `UsageError` for a field that was in none of these records."""
    for name in unseen(counts):
        present = sorted(name for name, count in _in_all_sources(counts).items() if count)
        raise UsageError(
            f"{records} has the field {name!r}. "
            f"In --where, name one of: {listed(present, _MAX_LISTED_FIELDS)}."
        )


def require_needed(counts: Counts, name: str, option: str) -> None:
    """Raises `UsageError` if no record had this one of a step's `needed_fields`."""
    if not any(count for field, _, count in _by_source(counts) if field == needed_key(name)):
        raise UsageError(f"No record has the field {name!r}, which --{option} goes by. Drop that.")


def require_in_each_source(counts: Counts, options: Mapping[str, str]) -> None:
    """Raises `UsageError` for a source in which no record had a field that a step judges.

    Args:
      counts: Of all the input.
      options: The option that goes by each of the steps' `needed_fields`.
    """
    needed = {needed_key(name): name for name in options}
    for field, source, _ in (entry for entry in _by_source(counts) if not entry[2]):
        if name := needed.get(field):
            places = listed([prefix + name for prefix in _PLACES_OF_NEEDED_FIELDS])
            raise UsageError(
                f"{printable(source)}: no record has any of the fields that --{options[name]} goes "
                f"by: {places}. In a config file, give this input `{options[name]}: none`."
            )
        raise UsageError(
            f"{printable(source)}: no record has the field {field!r} of --where. In a config file, "
            f"give `where` to just the inputs that have it; or add `or {field} == null`."
        )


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
