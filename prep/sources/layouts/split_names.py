"""Splits that show in the names of an ordinary folder's files and subfolders.

A name such as `test` means a split only beside one such as `train`. Among notes and folders, the
two must also be alike: `wiki.train.raw` and `wiki.test.raw`, but not `training_plan.txt` and
`test_results.txt`. What is in no split stays training text.
"""

import functools
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from prep.sources import file_names
from prep.sources.layouts.tree import folders_of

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
_CACHED_NAMES = 64


class _Name(NamedTuple):
    """A name with a split's word in it, and its other letters."""

    split: str
    rest: str
    is_table: bool

    @property
    def is_plain(self) -> bool:
        """Whether it can hardly mean anything but a split."""
        return self.is_table or not self.rest


@functools.lru_cache(_CACHED_NAMES)
def _parse(name: str) -> _Name | None:
    lower = name.lower()
    splits = {str(word.lastgroup) for word in _WORD.finditer(lower)}
    if len(splits) != 1 or file_names.is_script(name):
        return None
    bare = _SHARD_NUMBERING.sub("", file_names.stem(lower))
    rest = "".join(filter(str.isalpha, _WORD.sub("", bare)))
    return _Name(splits.pop(), rest, file_names.is_table_or_archive(name))


def looks_held_out(path: str) -> bool:
    """Whether a file or a folder on this path is plainly named as a test or validation set."""
    names = filter(None, map(_parse, path.split("/")))
    return any(name.split != "train" and name.is_plain for name in names)


class SplitNames:
    """Is shown every path, and then tells the split of each."""

    def __init__(self) -> None:
        self._names: dict[str, set[_Name]] = defaultdict(set)
        self._declared: dict[str, list[str]] = {}

    def add(self, path: str) -> None:
        if _WORD.search(path.lower()):
            for folder, part in folders_of(path):
                name = _parse(part)
                if name:
                    self._names[folder].add(name)

    def declare(self, folder: str, splits: list[str]) -> None:
        """Says that these subfolders of a folder are its splits."""
        self._declared[folder] = splits

    @functools.cached_property
    def splits(self) -> Mapping[str, list[str]]:
        """Those of each folder that has any."""
        found = {}
        for folder, names in self._names.items():
            if any(name.split == "train" for name in names):
                present = {name.split for name in names if self._is_split(folder, name)}
                if len(present) > 1:
                    found[folder] = [split for split in SPLIT_WORDS if split in present]
        return found | self._declared

    def _is_split(self, folder: str, name: _Name) -> bool:
        return name.is_plain or name._replace(split="train") in self._names[folder]

    def along(self, path: str) -> Iterator[tuple[str, str]]:
        """Each folder on the path that has splits, and the one of them that the path is in."""
        for folder, part in folders_of(path) if self.splits else ():
            if part in self._declared.get(folder, ()):
                yield folder, part
            elif folder in self.splits:
                name = _parse(part)
                yield folder, name.split if name and self._is_split(folder, name) else "train"
