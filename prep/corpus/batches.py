"""Documents travel in batches of bounded size. Where a batch ends never shows in the output.

Steps take a list of documents. A `PlainBatch` holds short ones as columns, so that a build with no
steps runs no Python for each. The functions here give a column of either kind of batch.
"""

import dataclasses
import itertools
import operator
from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, TypeVar

from prep.corpus.document import Document, DocumentId, as_json

if TYPE_CHECKING:
    from prep.sources.files import File

T = TypeVar("T")

BATCH_CHARACTERS = 256 << 10
MAX_BATCH_DOCUMENTS = 4096
MIN_PLAIN_DOCUMENTS = 16  # Fewer are quicker in a list, with their neighbours.
MAX_PLAIN_DOCUMENTS = 16_384


@dataclasses.dataclass(frozen=True, slots=True)
class PlainBatch:
    """Documents of one chunk each, which differ only in their texts and their ids' numbers.

    Attributes:
      like: A document with all that they share.
      texts: None is blank.
      numbers: Each one's line or row.
    """

    like: Document
    texts: list[str]
    numbers: list[int]

    def __len__(self) -> int:
        return len(self.texts)

    def __iter__(self) -> Iterator[Document]:
        return map(self._document, self.texts, self.numbers)

    def __getitem__(self, index: int) -> Document:
        return self._document(self.texts[index], self.numbers[index])

    def _document(self, text: str, number: int) -> Document:
        like = self.like
        return Document(DocumentId(*like.id[:3], number, *like.id[4:]), like.file, text, *like[3:])


Batch = list[Document]  # Not empty, and from sources with the same options.
AnyBatch = Batch | PlainBatch


def plain_or_apart(
    like: Document, texts: list[str], numbers: list[int]
) -> Iterable[Document | PlainBatch]:
    """In batches of bounded length, or one by one if they are few."""
    if len(texts) < MIN_PLAIN_DOCUMENTS:
        return PlainBatch(like, texts, numbers)
    step = MAX_PLAIN_DOCUMENTS
    parts = (slice(start, start + step) for start in range(0, len(texts), step))
    return (PlainBatch(like, texts[part], numbers[part]) for part in parts)


def texts(batch: AnyBatch) -> list[str]:
    """Each document's text, or its first chunk."""
    return batch.texts if isinstance(batch, PlainBatch) else [one.text for one in batch]


def files(batch: AnyBatch) -> list["File"]:
    if isinstance(batch, PlainBatch):
        return [batch.like.file] * len(batch)
    return [one.file for one in batch]


def groups(batch: AnyBatch) -> list[str]:
    if isinstance(batch, PlainBatch):
        return [batch.like.group] * len(batch)
    return [one.group for one in batch]


def narrowest_groups(batch: AnyBatch) -> list[str]:
    if isinstance(batch, PlainBatch):
        return [batch.like.narrowest_group] * len(batch)
    return [document.narrowest_group for document in batch]


def numbers(batch: AnyBatch) -> list[int]:
    """Each document's line or row."""
    if isinstance(batch, PlainBatch):
        return batch.numbers
    return [document.id.number for document in batch]


def long_places(batch: AnyBatch) -> list[int]:
    """The indices of the documents that have several chunks."""
    if isinstance(batch, PlainBatch):
        return []
    return [index for index, document in enumerate(batch) if document.rest]


def json_ids(batch: AnyBatch) -> list[bytes]:
    """Each document's id, as the trace has it."""
    if not isinstance(batch, PlainBatch):
        return [as_json(one.id) for one in batch]
    before, after = (
        as_json(fields).replace(b"%", b"%%") for fields in (batch.like.id[:3], batch.like.id[4:])
    )
    template = before.removesuffix(b"]") + b",%d," + after.removeprefix(b"[")
    return list(map(operator.mod, itertools.repeat(template), batch.numbers))


def only(batch: AnyBatch, is_kept: Sequence[object]) -> AnyBatch:
    if not isinstance(batch, PlainBatch):
        return list(itertools.compress(batch, is_kept))
    return PlainBatch(
        batch.like,
        list(itertools.compress(batch.texts, is_kept)),
        list(itertools.compress(batch.numbers, is_kept)),
    )


def in_batches(documents: Iterable[Document]) -> Iterator[Batch]:
    """A document of several chunks ends its batch."""
    batch: Batch = []
    size, file = 0, None
    for document in documents:
        if document.file is not file:
            file = document.file
            if batch and file.overrides != batch[0].file.overrides:
                yield batch
                batch, size = [], 0
        batch.append(document)
        size += len(document.text)
        if size >= BATCH_CHARACTERS or len(batch) == MAX_BATCH_DOCUMENTS or document.rest:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch


def batched(items: Iterable[T], size: int) -> Iterator[list[T]]:
    """Lists of so many items; the last may be shorter."""
    remaining = iter(items)
    return iter(lambda: list(itertools.islice(remaining, size)), [])
