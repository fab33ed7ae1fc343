import contextlib
import os
import weakref

from prep.runners.local import LocalRunner
from prep.runners.pool import WorkerPool
from prep.runners.resources import WorkerLimits
from prep.runners.task import call_on_worker

_footers = weakref.WeakSet()


class Footer:
    def __init__(self):
        self.schema = [self]


def _leave_a_cycle():
    found = len(_footers)
    _footers.add(Footer())
    return found


def test_a_worker_frees_what_a_call_leaves_in_cycles():
    pool = WorkerPool(1, None)
    try:
        assert [left for _, left in pool.run([_leave_a_cycle] * 3)] == [0, 0, 0]
    finally:
        pool.close()


def test_a_brief_call_runs_on_a_worker():
    with contextlib.closing(LocalRunner(WorkerLimits(1, None))) as runner:
        assert call_on_worker(runner, os.getpid) != os.getpid()
