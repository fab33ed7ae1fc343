"""Runs tasks on this machine."""

import functools
import itertools
import operator
import pickle
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

from prep.errors import PrepError, system_failures
from prep.runners.pool import WorkerPool
from prep.runners.resources import WorkerLimits
from prep.runners.task import Item, Made, Result, Task, alone

_MIN_SHARED_BYTES = 1 << 20  # A smaller task is over too soon to be worth sharing.
_TOLERATED_EXCESS = 1.25  # Over one worker's even share of all tasks.
_MIN_SHARED_PART = 0.25  # Its own reading and packing keep a task from using many more cores.


class InProcess:
    """A `Runner` that works in this process, for a few brief tasks."""

    def run(self, tasks: Iterable[Task]) -> Iterator[tuple[Task, Result]]:
        return ((task, task()) for task in tasks)

    def call(self, calls: Iterable[Callable[[], Made]]) -> Iterator[Made]:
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

    def call(self, calls: Iterable[Callable[[], Made]]) -> Iterator[Made]:
        guarded = (functools.partial(_guarded, call) for call in calls)
        return (made for _, made in self._workers().run(guarded, in_order=True))

    def run(self, tasks: Iterable[Task]) -> Iterator[tuple[Task, Result]]:
        """Runs the tasks. One that would end long after the rest runs here, with workers' help."""
        while isinstance(tasks, Sequence) and (task := self._outsized(tasks)):
            tasks = [other for other in tasks if other is not task]
            yield task, task(self._share)
        yield from self._workers().run(tasks)

    def _outsized(self, tasks: Sequence[Task]) -> Task | None:
        largest = max(tasks, key=operator.attrgetter("size"), default=None)
        if not (largest and largest.takes_helpers and largest.size >= _MIN_SHARED_BYTES):
            return None
        least_part = max(_TOLERATED_EXCESS / self._limits.workers, _MIN_SHARED_PART)
        return largest if largest.size > least_part * sum(task.size for task in tasks) else None

    def _share(
        self, function: Callable[[Item], Iterable[Made]], items: Iterable[Item]
    ) -> Iterator[Made]:
        pickled, pool = pickle.dumps(function), self._workers()
        failures: list[PrepError] = []
        for is_portable, some in itertools.groupby(
            _until_failure(items, failures), operator.attrgetter("is_portable")
        ):
            if is_portable:
                calls = (functools.partial(_help, pickled, item) for item in some)
                for _, results in pool.run(calls, in_order=True):
                    yield from results
            else:
                for made in alone(function, some):
                    pool.check_memory()
                    yield made
        if failures:  # Only now, since any fault in an earlier item comes first.
            raise failures[0]

    def close(self) -> None:
        if self._pool is not None:
            self._pool.close()
            self._pool = None


def _until_failure(items: Iterable[Item], failures: list[PrepError]) -> Iterator[Item]:
    try:
        yield from items
    except PrepError as error:
        failures.append(error)


def _guarded(call: Callable[[], Made]) -> Made:
    with system_failures():
        return call()


_unpickled = functools.lru_cache(maxsize=1)(pickle.loads)  # So that what it has cached lasts.


def _help(pickled_function: bytes, item: Any) -> list[Any]:
    """Does one item for another task, which reports any failure of the system."""
    return list(_unpickled(pickled_function)(item))
