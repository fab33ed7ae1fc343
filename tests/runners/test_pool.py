import weakref

from prep.runners.pool import Pool

_footers = weakref.WeakSet()


class Footer:
    def __init__(self):
        self.schema = [self]


def _leave_a_cycle():
    found = len(_footers)
    _footers.add(Footer())
    return found


def test_a_worker_frees_what_a_call_leaves_in_cycles():
    pool = Pool(1, None)
    try:
        assert [left for _, left in pool.run([_leave_a_cycle] * 3)] == [0, 0, 0]
    finally:
        pool.close()
