"""An input file with all that was decided about it, and a part of one."""

import dataclasses
from typing import NamedTuple

from prep.storage.entry import Entry


class File(NamedTuple):
    """An input file.

    Attributes:
      entry: Where it is, and its size.
      name: Its path without the inputs' common folder, so that moving a corpus changes nothing.
      group: The source or language that reports and `temperature` count it under.
      split: Where its documents go, unless they are held out.
      hold_out: Whether `test_fraction` applies.
      weight: Its source's.
      text_field: The field with the text; None to detect it.
      documents: What ends a document, if it is plain text.
      asked_for: False for a file that merely lies in a folder or an archive.
    """

    entry: Entry
    name: str
    group: str = ""
    split: str = "train"
    hold_out: bool = True
    weight: float = 1.0
    text_field: str | None = None
    documents: str = "blank_line"
    asked_for: bool = True


@dataclasses.dataclass(frozen=True, slots=True)
class Part:
    """The documents, row groups or members that start within bytes [start, end) of a file."""

    file: File
    start: int
    end: int

    @property
    def size(self) -> int:
        return self.end - self.start

    @property
    def is_whole_file(self) -> bool:
        return self.size == self.file.entry.size
