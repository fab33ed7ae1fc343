"""Runs tasks on this machine, in small processes, and in a few large ones for TensorFlow."""

from collections.abc import Callable, Iterator, Sequence

from prep.runners.pool import Pool
from prep.runners.resources import Budget
from prep.runners.task import Result, Task


class LocalRunner:
    """A `Runner` with two pools. Make it before any input or output is opened: it may fork."""

    def __init__(self, budget: Budget) -> None:
        self._budget = budget
        self._workers: Pool | None = Pool(budget.workers, budget.memory_limit, may_fork=True)
        self._tensorflow: Pool | None = None

    def _worker_pool(self) -> Pool:
        if self._workers is None:
            self._workers = Pool(self._budget.workers, self._budget.memory_limit)
        return self._workers

    def _tensorflow_pool(self) -> Pool:
        if self._tensorflow is None:
            budget = self._budget
            self._tensorflow = Pool(
                budget.tensorflow_processes, budget.memory_limit, budget.tensorflow_threads
            )
        return self._tensorflow

    def warm_up(self, prepare: Callable[[], object] | None, tensorflow: bool) -> None:
        if not tensorflow:
            self._worker_pool().start_on(prepare)
        elif self._budget.overlap:
            self._tensorflow_pool().start_on(prepare)

    def run(self, tasks: Sequence[Task], tensorflow: bool) -> Iterator[tuple[Task, Result]]:
        if not tensorflow:
            return self._worker_pool().run(tasks)
        self._close_workers()  # The budget may not hold both pools at work.
        return self._tensorflow_pool().run(tasks)

    def _close_workers(self) -> None:
        if self._workers is not None:
            self._workers.close()
            self._workers = None

    def close(self) -> None:
        self._close_workers()
        if self._tensorflow is not None:
            self._tensorflow.close()
            self._tensorflow = None
