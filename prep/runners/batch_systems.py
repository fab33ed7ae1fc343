"""Slurm and Grid Engine: a worker's job script, by dask-jobqueue, and the state of the queue."""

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

# Importing it would make Ctrl-C end this process with status 0.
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
# In the words of Slurm and of Grid Engine.
_AT_JOB_LIMIT = re.compile(r"(Max|Grp)SubmitJob|MaxJobCount|jobs are allowed per")
_NO_ANSWER = re.compile(r"timed out|temporarily|unable to (contact|send)", re.IGNORECASE)
_LOG_TAIL_BYTES, _LOG_TAIL_LINES = 4096, 6
# A worker serves HTTP even with no dashboard. So it gets no pages, and only its own machine.
_NO_WEB_PAGES = "export DASK_DISTRIBUTED__WORKER__HTTP__ROUTES='[]'"
_NO_DASHBOARD = ["--no-dashboard", "--dashboard-address", "127.0.0.1:0"]

log = logging.getLogger("prep")


class Queued(NamedTuple):
    """A job that has not ended. `reason` is why it waits, or what is wrong with it."""

    is_running: bool
    reason: str = ""
    has_failed: bool = False


@dataclasses.dataclass(frozen=True)
class BatchSystem(abc.ABC):
    """The jobs of one build.

    Attributes:
      settings: The user's.
      job_name: Of them all, and of no other job of this user's.
      log_folder: They run there, and write their logs there.
    """

    commands: ClassVar[tuple[str, ...]]

    settings: ClusterSettings
    job_name: str
    log_folder: str

    def require_commands(self) -> None:
        for command in self.commands:
            if not shutil.which(command):
                raise UsageError(
                    f"cluster: {command} is not on the PATH. Start the build on a login node of "
                    "the cluster, or correct its `kind`."
                )

    def submit(
        self, scheduler: Sequence[str], worker_name: str, worker_flags: Sequence[str]
    ) -> str:
        """Returns the job's id. dask-jobqueue quotes nothing for the shell, so this does.

        Args:
          scheduler: Its addresses. The worker uses the first that it can reach.
          worker_name: Used by no other job.
          worker_flags: More of Dask's.
        """
        settings = self.settings
        choosing_address, address = addresses.in_job_script(scheduler)
        flags = [*worker_flags, *_NO_DASHBOARD]
        flags += ["--local-directory", settings.local_directory] if settings.local_directory else []
        job = self._job(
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
            job_script_prologue=[*settings.job_script_prologue, _NO_WEB_PAGES, *choosing_address],
        )
        job.submit_command = shlex.join(_with_clean_environment(self._submit_command(job)))
        try:
            asyncio.run(job.start())
        except (RuntimeError, ValueError) as error:
            cause = " ".join(str(error).rpartition("stdout:")[2].replace("stderr:", "").split())
            refusal = DataError(f"The job was refused: {cause.rstrip('.')}.")
            if not self.may_pass(refusal):
                refusal = DataError(f"{refusal} Check the settings of `cluster`.")
            raise refusal from None
        return job.job_id

    def may_pass(self, refusal: DataError) -> bool:
        """Whether a job was refused for the state of the cluster, and not for its settings."""
        return bool(_AT_JOB_LIMIT.search(str(refusal)) or _NO_ANSWER.search(str(refusal)))

    def waits_for_other_jobs(self, refusal: DataError) -> bool:
        """Whether the user is at a limit of jobs, and has some whose end will make room."""
        return bool(_AT_JOB_LIMIT.search(str(refusal)) and self._user_has_jobs())

    def log_of(self, job_id: str) -> tuple[str, str] | None:
        """The path and the last lines of a job's log, if it has written one."""
        for path in glob.glob(f"{glob.escape(self.log_folder)}/{self._log_name(job_id)}"):
            with open(path, "rb") as file:
                file.seek(max(0, os.path.getsize(path) - _LOG_TAIL_BYTES))
                lines = file.read().decode(errors="replace").strip().splitlines()
            return path, " | ".join(map(str.strip, lines[-_LOG_TAIL_LINES:]))
        return None

    def cancel_all(self) -> None:
        command = self._cancel_command()
        for _ in range(_CANCEL_ATTEMPTS):
            if _output_of(*command) is not None or self.queued() == {}:
                return
            time.sleep(_CANCEL_WAIT_SECONDS)
        log.warning("Jobs may be left in the queue. To cancel them, run: %s", shlex.join(command))

    @abc.abstractmethod
    def queued(self) -> dict[str, Queued] | None:
        """The build's jobs that have not ended, by id. None if the batch system is silent."""

    @abc.abstractmethod
    def _user_has_jobs(self) -> bool: ...

    @abc.abstractmethod
    def _submit_command(self, job: Any) -> list[str]: ...

    @abc.abstractmethod
    def _cancel_command(self) -> list[str]: ...

    @abc.abstractmethod
    def _job(self, **common: Any) -> Any: ...

    @abc.abstractmethod
    def _log_name(self, job_id: str) -> str: ...


def _user() -> str:
    """The user's name, but not from USER or LOGNAME, which `su` may leave as they were."""
    try:
        return pwd.getpwuid(os.getuid()).pw_name
    except KeyError:
        return str(os.getuid())


