"""The language and the fields that documents take from folders such as `lang=en`."""

import dataclasses
import functools
from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple

from prep.corpus import field_paths
from prep.corpus.batches import Batch
from prep.corpus.fields import Fields
from prep.corpus.origin import Origin
from prep.inputs.layouts import tables
from prep.inputs.read.read_state import ReadState
from prep.inputs.read.records import record_batches
from prep.inputs.read.work_items import Parsed, UnparsedRecords


def take_folder_language(state: ReadState) -> tuple[ReadState, str | None]:
    """Returns the state to read a file with, and the language that its folder names, if any.

    A folder such as `lang=en` stands for the language field, which its files then lack.
    """
    wanted = state.settings.language_field
    partitions = tables.partitions(state.path) if wanted else {}
    key = field_paths.matching_name(wanted or "", partitions)
    if key is None:
        return state, None
    settings = dataclasses.replace(state.settings, language_field=None)
    return dataclasses.replace(state, settings=settings), record_batches.language_of(
        partitions[key]
    )


def add_labels(
    items: Iterator[Parsed | UnparsedRecords], language: str | None, state: ReadState
) -> Iterator[Parsed | UnparsedRecords]:
    """Returns the items, with the language and the fields that their folders name."""
    all_folders = tables.partitions(state.path) if state.settings.reads_fields else {}
    inner_folders = {}
    if state.settings.keeps_fields:  # Folders above the input are no part of it.
        inner_path = "/".join(filter(None, (state.file.inner_path, state.member)))
        inner_folders = tables.partitions(inner_path)
    labels = _Labels(language, tuple(all_folders.items()), inner_folders)
    return map(labels.put_on, items) if any(labels) else items


class _Labels(NamedTuple):
    """What a file's folders say: a language, fields for `where`, and fields for an export."""

    language: str | None
    folder_fields: tuple[tuple[str, str], ...]
    kept_fields: dict[str, str]

    def put_on(self, item: Any) -> Any:
        """Returns a `Document`, a `Batch` or `UnparsedRecords` with these labels."""
        if isinstance(item, UnparsedRecords):
            return item._replace(parse=functools.partial(self._parse, item.parse))
        if not isinstance(item, Batch):
            fields = self.kept_fields | item.fields
            return item._replace(origin=self._origin(item.origin), fields=fields)
        batch = item.with_columns(origins=item.origins.map(self._origin))
        if not self.kept_fields:
            return batch
        records = [self.kept_fields | record for record in batch.fields.records()]
        return batch.with_columns(fields=Fields.from_records(records))

    def _origin(self, origin: Origin) -> Origin:
        return origin._replace(
            language=self.language or origin.language,
            folder_fields=origin.folder_fields or self.folder_fields,
        )

    def _parse(
        self, parse: Callable[[ReadState], Iterable[Parsed]], state: ReadState
    ) -> Iterator[Parsed]:
        return map(self.put_on, parse(state))
