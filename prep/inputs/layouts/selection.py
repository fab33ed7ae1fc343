"""What the user chose of a dataset, and where that puts each of its files."""

import fnmatch
import functools
import re
from collections.abc import Collection, Sequence
from typing import NamedTuple

from prep.display import listed
from prep.errors import UsageError

MAX_LISTED_NAMES = 40

_MADE_BY_FRACTION = ("test", "validation")


class SubsetChoice(NamedTuple):
    """The options `hub_config`, `hub_split` and `split` of one input."""

    hub_config: str | None = None
    hub_split: str | None = None
    split: str | None = None


class Placement(NamedTuple):
    """Where a file's documents go.

    Attributes:
      split: Their split, unless they are held out.
      held_out_splits: The splits that a fraction may move them to: those their dataset lacks.
      config: The name of the file's config, if it is in a Hub repository.
      documents: What ends a document in plain text, if a repository decides that.
      in_project: Whether it lies in a software project.
      is_declared: Whether a dataset's card puts this very file in its split.
    """

    split: str = "train"
    held_out_splits: tuple[str, ...] = _MADE_BY_FRACTION
    config: str | None = None
    documents: str | None = None
    in_project: bool = False
    is_declared: bool = False


def select(option: str, wanted: str, names: Sequence[str], subject: str) -> list[str]:
    """Returns the names that match patterns: 'de*,fr' among ['de1', 'en', 'fr'] -> ['de1', 'fr'].

    Raises:
      UsageError: A pattern matches nothing. It names `subject` and `option`.
    """
    chosen: list[str] = []
    for pattern in filter(None, map(str.strip, wanted.split(","))):
        matches = [pattern] if pattern in names else fnmatch.filter(names, pattern)
        if not matches:
            raise UsageError(
                f"{subject} has nothing that matches --{option} {pattern}. "
                f"It has: {listed(names, MAX_LISTED_NAMES)}."
            )
        chosen += matches
    return list(dict.fromkeys(chosen))


def require_train(hub_split: str, subject: str) -> None:
    """Raises `UsageError` unless `hub_split` fits an input with no splits, which is all `train`."""
    select("hub_split", hub_split, ["train"], subject)


def has_train(chosen_subset: SubsetChoice) -> bool:
    """Returns whether the split `train` is among those that are chosen."""
    patterns = (chosen_subset.hub_split or "*").split(",")
    return any(fnmatch.fnmatch("train", pattern.strip()) for pattern in patterns)


def places(
    splits: Sequence[str], chosen_subset: SubsetChoice, subject: str
) -> dict[str, Placement]:
    """Returns the place of each chosen split of a dataset."""
    if chosen_subset.hub_split:
        splits = select("hub_split", chosen_subset.hub_split, splits, subject)
    if chosen_subset.split:
        return dict.fromkeys(splits, place_among([chosen_subset.split], chosen_subset.split))
    return {split: place_among(splits, split) for split in splits}


def place_among(splits: Collection[str], split: str) -> Placement:
    """Returns the place for a file of `split`, in a dataset that has `splits`."""
    return _place_among(frozenset(splits), split)


@functools.lru_cache  # All the files of a folder ask the same.
def _place_among(splits: frozenset[str], split: str) -> Placement:
    lacking = tuple(name for name in _MADE_BY_FRACTION if name not in splits)
    # TFDS allows only word characters in a split's name, and keeps 'all' for itself.
    name = "all_" if split == "all" else re.sub(r"\W", "_", split, flags=re.ASCII)
    return Placement(name, lacking if split == "train" else ())
