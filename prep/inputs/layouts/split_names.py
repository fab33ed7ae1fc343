"""Splits that show in the names of an ordinary folder's files and subfolders.

A name such as `test` means a split only beside one such as `train`. Unless one of the two is the
bare word, they must also be alike: `wiki.train.raw` and `wiki.test.raw`, but not
`training_plan.txt` and `test_results.txt`. What is in no split stays training text.
"""

import functools
import re
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from prep.inputs import file_names
from prep.inputs.layouts.tree import folders_of

SPLIT_WORDS = {
    "train": "train|training",
    "validation": "validation|valid|dev|val",
    "test": "test|testing|eval|evaluation",
}

_WORD = re.compile(
    "(?<![a-z])(?:{})(?:set|data)?(?![a-z])".format(
        "|".join(f"(?P<{split}>{words})" for split, words in SPLIT_WORDS.items())
    )
)
_SHARD_NUMBERING = re.compile(r"-\d+-of-\d+.*")
_TITLE = re.compile(r"[a-z] +[a-z]|(?<![a-z])(the|of|how|and|for)[-_]", re.IGNORECASE)
_PROSE_MARKUP = (".md", ".markdown", ".rst", ".tex", ".html", ".htm")
_PARTITION = "split="
_CACHED_NAMES = 64


class _Name(NamedTuple):
    """A name with a split's word in it, and its other letters. A partition is `split=test`.

    A title, or the name of a page or of Markdown, needs a twin: a bare word beside it says little.
    """

    split: str
    rest: str
    is_partition: bool = False
    needs_twin: bool = False


def is_title(name: str) -> bool:
    """Returns whether it reads as a phrase, such as `driving test` or `the_turing_test`."""
    return bool(_TITLE.search(name))


@functools.lru_cache(_CACHED_NAMES)
def _parse(name: str) -> _Name | None:
    lower = name.lower()
    splits = {str(word.lastgroup) for word in _WORD.finditer(lower)}
    is_markup = lower.endswith(_PROSE_MARKUP)
    if len(splits) != 1 or (file_names.is_one_document(name) and not is_markup):
        return None
    bare = _SHARD_NUMBERING.sub("", file_names.stem(lower.removeprefix(_PARTITION)))
    rest = "".join(filter(str.isalpha, _WORD.sub("", bare)))
    is_phrase = bool(rest) and is_title(name) and not file_names.is_table_or_archive(name)
    needs_twin = is_markup or (is_phrase and not _WORD.sub("", bare).endswith((" set", " data")))
    return _Name(splits.pop(), rest, lower.startswith(_PARTITION), needs_twin)


class SplitNames:
    """Finds the splits that names show. Call `add` with every path before asking."""

    def __init__(self) -> None:
        self._names: dict[str, set[_Name]] = defaultdict(set)
        self._declared: dict[str, list[str]] = {}

    def add(self, path: str) -> None:
        if _WORD.search(path.lower()):
            for folder, part in folders_of(path):
                name = _parse(part)
                if name:
                    self._names[folder].add(name)

    def forget(self, folder: str) -> None:
        """Records that the names in a folder mean no splits."""
        self._names.pop(folder, None)
        self.splits.pop(folder, None)

    def declare(self, folder: str, splits: list[str]) -> None:
        """Records that these subfolders of a folder are its splits."""
        self._declared[folder] = splits

    @functools.cached_property
    def splits(self) -> dict[str, list[str]]:
        """The splits of each folder that has any."""
        splits_by_folder = {}
        for folder, names in self._names.items():
            if any(name.split == "train" or name.is_partition for name in names):
                present = {"train"} | {name.split for name in names if self._is_split(folder, name)}
                if len(present) > 1:
                    splits_by_folder[folder] = [split for split in SPLIT_WORDS if split in present]
        return splits_by_folder | self._declared

    def _is_split(self, folder: str, name: _Name) -> bool:
        if name.needs_twin:
            return name._replace(split="train") in self._names[folder]
        twins = {name._replace(split="train"), _Name("train", "")}
        return not name.rest or not twins.isdisjoint(self._names[folder])

    def split_of(self, folder: str, part: str) -> str | None:
        """Returns the split that a file or subfolder is named for, in a folder with splits."""
        if part in self._declared.get(folder, ()):
            return part
        name = _parse(part)
        return name.split if name and self._is_split(folder, name) else None

    def along(self, path: str) -> Iterator[tuple[str, str]]:
        """Yields (folder, the split that the path is in) for each folder above it with splits."""
        for folder, part in folders_of(path) if self.splits else ():
            if folder in self.splits:
                yield folder, self.split_of(folder, part) or "train"

    def place_of(self, path: str) -> tuple[str, set[str]]:
        """Returns a path's split, and all the splits of the folders that decide it."""
        split, neighbours = "train", set()
        for folder, split in self.along(path):
            neighbours.update(self.splits[folder])
            if split != "train":
                break
        return split, neighbours

    @property
    def all_splits(self) -> list[str]:
        return sorted({"train"}.union(*self.splits.values()))
