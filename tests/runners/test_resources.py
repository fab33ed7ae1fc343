import psutil
import pytest

from prep.runners import resources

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


@pytest.mark.parametrize("gibibytes", [2, 6, 20])
def test_the_processes_that_run_together_fit_in_the_memory(monkeypatch, gibibytes):
    """By the allowances in docs/large-jobs.md."""
    monkeypatch.setattr(resources, "allowed_memory", lambda: 512 * GIB)
    room = gibibytes * GIB
    limits = resources.Limits(
        workers=64, memory=max(psutil.Process().memory_info().rss, 220 << 20) + room
    )
    for tensorflow, allowance in [(False, 240 << 20), (True, 850 << 20)]:
        fitted = resources.fit_workers(limits, 1 << 20, trains=False, tensorflow=tensorflow)
        assert 0.7 * min(room, 15 * GIB) < fitted.workers * allowance <= room


def test_with_memory_to_spare_every_core_works(monkeypatch):
    monkeypatch.setattr(resources, "allowed_memory", lambda: 512 * GIB)
    fitted = resources.fit_workers(
        resources.Limits(workers=64), 10**6, trains=False, tensorflow=True
    )
    assert fitted.workers == 64
