"""`File`, an input file with all that was decided about it, and `Part`, a byte range of one."""

import dataclasses
from typing import Any, NamedTuple

from prep.corpus.fractions import EarlierSplit
from prep.inputs.layouts.selection import Placement, SubsetChoice
from prep.storage.entry import Entry
from prep.user_code import UserCode


class File(NamedTuple):
    """An input file.

    Attributes:
      entry: Where it is, and its size.
      name: Its path without the inputs' common folder, so that moving a corpus changes nothing.
      group: The source or language that reports and `temperature` count it under.
      split: Where its documents go, unless they are held out.
      held_out_splits: The splits that `test_fraction` and `validation_fraction` may move them to.
      weight: The weight of its source.
      text_field: The field with the text; None to detect it.
      documents: The option `documents`; None to go by the text, and by `usual_documents`.
      usual_documents: What ends a document in plain text that shows nothing else.
      asked_for: False for a file that merely lies in a folder or an archive.
      input_format: A format's name, or the user's function; None to go by its name and content.
      chosen: The configs and splits to read, if it is an archive with a layout of its own. None if
        the layout around it has placed all of it.
      in_project: Whether it lies in a software project, whose JSON and other files are source.
      has_given_split: Whether the user, or a dataset's card, chose its split.
      is_only_file: Whether there is no other input.
      document_separator: The option of that name.
      overrides: Its source's own options of steps, and its own `substitute_newline`.
      rank: The number of distinct source weights above its own. 0 for the heaviest source.
      share_name: The name of its source's share, or '' if the source has none.
      source: What the format `documents` calls its source. It is no path.
      inner_path: Its path within the input that names it.
      listed_checksum: For a shard of an export (the format `documents`), its manifest's checksum.
      extract: The option of that name, which says how to take the text from a web page.
      drawn: For a training shard of an export, what was held out before, if more is wanted now.
      json_columns: For a shard of an export, the columns that hold JSON text.
      measured_columns: For a shard of an export, the columns such as `words` that its build
        measured. Their stored values would be stale after an edit, so they are measured again.
      input_name: What messages call its source. All the files of a glob have the same.
    """

    entry: Entry
    name: str
    group: str = ""
    split: str = "train"
    held_out_splits: tuple[str, ...] = Placement().held_out_splits
    weight: float = 1.0
    text_field: str | None = None
    documents: str | None = None
    usual_documents: str = "blank_line"
    asked_for: bool = True
    input_format: str | UserCode | None = None
    chosen: SubsetChoice | None = None
    in_project: bool = False
    has_given_split: bool = False
    is_only_file: bool = False
    document_separator: str | None = None
    overrides: tuple[tuple[str, Any], ...] = ()
    rank: int = 0
    share_name: str = ""
    source: str = ""
    inner_path: str = ""
    listed_checksum: str = ""
    extract: str = "main"
    drawn: EarlierSplit | None = None
    json_columns: tuple[str, ...] = ()
    measured_columns: tuple[str, ...] = ()
    input_name: str = ""

    @property
    def holds_our_documents(self) -> bool:
        """Whether this is a shard of an export."""
        return bool(self.listed_checksum)

    @property
    def has_user_format(self) -> bool:
        return isinstance(self.input_format, UserCode)

    @property
    def is_trained_on_by_default(self) -> bool:
        """Whether it is in `train` only because nobody gave it a split."""
        return self.split == "train" and not self.has_given_split

    def split_for(self, draw: float, test_fraction: float, validation_fraction: float) -> str:
        """Returns the split of a document of this file, given its random draw from [0, 1).

        The two fractions take from opposite ends, so that neither changes with the other's size.
        """
        if self.drawn:
            draw = self.drawn.rescale_draw(draw)
        if draw < test_fraction and "test" in self.held_out_splits:
            return "test"
        if 1 - draw < validation_fraction and "validation" in self.held_out_splits:
            return "validation"
        return self.split

    def without_archive_layout(self) -> "File":
        """Returns the file as a sample reads it: whole, since an archive's layout costs a read."""
        return self._replace(chosen=None, has_given_split=True)

    def at(self, place: Placement) -> "File":
        """Returns the file with the split and the other settings of a `Placement`.

        A file that a Hub repository lists as data counts as asked for.
        """
        return self._replace(
            split=place.split,
            held_out_splits=place.held_out_splits,
            usual_documents=place.documents or self.usual_documents,
            in_project=self.in_project or place.in_project,
            has_given_split=self.has_given_split or place.is_declared,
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
