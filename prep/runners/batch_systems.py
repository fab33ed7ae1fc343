"""Submits, lists and cancels jobs on Slurm and Grid Engine. dask-jobqueue writes the scripts."""

import abc
import asyncio
import dataclasses
import glob
import logging
import os
import pwd
import re
import shlex
import shutil
import subprocess
import sys
import time
from collections.abc import Sequence
from typing import Any, ClassVar, NamedTuple
from unittest import mock
from xml.etree import ElementTree

from prep.errors import DataError, UsageError
from prep.options.cluster import SGE, SLURM, ClusterSettings
from prep.runners import addresses

# Importing dask-jobqueue would make Ctrl-C end this process with status 0.
with mock.patch("signal.signal"):
    from dask_jobqueue.sge import SGEJob
    from dask_jobqueue.slurm import SLURMJob

_COMMAND_SECONDS = 60
_CANCEL_ATTEMPTS, _CANCEL_WAIT_SECONDS = 3, 1
# A worker that gets SIGTERM while it is closing can hang. This kills it, and sets no time limit.
_KILLED_IF_IT_LINGERS = "timeout --foreground --kill-after=10 0"
_CREDENTIAL = re.compile(r"(AWS|FSSPEC|HF)_.*(KEY|SECRET|TOKEN).*")
# A user's defaults that would hide our jobs, multiply them, hold up sbatch, or divert the log.
# Others, such as SBATCH_ACCOUNT, apply wherever the settings say nothing.
_HARMFUL_DEFAULT = re.compile(r"(SQUEUE|SCANCEL)_.*|SBATCH_(ARRAY_INX|WAIT|ERROR)")
# How Slurm and Grid Engine word a refusal that may be temporary.
_AT_JOB_LIMIT = re.compile(r"(Max|Grp)SubmitJob|MaxJobCount|jobs are allowed per")
_NO_ANSWER = re.compile(r"timed out|temporarily|unable to (contact|send)", re.IGNORECASE)
_LOG_TAIL_BYTES, _LOG_TAIL_LINES = 4096, 6
# A worker serves HTTP even with no dashboard. So it gets no routes, and listens on loopback.
_NO_WEB_PAGES = "export DASK_DISTRIBUTED__WORKER__HTTP__ROUTES='[]'"
_NO_DASHBOARD = ["--no-dashboard", "--dashboard-address", "127.0.0.1:0"]

log = logging.getLogger("prep")


class QueuedJob(NamedTuple):
    """A job that has not ended. `reason` is why it waits, or what is wrong with it."""

    is_running: bool
    reason: str = ""
    has_failed: bool = False


