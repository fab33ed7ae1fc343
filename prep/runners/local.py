"""Runs tasks on this machine."""

import functools
import itertools
import operator
import pickle
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

from prep.errors import PrepError
from prep.runners.pool import WorkerPool
from prep.runners.resources import WorkerLimits
from prep.runners.task import Item, Output, Result, Task, call_reporting_failures, without_helpers

_MIN_SHARED_BYTES = 1 << 20  # A smaller task is over too soon to be worth sharing.
_TOLERATED_EXCESS = 1.25  # A task may be this many times a worker's even share of the work.
_MIN_SHARED_PART = 0.25  # A task's own reading and packing keep a task from using many more cores.


class InProcess:
    """A `Runner` that works in this process, for a few brief tasks."""

    def run(self, tasks: Iterable[Task]) -> Iterator[tuple[Task, Result]]:
        return ((task, task()) for task in tasks)

    def call(self, calls: Iterable[Callable[[], Output]]) -> Iterator[Output]:
        return map(operator.call, calls)

    def warm_up(self, prepare: Callable[[], object]) -> None:
        pass

    def close(self) -> None:
        pass


class LocalRunner:
    """A `Runner` with a pool of processes. Make it before any input is opened: it may fork."""

    def __init__(self, limits: WorkerLimits) -> None:
        self._limits = limits
        self._pool: WorkerPool | None = WorkerPool(
            limits.workers, limits.memory_limit, may_fork=True
        )

    def _workers(self) -> WorkerPool:
        self._pool = self._pool or WorkerPool(self._limits.workers, self._limits.memory_limit)
        return self._pool

    def warm_up(self, prepare: Callable[[], object]) -> None:
        self._workers().start_on(prepare)

    def call(self, calls: Iterable[Callable[[], Output]]) -> Iterator[Output]:
        guarded = (functools.partial(call_reporting_failures, call) for call in calls)
        return (result for _, result in self._workers().run(guarded, in_order=True))

    def run(self, tasks: Iterable[Task]) -> Iterator[tuple[Task, Result]]:
        """Runs the tasks on the workers.

        A task that would end long after the rest runs in this process, with the workers as its
        helpers.
        """
        while isinstance(tasks, Sequence) and (task := self._outsized_task(tasks)):
            tasks = [other for other in tasks if other is not task]
            yield task, task(self._map_on_workers)
        yield from self._workers().run(tasks)

    def _outsized_task(self, tasks: Sequence[Task]) -> Task | None:
        """Returns the largest task, if it is large enough to be shared among the workers."""
        largest = max(tasks, key=operator.attrgetter("size"), default=None)
        if not (largest and largest.takes_helpers and largest.size >= _MIN_SHARED_BYTES):
            return None
        least_part = max(_TOLERATED_EXCESS / self._limits.workers, _MIN_SHARED_PART)
        return largest if largest.size > least_part * sum(task.size for task in tasks) else None

    def _map_on_workers(
        self, function: Callable[[Item], Iterable[Output]], items: Iterable[Item]
    ) -> Iterator[Output]:
        """Implements `Helpers`: portable items go to the workers, and the others are done here."""
        pickled, pool = pickle.dumps(function), self._workers()
        failures: list[PrepError] = []
        for is_portable, group in itertools.groupby(
            _until_failure(items, failures), operator.attrgetter("is_portable")
        ):
            if is_portable:
                calls = (functools.partial(_process_item, pickled, item) for item in group)
                for _, results in pool.run(calls, in_order=True):
                    yield from results
            else:
                for result in without_helpers(function, group):
                    pool.check_memory()
                    yield result
        if failures:  # Only now, since any fault in an earlier item comes first.
            raise failures[0]

    def close(self) -> None:
        if self._pool is not None:
            self._pool.close()
            self._pool = None


def _until_failure(items: Iterable[Item], failures: list[PrepError]) -> Iterator[Item]:
    """Yields the items. An error in producing them ends them, and is appended to `failures`."""
    try:
        yield from items
    except PrepError as error:
        failures.append(error)


_unpickle_cached = functools.lru_cache(maxsize=1)(pickle.loads)  # Keeps the function's own caches.


def _process_item(pickled_function: bytes, item: Any) -> list[Any]:
    """Processes one item on behalf of a task, which itself reports any failure of the system."""
    return list(_unpickle_cached(pickled_function)(item))
