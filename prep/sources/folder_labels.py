"""The language and the fields that documents take from folders such as `lang=en`."""

import dataclasses
import functools
from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple

from prep.corpus.batches import PlainBatch
from prep.sources import fields, judged_fields, records
from prep.sources.layouts import tables
from prep.sources.loads import Parcel, Parsed
from prep.sources.read_state import Reading


def with_partition(reading: Reading) -> tuple[Reading, str | None]:
    """A folder such as `lang=en` stands for the language field, which its files then lack."""
    wanted = reading.settings.language_field
    partitions = tables.partitions(reading.path) if wanted else {}
    key = fields.named(wanted or "", partitions)
    if key is None:
        return reading, None
    settings = dataclasses.replace(reading.settings, language_field=None)
    return dataclasses.replace(reading, settings=settings), records.language_of(partitions[key])


def labelled(
    items: Iterator[Parsed | Parcel], language: str | None, reading: Reading
) -> Iterator[Parsed | Parcel]:
    """With what the folders above them say: a language, and fields."""
    partitions = {}
    if reading.settings.keeps_fields:  # Folders above the input are no part of it.
        inner_path = "/".join(filter(None, (reading.file.inner_path, reading.member)))
        partitions = tables.partitions(inner_path)
    labels = _Labels(language, judged_fields.by_folders(reading), partitions)
    return map(labels.put_on, items) if any(labels) else items


class _Labels(NamedTuple):
    language: str | None
    judged: dict[str, str]
    fields: dict[str, str]

    def put_on(self, item: Any) -> Any:
        """On a document, a `PlainBatch` or a parcel."""
        if isinstance(item, Parcel):
            return item._replace(parse=functools.partial(self._parse, item.parse))
        if isinstance(item, PlainBatch):
            return dataclasses.replace(item, like=self.put_on(item.like))
        return item._replace(
            language=self.language or item.language,
            judged=(item.judged or self.judged) if self.judged else item.judged,
            fields=self.fields | dict(item.fields or {}) if self.fields else item.fields,
        )

    def _parse(
        self, parse: Callable[[Reading], Iterable[Parsed]], reading: Reading
    ) -> Iterator[Parsed]:
        return map(self.put_on, parse(reading))
