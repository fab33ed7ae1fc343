"""A real Dask scheduler, with workers in processes of their own."""

import contextlib
import os
import signal
import subprocess
import sys

import psutil
import pytest

import prep
from tests.support import clusters, text
from tests.support.builds import command, digests, run
from tests.support.clusters import wait_for

pytestmark = pytest.mark.slow


class Scheduler:
    def __init__(self, folder):
        import distributed

        self.folder, self.workers = folder, []
        options = {"host": "127.0.0.1", "dashboard": False, "dashboard_address": "127.0.0.1:0"}
        self.cluster = distributed.SpecCluster(
            scheduler={"cls": distributed.Scheduler, "options": options}, silence_logs=50
        )
        self.address = self.cluster.scheduler_address

    def add_worker(self, *flags, prefix=(), **options):
        flags = ["--nthreads", "1", "--host", "127.0.0.1", "--no-dashboard", *flags]
        flags += ["--dashboard-address", "127.0.0.1:0", "--local-directory", self.folder]
        worker = [
            *prefix,
            sys.executable,
            "-m",
            "distributed.cli.dask_worker",
            self.address,
            *flags,
        ]
        options = {"cwd": self.folder, "stderr": subprocess.DEVNULL} | options
        self.workers.append(subprocess.Popen(worker, start_new_session=True, **options))
        return self.workers[-1]

    def close(self):
        for worker in self.workers:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(worker.pid, signal.SIGKILL)
            worker.wait()
        self.cluster.close()


@pytest.fixture
def scheduler(tmp_path):
    (folder := tmp_path / "elsewhere").mkdir()
    with contextlib.closing(Scheduler(folder)) as started:
        yield started


def test_the_bytes_are_local_ones_through_kills_and_late_workers(scheduler, tmp_path):
    flags = clusters.gated_job(tmp_path)
    remote = ["build", *flags, "--out", "remote", "--scheduler", scheduler.address]
    with (tmp_path / "log").open("w") as log:
        launcher = subprocess.Popen(command(*remote), cwd=tmp_path, stderr=log, stdout=log)
    wait_for(lambda: "Waiting for a worker" in (tmp_path / "log").read_text())
    first = scheduler.add_worker("--no-nanny")
    scheduler.add_worker()  # Its nanny makes it a daemon.
    wait_for(lambda: clusters.at_the_gate(tmp_path))
    launcher.kill()
    launcher.wait()
    wait_for(lambda: not clusters.at_the_gate(tmp_path))  # Its tasks end with it.

    launcher = subprocess.Popen(command(*remote), cwd=tmp_path, stderr=subprocess.PIPE, text=True)
    wait_for(lambda: len(clusters.at_the_gate(tmp_path)) == 2)
    os.killpg(first.pid, signal.SIGKILL)
    for process in clusters.at_the_gate(tmp_path):
        with contextlib.suppress(ProcessLookupError):
            os.kill(process, signal.SIGKILL)
    clusters.open_the_gate(tmp_path)
    assert launcher.wait(120) == 0, launcher.stderr.read()
    run("build", *flags, "--out", "local", cwd=tmp_path)
    assert digests(tmp_path / "remote") == digests(tmp_path / "local")


def test_workers_share_their_turns_for_a_long_list(scheduler, site, build, tmp_path):
    for _ in range(2):
        scheduler.add_worker("--no-nanny")
    for number in range(40):
        site.put(f"{number}.txt", "\n\n".join(text.documents(3, number)).encode())
    address = site.put("a.paths", "\n".join(f"{number}.txt" for number in range(40)).encode())
    expected, shared = digests(build(address).folder), []
    site.refusal = lambda _: shared.extend(tmp_path.glob("out/.prep-work/*/.pace-*"))
    site.fail(r"GET /7\.txt", 429, times=2)
    build(address, out=tmp_path / "out", scheduler=scheduler.address)
    assert digests(tmp_path / "out") == expected and shared


