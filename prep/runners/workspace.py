"""The scratch folder of one job. It runs only those tasks that have no receipt there."""

import os
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from prep import display, storage
from prep.runners.task import Receipt, Runner, Task


class Workspace:
    def __init__(self, folder: str, runner: Runner, progress: bool) -> None:
        self.folder = folder
        self.runner = runner
        self._progress = progress
        # No name is used by two stages, so what was here at the start is all that can be reused.
        self.found = storage.by_name(folder)
        storage.remove([e.path for name, e in self.found.items() if name.endswith(".partial")])

    def task(
        self, name: str, function: Callable[..., Receipt], *arguments: Any, size: int = 1
    ) -> Task:
        return Task(f"{self.folder}/{name}.json", function, arguments, size)

    def holds(self, name: str, size: int) -> bool:
        return name in self.found and self.found[name].size == size

    def complete(
        self,
        title: str,
        tasks: Sequence[Task],
        *,
        unit: str = "B",
        tensorflow: bool = False,
        intact: Callable[[Receipt], bool] = lambda _: True,
    ) -> Iterator[tuple[Task, Receipt]]:
        """Yields every task with its receipt. `intact` says whether an old one's files remain."""
        begun = [task for task in tasks if os.path.basename(task.receipt_path) in self.found]
        done = set()
        for task, receipt in zip(begun, storage.each(Task.saved_receipt, begun), strict=True):
            if intact(receipt):
                done.add(task.receipt_path)
                yield task, receipt
        left = [task for task in tasks if task.receipt_path not in done]
        if not left:
            return
        total = sum(task.size for task in tasks)
        before = total - sum(task.size for task in left)
        with display.progress_bar(title, total, unit, shown=self._progress, done=before) as bar:
            for task, receipt in self.runner.run(left, tensorflow):
                bar.update(task.size)
                yield task, receipt