@dataclasses.dataclass(frozen=True)
class BatchSystem(abc.ABC):
    """Submits, lists and cancels the batch jobs of one build.

    Attributes:
      settings: The option `cluster`.
      job_name: The name that all these jobs share. No other job of this user has it.
      log_folder: The jobs' working directory, where they also write their logs.
    """

    commands: ClassVar[tuple[str, ...]]

    settings: ClusterSettings
    job_name: str
    log_folder: str

    def require_commands(self) -> None:
        """Raises `UsageError` if one of the batch system's commands is not on the PATH."""
        for command in self.commands:
            if not shutil.which(command):
                raise UsageError(
                    f"cluster: {command} is not on the PATH. Start the build on a login node of "
                    "the cluster, or correct its `kind`."
                )

    def submit(
        self, scheduler: Sequence[str], worker_name: str, worker_flags: Sequence[str]
    ) -> str:
        """Submits one worker's job, and returns its id.

        dask-jobqueue quotes nothing for the shell, so the arguments are quoted here.

        Args:
          scheduler: The scheduler's addresses. The worker uses the first that it can reach.
          worker_name: A name that no other job's worker has.
          worker_flags: Further flags for Dask's worker command.
        """
        settings = self.settings
        probe_lines, address = addresses.address_probe_script(scheduler)
        flags = [*worker_flags, *_NO_DASHBOARD]
        flags += ["--local-directory", settings.local_directory] if settings.local_directory else []
        job = self._make_job(
            scheduler=address,
            name=worker_name,
            job_name=self.job_name,
            cores=settings.cores,
            memory=settings.memory,
            processes=1,
            nanny=False,
            queue=settings.queue,
            walltime=settings.walltime,
            death_timeout=settings.death_timeout,
            python=f"{_KILLED_IF_IT_LINGERS} {shlex.quote(settings.python or sys.executable)}",
            worker_command="distributed.cli.dask_worker",
            worker_extra_args=list(map(shlex.quote, flags)),
            job_script_prologue=[*settings.job_script_prologue, _NO_WEB_PAGES, *probe_lines],
        )
        job.submit_command = shlex.join(_with_clean_environment(self._submit_command(job)))
        try:
            asyncio.run(job.start())
        except (RuntimeError, ValueError) as error:
            cause = " ".join(str(error).rpartition("stdout:")[2].replace("stderr:", "").split())
            refusal = DataError(f"The job was refused: {cause.rstrip('.')}.")
            if not self.is_temporary(refusal):
                refusal = DataError(f"{refusal} Check the settings of `cluster`.")
            raise refusal from None
        return job.job_id

    def is_temporary(self, refusal: DataError) -> bool:
        """Whether a job was refused for the state of the cluster, and not for its settings."""
        return bool(_AT_JOB_LIMIT.search(str(refusal)) or _NO_ANSWER.search(str(refusal)))

    def waits_for_other_jobs(self, refusal: DataError) -> bool:
        """Whether the user is at a limit of jobs, and has some whose end will make room."""
        return bool(_AT_JOB_LIMIT.search(str(refusal)) and self._user_has_jobs())

    def log_tail(self, job_id: str) -> tuple[str, str] | None:
        """Returns the path and the last lines of a job's log, or None if it has written none."""
        for path in glob.glob(f"{glob.escape(self.log_folder)}/{self._log_name(job_id)}"):
            with open(path, "rb") as file:
                file.seek(max(0, os.path.getsize(path) - _LOG_TAIL_BYTES))
                lines = file.read().decode(errors="replace").strip().splitlines()
            return path, " | ".join(map(str.strip, lines[-_LOG_TAIL_LINES:]))
        return None

    def cancel_all(self) -> None:
        """Cancels all of the build's jobs, or warns that some may be left."""
        command = self._cancel_command()
        for _ in range(_CANCEL_ATTEMPTS):
            if _run_command(*command) is not None or self.queued() == {}:
                return
            time.sleep(_CANCEL_WAIT_SECONDS)
        log.warning("Jobs may be left in the queue. To cancel them, run: %s", shlex.join(command))

    @abc.abstractmethod
    def queued(self) -> dict[str, QueuedJob] | None:
        """Returns the build's unfinished jobs by id, or None if the queue cannot be listed."""

    @abc.abstractmethod
    def _user_has_jobs(self) -> bool: ...

    @abc.abstractmethod
    def _submit_command(self, job: Any) -> list[str]: ...

    @abc.abstractmethod
    def _cancel_command(self) -> list[str]: ...

    @abc.abstractmethod
    def _make_job(self, **common: Any) -> Any: ...

    @abc.abstractmethod
    def _log_name(self, job_id: str) -> str: ...


def _user() -> str:
    """Returns the user's name. USER and LOGNAME are not used, since `su` may leave them stale."""
    try:
        return pwd.getpwuid(os.getuid()).pw_name
    except KeyError:
        return str(os.getuid())


def _with_clean_environment(command: Sequence[str]) -> list[str]:
    """Returns the command, wrapped in `env` so as to unset harmful defaults and credentials.

    Credentials are withheld because a batch system may store a job's environment.
    """
    withheld = (
        name
        for name in os.environ
        if _CREDENTIAL.fullmatch(name) or _HARMFUL_DEFAULT.fullmatch(name)
    )
    return ["env", *(f"--unset={name}" for name in withheld), *command]


def _run_command(*command: str) -> str | None:
    """Runs a command, and returns its output, or None if it fails.

    A second Ctrl-C does not stop the command.
    """
    try:
        process = subprocess.run(
            _with_clean_environment(command),
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=_COMMAND_SECONDS,
            start_new_session=True,
        )
    except subprocess.TimeoutExpired:
        return None
    return None if process.returncode else process.stdout.decode(errors="replace")


