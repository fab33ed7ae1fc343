"""When a cluster replaces jobs and when it gives up, on a queue that the test controls."""

import contextlib
import itertools
import socket
import subprocess

import pytest

import prep
from prep.options.cluster import SGE, SLURM, ClusterSettings
from prep.runners import addresses, batch_systems
from prep.runners.job_cluster import JobCluster

AT_LIMIT = "The job was refused: sbatch: error: QOSMaxSubmitJobPerUserLimit"


class Queue(batch_systems.Slurm):
    commands = ()
    limit, other_jobs = 99, 0

    def __init__(self, *arguments):
        super().__init__(*arguments)
        self.jobs, self.refusals, self.ids = {}, 0, itertools.count()

    def submit(self, scheduler, worker_name, worker_flags):
        if self.refusals:
            self.refusals -= 1
            raise prep.DataError("Socket timed out.")
        if len(self.jobs) + self.other_jobs >= self.limit:
            raise prep.DataError(AT_LIMIT)
        self.jobs[job := str(next(self.ids))] = worker_name
        return job

    def queued(self):
        return dict.fromkeys(self.jobs, batch_systems.QueuedJob(is_running=True))

    def _user_has_jobs(self):
        return bool(self.jobs or self.other_jobs)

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


@contextlib.contextmanager
def connected(monkeypatch, tmp_path, **queue):
    """A cluster of four jobs, after its first submissions."""
    monkeypatch.setitem(batch_systems.BY_KIND, SLURM, Queue)
    monkeypatch.setattr(batch_systems, "_CANCEL_WAIT_SECONDS", 0)
    settings = {"host": "127.0.0.1", "shared_temp_directory": str(tmp_path)}
    cluster = JobCluster(ClusterSettings(SLURM, 1, "1GB", jobs=4, **settings), "out")
    vars(cluster._system).update(queue)
    try:
        with cluster.connect():
            yield cluster, cluster._system
    finally:
        cluster.close(keeps_logs=False)


def test_the_jobs_below_a_limit_are_kept_and_more_are_added_later(monkeypatch, tmp_path):
    with connected(monkeypatch, tmp_path, limit=2) as (cluster, queue):
        for _ in range(20):
            cluster._poll()
        assert list(queue.jobs) == ["0", "1"]
        cluster._arrivals.names.update(queue.jobs.values())
        queue.jobs, queue.limit = {}, 0  # Jobs that have just ended may still count.
        cluster._poll()
        queue.limit = 99
        cluster._poll()
        assert len(queue.jobs) == 4


def test_a_limit_is_waited_out_only_while_the_user_has_other_jobs(monkeypatch, tmp_path):
    with connected(monkeypatch, tmp_path, limit=1, other_jobs=1) as (cluster, queue):
        for _ in range(20):
            cluster._poll()
        assert "QOSMaxSubmitJobPerUserLimit" in cluster.maintain(0)
        queue.limit = queue.other_jobs = 0
        with pytest.raises(prep.DataError, match="QOSMaxSubmitJobPerUserLimit"):
            for _ in range(20):
                cluster._poll()


def test_a_first_submission_that_times_out_is_made_again(monkeypatch, tmp_path):
    with connected(monkeypatch, tmp_path, refusals=1) as (cluster, queue):
        cluster._poll()
        assert len(queue.jobs) == 4


@pytest.fixture
def slurm_calls(monkeypatch, tmp_path):
    """slurm_calls(**settings) -> the arguments and the variables that each command got."""
    for name in batch_systems.Slurm.commands:
        (path := tmp_path / name).write_text(
            '#!/bin/sh\nprintf "%s\\n" "$@" >"$0.arguments"; env >"$0.variables"; echo 7\n'
        )
        path.chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path), prepend=":")

    def call(**settings):
        system = batch_systems.Slurm(ClusterSettings(SLURM, 1, "1GB", **settings), "job", "logs")
        system.submit(["tls://127.0.0.1:1"], "worker", [])
        system.queued()
        system.cancel_all()
        return [
            {name: (tmp_path / f"{name}.{kind}").read_text() for name in system.commands}
            for kind in ("arguments", "variables")
        ]

    return call


