"""Decides which inputs read a file that several of them match.

A narrower input takes the file from a broader one. Inputs that match the same files each read
them, unless their settings are the same:

    data/                 weight: 2            reads all but data/a.jsonl
    data/a.jsonl          where: lang == de    reads data/a.jsonl
    data/a.jsonl          where: lang == en    reads it too
    ./data/a.jsonl        where: lang == en    reads nothing

Two globs may each match files that the other does not. If they would both take the same documents
from a file, nothing says whose settings are meant, and the job is refused.
"""

from __future__ import annotations

import dataclasses
import fnmatch
from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

from prep import storage
from prep.counts import Counts
from prep.display import printable
from prep.errors import UsageError

if TYPE_CHECKING:
    from prep.config import Source

_BREADTH_OF_A_LIST = 1000  # A list of paths is broader than any folder.
_ANY_TEXT = "\0\0"  # Stands for a `*` in a pattern that is matched as text. No `?` matches it.


class _Scope(NamedTuple):
    """What an input matches."""

    path: str
    hub_config: str | None
    hub_split: str | None

    @classmethod
    def from_source(cls, source: Source) -> _Scope:
        return cls(storage.real_path(source.path), source.hub_config, source.hub_split)

    def covers(self, other: _Scope) -> bool:
        """Returns whether this scope matches everything that the other can."""
        return (
            _covers_path(self.path, other.path)
            and _covers_names(self.hub_config, other.hub_config)
            and _covers_names(self.hub_split, other.hub_split)
        )


def _covers(pattern: str, other: str) -> bool:
    """Returns whether a glob covers another: '*.txt' covers 'a*.txt', but 'a?.txt' does not."""
    return pattern == other or fnmatch.fnmatchcase(other.replace("*", _ANY_TEXT), pattern)


def _covers_path(pattern: str, other: str) -> bool:
    if "**" in other and "**" not in pattern:
        return False
    return _covers(pattern.replace("**/", "*"), other.replace("**/", "*"))


def _covers_names(patterns: str | None, others: str | None) -> bool:
    """Returns whether a choice of configs or splits covers another. None covers every choice."""
    if patterns is None or others is None:
        return patterns is None
    return all(
        any(_covers(pattern.strip(), other.strip()) for pattern in patterns.split(","))
        for other in others.split(",")
    )


def _settings(source: Source) -> Source:
    """Returns a source's settings, without the fields that say what it matches."""
    return dataclasses.replace(source, path=".", hub_config=None, hub_split=None)


def _take_other_documents(source: Source, other: Source) -> bool:
    """Returns whether each of two inputs asks for its own part of a file's text."""
    filters = ((source.where, other.where), (source.language, other.language))
    has_own_filter = any(first and second and first != second for first, second in filters)
    return has_own_filter or source.text_field != other.text_field


class Overlap(NamedTuple):
    """Two inputs of one breadth that match some of the same files.

    Attributes:
      first, second: Their indexes among the inputs.
      only_first, only_second: The number of files that each matches and the other does not.
    """

    first: int
    second: int
    only_first: int
    only_second: int


class Overlaps:
    """Compares the inputs, each known by its index in `sources`.

    Args:
      sources: The inputs.
      lists: The paths of those that stand for the files that they list.
      counts: Takes a hint for each overlap that may not be meant.

    Attributes:
      are_all_alike: Whether all have the same settings, so that nothing need be decided.
    """

    def __init__(self, sources: Sequence[Source], lists: set[str], counts: Counts) -> None:
        self._sources, self._lists, self._counts = sources, lists, counts
        self.are_all_alike = len(set(map(_settings, sources))) == 1

    def breadth(self, source: Source, path: str) -> int:
        """Returns how broadly an input matches a file: 0 if it names it, more for each folder.

        A glob is narrower than the folder that it starts in. Where all inputs have the same
        settings there is nothing to decide, and the first reads the file.
        """
        if self.are_all_alike:
            return 0
        if source.path in self._lists:
            return _BREADTH_OF_A_LIST
        named, is_glob = storage.absolute(source.path), storage.is_glob(source.path)
        top = storage.glob_root(named) if is_glob else named
        return 2 * (path.count("/") - top.count("/")) - is_glob

    def narrower(self, overlap: Overlap) -> int | None:
        """Returns the input that matches only part of what the other does, or None.

        Where both match the same files, their patterns decide: `*.txt` is narrower than `*`.
        """
        first, second = overlap.first, overlap.second
        is_first_broader, is_second_broader = overlap.only_first > 0, overlap.only_second > 0
        if not (is_first_broader or is_second_broader):
            scope, other = (
                _Scope.from_source(self._sources[first]),
                _Scope.from_source(self._sources[second]),
            )
            is_first_broader, is_second_broader = scope.covers(other), other.covers(scope)
        if is_first_broader == is_second_broader:
            return None
        return second if is_first_broader else first

    def are_alike(self, index: int, other_index: int) -> bool:
        """Returns whether two inputs have the same settings."""
        if self.are_all_alike:
            return True
        return _settings(self._sources[index]) == _settings(self._sources[other_index])

    def note_overruled(self, index: int) -> None:
        """Records a hint for an input that has lost all its files to narrower ones."""
        source = self._sources[index]
        if source != type(source)(source.path):  # It has settings, which now do nothing.
            self._counts.hint("overruled input", source.path)

    def check_both_may_read(self, overlap: Overlap, path: str, splits: set[str]) -> None:
        """Checks two inputs that will both read a file, given the splits that they put it in.

        Raises:
          UsageError: They overlap only in part, so the user may not know of it.
        """
        first, second = self._sources[overlap.first], self._sources[overlap.second]
        if _take_other_documents(first, second):
            return
        if overlap.only_first:
            raise UsageError(
                f"{printable(path)} matches both {printable(first.path)} and "
                f"{printable(second.path)}, whose settings differ, and neither is narrower. Make "
                "them match different files, or add an input for just the files that they share."
            )
        if "train" in splits and len(splits) > 1:
            self._counts.hint("trained on and held out", path)
