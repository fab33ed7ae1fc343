"""Builds under a real Slurm and a real Grid Engine. `.ci/clusters` installs them and runs this."""

import contextlib
import os
import re
import shutil
import signal
import socket
import ssl
import stat
import subprocess
import tempfile
import urllib.error
import urllib.request

import psutil
import pytest
import yaml

from tests.support import clusters
from tests.support.batch_systems import GridEngine, Slurm
from tests.support.builds import command, digests, run
from tests.support.clusters import wait_for

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(not os.environ.get("PREP_TEST_CLUSTERS"), reason="run .ci/clusters"),
]

AWKWARD = "a b;$(touch ran)'\"&%j"
SECRET = "not-for-any-script"


@pytest.fixture(scope="module", params=[Slurm, GridEngine], ids=lambda kind: kind.kind)
def system(request):
    with (
        tempfile.TemporaryDirectory() as folder,
        contextlib.closing(request.param(folder)) as started,
    ):
        os.chmod(folder, 0o755)
        started.start()
        yield started


@pytest.fixture
def launch(system, tmp_path):
    """launch(variables, **cluster settings) -> the launcher's process. It writes to `log`."""
    flags, launchers = clusters.gated_job(tmp_path), []

    def start(variables=(), **settings):
        usual = {"jobs": 2, "cores": 2, "memory": "2GB", "host": "127.0.0.1", "death_timeout": 3}
        usual["shared_temp_directory"] = str(tmp_path / "keys")
        given = {name: value for name, value in (usual | settings).items() if value is not None}
        cluster = ["--config", system.kind, "--cluster", yaml.dump(given)]
        environment = os.environ | system.environment | {"AWS_SECRET_ACCESS_KEY": SECRET}
        environment.update(variables)
        with (tmp_path / "log").open("w") as log:
            arguments = command("build", *flags, *cluster, "--out", "remote")
            launchers.append(
                subprocess.Popen(arguments, cwd=tmp_path, env=environment, stdout=log, stderr=log)
            )
        return launchers[-1]

    start.flags, start.log = flags, (tmp_path / "log").read_text
    yield start
    for launcher in launchers:
        launcher.kill()
        launcher.wait()
    try:
        wait_for(lambda: not system.jobs(), 15)
    finally:
        for job in system.jobs():
            system.end_as_at_the_wall_time(job)


def test_a_build_waits_loses_its_jobs_and_gives_the_local_bytes(system, launch, tmp_path):
    (keys := tmp_path / AWKWARD.replace("$", "" if system.kind == "sge" else "$")).mkdir()
    launcher = launch(job_extra_directives=[system.hold], shared_temp_directory=str(keys))
    wait_for(lambda: "2 job(s) in the queue" in launch.log())
    first, second = system.jobs()
    assert SECRET not in system.script_of(first)
    for path in keys.glob("*/*.pem"):
        assert not (path.stat().st_mode | path.parent.stat().st_mode) & (
            stat.S_IRWXG | stat.S_IRWXO
        )
    system.release(first)
    wait_for(lambda: clusters.at_the_gate(tmp_path))
    _assert_closed_to_others(launcher.pid, psutil.Process(clusters.at_the_gate(tmp_path)[0]).ppid())
    system.end_as_at_the_wall_time(first)
    (third,) = wait_for(lambda: set(system.jobs()) - {first, second})
    clusters.open_the_gate(tmp_path)
    system.release(third)
    assert launcher.wait(120) == 0, launch.log()
    run("build", *launch.flags, "--out", "local", cwd=tmp_path)
    assert digests(tmp_path / "remote") == digests(tmp_path / "local")
    assert not list(keys.iterdir()) and not list(tmp_path.rglob("ran"))


def _assert_closed_to_others(*processes):
    """Each port of the scheduler and of a worker refuses a client with no key, or has no page."""
    connections = (
        connection for pid in processes for connection in psutil.Process(pid).net_connections()
    )
    ports = [
        connection.laddr.port
        for connection in connections
        if connection.status == psutil.CONN_LISTEN
    ]
    context = ssl.create_default_context()
    context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
    assert len(ports) == 4
    for port in ports:
        for page in ("health", "status", "metrics", "json/identity.json"):
            with pytest.raises(OSError):
                urllib.request.urlopen(f"http://127.0.0.1:{port}/{page}", timeout=5)
        with pytest.raises(OSError), socket.create_connection(("127.0.0.1", port), 5) as plain:
            if not context.wrap_socket(plain).recv(1):
                raise ConnectionError


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGHUP, signal.SIGKILL])
def test_no_job_outlives_the_launcher(system, launch, tmp_path, ending):
    launcher = launch()
    wait_for(lambda: clusters.at_the_gate(tmp_path))
    launcher.send_signal(ending)
    assert launcher.wait(60) and "Traceback" not in launch.log()
    wait_for(lambda: not system.jobs() and not clusters.at_the_gate(tmp_path), 30)


