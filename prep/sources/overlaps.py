"""Decides which inputs read a file that several of them match.

A narrower input takes the file from a broader one. Of inputs that are equally narrow, each reads
it, unless their settings are the same:

    data/                 weight: 2            reads all but data/a.jsonl
    data/a.jsonl          where: lang == de    reads data/a.jsonl
    data/a.jsonl          where: lang == en    reads it too
    ./data/a.jsonl        where: lang == en    reads nothing
"""

from __future__ import annotations

import dataclasses
import fnmatch
import functools
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, NamedTuple

from prep import storage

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
    def of(cls, source: Source) -> _Scope:
        return cls(storage.real_path(source.path), source.hub_config, source.hub_split)

    def covers(self, other: _Scope) -> bool:
        """Whether it matches all that the other can."""
        return (
            _covers_path(self.path, other.path)
            and _covers_names(self.hub_config, other.hub_config)
            and _covers_names(self.hub_split, other.hub_split)
        )


def _covers(pattern: str, other: str) -> bool:
    """'*.txt' covers 'a*.txt', but 'a?.txt' does not."""
    return pattern == other or fnmatch.fnmatchcase(other.replace("*", _ANY_TEXT), pattern)


def _covers_path(pattern: str, other: str) -> bool:
    if "**" in other and "**" not in pattern:
        return False
    return _covers(pattern.replace("**/", "*"), other.replace("**/", "*"))


def _covers_names(patterns: str | None, others: str | None) -> bool:
    """To choose any configs or splits is narrower than to leave the choice open."""
    if patterns is None or others is None:
        return patterns is None
    return all(
        any(_covers(pattern.strip(), other.strip()) for pattern in patterns.split(","))
        for other in others.split(",")
    )


def _settings(source: Source) -> Source:
    """All that an input says, but for what it matches."""
    return dataclasses.replace(source, path=".", hub_config=None, hub_split=None)


class Overlaps:
    """Compares inputs, each known by its place in `sources`.

    Args:
      sources: The inputs.
      lists: The paths of those that stand for the files that they list.
    """

    def __init__(self, sources: Sequence[Source], lists: set[str]) -> None:
        self._sources, self._lists = sources, lists
        self._are_all_alike = len(set(map(_settings, sources))) == 1
        self.is_narrower = functools.cache(self._is_narrower)
        self.are_alike = functools.cache(self._are_alike)

    def breadth(self, source: Source, path: str) -> int:
        """How broadly an input matches a file: least if it names it, then by the folders between.

        A glob is narrower than the folder that it starts in. Where all inputs have the same
        settings there is nothing to decide, and the first reads the file.
        """
        if self._are_all_alike:
            return 0
        if source.path in self._lists:
            return _BREADTH_OF_A_LIST
        named, is_glob = storage.absolute(source.path), storage.is_glob(source.path)
        top = storage.glob_root(named) if is_glob else named
        return 2 * (path.count("/") - top.count("/")) - is_glob

    def _is_narrower(self, place: int, other_place: int) -> bool:
        """Of two inputs of one `breadth`, whether the first matches only part of the other."""
        if self._are_all_alike:
            return False
        scope, other = _Scope.of(self._sources[place]), _Scope.of(self._sources[other_place])
        return other.covers(scope) and not scope.covers(other)

    def _are_alike(self, place: int, other_place: int) -> bool:
        """Whether two inputs have the same settings."""
        return _settings(self._sources[place]) == _settings(self._sources[other_place])

    def trained_on_and_held_out(self) -> Iterator[Source]:
        """The inputs that give a held-out split the very documents that another trains on."""

        def documents(source: Source) -> object:
            return _Scope.of(source), source.where, source.text_field, source.language

        def is_held_out(source: Source) -> bool:
            return source.split not in (None, "train")

        if held_out := list(filter(is_held_out, self._sources)):
            trained = {documents(source) for source in self._sources if not is_held_out(source)}
            yield from (source for source in held_out if documents(source) in trained)
