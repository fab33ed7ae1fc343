"""An input file with all that was decided about it, and a part of one."""

import dataclasses
from typing import Any, NamedTuple

from prep.corpus.fractions import EarlierSplit
from prep.inputs.layouts.selection import Place, SubsetChoice
from prep.storage.entry import Entry
from prep.user_code import UserCode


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
      documents: The option; None to go by the text, and by `usual_documents`.
      usual_documents: What ends a document in plain text that shows nothing else.
      asked_for: False for a file that merely lies in a folder or an archive.
      input_format: A format's name, or the user's function; None to go by its name and content.
      chosen: What the user chose of it, should it be an archive with a layout of its own. None if
        the layout around it has placed all of it.
      in_project: Whether it lies in a software project, whose JSON and other files are source.
      has_given_split: Whether the user, or a dataset's card, chose its split.
      is_only_file: Whether there is no other input.
      document_separator: The option.
      overrides: Its source's own options of steps, and its own `substitute_newline`.
      rank: How many weights of sources are higher than its own.
      share_name: Where sources have shares: what its own is called, or '' if it has none.
      source: What the format `documents` calls its source. It is no path.
      inner_path: Its path within the input that names it.
      listed_checksum: What its manifest says, if it is a shard of the format `documents`.
      extract: The option.
      drawn: What was held out before, if it is a training shard of that format and more is wanted.
      json_columns: Those of its columns that hold JSON text, if it is a shard of that format.
      input_name: What messages call its source. All the files of a glob have the same.
    """

    entry: Entry
    name: str
    group: str = ""
    split: str = "train"
    held_out_splits: tuple[str, ...] = Place().held_out_splits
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
    input_name: str = ""

    @property
    def holds_our_documents(self) -> bool:
        return bool(self.listed_checksum)

    @property
    def has_user_format(self) -> bool:
        return isinstance(self.input_format, UserCode)

    @property
    def is_trained_on_by_default(self) -> bool:
        return self.split == "train" and not self.has_given_split

    def split_for(self, draw: float, test_fraction: float, validation_fraction: float) -> str:
        """Returns the split of its document that has this draw.

        The two fractions take from opposite ends, so that neither changes with the other's size.
        """
        if self.drawn:
            draw = self.drawn.spread(draw)
        if draw < test_fraction and "test" in self.held_out_splits:
            return "test"
        if 1 - draw < validation_fraction and "validation" in self.held_out_splits:
            return "validation"
        return self.split

    def without_archive_layout(self) -> "File":
        """Returns an archive as a sample reads it: whole, since its layout costs a read."""
        return self._replace(chosen=None, has_given_split=True)

    def at(self, place: Place) -> "File":
        """What a repository calls data is as good as asked for."""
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
