"""Runs passes: stages of a build whose tasks each write a part of one table.

A pass has a task for each unit, a task for each range of keys, or a single task. Each is called
with the stem of its files' paths, and returns its table and any notes. The note "files" has the
checksums of any other files that it wrote.
"""

import dataclasses
import functools
import math
import os
from collections.abc import Callable, Sequence
from typing import Any, Protocol, TypeVar

from prep import storage
from prep.corpus.store import tables
from prep.corpus.store.blocks import BlockFile
from prep.corpus.store.tables import PassResult, Table, TableRun
from prep.runners.keys import hash_key
from prep.runners.merging import merge_in_rounds
from prep.runners.task import Result, Task
from prep.runners.workspace import Workspace

_ROWS_PER_TASK = 4 << 20


class Keyed(Protocol):
    """A unit of work, with the key of all that its documents are made from."""

    @property
    def key(self) -> str: ...
    @property
    def size(self) -> int: ...


Unit = TypeVar("Unit", bound=Keyed)


_TakeNotes = Callable[[dict[str, Any]], Any]


def _keep_notes(notes: dict[str, Any]) -> dict[str, Any]:
    return notes


class Passes:
    """Runs passes in a workspace. A task's key includes the `repr` of its `*arguments`.

    Attributes:
      workspace: Runs the tasks.
      local_folder: For temporary files; None for the system's.
    """

    def __init__(self, workspace: Workspace, local_folder: str | None) -> None:
        self.workspace, self.local_folder = workspace, local_folder

    @classmethod
    def in_workspace(cls, workspace: Workspace) -> "Passes":
        """Returns passes whose temporary files go in the workspace, unless that is in a bucket."""
        return cls(workspace, None if storage.is_remote(workspace.folder) else workspace.folder)

    def over_units(
        self,
        name: str,
        title: str,
        function: Callable[..., PassResult],
        units: Sequence[Unit],
        *arguments: Any,
        take: _TakeNotes = _keep_notes,
        takes_helpers: bool = False,
    ) -> tuple[Table, list[Any]]:
        """Calls `function(stem, unit, *arguments)` for each unit. Returns one table, and the notes.

        `take` gets each unit's notes as they arrive, in any order, and only what it returns is
        kept, so that large notes are never all in memory. With `takes_helpers`, the function gets
        `Helpers` as its last argument.
        """
        options = hash_key(arguments)
        tasks = [
            self._task(name, [unit.key, options], function, (unit, *arguments), unit.size)
            for unit in units
        ]
        tasks = [dataclasses.replace(task, takes_helpers=takes_helpers) for task in tasks]
        return self._complete(name, title, tasks, "B", take)

    def over_keys(
        self,
        name: str,
        title: str,
        function: Callable[..., PassResult],
        table: Table,
        *arguments: Any,
    ) -> tuple[Table, list[dict[str, Any]]]:
        """Calls `function(stem, read, *arguments)` for each range of a table's keys.

        `read()` gives the rows of that range. Returns one table, and each task's notes.
        """
        rows, upstream = tables.row_count(table), hash_key(tables.checksums(table), arguments)
        parts = math.ceil(rows / _ROWS_PER_TASK)
        tasks = []
        for part in range(parts):
            low, end = ((tables.MAX_KEY + 1) * bound // parts for bound in (part, part + 1))
            read = functools.partial(tables.read, table, low, end - 1)
            tasks.append(
                self._task(name, [upstream, low, end], function, (read, *arguments), rows // parts)
            )
        return self._complete(name, title, tasks, " rows")

    def once(
        self, name: str, title: str, function: Callable[[str], PassResult], made_from: object
    ) -> tuple[Table, list[dict[str, Any]]]:
        """Calls `function(stem)` as a single task. `made_from` must identify all that it reads."""
        return self._complete(name, title, [self._task(name, made_from, function, (), 1)], " task")

    def block_file(self, saved: Sequence[Any]) -> BlockFile:
        """Returns the `BlockFile` that a task's note names, with its path in the workspace."""
        return BlockFile.in_folder(self.workspace.folder, saved)

    def _task(
        self,
        name: str,
        made_from: object,
        function: Callable[..., PassResult],
        arguments: tuple[Any, ...],
        size: int,
    ) -> Task:
        keyed_name = f"{name}-{hash_key(made_from)}"
        stem = f"{self.workspace.folder}/{keyed_name}"
        return self.workspace.task(keyed_name, _run, function, stem, *arguments, size=size)

    def _complete(
        self,
        name: str,
        title: str,
        tasks: Sequence[Task],
        unit: str,
        take: _TakeNotes = _keep_notes,
    ) -> tuple[Table, list[dict[str, Any]]]:
        """Runs a pass's tasks. Returns their tables as one of few runs, and each task's notes."""
        runs, notes = self._run_tasks(title, tasks, unit, take)

        def merge_round(groups: list[list[TableRun]]) -> list[TableRun]:
            merges = [self._merge_task(name, group) for group in groups]
            merged, _ = self._run_tasks("Merging", merges, " rows", _keep_notes)
            return merged

        return tuple(merge_in_rounds(runs, tables.MAX_RUNS, merge_round)), notes

    def _merge_task(self, name: str, group: Table) -> Task:
        made_from, rows = tables.checksums(group), tables.row_count(group)
        return self._task(f"{name}-merge", made_from, tables.merge_task, (group,), rows)

    def _run_tasks(
        self, title: str, tasks: Sequence[Task], unit: str, take: _TakeNotes
    ) -> tuple[list[TableRun], list[Any]]:
        """Returns the runs that the tasks wrote, in a fixed order, and each task's notes."""
        distinct = {task.marker_path: task for task in tasks}.values()
        longest_first = sorted(distinct, key=lambda task: -task.size)
        runs, notes, folder = [], {}, self.workspace.folder
        for task, result in self.workspace.complete(title, longest_first, unit=unit):
            runs += [TableRun(f"{folder}/{path}", *others) for path, *others in result["table"]]
            notes[task.marker_path] = take(result["notes"])
        runs.sort(key=lambda run: (run.first_key, run.checksum))
        return runs, [notes[task.marker_path] for task in tasks]


def _run(function: Callable[..., PassResult], stem: str, *arguments: Any) -> Result:
    table, notes = function(stem, *arguments)
    runs = [run._replace(path=os.path.basename(run.path)) for run in table]
    files = {run.path: run.checksum for run in runs} | notes.pop("files", {})
    return {"table": runs, "notes": notes, "files": files}