def _with_clean_environment(command: Sequence[str]) -> list[str]:
    """Credentials are withheld too, since a batch system may store a job's environment."""
    withheld = (
        name
        for name in os.environ
        if _CREDENTIAL.fullmatch(name) or _HARMFUL_DEFAULT.fullmatch(name)
    )
    return ["env", *(f"--unset={name}" for name in withheld), *command]


def _output_of(*command: str) -> str | None:
    """A command's output, or None if it fails. A second Ctrl-C does not stop the command."""
    try:
        done = subprocess.run(
            _with_clean_environment(command),
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=_COMMAND_SECONDS,
            start_new_session=True,
        )
    except subprocess.TimeoutExpired:
        return None
    return None if done.returncode else done.stdout.decode(errors="replace")


class Slurm(BatchSystem):
    commands = ("sbatch", "squeue", "scancel")

    def _job(self, **common: Any) -> Any:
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
        """The script's directives are repeated here, or an SBATCH_ variable would override them."""
        output = f"--output={self.log_folder.replace('%', '%%')}/{self._log_name('%j')}"
        lines = (line.removeprefix("#SBATCH") for line in job.job_header.splitlines())
        directives = [word for line in lines for word in shlex.split(line, comments=True)]
        defaults = ["--parsable", f"--chdir={self.log_folder}", output]
        return ["sbatch", *defaults, *directives, f"--job-name={self.job_name}"]

    def _log_name(self, job_id: str) -> str:
        return f"{self.job_name}-{job_id}.log"

    def _selection(self) -> list[str]:
        """The user's jobs, on whichever cluster they are sent to."""
        clusters = os.environ.get("SBATCH_CLUSTERS")
        for directive in self.settings.job_extra_directives:
            if named := re.search(r"(?:^|\s)(?:-M\s*|--clusters?[=\s]+)([\w,.-]+)", directive):
                clusters = named[1]
        return [f"--user={_user()}", *([f"--clusters={clusters}"] if clusters else [])]

    def _squeue(self, *options: str) -> str | None:
        """Without --all, it leaves out hidden partitions."""
        listing = ["--all", "--noheader", "--format=%i|%T|%r"]
        return _output_of("squeue", *listing, *self._selection(), *options)

    def _user_has_jobs(self) -> bool:
        ids = re.findall(r"^\s*(\S+?)\|", self._squeue() or "", re.MULTILINE)
        return bool(set(ids) - {os.environ.get("SLURM_JOB_ID")})  # The launcher's will not end.

    def queued(self) -> dict[str, Queued] | None:
        listed = self._squeue(f"--name={self.job_name}")
        if listed is None:
            return None
        rows = (line.strip().split("|", 2) for line in listed.splitlines() if "|" in line)
        return {
            job_id: Queued(
                state != "PENDING", reason.replace("None", ""), "launch failed" in reason
            )
            for job_id, state, reason in rows
        }

    def _cancel_command(self) -> list[str]:
        return ["scancel", *self._selection(), f"--name={self.job_name}"]


class GridEngine(BatchSystem):
    commands = ("qsub", "qstat", "qdel")

    def _job(self, **common: Any) -> Any:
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
        """It overrides what a file .sge_request must not change."""
        fixed = ["-terse", "-b", "n", "-N", self.job_name]
        return ["qsub", *fixed, "-wd", self.log_folder]

    def _log_name(self, job_id: str) -> str:
        return f"{self.job_name}.o{job_id}"

    def _jobs_of_user(self) -> list[ElementTree.Element] | None:
        """States and queues are named, since a file .sge_qstat may choose only some."""
        listed = _output_of("qstat", "-xml", "-u", _user(), "-s", "prs", "-q", "*")
        try:
            return list(ElementTree.fromstring(listed or "").iter("job_list"))
        except ElementTree.ParseError:
            return None

    def _user_has_jobs(self) -> bool:
        ids = {job.findtext("JB_job_number") for job in self._jobs_of_user() or ()}
        return bool(ids - {os.environ.get("JOB_ID")})  # The launcher's will not end.

    def queued(self) -> dict[str, Queued] | None:
        # That file has other filters, which nothing undoes. None applies to -j.
        jobs, by_name = self._jobs_of_user(), _output_of("qstat", "-xml", "-j", self.job_name)
        if jobs is None or by_name is None:
            return None
        ids = re.findall(r"<JB_job_number>(\d+)<", by_name)
        found = dict.fromkeys(ids, Queued(is_running=False))
        for job in (job for job in jobs if job.findtext("JB_name") == self.job_name):
            job_id, has_failed = job.findtext("JB_job_number", ""), "E" in job.findtext("state", "")
            details = _output_of("qstat", "-j", job_id) if has_failed else None
            reasons = [line for line in (details or "").splitlines() if "error reason" in line]
            reason = " ".join("".join(reasons[:1]).partition(":")[2].split())
            found[job_id] = Queued(job.get("state") == "running", reason, has_failed)
        return found

    def _cancel_command(self) -> list[str]:
        return ["qdel", self.job_name]


BY_KIND: dict[str, type[Slurm | GridEngine]] = {SLURM: Slurm, SGE: GridEngine}
