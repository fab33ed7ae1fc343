"""Debian's Slurm and Grid Engine, each from a private folder, on 127.0.0.1. They need root."""

import contextlib
import os
import re
import shutil
import socket
import subprocess
from pathlib import Path

import psutil

from tests.support.clusters import wait_for

SLOTS = 4


def _free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


class _BatchSystem:
    def __init__(self, folder):
        self.folder, self.environment, self._daemons = Path(folder), {}, []

    def run(self, *command, check=True, **options):
        environment = os.environ | self.environment
        done = subprocess.run(
            list(map(str, command)), env=environment, capture_output=True, text=True, **options
        )
        assert not (check and done.returncode), done.stdout + done.stderr
        return done.stdout

    def _start(self, *command):
        with (self.folder / f"{Path(command[0]).name}.out").open("a") as log:
            environment = os.environ | self.environment
            self._daemons.append(subprocess.Popen(command, env=environment, stdout=log, stderr=log))

    def close(self):
        for daemon in self._daemons:
            with contextlib.suppress(psutil.Error):
                for process in psutil.Process(daemon.pid).children(recursive=True):
                    process.kill()
            daemon.kill()
            daemon.wait()


class Slurm(_BatchSystem):
    """Two nodes."""

    kind, program = "slurm", "slurmctld"

    def start(self):
        folder = self.folder
        (folder / "munge.key").write_bytes(os.urandom(128))
        (folder / "munge.key").chmod(0o600)
        files = {
            "socket": "munge",
            "key-file": "munge.key",
            "pid-file": "munge.pid",
            "seed-file": "seed",
        }
        self._start("munged", "-F", "--force", *(f"--{k}={folder / v}" for k, v in files.items()))
        nodes = [
            f"NodeName={name} NodeAddr=127.0.0.1 NodeHostname=localhost Port={_free_port()} "
            f"CPUs={SLOTS // 2} RealMemory=8000"
            for name in "ab"
        ]
        settings = f"""
            ClusterName=test
            SlurmctldHost={socket.gethostname().partition(".")[0]}(127.0.0.1)
            SlurmctldPort={_free_port()}
            AuthInfo=socket={folder}/munge
            SlurmUser=root
            StateSaveLocation={folder}/state
            SlurmdSpoolDir={folder}/spool-%n
            SlurmctldPidFile={folder}/controller.pid
            SlurmdPidFile={folder}/%n.pid
            ProctrackType=proctrack/linuxproc
            TaskPlugin=task/none
            MpiDefault=none
            SelectType=select/cons_tres
            SlurmdParameters=config_overrides
            SchedulerParameters=batch_sched_delay=0,sched_interval=1
            KillWait=2
        """.split()
        partitions = [
            "PartitionName=main Nodes=a,b Default=YES",
            "PartitionName=hidden Nodes=a,b Hidden=YES",
        ]
        (folder / "slurm.conf").write_text("\n".join([*settings, *nodes, *partitions]))
        self.environment = {"SLURM_CONF": f"{folder}/slurm.conf"}
        wait_for((folder / "munge").exists)
        self._start("slurmctld", "-D")
        for name in "ab":
            self._start("slurmd", "-D", "-N", name)
        wait_for(
            lambda: self.run("sinfo", "-hNpmain", "-o%T", check=False).split() == ["idle"] * 2, 30
        )

    def jobs(self):
        return self.run("squeue", "-ah", "-o%i").split()

    def end_as_at_the_wall_time(self, job):
        self.run("scancel", job)

    def script_of(self, job):
        return self.run("scontrol", "write", "batch_script", job, "-")

    hold = "--hold"

    @contextlib.contextmanager
    def with_awkward_defaults(self):
        """Yields the variables of a user whose defaults would hide, misplace or hold up jobs."""
        yield {
            "SQUEUE_STATES": "RUNNING",
            "SQUEUE_PARTITION": "hidden",
            "SCANCEL_PARTITION": "hidden",
            "SCANCEL_INTERACTIVE": "true",
            "SBATCH_JOB_NAME": "mine",
            "SBATCH_PARTITION": "absent",
            "SBATCH_MEM_PER_CPU": "1000G",
            "SBATCH_ARRAY_INX": "1-3",
            "SBATCH_WAIT": "1",
        }

    def release(self, job):
        self.run("scontrol", "release", job)


