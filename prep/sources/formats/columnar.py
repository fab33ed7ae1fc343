"""What Parquet and Arrow share: only the columns needed are read, and never memory-mapped."""

import contextlib
import itertools
from collections.abc import Callable, Iterable, Iterator
from typing import Any

from prep.records.arrow_library import import_pyarrow
from prep.sources import fields, judged_fields, records
from prep.sources.judged_fields import Known
from prep.sources.loads import Parsed
from prep.sources.read_state import Damage, Reading

MAX_BATCH_ROWS = 64  # Converted to Python at a time.

_SAMPLE_ROWS = 64
_SAMPLE_CHARACTERS = 256 << 10

Rows = Iterator[tuple[int, Any]]  # Each after its number.
ReadColumns = Callable[[list[str] | None], Rows]  # With these dotted fields, or with all.


class Unreadable(Damage):
    """A column cannot be read, which matters only if it is wanted."""


@contextlib.contextmanager
def errors_as_damage(format_name: str) -> Iterator[None]:
    pyarrow = import_pyarrow()
    try:
        yield
    except MemoryError:
        raise
    except (pyarrow.ArrowException, OSError, UnicodeDecodeError) as error:
        cause = " ".join(str(error).split()).rstrip(".")
        raise Damage(f"not readable as {format_name} ({cause})") from None


def documents(
    schema: Any, whole_file: ReadColumns, own_part: ReadColumns, unit: str, reading: Reading
) -> Iterator[Parsed]:
    """Chooses the fields by the start of the file, so that all parts agree, and reads one part."""
    holds_strings = dict(leaf for field in schema for leaf in _leaves(field.name, field.type))

    def samples(name: str) -> list[str]:
        if not holds_strings[name]:
            return []
        values = (fields.value_at(row, name) for _, row in whole_file([name]))
        found = []
        with contextlib.suppress(Unreadable, UnicodeDecodeError):
            for value in itertools.islice(filter(None, values), _SAMPLE_ROWS):
                found += [leaf for _, leaf in fields.leaves(value) if isinstance(leaf, str)]
                if sum(map(len, found)) > _SAMPLE_CHARACTERS:
                    break
        return found

    if reading.file.json_columns:  # The schema does not show what is in those.
        chosen, _ = records.detect_fields(map(records.Record._make, whole_file(None)), reading)
        yield from records.documents(own_part(None), chosen, unit, reading) if chosen else ()
        return
    chosen = records.choose(list(holds_strings), samples, known=Known.SCHEMA, reading=reading)
    if chosen:
        types = {field.name: field.type for field in _flattened(schema)}
        judged_fields.check_types(chosen.judged, types, reading)
        needs_all = reading.settings.keeps_fields or reading.file.text_field == fields.ALL_STRINGS
        labels = records.EXPORTED_LABELS if reading.file.holds_our_documents else ()
        wanted = dict.fromkeys([*chosen.all, *filter(holds_strings.__contains__, labels)])
        rows = own_part(None if needs_all else list(wanted))
        yield from records.documents(rows, chosen, unit, reading)


def _flattened(fields_of_schema: Iterable[Any]) -> Iterator[Any]:
    """With the fields of a struct in its place, under dotted names."""
    for field in fields_of_schema:
        is_struct = import_pyarrow().types.is_struct(field.type)
        yield from _flattened(field.flatten()) if is_struct else [field]


def _leaves(path: str, kind: Any) -> Iterator[tuple[str, bool]]:
    """Each dotted path, and whether it holds strings."""
    if import_pyarrow().types.is_struct(kind):
        for field in kind:
            yield from _leaves(f"{path}.{field.name}", field.type)
    elif hasattr(kind, "value_type"):  # A list or a dictionary.
        yield from _leaves(path, kind.value_type)
    else:
        yield path, "string" in str(kind) or "binary" in str(kind)
