"""An input file with all that was decided about it, and a part of one."""

import dataclasses
from typing import NamedTuple

from prep.sources.layouts.selection import Place, Selection
from prep.storage.entry import Entry


class File(NamedTuple):
    """An input file.

    Attributes:
      entry: Where it is, and its size.
      name: Its path without the inputs' common folder, so that moving a corpus changes nothing.
      group: The source or language that reports and `temperature` count it under.
      split: Where its documents go, unless they are held out.
      held_out_splits: Those that `test_fraction` and `validation_fraction` may take them for.
      weight: Its source's.
      text_field: The field with the text; None to detect it.
      documents: What ends a document, if it is plain text.
      asked_for: False for a file that merely lies in a folder or an archive.
      input_format: The option; None to go by its name and its content.
      chosen: What the user chose of it, should it be an archive with a layout of its own. None if
        the layout around it has placed all of it.
      where: The condition that its records must meet.
    """

    entry: Entry
    name: str
    group: str = ""
    split: str = "train"
    held_out_splits: tuple[str, ...] = Place().held_out_splits
    weight: float = 1.0
    text_field: str | None = None
    documents: str = "blank_line"
    asked_for: bool = True
    input_format: str | None = None
    chosen: Selection | None = None
    where: str | None = None

    def at(self, place: Place) -> "File":
        """What a repository calls data is as good as asked for."""
        return self._replace(
            split=place.split,
            held_out_splits=place.held_out_splits,
            documents=place.documents or self.documents,
            asked_for=self.asked_for or place.config is not None,
        )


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
