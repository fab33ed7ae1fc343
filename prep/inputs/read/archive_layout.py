"""The layout within an archive, which takes a pass over it before its members are read."""

import contextlib
from collections.abc import Iterable, Iterator

from prep.counts import Counts
from prep.display import printable
from prep.inputs.files import File
from prep.inputs.layouts import held_out
from prep.inputs.layouts.resolver import LayoutResolver
from prep.inputs.layouts.selection import SubsetChoice, require_train
from prep.inputs.layouts.survey import READ_FILES
from prep.inputs.layouts.tree import MAX_SIDE_FILE_BYTES, Tree
from prep.inputs.read.formats.base import Items, Member
from prep.inputs.read.read_state import Damage
from prep.inputs.read.streams import byte_streams


def path_of(member: Member) -> str:
    """Returns a member's path within its archive: './a/b.txt' -> 'a/b.txt'."""
    return member.name.removeprefix("./").lstrip("/")


class ArchiveLayout:
    """The split of each member of an archive.

    Args:
      file: The archive. Unless it was given a split, a member that looks held out and has none is
        refused.
      members: Its members. Any damage ends them, and is left for the real read to report.

    Attributes:
      places: Returns a member's places, as `LayoutResolver.places` does.
      counts: Its layouts, and the members that are skipped.
    """

    def __init__(self, file: File, members: Items) -> None:
        path, chosen = file.entry.path, file.chosen or SubsetChoice()
        self._resolver = LayoutResolver(
            Tree(path, _paths_and_contents(members), bytes, file.has_user_format), chosen
        )
        if chosen.hub_split and not self._resolver.has_splits:
            require_train(chosen.hub_split, printable(path))
        self.places = self._resolver.places
        self.counts = Counts()
        training = self._training_members(self.counts)
        # Only a suspect name needs the members to be placed a second time.
        may_be_held_out = sum(held_out.may_look_held_out(member.path) for member in training)
        if may_be_held_out and not file.has_given_split:
            held_out.refuse_held_out_names(
                lambda: self._training_members(Counts()),
                archive=path,
                has_neighbours=not file.is_only_file,
            )

    def _training_members(self, counts: Counts) -> Iterator[held_out.TrainingFile]:
        for path, place in self._resolver.all_places(counts):
            if place.split == "train":
                yield held_out.TrainingFile(path, place.in_project)


def _paths_and_contents(members: Iterable[object]) -> Iterator[tuple[str, bytes]]:
    """Yields (path, contents) for each member. Contents are kept only for the side files."""
    with contextlib.suppress(Damage):
        for member in members:
            if isinstance(member, Member):
                yield path_of(member), _contents(member)


def _contents(member: Member) -> bytes:
    if member.name.rpartition("/")[2] in READ_FILES:
        with contextlib.suppress(Damage):
            return byte_streams.as_file(member.stream).read(MAX_SIDE_FILE_BYTES)
    return b""
