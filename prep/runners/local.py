"""Runs tasks on this machine."""

from collections.abc import Callable, Iterator, Sequence

from prep.runners.pool import Pool
from prep.runners.resources import Budget
from prep.runners.task import Result, Task


class LocalRunner:
    """A `Runner` with a pool of processes. Make it before any input is opened: it may fork."""

    def __init__(self, budget: Budget) -> None:
        self._budget = budget
        self._pool: Pool | None = Pool(budget.workers, budget.memory_limit, may_fork=True)

    def _workers(self) -> Pool:
        self._pool = self._pool or Pool(self._budget.workers, self._budget.memory_limit)
        return self._pool

    def warm_up(self, prepare: Callable[[], object]) -> None:
        self._workers().start_on(prepare)

    def run(self, tasks: Sequence[Task]) -> Iterator[tuple[Task, Result]]:
        return self._workers().run(tasks)

    def close(self) -> None:
        if self._pool is not None:
            self._pool.close()
            self._pool = None
