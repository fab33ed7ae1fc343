"""Splits that show in the names of an ordinary folder's files and subfolders.

A name such as `test` means a split only beside one such as `train`. Unless one of the two is the
bare word, they must also be alike: `wiki.train.raw` and `wiki.test.raw`, but not
`training_plan.txt` and `test_results.txt`. What is in no split stays training text.
"""

import functools
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from prep.counts import Counts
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
_PARTITION = "split="
_CACHED_NAMES = 64

HELD_OUT_NAME = "held-out name"
_ANY_SIGN = re.compile("train|test|dev|val|out", re.IGNORECASE)
_CAPITAL = re.compile("(?<=[a-z])(?=[A-Z])")
_LIKE_HELD_OUT = re.compile(
    f"(?<![a-z])({SPLIT_WORDS['validation']}|{SPLIT_WORDS['test']}|h[eo]ld[-_ ]?out)"
    "(a|b|set|data|test)?(?![a-z])"
)


class _Name(NamedTuple):
    """A name with a split's word in it, and its other letters. A partition is `split=test`."""

    split: str
    rest: str
    is_partition: bool = False


@functools.lru_cache(_CACHED_NAMES)
def _parse(name: str) -> _Name | None:
    lower = name.lower()
    splits = {str(word.lastgroup) for word in _WORD.finditer(lower)}
    if len(splits) != 1 or file_names.is_script(name):
        return None
    bare = _SHARD_NUMBERING.sub("", file_names.stem(lower.removeprefix(_PARTITION)))
    rest = "".join(filter(str.isalpha, _WORD.sub("", bare)))
    return _Name(splits.pop(), rest, lower.startswith(_PARTITION))


def looks_held_out(path: str) -> bool:
    """Whether a file or a folder on this path can hardly be anything but a held-out set."""
    for part in path.split("/"):
        name = _parse(part)
        if name and name.split != "train":
            return not name.rest or file_names.is_table_or_archive(part)
    return False


class TrainingNames:
    """Is shown what is trained on by default, and warns of names that suggest otherwise."""

    def __init__(self) -> None:
        self._plain, self._beside_train = Counts(), Counts()
        self._has_train = False

    def add(self, path: str) -> None:
        if not _ANY_SIGN.search(path) or file_names.is_script(path):
            return
        words = _CAPITAL.sub(" ", path).lower()
        if looks_held_out(path):
            self._plain.hint(HELD_OUT_NAME, path)
        elif _LIKE_HELD_OUT.search(words):
            self._beside_train.hint(HELD_OUT_NAME, path)
        elif "train" in words:
            self._has_train = True

    def report(self, counts: Counts) -> None:
        counts += self._plain
        if self._has_train:
            counts += self._beside_train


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
            if any(name.split == "train" or name.is_partition for name in names):
                present = {"train"} | {name.split for name in names if self._is_split(folder, name)}
                if len(present) > 1:
                    found[folder] = [split for split in SPLIT_WORDS if split in present]
        return found | self._declared

    def _is_split(self, folder: str, name: _Name) -> bool:
        twins = {name._replace(split="train"), _Name("train", "")}
        return not name.rest or not twins.isdisjoint(self._names[folder])

    def along(self, path: str) -> Iterator[tuple[str, str]]:
        """Each folder on the path that has splits, and the one of them that the path is in."""
        for folder, part in folders_of(path) if self.splits else ():
            if part in self._declared.get(folder, ()):
                yield folder, part
            elif folder in self.splits:
                name = _parse(part)
                yield folder, name.split if name and self._is_split(folder, name) else "train"
