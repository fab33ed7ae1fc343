"""Gives each file of a folder, a bucket or an archive its place, or a reason to skip it."""

import functools
from collections.abc import Iterator

from prep.counts import Counts
from prep.display import printable
from prep.sources import file_names
from prep.sources.layouts import card, repository, selection, split_names, tables
from prep.sources.layouts.selection import Place, Selection
from prep.sources.layouts.survey import Survey, survey
from prep.sources.layouts.tree import Tree

SIDE_FILE = "side file"
_NOT_CHOSEN = "not in the chosen splits"


class Resolver:
    """A repository within the folder is read as on the Hub, and the rest by its names.

    Attributes:
      has_splits: Whether `hub_split` has anything to choose from. If not, it is not applied.
    """

    def __init__(self, tree: Tree, chosen: Selection) -> None:
        self._tree = tree
        self._chosen = chosen
        self._found: Survey = survey(tree)
        self.has_splits = bool(self._found.repositories or self._found.names.splits)
        self._repositories: dict[str, dict[str, list[Place]]] = {}

    def all_places(self, counts: Counts) -> Iterator[tuple[str, Place]]:
        """Each data file's path and place. `counts` takes the layouts and what is skipped."""
        layouts: set[str] = set()
        for path in self._tree.paths():
            found = self.places(path)
            layouts.update(self._layouts(path))
            if isinstance(found, str):
                counts.skip_file(path, found)
                continue
            for place in found:
                if is_unintended_training(path, place, self._chosen):
                    counts.hint("held-out name", path)
                yield path, place
        counts.layouts.update(layouts)

    def places(self, path: str) -> list[Place] | str:
        """Or the reason to skip it. Only a card can put a file in several splits."""
        root = self._found.repository_of(path)
        if root is not None:
            found = self._repository(root).get(path.removeprefix(root))
            return found or file_names.reason_to_skip(path) or "not data of the chosen splits"
        reason = file_names.reason_to_skip(path)
        if reason or self._found.is_side_file(path):
            return reason or SIDE_FILE

        split, neighbours = "train", set()
        for folder, split in self._found.names.along(path):
            neighbours.update(self._found.names.splits[folder])
            if split != "train":
                break
        if split not in self._chosen_splits:
            return _NOT_CHOSEN
        if self._chosen.split:
            return [selection.place_among([], self._chosen.split)]
        return [selection.place_among(neighbours.intersection(self._chosen_splits), split)]

    @functools.cached_property
    def _chosen_splits(self) -> list[str]:
        by_folder = self._found.names.splits.values()
        splits = sorted({"train"}.union(*by_folder))
        if not (self._chosen.hub_split and by_folder):
            return splits
        return selection.select("hub_split", self._chosen.hub_split, splits, self._label(""))

    def _label(self, folder: str) -> str:
        return printable(f"{self._tree.label}/{folder}".rstrip("/"))

    def _repository(self, root: str) -> dict[str, list[Place]]:
        def list_files(folder: str) -> list[str]:
            paths = self._tree.paths(f"{root}{folder}/" if folder else root)
            return [path.removeprefix(root) for path in paths]

        if root not in self._repositories:
            label, readme = self._label(root), self._tree.read(root + card.NAME)
            configs = card.chosen_configs(readme, self._chosen.hub_config, label)
            by_path = self._repositories[root] = {}
            for path, place in repository.places(configs, list_files, self._chosen, label):
                by_path.setdefault(path, []).append(place)
        return self._repositories[root]

    def _layouts(self, path: str) -> Iterator[str]:
        if self._found.repository_of(path) is not None:
            yield "Hub dataset"
            return
        if path[: path.rfind("/") + 1] in self._found.saved:
            yield "saved dataset"
        if tables.is_side_file(path):
            yield "Spark or Dask output"
        if tables.partitions(path):
            yield "Hive partitions"
        if not self._chosen.split and any(self._found.names.along(path)):
            yield "own splits, kept"


def is_unintended_training(path: str, place: Place, chosen: Selection) -> bool:
    """Whether a file that is named as held out will be trained on, though nobody said so."""
    is_by_default = place.split == "train" and not (chosen.split or place.config)
    return is_by_default and split_names.looks_held_out(path)
