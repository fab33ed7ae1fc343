"""Gives each file of a folder, a bucket or an archive its place, or a reason to skip it."""

import contextlib
from collections.abc import Iterator

from prep.counts import Counts
from prep.display import printable
from prep.inputs import file_names
from prep.inputs.layouts import card, repository, selection, tables
from prep.inputs.layouts.selection import Placement, SubsetChoice
from prep.inputs.layouts.split_names import SplitNames
from prep.inputs.layouts.survey import LayoutSigns, find_signs
from prep.inputs.layouts.tree import Tree, folders_of

SIDE_FILE = "side file"
OWN_SPLITS = "own splits, kept"
HUB_DATASET = "Hub dataset"
NOT_CHOSEN = "in no split that is read"


def place_by_name(
    path: str, names: SplitNames, chosen: SubsetChoice, subject: str
) -> Placement | None:
    """Returns a file's place among the splits that names show; None if `hub_split` omits it."""
    split, neighbours = names.place_of(path)
    if chosen.hub_split and names.splits:
        wanted = selection.select("hub_split", chosen.hub_split, names.all_splits, subject)
        if split not in wanted:
            return None
        neighbours.intersection_update(wanted)
    if chosen.split:
        return selection.place_among([], chosen.split)
    return selection.place_among(neighbours, split)


class LayoutResolver:
    """Decides the place of each file in a tree.

    A Hub repository within the tree is read as on the Hub, and the rest by its names.

    Attributes:
      has_splits: Whether `hub_split` has anything to choose from. If not, it is not applied.
      has_configs: Whether `hub_config` has anything to choose from.
    """

    def __init__(self, tree: Tree, chosen: SubsetChoice) -> None:
        self._tree = tree
        self._chosen = chosen
        self._tree_label = self._label("")
        self._signs: LayoutSigns = find_signs(tree)
        self._repositories: dict[str, dict[str, list[Placement]]] = {}
        for root in sorted(self._signs.repositories):  # So the outermost comes first.
            if self._repository_of(root) is None:
                # A repository of a model, or of unreadable files, is an ordinary folder.
                with contextlib.suppress(repository.NoData):
                    self._repositories[root] = self._resolve_repository(root)
        self.has_configs = bool(self._repositories)
        self.has_splits = bool(self._repositories or self._signs.names.splits)

    def all_places(self, counts: Counts) -> Iterator[tuple[str, Placement]]:
        """Yields (path, place) for each data file. Adds layouts and skipped files to `counts`."""
        layouts: set[str] = set()
        for path in self._tree.paths():
            places = self.places(path)
            layouts.update(self._layouts(path))
            if isinstance(places, str):
                counts.skip_file(path, places)
                continue
            for place in places:
                yield path, place
        counts.layouts.update(layouts)

    def places(self, path: str) -> list[Placement] | str:
        """Returns a file's places, or the reason to skip it. Only a card can give it several."""
        reason = file_names.reason_to_skip(path, self._tree.has_user_format)
        root = self._repository_of(path)
        if root is not None:
            places = self._repositories[root].get(path.removeprefix(root))
            return places or reason or NOT_CHOSEN
        if reason or self._signs.is_side_file(path):
            return reason or SIDE_FILE

        place = place_by_name(path, self._signs.names, self._chosen, self._tree_label)
        if place is None:
            return NOT_CHOSEN
        return [place._replace(in_project=True) if self._signs.projects.holds(path) else place]

    def _label(self, folder: str) -> str:
        return printable(f"{self._tree.label}/{folder}".rstrip("/"))

    def _resolve_repository(self, root: str) -> dict[str, list[Placement]]:
        def list_files(folder: str) -> list[str]:
            paths = self._tree.paths(f"{root}{folder}/" if folder else root)
            return [path.removeprefix(root) for path in paths]

        label, readme = self._label(root), self._tree.read(root + card.NAME)
        configs = card.chosen_configs(readme, self._chosen.hub_config, label)
        by_path: dict[str, list[Placement]] = {}
        for path, place in repository.places(
            configs, list_files, self._chosen, label, self._tree.has_user_format
        ):
            by_path.setdefault(path, []).append(place)
        return by_path

    def _repository_of(self, path: str) -> str | None:
        folders = folders_of(path) if self._repositories else ()
        return next((folder for folder, _ in folders if folder in self._repositories), None)

    def _layouts(self, path: str) -> Iterator[str]:
        if self._repository_of(path) is not None:
            yield HUB_DATASET
            return
        if path[: path.rfind("/") + 1] in self._signs.saved:
            yield "saved dataset"
        if tables.is_side_file(path):
            yield "Spark or Dask output"
        if tables.partitions(path):
            yield "Hive partitions"
        if not self._chosen.split and any(self._signs.names.along(path)):
            yield OWN_SPLITS
