"""The batch in which documents travel, from the reader to the tokenizer.

A batch is about 512 kB of text. Where one ends never shows in the output.
"""

import dataclasses
import itertools
import operator
from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from prep.corpus import digests
from prep.corpus.columns import Categorical, Column, Places
from prep.corpus.digests import Digests
from prep.corpus.document import Document, DocumentId, as_json, utf8_size
from prep.corpus.fields import SOURCE, Fields
from prep.corpus.origin import Origin
from prep.corpus.texts import Sizes, Texts

if TYPE_CHECKING:
    from prep.inputs.files import File

BATCH_CHARACTERS = 512 << 10
MAX_BATCH_DOCUMENTS = 8192
MAX_BATCH_CELLS = 1 << 20  # Documents times field names, for records whose names all differ.

_MIN_DOCUMENTS = 16  # A smaller batch is not worth its overhead, and is joined with its neighbours.


@dataclasses.dataclass(frozen=True, slots=True)
class Batch:
    """A batch of documents, stored by column.

    All come from files that `are_alike`.

    `batch[place]` is a `Document`, which says what each column holds. `take` selects documents.

    Attributes:
      digests: The digest of each text as it was read, before any edit; None until computed.
    """

    origins: Categorical[Origin]
    numbers: NDArray[np.int64]
    texts: Texts
    rests: Column[Iterable[str]]
    indexes: Column[int]
    names: Column[str]
    fields: Fields
    serials: NDArray[np.uint64]
    export_ids: Column[str]
    uncut_texts: Column[str]
    digests: Digests | None = None

    @classmethod
    def from_texts(
        cls, origin: Origin, texts: list[str] | Texts, numbers: Sequence[int] | NDArray[np.int64]
    ) -> "Batch":
        """Makes a batch of short documents that have nothing but a text and a line or row."""
        length = len(texts)
        return cls(
            origins=Categorical.constant(origin, length),
            numbers=np.array(numbers, np.int64),
            texts=texts if isinstance(texts, Texts) else Texts(texts),
            rests=Column.blank((), length),
            indexes=Column.blank(0, length),
            names=Column.blank("", length),
            fields=Fields.empty(length),
            serials=np.zeros(length, np.uint64),
            export_ids=Column.blank("", length),
            uncut_texts=Column.blank("", length),
        )

    @classmethod
    def from_documents(cls, documents: Sequence[Document]) -> "Batch":
        origins, numbers, texts, rests, indexes, names, fields, serials, ids, uncut = zip(
            *documents, strict=True
        )
        is_new = [True, *map(operator.ne, origins[1:], origins)]
        return cls(
            origins=Categorical(list(itertools.compress(origins, is_new)), np.cumsum(is_new) - 1),
            numbers=np.array(numbers, np.int64),
            texts=Texts(list(texts)),
            rests=Column(list(rests), is_blank=not any(rests)),
            indexes=Column(list(indexes), is_blank=not any(indexes)),
            names=Column(list(names), is_blank=not any(names)),
            fields=Fields.from_records(fields),
            serials=np.array(serials, np.uint64),
            export_ids=Column(list(ids), is_blank=not any(ids)),
            uncut_texts=Column(list(uncut), is_blank=not any(uncut)),
        )

    @classmethod
    def joined(cls, batches: Sequence["Batch"]) -> "Batch":
        if len(batches) == 1:
            return batches[0]

        def join(parts: Sequence[Any]) -> Any:
            if isinstance(parts[0], np.ndarray):
                return np.concatenate(parts, dtype=parts[0].dtype)
            return None if parts[0] is None else type(parts[0]).joined(parts)

        return cls(*map(join, zip(*(batch._columns() for batch in batches), strict=True)))

    def __len__(self) -> int:
        return len(self.numbers)

    def __iter__(self) -> Iterator[Document]:
        return map(
            Document,
            *(self.origins.values, self.numbers.tolist(), self.texts.strings, self.rests.values),
            *(self.indexes.values, self.names.values, self.fields.records(), self.serials.tolist()),
            *(self.export_ids.values, self.uncut_texts.values),
        )

    def __getitem__(self, place: int) -> Document:
        return Document(
            origin=self.origins[place],
            number=int(self.numbers[place]),
            text=self.texts.strings[place],
            rest=self.rests.values[place],
            index=self.indexes.values[place],
            name=self.names.values[place],
            fields=self.fields.record(place),
            serial=int(self.serials[place]),
            export_id=self.export_ids.values[place],
            uncut_text=self.uncut_texts.values[place],
        )

    def _columns(self) -> list[Any]:
        return [getattr(self, name) for name in self.__slots__]

    def with_columns(self, **columns: Any) -> "Batch":
        return dataclasses.replace(self, **columns)

    def take(self, places: Places) -> "Batch":
        """Returns the documents at these places."""
        return Batch(*(None if c is None else c.take(places) for c in self._columns()))  # type: ignore[arg-type]

    def only(self, is_kept: NDArray[np.bool_]) -> "Batch":
        """Returns the documents that a mask keeps."""
        return self if is_kept.all() else self.take(np.flatnonzero(is_kept))

    def with_digests(self, seed: int, one_line_texts: Texts | None = None) -> "Batch":
        """Returns the batch with its digests, which are computed unless it has them.

        `one_line_texts` are its texts with spaces for newlines, if the caller already has those.
        """
        if self.digests is not None:
            return self
        texts = self.texts.normalised(" ") if one_line_texts is None else one_line_texts
        return self.with_columns(digests=digests.digest_texts(texts, seed))

    @property
    def overrides(self) -> tuple[tuple[str, Any], ...]:
        """The options that its documents' sources set for themselves."""
        return self.origins.categories[0].file.overrides

    @property
    def measured_columns(self) -> tuple[str, ...]:
        """The `measured_columns` that all its files have."""
        return self.origins[0].file.measured_columns

    @property
    def is_from_export(self) -> bool:
        """Whether its documents were read from a dataset of the format `documents`."""
        return self.origins.categories[0].file.holds_our_documents

    @property
    def long_places(self) -> list[int]:
        """The places of the documents that have several chunks."""
        if self.rests.is_blank:
            return []
        return list(itertools.compress(itertools.count(), self.rests.values))

    @property
    def is_portable(self) -> bool:
        """Whether it can be sent to another process. A long document may wait in a file."""
        return all(isinstance(self.rests.values[place], list) for place in self.long_places)

    @property
    def code_places(self) -> list[int]:
        """The places of the documents that are source code."""
        is_code = operator.attrgetter("is_code")
        if not any(map(is_code, self.origins.categories)):
            return []
        return np.flatnonzero(self.origins.array(is_code, bool)).tolist()

    def in_memory(self) -> "Batch":
        """Returns the batch with all its chunks loaded, which makes it portable."""
        loaded = {place: list(self.rests.values[place]) for place in self.long_places}
        return self.with_columns(rests=self.rests.updated(loaded))  # type: ignore[arg-type]

    def sizes(self) -> Sizes:
        """Returns each document's UTF-8 bytes, in all its chunks."""
        sizes = self.texts.sizes.copy()
        for place in self.long_places:
            sizes[place] += utf8_size(self.rests.values[place])
        return sizes

    def whole_texts(self) -> Texts:
        """Returns the texts, with the chunks of each long document joined."""
        joined = {place: "".join(self[place].chunks()) for place in self.long_places}
        return self.texts.updated(joined, is_normal=False)

    def sources(self) -> list[str]:
        """Returns what an export calls each document's source."""
        if self.is_from_export:
            return self.fields.column(SOURCE).values
        return self.origins.map(lambda origin: origin.file.source).values

    def document_ids(self) -> list[DocumentId]:
        """Returns where each document starts. It needs no text."""
        rows = zip(
            self.origins.values,
            self.numbers.tolist(),
            self.indexes.values,
            self.names.values,
            strict=True,
        )
        return [
            DocumentId(
                origin.file.name, origin.member, origin.unit, number, index, origin.first_byte, name
            )
            for origin, number, index, name in rows
        ]

    def json_ids(self) -> list[bytes]:
        """Returns each document's id as the trace has it."""
        if not (self.indexes.is_blank and self.names.is_blank):
            return list(map(as_json, self.document_ids()))
        return list(map(operator.mod, self.origins.map(_id_template).values, self.numbers.tolist()))


