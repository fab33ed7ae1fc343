"""Reads each part of each input once, through the leading steps, unless it is stored already."""

import array
import functools
import itertools
import os
import tempfile
from collections.abc import Iterable, Iterator, Sequence

from prep import storage
from prep.corpus.blocks import BlockFile
from prep.corpus.document import Document
from prep.corpus.funnel import DroppedDocument, Funnel
from prep.corpus.store import PackWriter
from prep.curation import reading
from prep.curation.curator import Curator
from prep.curation.reading import CorpusUnit
from prep.runners.keys import key_of
from prep.runners.task import Helpers, Result
from prep.runners.workspace import Workspace
from prep.sources import file_names
from prep.sources.files import Part
from prep.sources.layouts import tables
from prep.sources.loads import Load
from prep.sources.units import Unit

_TASK_PREFIX = "read-"


class Store:
    """The packs in a workspace.

    Args:
      curator: Its leading steps run as parts are read.
      contents: A digest of each file's content, in the files' order.
      workspace: A build's own, or a cache.
    """

    def __init__(self, curator: Curator, contents: Sequence[int], workspace: Workspace) -> None:
        self._curator = curator.only(curator.leading_kinds)
        self._contents, self._workspace = contents, workspace
        self._known: dict[str, list[tuple[BlockFile, int]]] = {}
        for result in workspace.earlier_results(_TASK_PREFIX):
            pack = self._pack_of(result)
            for number, key in enumerate(result["parts"]):
                self._known.setdefault(key, []).append((pack, number))

    def check(self, units: Iterable[Unit]) -> None:
        """Has the packs that these units may use checked all at once."""
        keys = (key for unit in units for key in self._keys(unit)) if self._known else ()
        packs = (pack for key in keys for pack, _ in self._known.get(key, ()))
        self._workspace.check(os.path.basename(pack.path) for pack in packs)

    def lacks(self, unit: Unit) -> bool:
        return any(self._place_of(key) is None for key in self._keys(unit))

    def stored(self, units: Sequence[Unit]) -> list[CorpusUnit]:
        """Reads the parts that are not there, or whose packs are damaged."""
        tasks, planned = {}, []
        for unit in units:
            keys = self._keys(unit)
            found = list(map(self._place_of, keys))
            missing = array.array("I", (number for number, place in enumerate(found) if not place))
            name = task_name(key_of([keys[number] for number in missing]))
            if missing:
                arguments = (
                    self._curator,
                    unit,
                    missing,
                    self._unit_contents(unit),
                    self._workspace.folder,
                )
                tasks[name] = self._workspace.task(
                    name, store_parts, *arguments, size=unit.size, takes_helpers=True
                )
            planned.append((unit, name, *_in_packs(found)))
        longest_first = sorted(tasks.values(), key=lambda task: -task.size)
        finished = self._workspace.complete("Reading", longest_first)
        new = {task.marker_path: self._pack_of(result) for task, result in finished}
        return [
            _located(unit, [pack or new[tasks[name].marker_path] for pack in packs], places)
            for unit, name, packs, places in planned
        ]

    def _unit_contents(self, unit: Unit) -> Sequence[int]:
        return self._contents[unit.first_file : unit.first_file + len(unit.files)]

    def _keys(self, unit: Unit) -> list[str]:
        return part_keys(self._curator, unit, self._unit_contents(unit))

    def _pack_of(self, result: Result) -> BlockFile:
        return BlockFile.in_folder(self._workspace.folder, result["pack"])

    def _place_of(self, key: str) -> tuple[BlockFile, int] | None:
        for pack, number in self._known.get(key, ()):
            if self._workspace.holds(os.path.basename(pack.path), pack.checksum):
                return pack, number
        return None


def task_name(key: str) -> str:
    """For a task that returns what `store_parts` does. Any later `Store` then finds its pack."""
    return _TASK_PREFIX + key


