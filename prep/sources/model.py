"""What the readers share: files, parts of files, documents, and the state of a read."""

import dataclasses
from collections.abc import Callable, Iterator
from typing import NamedTuple

from prep.config import Config
from prep.counts import Counts
from prep.display import printable
from prep.errors import DataError
from prep.storage.entry import Entry

LONGEST_PIECE = 1 << 20  # Characters. A longer document travels in pieces.
LARGEST_RECORD = 64 << 20  # Characters in one JSON or CSV record.


@dataclasses.dataclass(frozen=True, slots=True)
class File:
    entry: Entry
    name: str  # Without the input's own folder, so that moving a corpus changes nothing.
    group: str = ""  # The source or language that reports and `temperature` count it under.
    split: str = "train"
    hold_out: bool = True  # Whether `test_fraction` applies.
    weight: float = 1.0
    text_field: str | None = None
    documents: str = "blank_line"
    asked_for: bool = True  # False for a file that merely lies in a folder or an archive.


@dataclasses.dataclass(frozen=True, slots=True)
class Part:
    """The documents, row groups or members that start within bytes [start, end) of a file."""

    file: File
    start: int
    end: int


class Document(NamedTuple):
    text: str
    language: str | None = None
    continued: bool = False  # This is a further piece of the document before it.


class Damage(Exception):
    """The rest of a file cannot be read."""


@dataclasses.dataclass
class Meter:
    """Stored bytes whose documents have all been handed on."""

    done: float = 0


@dataclasses.dataclass
class Reading:
    """One file, or one member of an archive, as it is being read."""

    config: Config
    file: File
    where: str
    counts: Counts
    meter: Meter
    lines_before: Callable[[], int] = int  # Costs a read, so it is asked only for a message.

    def at(self, unit: str, number: int) -> str:
        number += self.lines_before() if unit == "line" else 0
        return f"{printable(self.where)}, {unit} {number}"

    def damaged(self, reason: str, cause: str, unit: str = "", number: int = 0) -> None:
        """Stops the job, or counts the loss if the user chose to go on."""
        if self.config.on_error == "fail":
            place = self.at(unit, number) if unit else printable(self.where)
            raise DataError(
                f"{place}: {cause}. Repair it, or pass --on_error skip to leave it out."
            )
        self.counts.dropped[reason] += 1


def first_piece(text: str) -> int:
    """Where a long document's first piece ends: before white space, if there is any."""
    space = max(text.rfind(c, LONGEST_PIECE // 2, LONGEST_PIECE) for c in " \n")
    return (space > 0 and len(text[:space].rstrip())) or LONGEST_PIECE


def pieces(text: str, language: str | None = None, continued: bool = False) -> Iterator[Document]:
    """One document, in pieces that a tokenizer can take in bounded memory."""
    start = 0
    while len(text) - start > LONGEST_PIECE:
        end = start + first_piece(text[start : start + LONGEST_PIECE])
        yield Document(text[start:end], language, continued)
        start, continued = end, True
    yield Document(text[start:], language, continued)
