"""The scratch folder of one job. It runs only the tasks whose results are missing or damaged."""

import contextlib
import functools
import os
from collections.abc import Callable, Container, Iterable, Iterator, Sequence
from typing import Any

from prep import display, storage
from prep.errors import DataError
from prep.iterables import batched
from prep.runners import checksums
from prep.runners.keys import hash_key
from prep.runners.task import Result, Runner, Task
from prep.storage.local import final_name

_RESULTS_AT_ONCE = 256
_REMOVALS_PER_CALL = 100


class Workspace:
    """A scratch folder and the runner that fills it.

    Attributes:
      folder: Where tasks write.
      runner: What runs them.
      existing_files: The files that an earlier run left, by name. No name is used by two tasks.
      is_shared: Whether it is a cache, which other builds may be using.
    """

    def __init__(
        self, folder: str, runner: Runner, progress: bool, is_shared: bool = False
    ) -> None:
        self.folder = folder
        self.runner = runner
        self.existing_files = storage.files_by_name(folder)
        self.is_shared = is_shared
        self._progress = progress
        self._completed: set[str] = set()  # The markers of the tasks that this run has asked for.
        self._local_scratch = None if storage.is_remote(folder) else folder
        self._marked = set(self.existing_files)
        self._checksums: dict[str, str | None] = {}
        if not is_shared:  # In a cache, another build may be writing these.
            storage.remove(
                [
                    entry.path
                    for name, entry in self.existing_files.items()
                    if final_name(name) != name
                ]
            )

    def shared(self, folder: str) -> "Workspace":
        """Returns a workspace with the same runner, in a cache folder that other builds may use."""
        cache = Workspace(folder, self.runner, self._progress, is_shared=True)
        cache._local_scratch = self._local_scratch
        return cache

    def task(
        self,
        name: str,
        function: Callable[..., Result],
        *arguments: Any,
        size: int = 1,
        made_from: object = None,
        takes_helpers: bool = False,
    ) -> Task:
        """Returns a task whose marker is in this folder.

        Args:
          name: A name that no other task has.
          function: The function to call.
          *arguments: The function's arguments.
          size: Its share of the progress bar.
          made_from: As JSON, whatever identifies the results of other tasks that it uses.
          takes_helpers: Whether the function takes `Helpers` after its other arguments.
        """
        identity = hash_key(os.path.basename(self.folder), name, made_from)
        marker = f"{self.folder}/{name}.json"
        return Task(marker, function, arguments, size, identity, takes_helpers, self._local_scratch)

    def holds(self, name: str, checksum: str) -> bool:
        """Whether this run or an earlier one left a file of this name and checksum."""
        if name not in self._checksums:
            self.check([name])
        return self._checksums[name] == checksum

    def check(self, names: Iterable[str]) -> None:
        """Finds the checksums of many files at once, before `holds` is asked about each."""
        unchecked = [name for name in dict.fromkeys(names) if name not in self._checksums]
        present = [name for name in unchecked if name in self.existing_files]
        computed = checksums.file_checksums(
            self.runner, [self.existing_files[name] for name in present]
        )
        self._checksums |= dict.fromkeys(unchecked) | dict(zip(present, computed, strict=True))

    def holds_files_of(self, result: Result, unneeded_files: Container[str] = ()) -> bool:
        """Whether all the files that a task's result lists are here, and intact."""
        files = result.get("files", {}).items()
        return all(
            self.holds(name, checksum) for name, checksum in files if name not in unneeded_files
        )

    def remember(self, name: str, result: Result) -> None:
        """Saves a result that the launcher itself has worked out."""
        task = self.task(name, dict, result)
        task()
        self._marked.add(os.path.basename(task.marker_path))

    def recall(self, name: str) -> Result | None:
        """Returns what `remember` saved, if that and all the files that it lists are intact."""
        for _, result in self.saved_results([self.task(name, dict)]):
            self.check(result["files"])
            return result if self.holds_files_of(result) else None
        return None

    def remove(self, names: Sequence[str]) -> None:
        """Has the workers remove these files."""
        self._checksums |= dict.fromkeys(names)
        paths = batched((f"{self.folder}/{name}" for name in names), _REMOVALS_PER_CALL)
        _remove_on_workers(paths, self.runner)

    def has_completed_any(self, tasks: Iterable[Task]) -> bool:
        """Whether this run has already been given the result of one of these tasks."""
        return any(task.marker_path in self._completed for task in tasks)

    def earlier_results(self, prefix: str) -> Iterator[Result]:
        """Yields the saved results of earlier runs' tasks whose names start with `prefix`."""
        names = [
            name
            for name in sorted(self.existing_files)
            if name.startswith(prefix) and name.endswith(".json")
        ]
        for batch in batched(names, _RESULTS_AT_ONCE):
            tasks = [self.task(name.removesuffix(".json"), dict) for name in batch]
            yield from (result for _, result in self.saved_results(tasks))

    def saved_results(self, tasks: Sequence[Task]) -> Iterator[tuple[Task, Result]]:
        """Yields (task, result) for the tasks that any run completed. Their files may be gone."""
        marked = [task for task in tasks if os.path.basename(task.marker_path) in self._marked]
        results = storage.parallel_map(Task.saved_result, marked, storage.is_remote(self.folder))
        for task, result in zip(marked, results, strict=True):
            if result is not None:
                yield task, result

    def progress_bar(self, title: str, total: int, unit: str = "B", done: int = 0) -> Any:
        return display.progress_bar(title, total, unit, shown=self._progress, done=done)

    def complete(
        self,
        title: str,
        tasks: Sequence[Task],
        *,
        unit: str = "B",
        is_intact: Callable[[Result], bool] | None = None,
        unneeded_files: Container[str] = (),
    ) -> Iterator[tuple[Task, Result]]:
        """Yields every task with its result, in any order, running those that are not done.

        Args:
          title: The progress bar's title.
          tasks: All the tasks of a stage.
          unit: What their sizes count.
          is_intact: Whether the result of an earlier run will do. By default its files must be
            whole.
          unneeded_files: The names of files that may be missing all the same.
        """
        self._completed.update(task.marker_path for task in tasks)
        has_files = functools.partial(self.holds_files_of, unneeded_files=unneeded_files)
        done = set()
        for saved in batched(self.saved_results(tasks), _RESULTS_AT_ONCE):
            if not is_intact:
                self.check(name for _, result in saved for name in result.get("files", ()))
            for task, result in saved:
                if (is_intact or has_files)(result):
                    done.add(task.marker_path)
                    yield task, result

        remaining = [task for task in tasks if task.marker_path not in done]
        if not remaining:
            return
        total = sum(task.size for task in tasks)
        done_size = total - sum(task.size for task in remaining)
        with self.progress_bar(title, total, unit, done_size) as bar:
            for task, result in self.runner.run(remaining):
                self._checksums |= result.get("files", {})
                self._marked.add(os.path.basename(task.marker_path))
                bar.update(task.size)
                yield task, result


def remove_most_files(folder: str, runner: Runner) -> None:
    """Has the workers remove a folder's files, in whole batches. The caller removes any rest."""
    batches = batched((entry.path for entry in storage.listing(folder)), _REMOVALS_PER_CALL)
    whole = (paths for paths in batches if len(paths) == _REMOVALS_PER_CALL)
    with contextlib.suppress(DataError, OSError):
        _remove_on_workers(whole, runner)


def _remove_on_workers(batches: Iterable[Sequence[str]], runner: Runner) -> None:
    list(runner.call(functools.partial(storage.remove, paths) for paths in batches))
