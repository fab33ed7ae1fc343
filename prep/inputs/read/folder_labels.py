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


def with_partition(reading: ReadState) -> tuple[ReadState, str | None]:
    """A folder such as `lang=en` stands for the language field, which its files then lack."""
    wanted = reading.settings.language_field
    partitions = tables.partitions(reading.path) if wanted else {}
    key = field_paths.named(wanted or "", partitions)
    if key is None:
        return reading, None
    settings = dataclasses.replace(reading.settings, language_field=None)
    return dataclasses.replace(reading, settings=settings), record_batches.language_of(
        partitions[key]
    )


def labelled(
    items: Iterator[Parsed | UnparsedRecords], language: str | None, reading: ReadState
) -> Iterator[Parsed | UnparsedRecords]:
    """Gives documents what the folders above them say: a language, and fields."""
    all_folders = tables.partitions(reading.path) if reading.settings.reads_fields else {}
    inner_folders = {}
    if reading.settings.keeps_fields:  # Folders above the input are no part of it.
        inner_path = "/".join(filter(None, (reading.file.inner_path, reading.member)))
        inner_folders = tables.partitions(inner_path)
    labels = _Labels(language, tuple(all_folders.items()), inner_folders)
    return map(labels.put_on, items) if any(labels) else items


class _Labels(NamedTuple):
    """A language; the fields that `where` can name; and those of them that an export gets."""

    language: str | None
    folder_fields: tuple[tuple[str, str], ...]
    kept_fields: dict[str, str]

    def put_on(self, item: Any) -> Any:
        """Labels a document, a batch or a parcel."""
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
        self, parse: Callable[[ReadState], Iterable[Parsed]], reading: ReadState
    ) -> Iterator[Parsed]:
        return map(self.put_on, parse(reading))
