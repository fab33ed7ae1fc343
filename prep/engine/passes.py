"""The kinds of stage that leave tables: a task for each unit, or for each range of keys."""

import math
import os
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

from prep.curation import tables
from prep.curation.tables import Run, Table
from prep.engine import shuffle
from prep.engine.job import Job
from prep.runners.task import Result, Task
from prep.runners.workspace import Workspace
from prep.sources.units import Unit

_ROWS_PER_TASK = 4 << 20


def result_of(**named: Table) -> Result:
    """What a task returns that wrote these tables."""
    saved = {
        name: [run._replace(path=os.path.basename(run.path)) for run in table]
        for name, table in named.items()
    }
    files = {run.path: run.checksum for table in saved.values() for run in table}
    return {"tables": saved, "files": files}


class Pass:
    """One stage. Each task is given the stem of its files first, and returns a `result_of`.

    Args:
      workspace: Runs the tasks.
      name: Used by no other stage.
      title: Of the progress bar.
    """

    def __init__(self, workspace: Workspace, name: str, title: str) -> None:
        self._workspace = workspace
        self._name = name
        self._title = title
        self._runs: dict[str, list[Run]] = defaultdict(list)

    def over_units(
        self, function: Callable[..., Result], job: Job, units: Sequence[Unit], *arguments: Any
    ) -> Iterator[Result]:
        """Calls `function(stem, job, unit, *arguments)`. The arguments must follow from the job."""
        tasks = [
            self._task(unit.index, function, (job, unit, *arguments), unit.size, job.made_from)
            for unit in sorted(units, key=lambda unit: -unit.size)
        ]
        return self._complete(tasks, "B")

    def over_keys(self, function: Callable[..., Result], table: Table, *arguments: Any) -> None:
        """Calls `function(stem, table, low, high, *arguments)`, for equal ranges of hashes."""
        rows = tables.row_count(table)
        parts = math.ceil(rows / _ROWS_PER_TASK)
        tasks = []
        for part in range(parts):
            low, end = ((tables.MAX_KEY + 1) * own // parts for own in (part, part + 1))
            own_arguments = (table, low, end - 1, *arguments)
            tasks.append(
                self._task(part, function, own_arguments, rows // parts, _checksums(table))
            )
        list(self._complete(tasks, " rows"))

    def over_table(self, function: Callable[..., Result], table: Table, *arguments: Any) -> Result:
        """Calls `function(stem, table, *arguments)` once."""
        task = self._task(0, function, (table, *arguments), 1, _checksums(table))
        (result,) = self._complete([task], " task")
        return result

    def table(self, name: str) -> tuple[Run, ...]:
        """What all the tasks wrote under this name, merged into few enough runs."""
        runs = sorted(self._runs[name], key=lambda run: (run.first_key, run.path))
        if len(runs) <= tables.MAX_RUNS:
            return tuple(runs)
        merging = Pass(self._workspace, f"{self._name}-{name}-merge", "Merging")
        tasks = [
            merging._task(index, _merge, (group,), tables.row_count(group), _checksums(group))
            for index, group in enumerate(shuffle.merge_groups(runs, tables.MAX_RUNS))
        ]
        list(merging._complete(tasks, " rows"))
        return merging.table("merged")

    def _task(
        self,
        number: int,
        function: Callable[..., Result],
        arguments: tuple[Any, ...],
        size: int,
        made_from: object,
    ) -> Task:
        name = f"{self._name}-{number}"
        stem = f"{self._workspace.folder}/{name}"
        return self._workspace.task(
            name, function, stem, *arguments, size=size, made_from=made_from
        )

    def _complete(self, tasks: Sequence[Task], unit: str) -> Iterator[Result]:
        folder = self._workspace.folder
        for _, result in self._workspace.complete(self._title, tasks, unit=unit):
            for name, runs in result["tables"].items():
                self._runs[name] += [Run(f"{folder}/{path}", *others) for path, *others in runs]
            yield result


def _checksums(table: Iterable[Run]) -> list[str]:
    return [run.checksum for run in table]


def _merge(stem: str, table: Table) -> Result:
    return result_of(merged=[tables.merge(table, stem)])
