"""Work that is cut off a file as it is read, so that several processes can share one stream.

Only one process can decompress a file and find where its records end. It leaves the rest, as
parcels, to whoever takes the load that they are in.
"""

import contextlib
import dataclasses
import itertools
from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple, TypeVar

from prep import storage
from prep.corpus.batches import BATCH_CHARACTERS, MAX_BATCH_DOCUMENTS, Batch
from prep.corpus.document import Document
from prep.counts import Counts
from prep.errors import PrepError
from prep.inputs.read.read_state import Damage, ReadState, SampleMeter
from prep.storage.entry import Entry

T = TypeVar("T")

Parsed = Document | Batch

_LOAD_CHARACTERS = 2 * BATCH_CHARACTERS
_MAX_PORTABLE_CHARACTERS = 4 * _LOAD_CHARACTERS
_CHARACTERS_TO_HOLD_DOCUMENT = 64  # So that tiny documents do not pile up.


class UnparsedRecords(NamedTuple):
    """Records that are not parsed yet. It can be pickled.

    Attributes:
      parse: Gives their documents. It raises no `Damage`.
      reading: What to call that with, but for its counts.
      size: In bytes or characters.
    """

    parse: Callable[[ReadState], Iterable[Parsed]]
    reading: ReadState
    size: int

    @classmethod
    def deferred(
        cls, parse: Callable[[ReadState], Iterable[Parsed]], reading: ReadState, size: int
    ) -> "UnparsedRecords":
        return cls(parse, dataclasses.replace(reading, counts=_UNUSED, meter=SampleMeter()), size)


_UNUSED = Counts()


class WorkItem(NamedTuple):
    """What a process takes on at a time.

    Attributes:
      items: In order.
      is_portable: Whether it may go to another process. A long document waits in a file of this
        one's, and a huge record is better not copied.
    """

    items: list[Parsed | UnparsedRecords]
    is_portable: bool = True


def grouped(
    items: Iterable[T], is_full: Callable[[list[T], int], bool], size_of: Callable[[T], int]
) -> Iterator[tuple[list[T], int]]:
    """Lists of neighbours, each with its size. What came before a failure is given first."""
    held: list[T] = []
    size = 0
    try:
        for item in items:
            held.append(item)
            size += size_of(item)
            if is_full(held, size):
                yield held, size
                held, size = [], 0
    except (Damage, PrepError):
        if held:
            yield held, size
        raise
    if held:
        yield held, size


def as_work_items(items: Iterable[Parsed | UnparsedRecords]) -> Iterator[WorkItem]:
    def is_full(held: list[Parsed | UnparsedRecords], size: int) -> bool:
        return size >= _LOAD_CHARACTERS or len(held) == MAX_BATCH_DOCUMENTS

    for held, size in grouped(items, is_full, _size_of):
        yield WorkItem(held, is_portable=size <= _MAX_PORTABLE_CHARACTERS)


def _size_of(item: Parsed | UnparsedRecords) -> int:
    if isinstance(item, Document):
        return _MAX_PORTABLE_CHARACTERS + 1 if item.rest else len(item.text)
    if isinstance(item, UnparsedRecords):
        return item.size
    size = sum(map(len, item.texts.strings)) + _CHARACTERS_TO_HOLD_DOCUMENT * len(item)
    return _MAX_PORTABLE_CHARACTERS + 1 if item.long_places else size


def parsed(items: Iterable[Parsed | UnparsedRecords], counts: Counts) -> Iterator[Parsed]:
    """With each parcel's documents in its place. `counts` takes what is dropped."""
    for item in items:
        if isinstance(item, UnparsedRecords):
            with blaming_any_change(item.reading.file.entry):
                yield from item.parse(dataclasses.replace(item.reading, counts=counts))
        else:
            yield item


def documents(items: Iterable[Parsed]) -> Iterator[Document]:
    """One at a time."""
    apart: Iterator[Any] = (item if isinstance(item, Batch) else [item] for item in items)
    return itertools.chain.from_iterable(apart)


@contextlib.contextmanager
def blaming_any_change(entry: Entry) -> Iterator[None]:
    """If reading fails and the file has changed, that is the true cause."""
    try:
        yield
    except Exception:
        storage.require_unchanged(entry)
        raise
