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
from prep.inputs.layouts.selection import Placement, SubsetChoice
from prep.inputs.layouts.split_names import SplitNames
from prep.inputs.layouts.tree import Tree


class Neighbours:
    """Assigns splits to loose files, which no layout has placed, as if they filled one folder.

    Attributes:
      inputs_with_splits: The indexes of the inputs whose files were given splits.
    """

    def __init__(self, counts: Counts) -> None:
        self.inputs_with_splits: set[int] = set()
        self._counts = counts

    def placed(self, matched_files: Iterable[MatchedFile]) -> Iterator[MatchedFile]:
        """Yields the files with their splits, except those that `hub_split` leaves out."""
        with tempfile.TemporaryFile() as spool:

            def replay() -> Iterator[MatchedFile]:
                end = spool.seek(0, os.SEEK_END)
                spool.seek(0)
                while spool.tell() < end:
                    yield pickle.load(spool)

            common, has_user_format = None, False
            for matched in matched_files:
                pickle.dump(matched, spool)
                if _is_loose(matched):
                    path = matched.file.name
                    has_user_format |= matched.file.has_user_format
                    common = os.path.commonprefix([path, path if common is None else common])  # noqa: RUF071
            folder = (common or "")[: (common or "").rfind("/") + 1]
            loose = (
                matched.file.name.removeprefix(folder) for matched in replay() if _is_loose(matched)
            )
            tree = Tree(folder, ((path, b"") for path in loose), bytes, has_user_format)
            names, in_projects = _find_splits_and_projects(tree)
            for matched in replay():
                if not _is_loose(matched):
                    yield matched
                elif placed := self._placed(matched, tree, names, in_projects):
                    yield placed

    def _placed(
        self, matched: MatchedFile, tree: Tree, names: SplitNames, in_projects: projects.Projects
    ) -> MatchedFile | None:
        file, path = matched.file, matched.file.name.removeprefix(tree.label)
        if file.asked_for:  # For a folder's files, its layout has decided this.
            file = file._replace(in_project=in_projects.holds(path))
        if not names.splits:
            return matched._replace(file=file)
        self.inputs_with_splits.add(matched.input)
        self._counts.layouts[resolver.OWN_SPLITS] = 1
        place = resolver.place_by_name(
            path, names, file.chosen or SubsetChoice(), printable(tree.label)
        )
        if place is None:
            self._counts.skip_file(path, resolver.NOT_CHOSEN)
            return None
        file = file.at(place)
        # An archive that is named for a split is not looked into for splits of its own.
        return matched._replace(file=file._replace(chosen=None) if place != Placement() else file)


def _is_loose(matched: MatchedFile) -> bool:
    return matched.file.chosen is not None and not matched.file.chosen.split


def _find_splits_and_projects(tree: Tree) -> tuple[SplitNames, projects.Projects]:
    names, in_projects = SplitNames(), projects.Projects(tree)
    for path in tree.paths():
        if not (
            projects.is_about_data(path) or file_names.reason_to_skip(path, tree.has_user_format)
        ):
            names.add(path)
            in_projects.add(path)
    in_projects.drop_splits_of_code(names)
    return names, in_projects
