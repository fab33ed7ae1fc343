import pytest

import prep
from prep.runners import resources
from prep.runners.pool import Pool

GIB = 1 << 30


def machine(root, files):
    for name, content in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(f"{content}\n")
    return root


@pytest.mark.parametrize(
    "files",
    [
        {
            "proc/self/cgroup": "0::/job/step",
            "sys/fs/cgroup/job/memory.max": GIB,
            "sys/fs/cgroup/job/step/memory.max": "max",
            "sys/fs/cgroup/job/cpu.max": "max 100000",
            "sys/fs/cgroup/job/step/cpu.max": "250000 100000",
        },
        {
            "proc/self/cgroup": "4:memory:/docker/abc\n2:cpu,cpuacct:/job\n0::/",
            "sys/fs/cgroup/memory/memory.limit_in_bytes": GIB,
            "sys/fs/cgroup/cpu/cpu.cfs_quota_us": -1,
            "sys/fs/cgroup/cpu/cpu.cfs_period_us": 100000,
            "sys/fs/cgroup/cpu/job/cpu.cfs_quota_us": 300000,
            "sys/fs/cgroup/cpu/job/cpu.cfs_period_us": 100000,
        },
    ],
    ids=["v2", "v1"],
)
def test_cgroup_limits(tmp_path, monkeypatch, files):
    monkeypatch.setattr("os.sched_getaffinity", lambda _: range(64))
    root = machine(tmp_path, files)
    assert (resources.allowed_memory(root), resources.allowed_cores(root)) == (GIB, 3)


def test_affinity_slots_and_address_space(tmp_path, monkeypatch):
    monkeypatch.setattr("os.sched_getaffinity", lambda _: range(6))
    assert resources.allowed_cores(tmp_path) == 6
    monkeypatch.setenv("NSLOTS", "4")
    assert resources.allowed_cores(tmp_path) == 4
    monkeypatch.setattr("resource.getrlimit", lambda _: (2 * GIB, 2 * GIB))
    assert resources.allowed_memory(tmp_path) == 2 * GIB


def test_workers_are_lowered_to_fit(monkeypatch):
    monkeypatch.setattr(resources, "allowed_memory", lambda: 512 * GIB)
    small, large = (
        resources.budget(
            prep.Config(workers=64, memory=memory), 10**6, trains=False, tensorflow=True
        )
        for memory in ("6GiB", None)
    )
    assert 8 < small.workers < 26 and small.tensorflow_processes < 7 and not small.overlap
    assert (large.workers, large.tensorflow_processes, large.overlap) == (64, 16, True)


def hog():
    import time

    held = b"x" * (300 << 20)
    time.sleep(30)
    return len(held)


def test_a_promise_that_would_be_broken_stops_the_job():
    pool = Pool(1, promised=resources.resident_bytes() + (200 << 20))
    with pytest.raises(prep.DataError, match="of --memory"):
        list(pool.run([hog]))
    pool.close()
