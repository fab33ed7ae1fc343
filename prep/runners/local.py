"""Runs tasks on this machine, in small processes, and in a few large ones for TensorFlow."""

from collections.abc import Callable, Iterator, Sequence

from prep.runners.pool import Pool
from prep.runners.resources import Budget
from prep.runners.task import Receipt, Task


class LocalRunner:
    def __init__(self, budget: Budget) -> None:
        self._budget = budget
        self._pools: dict[bool, Pool] = {}  # By whether they hold TensorFlow.

    def _pool(self, tensorflow: bool) -> Pool:
        budget = self._budget
        if tensorflow not in self._pools:
            size = budget.tensorflow_processes if tensorflow else budget.workers
            threads = budget.tensorflow_threads if tensorflow else 0
            self._pools[tensorflow] = Pool(size, budget.promised, threads)
        return self._pools[tensorflow]

    def warm_up(self, prepare: Callable[[], object] | None = None) -> None:
        if self._budget.overlap:
            self._pool(True).start_on(prepare or int)

    def run(self, tasks: Sequence[Task], tensorflow: bool) -> Iterator[tuple[Task, Receipt]]:
        if tensorflow and False in self._pools:
            self._pools.pop(False).close()
        return self._pool(tensorflow).run(tasks)

    def close(self) -> None:
        while self._pools:
            self._pools.popitem()[1].close()
