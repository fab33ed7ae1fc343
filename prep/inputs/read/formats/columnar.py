"""What Parquet and Arrow share: only the columns needed are read, and never memory-mapped."""

import contextlib
import itertools
from collections.abc import Callable, Iterator
from typing import Any

from prep.corpus import field_paths
from prep.corpus.origin import SchemaCertainty
from prep.formats.arrow_library import import_pyarrow
from prep.inputs.read.read_state import Damage, ReadState
from prep.inputs.read.records import kept_fields, record_batches, record_reading, text_fields
from prep.inputs.read.work_items import Parsed

MAX_BATCH_ROWS = 64  # Converted to Python at a time.

_SAMPLE_ROWS = 64
_SAMPLE_CHARACTERS = 256 << 10

Rows = Iterator[tuple[int, Any]]  # (row number, row).
ReadColumns = Callable[[list[str] | None], Rows]  # Reads these dotted fields; None is all.


class Unreadable(Damage):
    """A column cannot be read, which matters only if it is wanted."""


@contextlib.contextmanager
def errors_as_damage(format_name: str) -> Iterator[None]:
    """Turns pyarrow's errors into `Damage`."""
    pyarrow = import_pyarrow()
    try:
        yield
    except MemoryError:
        raise
    except (pyarrow.ArrowException, OSError, UnicodeDecodeError) as error:
        cause = " ".join(str(error).split()).rstrip(".")
        raise Damage(f"not readable as {format_name} ({cause})") from None


def documents(
    schema: Any, whole_file: ReadColumns, this_part: ReadColumns, unit: str, state: ReadState
) -> Iterator[Parsed]:
    """Yields the documents of one part of a table.

    The fields are chosen from the start of the whole file, so that all parts agree.
    """
    holds_strings = dict(leaf for field in schema for leaf in _leaves(field.name, field.type))

    def samples(name: str) -> list[str]:
        if not holds_strings[name]:
            return []
        values = (field_paths.value_at(row, name) for _, row in whole_file([name]))
        strings = []
        with contextlib.suppress(Unreadable, UnicodeDecodeError):
            for value in itertools.islice(filter(None, values), _SAMPLE_ROWS):
                strings += [leaf for _, leaf in text_fields.leaves(value) if isinstance(leaf, str)]
                if sum(map(len, strings)) > _SAMPLE_CHARACTERS:
                    break
        return strings

    if state.file.json_columns:  # The schema does not show what is in those.
        chosen, _ = record_reading.detect_fields(
            map(record_reading.Record._make, whole_file(None)), state
        )
        yield from record_batches.documents(this_part(None), chosen, unit, state) if chosen else ()
        return
    chosen = record_reading.choose_fields(
        list(holds_strings), samples, known=SchemaCertainty.SCHEMA, state=state
    )
    if chosen:
        needs_all = state.settings.keeps_fields or state.file.text_field == text_fields.ALL_STRINGS
        labels = record_batches.EXPORTED_LABELS if state.file.holds_our_documents else ()
        named = (*chosen.schema.text_names, chosen.language, chosen.name, *labels)
        paths = (path for field in schema for path in _number_paths((field.name,), field.type))
        numbers = {".".join(p) for p in paths if kept_fields.is_wanted_number(p, state.settings)}
        wanted = [
            name
            for name in holds_strings
            if name in named or name in numbers or kept_fields.is_wanted(name, state.settings)
        ]
        rows = this_part(None if needs_all else wanted)
        yield from record_batches.documents(rows, chosen, unit, state)


def _number_paths(path: tuple[str, ...], kind: Any) -> Iterator[tuple[str, ...]]:
    """Yields the path of each field that holds a single number, and so is in no list."""
    types = import_pyarrow().types
    kind = getattr(kind, "storage_type", kind)
    if types.is_struct(kind):
        for field in kind:
            yield from _number_paths((*path, field.name), field.type)
    elif types.is_dictionary(kind) or types.is_run_end_encoded(kind):
        yield from _number_paths(path, kind.value_type)
    elif types.is_integer(kind) or types.is_floating(kind) or types.is_decimal(kind):
        yield path


def _leaves(path: str, kind: Any) -> Iterator[tuple[str, bool]]:
    """Yields (dotted path, whether it holds strings) for each leaf of a type."""
    if import_pyarrow().types.is_struct(kind):
        for field in kind:
            yield from _leaves(f"{path}.{field.name}", field.type)
    elif hasattr(kind, "value_type"):  # A list or a dictionary.
        yield from _leaves(path, kind.value_type)
    else:
        yield path, "string" in str(kind) or "binary" in str(kind)
