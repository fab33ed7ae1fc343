"""The layout within an archive, which takes a pass over it before its members are read."""

import contextlib
import functools
from collections.abc import Iterable, Iterator

from prep.counts import Counts
from prep.display import printable
from prep.sources import streams
from prep.sources.formats.base import Items, Member
from prep.sources.layouts.resolver import Resolver
from prep.sources.layouts.selection import Selection, require_train
from prep.sources.layouts.survey import READ_FILES
from prep.sources.layouts.tree import MAX_SIDE_FILE_BYTES, Tree
from prep.sources.reading import Damage


def path_of(member: Member) -> str:
    """'./a/b.txt' -> 'a/b.txt'."""
    return member.name.removeprefix("./").lstrip("/")


class ArchiveLayout:
    """Where each member goes.

    Args:
      path: The archive's.
      members: All that it holds. Any damage ends them, and is left for the real read to report.
      chosen: The user's choice.

    Attributes:
      places: As `Resolver.places`.
    """

    def __init__(self, path: str, members: Items, chosen: Selection) -> None:
        self._resolver = Resolver(Tree(path, _listed(members), bytes), chosen)
        if chosen.hub_split and not self._resolver.has_splits:
            require_train(chosen.hub_split, printable(path))
        self.places = self._resolver.places

    @functools.cached_property
    def counts(self) -> Counts:
        """Its layouts, and the members that are skipped."""
        counts = Counts()
        for _ in self._resolver.all_places(counts):
            pass
        return counts


def _listed(members: Iterable[object]) -> Iterator[tuple[str, bytes]]:
    """Each path, with the contents of those that the resolver may ask for."""
    with contextlib.suppress(Damage):
        for member in members:
            if isinstance(member, Member):
                yield path_of(member), _contents(member)


def _contents(member: Member) -> bytes:
    if member.name.rpartition("/")[2] in READ_FILES:
        with contextlib.suppress(Damage):
            return streams.as_file(member.stream).read(MAX_SIDE_FILE_BYTES)
    return b""