def test_settings_beat_a_users_variables_which_fill_the_gaps(slurm_calls, monkeypatch):
    harmful, kept = ["SQUEUE_STATES", "SCANCEL_QOS", "SBATCH_WAIT"], ["SBATCH_ACCOUNT"]
    for name in (*harmful, *kept, "SBATCH_TIMELIMIT"):
        monkeypatch.setenv(name, "1")
    arguments, variables = slurm_calls(queue="cpu", job_extra_directives=["--comment='a b' # c"])
    assert "-p\ncpu\n" in arguments["sbatch"] and "--comment=a b\n--job" in arguments["sbatch"]
    assert "\n-t\n" not in arguments["sbatch"] and "--all\n" in arguments["squeue"]
    for found in variables.values():
        assert [name for name in harmful + kept if f"{name}=" in found] == kept


@pytest.mark.parametrize("directive", [None, "-M far", "--clusters=far"])
def test_jobs_are_followed_to_another_cluster(slurm_calls, monkeypatch, directive):
    monkeypatch.setenv("SBATCH_CLUSTERS", "near" if directive else "far")
    arguments, _ = slurm_calls(job_extra_directives=[directive] if directive else [])
    assert all("--clusters=far\n" in arguments[name] for name in ("squeue", "scancel"))


@pytest.mark.parametrize(
    ("kind", "refused", "accepted"),
    [
        (SLURM, "-Jmine", "-N 1"),
        (SLURM, "--qos=a --array=1-4", "-A a-J"),
        (SLURM, "--wait", "--wait-all-nodes=1"),
        (SLURM, "--comment='a", "--comment='a' # --wait"),
        (SGE, "-N mine", "-terse"),
        (SGE, "-sync y", "-sync n"),
    ],
)
def test_a_directive_that_would_lose_the_jobs_is_refused(kind, refused, accepted):
    ClusterSettings(kind, 1, "1GB", job_extra_directives=[accepted])
    with pytest.raises(prep.UsageError, match="job_extra_directives"):
        ClusterSettings(kind, 1, "1GB", job_extra_directives=[refused])


@pytest.mark.parametrize(
    ("host", "resolved", "interfaces", "expected"),
    [
        (None, "192.0.2.1", ["192.0.2.2"], ["login"]),
        (None, "127.0.1.1", ["192.0.2.1", "192.0.2.2"], ["192.0.2.1", "192.0.2.2"]),
        ("login", "127.0.1.1", ["192.0.2.1"], ["192.0.2.1"]),
        (None, None, ["192.0.2.1"], ["192.0.2.1"]),
        (None, "127.0.1.1", [], ["login"]),
        ("localhost", "127.0.0.1", ["192.0.2.1"], ["localhost"]),
        ("misspelt", None, ["192.0.2.1"], ["misspelt"]),
    ],
)
def test_where_the_scheduler_listens(monkeypatch, host, resolved, interfaces, expected):
    def resolve(*_, **__):
        if not resolved:
            raise socket.gaierror
        return [(socket.AF_INET, socket.SOCK_STREAM, 0, "", (resolved, 0))]

    monkeypatch.setattr("socket.gethostname", lambda: "login")
    monkeypatch.setattr("socket.getaddrinfo", resolve)
    monkeypatch.setattr(addresses, "_interface_addresses", lambda: interfaces)
    assert addresses.listening_hosts(host) == expected


def test_a_job_takes_the_first_address_that_answers():
    with socket.socket() as closed, socket.create_server(("127.0.0.1", 0)) as listening:
        closed.bind(("127.0.0.1", 0))
        deaf, good = (f"tls://127.0.0.1:{end.getsockname()[1]}" for end in (closed, listening))
        lines, word = addresses.address_probe_script([deaf, good, deaf])
        script = "\n".join(["set -eu", *lines, f"echo {word}"])
        assert subprocess.check_output(["bash", "-c", script], text=True).strip() == good
