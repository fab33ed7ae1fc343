"""Work that is cut off a file as it is read, so that several processes can share one stream.

Only one process can decompress a file and find where its records end. It leaves the rest, as
parcels, to whoever takes the load that they are in.
"""

import contextlib
import dataclasses
import itertools
from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple

from prep import storage
from prep.corpus.batches import BATCH_CHARACTERS, MAX_BATCH_DOCUMENTS, PlainBatch
from prep.corpus.document import Document
from prep.counts import Counts
from prep.sources.read_state import Meter, Reading
from prep.storage.entry import Entry

Parsed = Document | PlainBatch

_LOAD_CHARACTERS = 2 * BATCH_CHARACTERS


class Parcel(NamedTuple):
    """Records that are not parsed yet. It can be pickled.

    Attributes:
      parse: Gives their documents. It raises no `Damage`.
      reading: What to call that with, but for its counts.
      size: In bytes or characters.
    """

    parse: Callable[[Reading], Iterable[Parsed]]
    reading: Reading
    size: int

    @classmethod
    def of(
        cls, parse: Callable[[Reading], Iterable[Parsed]], reading: Reading, size: int
    ) -> "Parcel":
        return cls(parse, dataclasses.replace(reading, counts=_UNUSED, meter=Meter()), size)


_UNUSED = Counts()


class Load(NamedTuple):
    """What a process takes on at a time.

    Attributes:
      items: In order.
      is_portable: Whether it may go to another process. A long document waits in a file of this
        one's.
    """

    items: list[Parsed | Parcel]
    is_portable: bool = True


def in_loads(items: Iterable[Parsed | Parcel]) -> Iterator[Load]:
    held: list[Parsed | Parcel] = []
    size = 0
    for item in items:
        held.append(item)
        is_long = False
        if isinstance(item, Document):
            size += len(item.text)
            is_long = bool(item.rest)
        else:
            size += item.size if isinstance(item, Parcel) else _LOAD_CHARACTERS
        if size >= _LOAD_CHARACTERS or len(held) == MAX_BATCH_DOCUMENTS or is_long:
            yield Load(held, is_portable=not is_long)
            held, size = [], 0
    if held:
        yield Load(held)


def parsed(items: Iterable[Parsed | Parcel], counts: Counts) -> Iterator[Parsed]:
    """With each parcel's documents in its place. `counts` takes what is dropped."""
    for item in items:
        if isinstance(item, Parcel):
            with blaming_any_change(item.reading.file.entry):
                yield from item.parse(dataclasses.replace(item.reading, counts=counts))
        else:
            yield item


def documents(items: Iterable[Parsed]) -> Iterator[Document]:
    """One at a time."""
    apart: Iterator[Any] = (item if isinstance(item, PlainBatch) else [item] for item in items)
    return itertools.chain.from_iterable(apart)


@contextlib.contextmanager
def blaming_any_change(entry: Entry) -> Iterator[None]:
    """If reading fails and the file has changed, that is the true cause."""
    try:
        yield
    except Exception:
        storage.require_unchanged(entry)
        raise
