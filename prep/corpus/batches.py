"""Documents travel in batches of bounded size. Where a batch ends never shows in the output."""

import itertools
from collections.abc import Iterable, Iterator
from typing import TypeVar

from prep.corpus.document import Document

T = TypeVar("T")

Batch = list[Document]  # Not empty, and from sources with the same options.

_BATCH_CHARACTERS = 256 << 10
_MAX_BATCH_DOCUMENTS = 4096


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
        if size >= _BATCH_CHARACTERS or len(batch) == _MAX_BATCH_DOCUMENTS or document.rest:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch


def batched(items: Iterable[T], size: int) -> Iterator[list[T]]:
    """Lists of so many items; the last may be shorter."""
    remaining = iter(items)
    return iter(lambda: list(itertools.islice(remaining, size)), [])
