"""Caches work for each part of a file separately, so that a new input invalidates no other's.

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
from prep.runners.keys import hash_key
from prep.runners.task import Result
from prep.runners.workspace import Workspace

Location = tuple[BlockFile, int]  # A file, and a part's number in it.


class PartCache:
    """Finds the parts that tasks of one kind have saved in a workspace, and makes missing ones.

    Args:
      prefix: The start of the name of each such task.
      workspace: The build's scratch space, or a cache.
    """

    def __init__(self, prefix: str, workspace: Workspace) -> None:
        self._prefix, self._workspace = prefix, workspace
        self._known: dict[str, list[Location]] = {}
        for result in workspace.earlier_results(prefix):
            file = self._result_file(result)
            for number, key in enumerate(result["parts"]):
                self._known.setdefault(key, []).append((file, number))

    def check(self, keys: Iterable[str]) -> None:
        """Verifies the files of these parts in one go, so that `find` need not do so one by one."""
        if self._known:
            files = (file for key in keys for file, _ in self._known.get(key, ()))
            self._workspace.check(os.path.basename(file.path) for file in files)

    def find(self, key: str) -> Location | None:
        """Returns where a part is saved, or None if it is missing or its file is damaged."""
        for file, number in self._known.get(key, ()):
            if self._workspace.holds(os.path.basename(file.path), file.checksum):
                return file, number
        return None

    def complete(
        self,
        title: str,
        function: Callable[..., Result],
        requests: Iterable[tuple[list[str], int, tuple[Any, ...]]],
        takes_helpers: bool = False,
    ) -> list[Locations]:
        """Makes the parts that are not there, and returns where each unit's parts are.

        Args:
          title: The title of the progress bar.
          function: The task. It takes the numbers of the missing parts after a unit's arguments.
          requests: For each unit: its parts' keys, its size, and its arguments.
          takes_helpers: Whether the function takes `Helpers` last, as for any `Task`.
        """
        tasks, planned = {}, []
        for keys, size, arguments in requests:
            locations = list(map(self.find, keys))
            missing = array.array(
                "I", (number for number, place in enumerate(locations) if not place)
            )
            name = self._prefix + hash_key([keys[number] for number in missing])
            if missing:
                tasks[name] = self._workspace.task(
                    name, function, *arguments, missing, size=size, takes_helpers=takes_helpers
                )
            planned.append((name, *_files_and_numbers(locations)))
        longest_first = sorted(tasks.values(), key=lambda task: -task.size)
        finished = self._workspace.complete(title, longest_first)
        new = {task.marker_path: self._result_file(result) for task, result in finished}
        return [
            Locations([file or new[tasks[name].marker_path] for file in files], numbers)
            for name, files, numbers in planned
        ]

    def _result_file(self, result: Result) -> BlockFile:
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
        name = hash_key(keys, written.checksum) + suffix
        storage.move(f"{temporary}/parts", f"{folder}/{name}")
    return {"file": written._replace(path=name), "parts": keys, "files": {name: written.checksum}}


def _files_and_numbers(
    locations: Sequence[Location | None],
) -> tuple[list[BlockFile | None], Sequence[int]]:
    """Returns the `files` and `numbers` of a `Locations`.

    Among the files, None stands for the one that the missing parts will be written to.
    """
    files: dict[BlockFile | None, int] = {}
    numbers, missing = array.array("I"), itertools.count()
    for location in locations:
        file, number = location or (None, next(missing))
        numbers.extend((files.setdefault(file, len(files)), number))
    return list(files), numbers
