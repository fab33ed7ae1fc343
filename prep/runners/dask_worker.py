"""The code that runs on a Dask worker. It hands each call to a child process.

So native code cannot hold up the worker's heartbeat, a crash is reported with its cause, and no
build sees what an earlier one has loaded.
"""

import contextlib
import dataclasses
import functools
import multiprocessing
import os
import pickle
import queue
import socket
import threading
import time
import traceback
import zlib
from collections.abc import Callable, Iterator, Mapping
from typing import Any

from prep.errors import PrepError, UsageError
from prep.runners import resources
from prep.runners.pool import WorkerKilled, WorkerPool
from prep.runners.resources import Limits, WorkerLimits
from prep.runners.task import call_reporting_failures

_IDLE_SECONDS = 300  # After so long, a build's launcher is taken to be gone.
_WATCH_SECONDS = 0.5


@dataclasses.dataclass(frozen=True)
class Build:
    """What a worker is told about the build, with each call.

    Attributes:
      id: Identifies this run of the launcher.
      fit_workers: Returns how many processes fit in a worker's limits.
      check: Raises if a worker lacks something that the build needs.
      environment: Further environment variables for those processes.
    """

    id: str
    fit_workers: Callable[[Limits], WorkerLimits]
    check: Callable[[], None]
    environment: Mapping[str, str] = dataclasses.field(repr=False)


class _Session:
    """The processes of one build on one worker."""

    def __init__(self, build: Build, worker: Any) -> None:
        cores = min(worker.state.nthreads, resources.allowed_cores())
        try:
            limits = build.fit_workers(Limits(cores, worker.memory_manager.memory_limit or None))
        except UsageError as error:
            raise UsageError(str(error).replace("--memory allows", "Its job has")) from None
        self._build, self._worker, self._limit = build, worker, limits.memory_limit
        self._slots = threading.Semaphore(limits.workers)
        self._idle: queue.LifoQueue[WorkerPool] = queue.LifoQueue()
        self._pools: set[WorkerPool] = set()
        self._keys: set[str] = set()  # The keys of the Dask tasks that are running here.
        self._is_checked = self._is_closed = False
        self._last_used = time.monotonic()
        threading.Thread(target=self._close_when_unwanted, daemon=True).start()

    def call(self, call: Callable[[], Any]) -> Any:
        key = self._worker.get_current_task()
        self._keys.add(key)
        try:
            return self._call_in_a_process(call)
        finally:
            self._keys.discard(key)
            self._last_used = time.monotonic()

    def _call_in_a_process(self, call: Callable[[], Any]) -> Any:
        with self._slots, self._pool() as pool:
            if not self._is_checked:
                try:
                    list(pool.run([functools.partial(call_reporting_failures, self._build.check)]))
                except WorkerKilled:
                    raise
                except PrepError as error:
                    raise _with_hostname(error) from None
                self._is_checked = True
            ((_, result),) = pool.run([functools.partial(call_reporting_failures, call)])
            return result

    @contextlib.contextmanager
    def _pool(self) -> Iterator[WorkerPool]:
        """Lends an idle pool of one process, or a new one. A pool whose call fails is closed."""
        if self._is_closed:
            raise WorkerKilled("The worker is stopping.")
        try:
            pool = self._idle.get_nowait()
        except queue.Empty:
            multiprocessing.current_process().daemon = False  # Or it could start no process.
            pool = WorkerPool(1, self._limit, environment=self._build.environment)
            self._pools.add(pool)
        try:
            yield pool
        except BaseException as error:
            self._pools.discard(pool)
            pool.close()
            if self._is_closed:
                raise WorkerKilled("The worker is stopping.") from error
            raise
        self._idle.put(pool)

    def _close_when_unwanted(self) -> None:
        while not self._is_closed:
            time.sleep(_WATCH_SECONDS)
            if not self._is_closed and self._is_unwanted():
                close(self._build.id, self._worker.address)

    def _is_unwanted(self) -> bool:
        """Whether the worker is stopping, or the launcher is gone."""
        from distributed import Status

        if self._worker.status not in (Status.running, Status.paused):
            return True
        tasks = [self._worker.state.tasks.get(key) for key in list(self._keys)]
        if tasks:
            return all(task is not None and task.state == "cancelled" for task in tasks)
        return time.monotonic() > self._last_used + _IDLE_SECONDS

    def close(self) -> None:
        self._is_closed = True
        for pool in list(self._pools):
            pool.close()


_sessions: dict[tuple[str, str], _Session] = {}  # By build and worker: several may share a process.
_sessions_lock = threading.Lock()


def _with_hostname(error: PrepError) -> PrepError:
    return type(error)(f"The worker on {socket.gethostname()}: {error}")


def request(build: Build, call: Callable[[], Any]) -> bytes:
    """Packs a call for `answer`. It is compressed, since the scheduler holds hundreds."""
    return zlib.compress(pickle.dumps((build, call)), 1)


def answer(requested: bytes) -> bytes:
    """Makes a requested call, and returns a pickled (result, exception).

    It raises nothing, since Dask would log its arguments.
    """
    from distributed import get_worker

    try:
        build, call = pickle.loads(zlib.decompress(requested))
        return pickle.dumps((_session(build, get_worker()).call(call), None))
    except PrepError as error:
        return pickle.dumps((None, error))
    except Exception:
        where = f"On {socket.gethostname()}, process {os.getpid()}"
        return pickle.dumps((None, RuntimeError(f"{where}:\n{traceback.format_exc()}")))


def _session(build: Build, worker: Any) -> _Session:
    with _sessions_lock:
        if (build.id, worker.address) not in _sessions:
            try:
                _sessions[build.id, worker.address] = _Session(build, worker)
            except PrepError as error:
                raise _with_hostname(error) from None
        return _sessions[build.id, worker.address]


def close(build_id: str, address: str) -> None:
    """Stops a build's processes on one worker, and whatever they are doing."""
    with _sessions_lock:
        session = _sessions.pop((build_id, address), None)
    if session:
        session.close()