class Slurm(BatchSystem):
    """Jobs on Slurm."""

    commands = ("sbatch", "squeue", "scancel")

    def _make_job(self, **common: Any) -> Any:
        settings, skipped = self.settings, list(self.settings.job_directives_skip)
        if not settings.walltime and "SBATCH_TIMELIMIT" in os.environ:
            skipped.append("#SBATCH -t ")  # It would be dask-jobqueue's own default.
        return SLURMJob(
            account=settings.account,
            job_cpu=settings.job_cpu,
            job_mem=settings.job_mem,
            job_extra_directives=["--no-requeue", *settings.job_extra_directives],
            job_directives_skip=skipped,
            **common,
        )

    def _submit_command(self, job: Any) -> list[str]:
        """Returns the `sbatch` command.

        It repeats the script's directives, or an SBATCH_ variable would override them.
        """
        output = f"--output={self.log_folder.replace('%', '%%')}/{self._log_name('%j')}"
        lines = (line.removeprefix("#SBATCH") for line in job.job_header.splitlines())
        directives = [word for line in lines for word in shlex.split(line, comments=True)]
        defaults = ["--parsable", f"--chdir={self.log_folder}", output]
        return ["sbatch", *defaults, *directives, f"--job-name={self.job_name}"]

    def _log_name(self, job_id: str) -> str:
        return f"{self.job_name}-{job_id}.log"

    def _selection_flags(self) -> list[str]:
        """Returns the flags that select the user's jobs, on whichever cluster they are sent to."""
        clusters = os.environ.get("SBATCH_CLUSTERS")
        for directive in self.settings.job_extra_directives:
            if named := re.search(r"(?:^|\s)(?:-M\s*|--clusters?[=\s]+)([\w,.-]+)", directive):
                clusters = named[1]
        return [f"--user={_user()}", *([f"--clusters={clusters}"] if clusters else [])]

    def _squeue(self, *options: str) -> str | None:
        """Returns the output of `squeue`. It needs --all to show hidden partitions."""
        listing = ["--all", "--noheader", "--format=%i|%T|%r"]
        return _run_command("squeue", *listing, *self._selection_flags(), *options)

    def _user_has_jobs(self) -> bool:
        ids = re.findall(r"^\s*(\S+?)\|", self._squeue() or "", re.MULTILINE)
        return bool(set(ids) - {os.environ.get("SLURM_JOB_ID")})  # The launcher's will not end.

    def queued(self) -> dict[str, QueuedJob] | None:
        listed = self._squeue(f"--name={self.job_name}")
        if listed is None:
            return None
        rows = (line.strip().split("|", 2) for line in listed.splitlines() if "|" in line)
        return {
            job_id: QueuedJob(
                state != "PENDING", reason.replace("None", ""), "launch failed" in reason
            )
            for job_id, state, reason in rows
        }

    def _cancel_command(self) -> list[str]:
        return ["scancel", *self._selection_flags(), f"--name={self.job_name}"]


class GridEngine(BatchSystem):
    """Jobs on Grid Engine."""

    commands = ("qsub", "qstat", "qdel")

    def _make_job(self, **common: Any) -> Any:
        settings, directives = self.settings, ["-S /bin/bash", "-r n"]
        if settings.parallel_environment:
            directives.append(f"-pe {settings.parallel_environment} {settings.cores}")
        if settings.account:
            directives.append(f"-A {settings.account}")
        return SGEJob(
            project=settings.project,
            resource_spec=settings.resource_spec,
            job_extra_directives=[*directives, *settings.job_extra_directives],
            job_directives_skip=["-cwd", *settings.job_directives_skip],
            **common,
        )

    def _submit_command(self, job: Any) -> list[str]:
        """Returns the `qsub` command, with the flags that a .sge_request file must not change."""
        fixed = ["-terse", "-b", "n", "-N", self.job_name]
        return ["qsub", *fixed, "-wd", self.log_folder]

    def _log_name(self, job_id: str) -> str:
        return f"{self.job_name}.o{job_id}"

    def _jobs_of_user(self) -> list[ElementTree.Element] | None:
        """Returns the user's jobs, or None if `qstat` fails.

        States and queues are named, since a .sge_qstat file may select only some.
        """
        listed = _run_command("qstat", "-xml", "-u", _user(), "-s", "prs", "-q", "*")
        try:
            return list(ElementTree.fromstring(listed or "").iter("job_list"))
        except ElementTree.ParseError:
            return None

    def _user_has_jobs(self) -> bool:
        ids = {job.findtext("JB_job_number") for job in self._jobs_of_user() or ()}
        return bool(ids - {os.environ.get("JOB_ID")})  # The launcher's will not end.

    def queued(self) -> dict[str, QueuedJob] | None:
        # A .sge_qstat file may set other filters, which no flag undoes. None applies to -j.
        jobs, by_name = self._jobs_of_user(), _run_command("qstat", "-xml", "-j", self.job_name)
        if jobs is None or by_name is None:
            return None
        ids = re.findall(r"<JB_job_number>(\d+)<", by_name)
        jobs_by_id = dict.fromkeys(ids, QueuedJob(is_running=False))
        for job in (job for job in jobs if job.findtext("JB_name") == self.job_name):
            job_id, has_failed = job.findtext("JB_job_number", ""), "E" in job.findtext("state", "")
            details = _run_command("qstat", "-j", job_id) if has_failed else None
            reasons = [line for line in (details or "").splitlines() if "error reason" in line]
            reason = " ".join("".join(reasons[:1]).partition(":")[2].split())
            jobs_by_id[job_id] = QueuedJob(job.get("state") == "running", reason, has_failed)
        return jobs_by_id

    def _cancel_command(self) -> list[str]:
        return ["qdel", self.job_name]


BY_KIND: dict[str, type[Slurm | GridEngine]] = {SLURM: Slurm, SGE: GridEngine}