def _in_packs(
    found: Sequence[tuple[BlockFile, int] | None],
) -> tuple[list[BlockFile | None], "array.array[int]"]:
    """A unit's packs and places. None stands for the pack that its missing parts will be in."""
    numbers: dict[BlockFile | None, int] = {}
    places, missing = array.array("I"), itertools.count()
    for place in found:
        pack, number = place or (None, next(missing))
        places.extend((numbers.setdefault(pack, len(numbers)), number))
    return list(numbers), places


def _located(unit: Unit, packs: list[BlockFile], places: "array.array[int]") -> CorpusUnit:
    # Later stages go by these too, though they do not change what is read.
    others = [
        (file.split, file.held_out_splits, file.drawn, file.rank, file.overrides)
        for file in unit.files
    ]
    names = [os.path.basename(pack.path) for pack in packs]
    return CorpusUnit(unit, key_of(unit.index, names, places.tolist(), others), packs, places)


def part_keys(curator: Curator, unit: Unit, contents: Sequence[int]) -> list[str]:
    @functools.cache
    def options_key(overrides: object) -> str:
        return key_of(curator.read, curator.random_seed, curator.stages.get(overrides, []))  # type: ignore[call-overload]

    keys = []
    for place, part in unit.numbered_parts:
        file = part.file
        is_archive = file_names.is_archive(file.name)
        made_from = [
            *(contents[place - unit.first_file], part.start, part.end, options_key(file.overrides)),
            *(file.inner_path, tables.partitions(file.entry.path), file.how_read, file.asked_for),
            (file.chosen, file.held_out_splits, file.has_given_split, file.is_only_file)
            if is_archive
            else None,
        ]
        keys.append(key_of(made_from))
    return keys


def store_parts(
    curator: Curator,
    unit: Unit,
    wanted: Sequence[int],
    contents: Sequence[int],
    folder: str,
    helpers: Helpers,
) -> Result:
    """The task. Its pack is named for its checksum too, so that no other build replaces it."""
    keys, chosen = part_keys(curator, unit, contents), set(wanted)
    with tempfile.TemporaryDirectory(prefix="pack-", dir=curator.read.spool_folder) as temporary:
        with open(f"{temporary}/pack", "wb") as file:
            writer = PackWriter(file)
            for number, part in enumerate(unit.parts):
                if number in chosen:
                    nameless = part.file._replace(name="", group="", input_name="")
                    _store(curator, Part(nameless, part.start, part.end), writer, helpers)
            pack = writer.finish("")
        parts = [keys[number] for number in wanted]
        name = f"{key_of(parts, pack.checksum)}.pack"
        storage.move(f"{temporary}/pack", f"{folder}/{name}")
    return {"pack": pack._replace(path=name), "parts": parts, "files": {name: pack.checksum}}


def _store(curator: Curator, part: Part, writer: PackWriter, helpers: Helpers) -> None:
    funnel = Funnel()
    loads = reading.loads(curator, [part], funnel)
    for documents, counted in helpers(functools.partial(_cleaned, curator), loads):
        for document, reason in documents:
            writer.add(document, funnel.documents_read, reason)
        funnel += counted
    writer.end_part(funnel)


def _cleaned(curator: Curator, load: Load) -> Iterator[tuple[list[tuple[Document, str]], Funnel]]:
    """The documents to store, each with any reason why it is dropped; and their figures."""
    drops: list[DroppedDocument] = []
    funnel = Funnel(on_drop=drops.append if curator.read.keep_dropped else None)
    found = [(one, "") for batch in reading.cleaned(curator, load, funnel) for one in batch]
    found += [(drop.document, drop.reason) for drop in drops]
    funnel.on_drop = None
    if load.is_portable:  # So must its result be, though a step has made a document long.
        found = [
            (one._replace(rest=list(one.rest)) if one.rest else one, why) for one, why in found
        ]
    yield found, funnel
