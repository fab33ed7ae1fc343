"""The scratch folder of one job. It runs only the tasks that have no completion marker there."""

import os
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from prep import display, storage
from prep.runners.task import Result, Runner, Task
from prep.storage.local import PARTIAL_SUFFIX


class Workspace:
    """A scratch folder and the runner that fills it.

    Attributes:
      folder: Where tasks write.
      runner: What runs them.
      found: The files that an earlier run left, by name. No name is used by two stages, so these
        are all that can be reused.
    """

    def __init__(self, folder: str, runner: Runner, progress: bool) -> None:
        self.folder = folder
        self.runner = runner
        self.found = storage.by_name(folder)
        self._progress = progress
        paths = [entry.path for entry in self.found.values()]
        storage.remove([path for path in paths if path.endswith(PARTIAL_SUFFIX)])

    def task(
        self, name: str, function: Callable[..., Result], *arguments: Any, size: int = 1
    ) -> Task:
        return Task(f"{self.folder}/{name}.json", function, arguments, size)

    def holds(self, name: str, size: int) -> bool:
        """Whether an earlier run left a file of this name and size."""
        return name in self.found and self.found[name].size == size

    def complete(
        self,
        title: str,
        tasks: Sequence[Task],
        *,
        unit: str = "B",
        tensorflow: bool = False,
        is_intact: Callable[[Result], bool] = lambda result: True,
    ) -> Iterator[tuple[Task, Result]]:
        """Yields every task with its result, in any order, running those that are not done.

        Args:
          title: Of the progress bar.
          tasks: All the tasks of a stage.
          unit: What their sizes count.
          tensorflow: Whether they need it.
          is_intact: Whether the files of a task that finished in an earlier run are still there.
        """
        marked = [task for task in tasks if os.path.basename(task.marker_path) in self.found]
        results = storage.parallel_map(Task.saved_result, marked)
        done = set()
        for task, result in zip(marked, results, strict=True):
            if is_intact(result):
                done.add(task.marker_path)
                yield task, result

        remaining = [task for task in tasks if task.marker_path not in done]
        if not remaining:
            return
        total = sum(task.size for task in tasks)
        done_size = total - sum(task.size for task in remaining)
        with display.progress_bar(title, total, unit, shown=self._progress, done=done_size) as bar:
            for task, result in self.runner.run(remaining, tensorflow):
                bar.update(task.size)
                yield task, result
