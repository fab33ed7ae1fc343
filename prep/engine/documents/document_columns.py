"""Turns a batch into the columns of a table of documents: an export, or the dropped table."""

from collections.abc import Iterable
from typing import Any

from prep.corpus import named_fields
from prep.corpus.batches import Batch
from prep.corpus.fields import FIRST_COLUMNS, ID, IS_CODE, RENAMED, SOURCE, TEXT, Fields
from prep.corpus.texts import Texts
from prep.engine.clean.recipe import Recipe
from prep.formats import column_types
from prep.formats.column_types import Columns


def other_fields(batch: Batch, recipe: Recipe, reserved: Iterable[str] = ()) -> Fields:
    """Returns the fields after the first columns: the record's, then those that steps added.

    A field that has the name of one of the first columns, or a `reserved` name, is renamed.
    """
    named = dict.fromkeys([*batch.measured_columns, *recipe.named_measures(batch.overrides)])
    added = recipe.added_fields(batch.overrides)
    fields = named_fields.with_measures(batch, named).visible()
    if batch.is_from_export:  # Clashing fields were renamed when that export was built.
        fields = fields.only(name for name in fields.columns if name not in FIRST_COLUMNS)
    else:
        for name in (*FIRST_COLUMNS, IS_CODE):
            fields = fields.rename_to_original(name)
        fields = fields.with_last([RENAMED + name for name in added])
        fields = fields.updated({place: {IS_CODE: True} for place in batch.code_places})
        fields = fields.with_last(added)
    for name in reserved:
        fields = fields.rename_to_original(name)
    return fields


def field_types(fields: Fields) -> Columns:
    """Returns the column type of each field."""
    return {name: column_types.type_of_column(fields.columns[name].values) for name in fields.names}


def column_values(
    batch: Batch, fields: Fields, names: Iterable[str]
) -> dict[str, Texts | list[Any]]:
    """Returns the values of each named column, from a batch and its `other_fields`."""
    return {
        **{name: fields.column(name).values for name in names},
        TEXT: batch.whole_texts(),
        ID: batch.export_ids.values,
        SOURCE: batch.sources(),
    }
