"""Runs tasks on a Dask cluster: one that is running, or one started through a batch system."""

import collections
import contextlib
import dataclasses
import itertools
import logging
import math
import pickle
import queue
import re
import time
import uuid
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any, Protocol, Self, TypeVar

import dask
import distributed

from prep.errors import DataError, UsageError
from prep.runners import dask_worker, keys
from prep.runners.pool import WorkerKilled
from prep.runners.resources import Limits, WorkerLimits
from prep.runners.task import Result, Task

T = TypeVar("T")

_CALLS_PER_THREAD = 1.5  # Submitted ahead, so that no thread waits for its next call.
_MAX_LOST_WORKERS = 8  # How often one call may lose its worker and be submitted again.
_TICK_SECONDS = 1
_SCHEDULER_ADDRESS = re.compile(r"((?!https?:)\w+://)?[^/]+:\d+")
_RESULT_SECONDS = 5
_ANSWER_SECONDS = 15
_FIRST_NOTE_SECONDS, _LATER_NOTE_SECONDS = 5, 120

log = logging.getLogger("prep")


class Cluster(Protocol):
    """A provider of Dask workers."""

    @property
    def environment(self) -> Mapping[str, str]:
        """The launcher's environment variables that the workers are given."""

    def connect(self) -> distributed.Client:
        """Starts the cluster if need be, and returns a client."""

    def maintain(self, calls_done: int) -> str:
        """Keeps the cluster going, and returns a status line for a user who waits for workers.

        The runner calls it about once a second.
        """

    def close(self, keeps_logs: bool) -> None:
        """Releases whatever `connect` started."""


@dataclasses.dataclass(frozen=True)
class RunningCluster:
    """A `Cluster` that the user has started. Its workers have their own credentials."""

    address: str

    @property
    def environment(self) -> Mapping[str, str]:
        return {}

    def connect(self) -> distributed.Client:
        if not _SCHEDULER_ADDRESS.fullmatch(self.address):
            raise UsageError(
                f"--scheduler {self.address}: give it as tcp://HOST:PORT or tls://HOST:PORT, with "
                "the scheduler's port and not its dashboard's."
            )
        if self.address.startswith("tls:") and not dask.config.get("distributed.comm.tls.ca-file"):
            raise UsageError(
                f"--scheduler {self.address}: it needs keys. Set distributed.comm.tls in Dask's "
                "own settings."
            )
        try:
            return distributed.Client(self.address, timeout=_ANSWER_SECONDS, set_as_default=False)
        except (OSError, ValueError, TypeError, RuntimeError) as error:
            raise UsageError(
                f"--scheduler {self.address}: no Dask scheduler answers ({error}). Check the "
                "address, and for tls:// the keys in Dask's own settings."
            ) from None

    def maintain(self, calls_done: int) -> str:
        return f"Waiting for a worker to join {self.address}."

    def close(self, keeps_logs: bool) -> None:
        pass


def _remote_functions() -> tuple[Callable[..., Any], Callable[..., Any]]:
    """Returns the two functions that workers run: one answers a call, and one ends a build.

    Nested functions are pickled by value, so they run even where pretrain-prep is not installed.
    """

    def answer(requested: bytes, wanted: dict[str, str]) -> bytes | str:
        import socket

        try:
            from prep.runners import dask_worker, keys

            installed = keys.installation()
        except (ImportError, AttributeError):
            installed = {"pretrain-prep": "missing or another"}
        for name in (name for name in installed if installed[name] != wanted.get(name)):
            return (
                f"on {socket.gethostname()}, {name} is {installed[name]}, and here {wanted[name]}"
            )
        return dask_worker.answer(requested)

    def close(build_id: str, dask_worker: Any) -> None:
        import sys

        if module := sys.modules.get("prep.runners.dask_worker"):
            module.close(build_id, dask_worker.address)

    return answer, close


