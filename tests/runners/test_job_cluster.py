"""When a cluster replaces jobs and when it gives up, on a queue that the test controls."""

import itertools

import pytest

import prep
from prep.options.cluster import SLURM, ClusterSettings
from prep.runners import batch_systems
from prep.runners.job_cluster import JobCluster


class Queue(batch_systems.Slurm):
    commands = ()

    def __init__(self, *arguments):
        super().__init__(*arguments)
        self.jobs, self.refusals, self.ids = {}, 0, itertools.count()

    def submit(self, scheduler, worker_name, worker_flags):
        if self.refusals:
            self.refusals -= 1
            raise prep.DataError("Socket timed out.")
        self.jobs[job := str(next(self.ids))] = worker_name
        return job

    def queued(self):
        return dict.fromkeys(self.jobs, batch_systems.Queued(is_running=True))

    def _cancel_command(self):
        return ["false", self.job_name]


@pytest.fixture
def cluster(monkeypatch, tmp_path):
    """Of two jobs. The first has its worker."""
    monkeypatch.setitem(batch_systems.BY_KIND, SLURM, Queue)
    settings = ClusterSettings(
        kind=SLURM, jobs=2, cores=1, memory="1GB", shared_temp_directory=str(tmp_path)
    )
    cluster = JobCluster(settings, "out")
    cluster._poll()
    cluster._arrivals.names.add(cluster._system.jobs["0"])
    return cluster


def test_jobs_are_submitted_again_when_the_only_good_one_ends(cluster):
    queue = cluster._system
    for _ in range(10):
        queue.jobs = {"0": queue.jobs["0"]}
        cluster._poll()
    assert list(queue.jobs) == ["0"]
    queue.jobs.clear()
    cluster._poll()
    assert len(queue.jobs) == 2


def test_a_refusal_that_passes_is_outlasted_and_one_that_stays_is_reported(cluster):
    queue = cluster._system
    del queue.jobs["0"]
    queue.refusals = 3
    for _ in range(4):
        cluster._poll()
    assert len(queue.jobs) == 2
    cluster._arrivals.names.update(queue.jobs.values())
    queue.jobs, queue.refusals = {}, 99
    with pytest.raises(prep.DataError, match="timed out"):
        for _ in range(20):
            cluster._poll()


def test_jobs_that_cannot_be_cancelled_are_reported(cluster, monkeypatch):
    warnings = []
    monkeypatch.setattr(batch_systems, "_CANCEL_WAIT_SECONDS", 0)
    monkeypatch.setattr(batch_systems.log, "warning", lambda *parts: warnings.append(parts))
    cluster._system.cancel_all()
    assert warnings[0][1].startswith("false prep-")


def test_workers_get_whole_paths(cluster, monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "keys").touch()
    monkeypatch.setenv("AWS_SHARED_CREDENTIALS_FILE", "keys")
    monkeypatch.setenv("AWS_PROFILE", "keys")
    assert cluster.environment["AWS_SHARED_CREDENTIALS_FILE"] == str(tmp_path / "keys")
    assert cluster.environment["AWS_PROFILE"] == "keys"