def _id_template(origin: Origin) -> bytes:
    """Returns an id in JSON, to fill with a number: b'["a.txt","","line",%d,0,0,""]'."""
    before = as_json((origin.file.name, origin.member, origin.unit)).replace(b"%", b"%%")
    return before.removesuffix(b"]") + b',%%d,0,%d,""]' % origin.first_byte


def in_batches(items: Iterable[Document | Batch]) -> Iterator[Batch]:
    """Gathers single documents and small batches, in order. A long document ends its batch."""
    pending: list[Document] = []
    size, names = 0, set[str]()
    for item in _unpack_small_batches(items):
        if pending and (isinstance(item, Batch) or not are_alike(item.file, pending[0].file)):
            yield Batch.from_documents(pending)
            pending, size, names = [], 0, set()
        if isinstance(item, Batch):
            yield item
            continue
        pending.append(item)
        size += len(item.text)
        names.update(item.fields)
        if item.rest or _is_full(size, len(pending), len(names)):
            yield Batch.from_documents(pending)
            pending, size, names = [], 0, set()
    if pending:
        yield Batch.from_documents(pending)


def are_alike(first: "File", second: "File") -> bool:
    """Returns whether two files are cleaned and written alike, and so may share a batch."""
    return (
        first.overrides == second.overrides
        and first.holds_our_documents == second.holds_our_documents
        and first.measured_columns == second.measured_columns
    )


def _is_full(characters: int, documents: int, field_names: int) -> bool:
    is_wide = documents * field_names >= MAX_BATCH_CELLS
    return characters >= BATCH_CHARACTERS or documents >= MAX_BATCH_DOCUMENTS or is_wide


def _unpack_small_batches(items: Iterable[Document | Batch]) -> Iterator[Document | Batch]:
    for item in items:
        if isinstance(item, Batch) and len(item) < _MIN_DOCUMENTS:
            yield from item
        else:
            yield item