def test_from_the_web_to_s3_with_nothing_read_by_the_launcher(
    scheduler, site, s3, build, tmp_path, monkeypatch
):
    scheduler.add_worker("--no-nanny", "--nthreads", "2")
    site.put("a.paths", b"a.txt\nb.txt")
    for seed, name in enumerate("ab"):
        site.put(f"{name}.txt", "\n\n".join(text.documents(100, seed)).encode())
    (tmp_path / "c.txt").write_text(text.corpus(50))
    inputs = [f"{site.url}/a.paths", tmp_path / "c.txt"]
    options = {"format": "documents", "tokenizer": None, "dedup": "near"}
    expected = digests(build(inputs, **options).folder)
    monkeypatch.setattr("prep.engine.checks.first_look._MIN_INPUT_BYTES", 0)
    monkeypatch.delattr("prep.inputs.read.reader.read_items")
    monkeypatch.delattr("prep.storage.local.open_file")
    build(inputs, out=f"{s3.root}/out", scheduler=scheduler.address, **options)
    assert s3.digests("out") == expected
    (worker,) = scheduler.workers
    wait_for(
        lambda: (
            not any(
                "LokyProcess" in str(child.cmdline())
                for child in psutil.Process(worker.pid).children()
            )
        )
    )


def test_what_a_worker_lacks_is_named_at_once(scheduler, build, tmp_path, monkeypatch):
    scheduler.add_worker("--no-nanny", "--memory-limit", "600MiB")
    (tmp_path / "mine.py").write_text("import ctypes\ndef crash(text): ctypes.string_at(0)")
    monkeypatch.chdir(tmp_path)

    def fails(message, inputs="Some text.", **options):
        with pytest.raises(prep.PrepError, match=message):
            build(inputs, scheduler=scheduler.address, **options)

    fails("Its job has 600 MiB, which is too little", tokenizer=None)
    fails("crashed, with SIGSEGV", transform="mine:crash")
    with open(tmp_path / "mine.py") as file:  # Only this process has a file of this name.
        fails("does not see the input", f"/proc/self/fd/{file.fileno()}", input_format="text")
    with monkeypatch.context() as patch:
        patch.setattr("prep.runners.keys.installation", lambda: {"pretrain-prep": "9.9"})
        fails("pretrain-prep is .*, and here 9.9")
    fails("does not see /proc/self/cwd/work.* --work_dir", work_dir="/proc/self/cwd/work")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"runner": "dask"}, "needs scheduler or cluster"),
        ({"runner": "beam", "scheduler": "tcp://a"}, "no other takes them"),
        ({"scheduler": "tcp://a", "workers": 3}, "for one machine"),
        ({"cluster": "{kind: slurm, cores: 2}"}, "needs `memory`"),
        ({"cluster": "{kind: sge, cores: 2, memory: 1GB}"}, "parallel_environment"),
        ({"cluster": "{kind: slurm, cores: 2, memory: 1GB, partition: a}"}, "Unknown option"),
        ({"cluster": {"kind": "slurm", "cores": 1, "memory": "1GB", "queue": "a\nid"}}, "one word"),
    ],
)
def test_wrong_settings(options, message):
    with pytest.raises(prep.UsageError, match=message):
        prep.Config(**options)


def test_the_batch_systems_library_does_not_take_ctrl_c_over():
    code = "import signal, prep.runners.job_cluster; signal.raise_signal(signal.SIGINT)"
    assert subprocess.run([sys.executable, "-c", code], capture_output=True).returncode


@pytest.mark.parametrize(
    "address", ["tcp://127.0.0.1", "tcp://127.0.0.1:9/", "http://127.0.0.1:9", "tls://127.0.0.1:9"]
)
def test_an_address_that_cannot_be_a_schedulers(build, address):
    with pytest.raises(prep.UsageError, match=r"HOST:PORT|needs keys"):
        build("Some text.", scheduler=address)
