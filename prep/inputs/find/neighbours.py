"""Gives inputs that were named one by one, or by a glob, the splits that their folder would."""

import os
import pickle
import tempfile
from collections.abc import Iterable, Iterator

from prep.counts import Counts
from prep.display import printable
from prep.inputs import file_names
from prep.inputs.find.file_table import MatchedFile
from prep.inputs.layouts import projects, resolver
from prep.inputs.layouts.selection import Place, SubsetChoice
from prep.inputs.layouts.split_names import SplitNames
from prep.inputs.layouts.tree import Tree


class Neighbours:
    """Sees all the files that no layout has placed, as if they were all that their folder holds.

    Attributes:
      inputs_with_splits: The places of the inputs whose files were given splits.
    """

    def __init__(self, counts: Counts) -> None:
        self.inputs_with_splits: set[int] = set()
        self._counts = counts

    def placed(self, found: Iterable[MatchedFile]) -> Iterator[MatchedFile]:
        """The same files, but for those that `hub_split` leaves out."""
        with tempfile.TemporaryFile() as spool:

            def again() -> Iterator[MatchedFile]:
                end = spool.seek(0, os.SEEK_END)
                spool.seek(0)
                while spool.tell() < end:
                    yield pickle.load(spool)

            common, has_user_format = None, False
            for one in found:
                pickle.dump(one, spool)
                if _is_loose(one):
                    path = one.file.name
                    has_user_format |= one.file.has_user_format
                    common = os.path.commonprefix([path, path if common is None else common])  # noqa: RUF071
            folder = (common or "")[: (common or "").rfind("/") + 1]
            loose = (one.file.name.removeprefix(folder) for one in again() if _is_loose(one))
            tree = Tree(folder, ((path, b"") for path in loose), bytes, has_user_format)
            names, in_projects = _survey(tree)
            for one in again():
                if not _is_loose(one):
                    yield one
                elif placed := self._placed(one, tree, names, in_projects):
                    yield placed

    def _placed(
        self, one: MatchedFile, tree: Tree, names: SplitNames, in_projects: projects.Projects
    ) -> MatchedFile | None:
        file, path = one.file, one.file.name.removeprefix(tree.label)
        if file.asked_for:  # A folder has judged its own files.
            file = file._replace(in_project=in_projects.holds(path))
        if not names.splits:
            return one._replace(file=file)
        self.inputs_with_splits.add(one.input)
        self._counts.layouts[resolver.OWN_SPLITS] = 1
        place = resolver.place_by_name(
            path, names, file.chosen or SubsetChoice(), printable(tree.label)
        )
        if place is None:
            self._counts.skip_file(path, resolver.NOT_CHOSEN)
            return None
        file = file.at(place)
        # An archive that is named for a split is not looked into for splits of its own.
        return one._replace(file=file._replace(chosen=None) if place != Place() else file)


def _is_loose(found: MatchedFile) -> bool:
    return found.file.chosen is not None and not found.file.chosen.split


def _survey(tree: Tree) -> tuple[SplitNames, projects.Projects]:
    names, found = SplitNames(), projects.Projects(tree)
    for path in tree.paths():
        if not (
            projects.is_about_data(path) or file_names.reason_to_skip(path, tree.has_user_format)
        ):
            names.add(path)
            found.add(path)
    found.drop_splits_of_code(names)
    return names, found