def test_a_rerun_cancels_what_a_killed_launcher_left_waiting(system, launch, tmp_path):
    launcher = launch(job_extra_directives=[system.hold])
    wait_for(lambda: len(system.jobs()) == 2)
    launcher.kill()
    launcher.wait()
    clusters.open_the_gate(tmp_path)
    assert launch().wait(120) == 0, launch.log()


def test_a_users_defaults_neither_hide_jobs_nor_override_the_settings(system, launch):
    with system.with_awkward_defaults() as variables:
        variables |= {"USER": "nobody", "LOGNAME": "nobody"}
        launcher = launch(variables, queue="main", job_extra_directives=[system.hold])
        wait_for(lambda: "2 job(s) in the queue" in launch.log() or launcher.poll(), 30)
        assert len(system.jobs()) == 2 and launcher.poll() is None, launch.log()
        assert SECRET not in system.script_of(system.jobs()[0])
        launcher.send_signal(signal.SIGINT)
        launcher.wait(60)
        wait_for(lambda: not system.jobs(), 15)


def test_jobs_in_a_hidden_partition_are_seen(system, launch, tmp_path):
    if system.kind != "slurm":
        pytest.skip("Only Slurm hides queues.")
    # Nothing is hidden from root, so another user asks.
    (squeue := tmp_path / "squeue").write_text(
        f'#!/bin/sh\nexec setpriv --reuid=nobody {shutil.which("squeue")} "$@"\n'
    )
    squeue.chmod(0o755)
    variables = {"PATH": f"{tmp_path}:{os.environ['PATH']}"}
    launcher = launch(variables, queue="hidden", job_extra_directives=[system.hold])
    wait_for(lambda: "2 job(s) in the queue" in launch.log() or launcher.poll(), 30)
    assert launcher.poll() is None, launch.log()
    launcher.send_signal(signal.SIGINT)
    launcher.wait(60)


def test_a_limit_on_jobs_is_waited_out_and_kept_to(system, launch, tmp_path):
    if system.kind != "sge":
        pytest.skip("Slurm's limits need its accounting database.")
    system.limit_jobs(1)
    try:
        other = system.run("qsub", "-terse", "-h", "-b", "y", "true").strip()
        launcher = launch()
        wait_for(lambda: "Waiting to submit a job" in launch.log() or launcher.poll())
        system.end_as_at_the_wall_time(other)
        clusters.open_the_gate(tmp_path)
        assert launcher.wait(120) == 0, launch.log()
    finally:
        system.limit_jobs(0)


def test_the_scheduler_does_not_listen_on_a_name_that_means_loopback(launch, tmp_path):
    """`.ci/clusters` gives this machine two more addresses."""
    if not socket.gethostbyname(socket.gethostname()).startswith("127."):
        pytest.skip("This machine's name is not mapped to loopback.")
    launcher = launch(host=None)
    wait_for(lambda: clusters.at_the_gate(tmp_path) or launcher.poll())
    assert launcher.poll() is None, launch.log()
    connections = psutil.Process(launcher.pid).net_connections()
    listening = {
        connection.laddr.ip for connection in connections if connection.status == psutil.CONN_LISTEN
    }
    assert listening >= {"192.0.2.1", "192.0.2.2"}
    clusters.open_the_gate(tmp_path)
    assert launcher.wait(120) == 0 and "handshake" not in launch.log(), launch.log()


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"python": "/no/python"}, "ended before its worker reached.*/no/python.*No such file"),
        ({"queue": "absent"}, "The job was refused: .*absent"),
        ({"memory": "300MB"}, "Its job has 286 MiB, which is too little"),
    ],
)
def test_a_job_that_cannot_work_says_why(launch, settings, message):
    assert launch(**settings).wait(90) and re.search(message, launch.log()), launch.log()