class GridEngine(_BatchSystem):
    """One host, with the parallel environment `smp`."""

    kind, program = "sge", "sge_qmaster"

    def start(self):
        root, host = self.folder, socket.gethostname()
        common, spool = root / "default/common", root / "spool"
        for folder in (common, spool / "qmaster/job_scripts", spool / "db", spool / "execd"):
            folder.mkdir(parents=True)
        for name in ("bin", "lib", "util", "utilbin"):
            (root / name).symlink_to(f"/var/lib/gridengine/{name}")
        self.environment = {
            "SGE_ROOT": str(root),
            "SGE_CELL": "default",
            "SGE_QMASTER_PORT": str(_free_port()),
            "SGE_EXECD_PORT": str(_free_port()),
            "SGE_ND": "1",  # Its daemons stay in the foreground.
        }
        shared = Path("/usr/share/gridengine")
        bootstrap = _with(
            (shared / "default-bootstrap").read_text(),
            admin_user="none",
            spooling_params=spool / "db",
            qmaster_spool_dir=spool / "qmaster",
        )
        (common / "bootstrap").write_text(bootstrap)
        (common / "act_qmaster").write_text("localhost\n")
        (common / "host_aliases").write_text(f"localhost {host}\n")
        configuration = (shared / "default-configuration").read_text()
        (root / "global").write_text(
            _with(
                configuration,
                execd_spool_dir=spool / "execd",
                min_uid=0,
                min_gid=0,
                load_report_time="00:00:02",
            )
        )
        tools, resources = Path("/usr/lib/gridengine"), shared / "util/resources"
        self.run(tools / "spoolinit", "berkeleydb", "libspoolb", spool / "db", "init")
        for arguments in (
            ("configuration", root / "global"),
            ("complexes", resources / "centry"),
            ("usersets", resources / "usersets"),
            ("managers", "root"),
        ):
            self.run(tools / "spooldefaults", *arguments)
        self._start(str(tools / "sge_qmaster"))
        wait_for(lambda: self.run("qconf", "-sh", check=False), 30)
        self.run("qconf", "-as", "localhost")
        self._configure("-Msconf", self.run("qconf", "-ssconf"), schedule_interval="0:0:1")
        self._configure("-Ap", self._template("-ap", "smp"), slots=SLOTS)
        queue = {
            "hostlist": "localhost",
            "slots": SLOTS,
            "pe_list": "smp",
            "load_thresholds": "NONE",
        }
        self._configure("-Aq", self._template("-aq", "main"), **queue)
        self._start(str(tools / "sge_execd"))
        wait_for(lambda: "lx-" in self.run("qstat", "-f"), 60)

    def _template(self, *arguments):
        """What `qconf` would have a user edit."""
        self.environment["EDITOR"] = shutil.which("cat")
        return self.run("qconf", *arguments, check=False).partition("\nroot@")[0]

    def _configure(self, flag, template, **settings):
        (self.folder / "settings").write_text(_with(template, **settings))
        self.run("qconf", flag.replace("-A", "-M"), self.folder / "settings", check=False)
        self.run("qconf", flag, self.folder / "settings", check=False)

    def jobs(self):
        return re.findall(r"<JB_job_number>(\d+)", self.run("qstat", "-xml", "-j", "*"))

    def end_as_at_the_wall_time(self, job):
        self.run("qdel", job)

    def script_of(self, job):
        script = self.folder / "spool/qmaster/job_scripts" / job
        return self.run("qstat", "-j", job) + (script.read_text() if script.exists() else "")

    hold = "-h"

    @contextlib.contextmanager
    def with_awkward_defaults(self):
        """The same as Slurm's, but they lie in files."""
        defaults = {"sge_qstat": "-s r -l arch=absent", "sge_request": "-b y -V -N mine"}
        try:
            for name, line in defaults.items():
                (self.folder / "default/common" / name).write_text(f"{line}\n")
            yield {}
        finally:
            for name in defaults:
                (self.folder / "default/common" / name).unlink()

    def limit_jobs(self, count):
        """Of each user. 0 is no limit."""
        path = self.folder / "global"
        path.write_text(_with(path.read_text(), max_u_jobs=count))
        self.run("qconf", "-Mconf", path)

    def release(self, job):
        self.run("qrls", job)


def _with(text, **settings):
    """Lines of a name and a value, with some values changed."""
    lines = (line.split(None, 1) for line in text.replace("\\\n", " ").splitlines())
    pairs = (line for line in lines if len(line) == 2 and not line[0].startswith("#"))
    return "".join(f"{name} {settings.get(name, value)}\n" for name, value in pairs)