class DaskRunner:
    """A `ClusterRunner` on Dask. It connects when it first gets work, and disconnects on exit.

    Args:
      cluster: Provides the workers.
      fit_workers: Returns how many processes fit in a worker's limits.
      check: Each worker calls it before its first task.
    """

    def __init__(
        self,
        cluster: Cluster,
        fit_workers: Callable[[Limits], WorkerLimits],
        check: Callable[[], None],
    ) -> None:
        self._cluster = cluster
        self._build = dask_worker.Build(uuid.uuid4().hex, fit_workers, check, cluster.environment)
        self._answer, self._close = _remote_functions()
        self._client: Any = None
        self._running: set[distributed.Future] = set()
        self._threads = self._calls_done = 0
        self._next_tick = self._next_note = 0.0

    def warm_up(self, prepare: Callable[[], object]) -> None:
        """Does nothing, so that no job is queued until the build is known to have work."""

    def run(self, tasks: Iterable[Task]) -> Iterator[tuple[Task, Result]]:
        return ((task, result) for _, task, result in self._as_completed(tasks))

    def call(self, calls: Iterable[Callable[[], T]]) -> Iterator[T]:
        out_of_order: dict[int, T] = {}
        next_number = 0
        for number, _, result in self._as_completed(calls):
            out_of_order[number] = result
            while next_number in out_of_order:
                yield out_of_order.pop(next_number)
                next_number += 1

    def _as_completed(self, calls: Iterable[Callable[[], T]]) -> Iterator[tuple[int, Any, T]]:
        """Yields (number, call, result) as each call completes.

        The scheduler is given only the calls that can soon be run.
        """
        waiting, done = enumerate(calls), queue.SimpleQueue[distributed.Future]()
        running: dict[distributed.Future, tuple[int, Callable[[], T]]] = {}
        losses = collections.Counter[int]()
        while True:
            room = math.ceil(_CALLS_PER_THREAD * self._threads) + 1 - len(running)
            for number, call in itertools.islice(waiting, max(room, 0)):
                running[self._submit(call, done)] = number, call
            if not running:
                return
            self._tick()
            try:
                future = done.get(timeout=_TICK_SECONDS)
                result, error = self._outcome(future)
            except queue.Empty:
                continue
            except TimeoutError:  # The worker died holding the result. Another will redo it.
                future.add_done_callback(done.put)
                continue
            number, call = running.pop(future)
            self._running.discard(future)
            future.release()
            if error is None:
                self._calls_done += 1
                yield number, call, result
            elif isinstance(error, WorkerKilled) and losses[number] < _MAX_LOST_WORKERS:
                losses[number] += 1
                running[self._submit(call, done)] = number, call
            else:
                raise error

    def _submit(self, call: Callable[[], T], done: queue.SimpleQueue) -> distributed.Future:
        if self._client is None:
            self._client = self._cluster.connect()
            self._next_note = time.monotonic() + _FIRST_NOTE_SECONDS
        self._require_scheduler()
        requested = dask_worker.request(self._build, call)
        key = f"prep-{uuid.uuid4().hex}"
        future = self._client.submit(self._answer, requested, keys.installation(), key=key)
        self._running.add(future)
        future.add_done_callback(done.put)
        return future

    def _outcome(self, future: distributed.Future) -> tuple[Any, Exception | None]:
        """Returns (result, None) for a call that succeeded, and otherwise (None, error)."""
        try:
            answer = future.result(_RESULT_SECONDS)
        except (distributed.KilledWorker, distributed.CancelledError):
            self._require_scheduler()
            return None, WorkerKilled(
                "The workers that took on one task kept dying. Give their jobs more memory or more "
                "time, then run the same command again to resume."
            )
        if isinstance(answer, str):
            raise UsageError(
                f"A worker could write other bytes: {answer}. Install the same versions on all "
                "machines, or start the workers from this environment."
            )
        return pickle.loads(answer)

    def _tick(self) -> None:
        """Counts the workers' threads, maintains the cluster, and reports any wait for workers."""
        if time.monotonic() < self._next_tick:
            return
        self._require_scheduler()
        with contextlib.suppress(OSError):
            self._threads = sum(self._client.nthreads().values())
        note, now = self._cluster.maintain(self._calls_done), time.monotonic()
        self._next_tick = now + (_TICK_SECONDS if self._threads else 0)
        if self._threads:
            self._next_note = now + _FIRST_NOTE_SECONDS
        elif now >= self._next_note:
            log.info(note)
            self._next_note = now + _LATER_NOTE_SECONDS

    def _require_scheduler(self) -> None:
        if self._client.status != "running":
            raise DataError(
                "The connection to the Dask scheduler is lost. Once it is back, run the same "
                "command again to resume."
            )

    def close(self) -> None:
        """Stops the build's processes on all workers."""
        if self._client is None or self._client.status != "running":
            return
        with contextlib.suppress(OSError):  # Processes that this does not reach end by themselves.
            self._client.cancel(list(self._running))
            self._running.clear()
            stop = self._client.run
            self._client.sync(
                lambda: stop(self._close, self._build.id, on_error="ignore"),
                callback_timeout=_ANSWER_SECONDS,
            )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: object, error: object, traceback: object) -> None:
        try:
            self.close()
            if self._client is not None:
                with contextlib.suppress(OSError):
                    self._client.close(_ANSWER_SECONDS)
        finally:
            self._client = None
            self._cluster.close(keeps_logs=error is not None)
