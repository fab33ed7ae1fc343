"""Work that is saved for each part of a file by itself, so that a new file spoils no other's.

A task writes one file for all the parts that a unit lacks, and lists their keys. Any later build
finds a part by its key, whatever unit it is in then.
"""

import array
import itertools
import os
import tempfile
from collections.abc import Callable, Iterable, Sequence
from typing import IO, Any

from prep import storage
from prep.corpus.store.blocks import BlockFile
from prep.engine.clean.stored import Locations
from prep.runners.keys import key_of
from prep.runners.task import Result
from prep.runners.workspace import Workspace

Location = tuple[BlockFile, int]  # A file, and a part's number in it.


class PartCache:
    """The parts in a workspace that tasks of one kind have saved.

    Args:
      prefix: Starts the name of each such task.
      workspace: A build's own, or a cache.
    """

    def __init__(self, prefix: str, workspace: Workspace) -> None:
        self._prefix, self._workspace = prefix, workspace
        self._known: dict[str, list[Location]] = {}
        for result in workspace.earlier_results(prefix):
            file = self._file_of(result)
            for number, key in enumerate(result["parts"]):
                self._known.setdefault(key, []).append((file, number))

    def check(self, keys: Iterable[str]) -> None:
        """Checks the files that hold these parts all at once, before `find` is asked of each."""
        if self._known:
            files = (file for key in keys for file, _ in self._known.get(key, ()))
            self._workspace.check(os.path.basename(file.path) for file in files)

    def find(self, key: str) -> Location | None:
        """Returns None for a part that is not there, or whose file is damaged."""
        for file, number in self._known.get(key, ()):
            if self._workspace.holds(os.path.basename(file.path), file.checksum):
                return file, number
        return None

    def complete(
        self,
        title: str,
        function: Callable[..., Result],
        jobs: Iterable[tuple[list[str], int, tuple[Any, ...]]],
        takes_helpers: bool = False,
    ) -> list[Locations]:
        """Makes the parts that are not there, and returns where each unit's parts are.

        Args:
          title: Of the progress bar.
          function: The task. It takes the numbers of the missing parts after a unit's arguments.
          jobs: For each unit: its parts' keys, its size, and its arguments.
          takes_helpers: As that of a `Task`.
        """
        tasks, planned = {}, []
        for keys, size, arguments in jobs:
            found = list(map(self.find, keys))
            missing = array.array("I", (number for number, place in enumerate(found) if not place))
            name = self._prefix + key_of([keys[number] for number in missing])
            if missing:
                tasks[name] = self._workspace.task(
                    name, function, *arguments, missing, size=size, takes_helpers=takes_helpers
                )
            planned.append((name, *_numbered(found)))
        longest_first = sorted(tasks.values(), key=lambda task: -task.size)
        finished = self._workspace.complete(title, longest_first)
        new = {task.marker_path: self._file_of(result) for task, result in finished}
        return [
            Locations([file or new[tasks[name].marker_path] for file in files], numbers)
            for name, files, numbers in planned
        ]

    def _file_of(self, result: Result) -> BlockFile:
        return BlockFile.in_folder(self._workspace.folder, result["file"])


def save_parts(
    keys: Sequence[str],
    write: Callable[[IO[bytes]], BlockFile],
    suffix: str,
    folder: str,
    spool_folder: str | None,
) -> Result:
    """Writes the file of a task, and returns the result by which a `PartCache` finds its parts.

    The file is named for its checksum too, so that no other build replaces it.
    """
    with tempfile.TemporaryDirectory(prefix="parts-", dir=spool_folder) as temporary:
        with open(f"{temporary}/parts", "wb") as file:
            written = write(file)
        name = key_of(keys, written.checksum) + suffix
        storage.move(f"{temporary}/parts", f"{folder}/{name}")
    return {"file": written._replace(path=name), "parts": keys, "files": {name: written.checksum}}


def _numbered(found: Sequence[Location | None]) -> tuple[list[BlockFile | None], Sequence[int]]:
    """Returns the parts of `Locations`. None stands for the file that the missing will be in."""
    files: dict[BlockFile | None, int] = {}
    numbers, missing = array.array("I"), itertools.count()
    for location in found:
        file, number = location or (None, next(missing))
        numbers.extend((files.setdefault(file, len(files)), number))
    return list(files), numbers
