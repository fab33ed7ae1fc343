"""A Dask cluster that the build starts: a scheduler here, and a worker in each batch job.

Only those who can read its throwaway keys can connect. A job that ends, as at its wall time, is
replaced.
"""

import contextlib
import itertools
import logging
import os
import shutil
import time
from collections.abc import Mapping
from typing import Any

import dask
import distributed

from prep import display
from prep.errors import DataError, UsageError, writing_to
from prep.options.cluster import ClusterSettings
from prep.runners import addresses, batch_systems
from prep.runners.batch_systems import QueuedJob
from prep.runners.keys import hash_key

_USUAL_FOLDER = "~/.cache/pretrain-prep"
_KEY_FILES = ("ca.pem", "certificate.pem", "key.pem")
# What workers need of the launcher's environment. It reaches them by TLS, and is in no script.
_SHARED_VARIABLES = (
    *("AWS_", "FSSPEC_", "GCSFS_", "GOOGLE_", "HF_", "NO_GCE_CHECK", "PREP_"),
    *("NETRC", "REQUESTS_CA_BUNDLE", "SSL_CERT_FILE", "STORAGE_EMULATOR_HOST"),
    *("HTTP_PROXY", "HTTPS_PROXY", "NO_PROXY", "http_proxy", "https_proxy", "no_proxy"),
)
_ENDINGS_OF_PATH_VARIABLES = ("_FILE", "_BUNDLE", "_CREDENTIALS", "_HOME", "_PATH", "NETRC")
_MAX_REFUSALS = 10  # In a row, while there is no job.
_FIRST_POLL_SECONDS, _MAX_POLL_SECONDS = 1, 30  # The wait grows with the time since a submission.
_POLLS_PER_WAIT = 10
_MAX_FAILED_STARTS = 3  # In a row. One bad node is no reason to stop.
_MAX_IDLE_ROUNDS = 4  # How often all the jobs may end before any task does.

log = logging.getLogger("prep")
# It would print a traceback for each worker that is cancelled in the middle of a message.
logging.getLogger("distributed.batched").setLevel(logging.WARNING)


class _Arrivals(distributed.SchedulerPlugin):
    """Notes the name of each worker that ever connects."""

    def __init__(self) -> None:
        self.names: set[str] = set()

    def add_worker(self, scheduler: Any, worker: str) -> None:
        self.names.add(str(scheduler.workers[worker].name))


class JobCluster:
    """A `Cluster` for the build into `out`. Only the holder of that folder's lock may connect."""

    def __init__(self, settings: ClusterSettings, out: str) -> None:
        name = f"prep-{hash_key(out)[:10]}"
        root = os.path.expanduser(settings.shared_temp_directory or _USUAL_FOLDER)
        self._settings, self._folder = settings, os.path.abspath(f"{root}/{name}")
        logs = os.path.abspath(settings.log_directory or self._folder)
        self._system = batch_systems.BY_KIND[settings.kind](settings, name, logs)
        self._system.require_commands()
        self._closing = contextlib.ExitStack()
        self._arrivals = _Arrivals()
        self._addresses: list[str] = []  # Where the scheduler listens.
        self._jobs: dict[str, str] = {}  # Worker names, by job id.
        self._queued: dict[str, QueuedJob] = {}
        self._worker_names = (f"{name}-{number}" for number in itertools.count())
        self._last_submission = self._next_poll = 0.0
        self._refusal: DataError | None = None  # The latest refusal, while jobs are missing.
        self._refusals, self._has_warned = 0, False
        self._failed_starts = self._arrived = self._ends_without_progress = self._calls_done = 0

    @property
    def environment(self) -> Mapping[str, str]:
        """The variables for workers, with absolute paths, since they run in another folder."""
        return {
            name: os.path.abspath(value)
            if name.endswith(_ENDINGS_OF_PATH_VARIABLES) and os.path.exists(value)
            else value
            for name, value in os.environ.items()
            if name.startswith(_SHARED_VARIABLES)
        }

    def connect(self) -> distributed.Client:
        self._system.cancel_all()  # A launcher that was killed may have left some waiting.
        security = distributed.Security.temporary()
        self._closing.callback(self._remove_keys)
        self._write_keys(security)
        self._closing.enter_context(dask.config.set({"distributed.scheduler.http.routes": []}))
        scheduler = self._closing.enter_context(self._scheduler(security))
        self._addresses = [listener.contact_address for listener in scheduler.scheduler.listeners]
        self._closing.callback(self._system.cancel_all)
        self._last_submission = time.monotonic()
        try:
            self._submit_missing_jobs()
        except DataError as refusal:
            if not (self._jobs or self._system.is_temporary(refusal)):
                raise
            self._note_refusal(refusal)
        log.info(
            "Submitted %d job(s), named %s. Their logs are in %s.",
            len(self._jobs),
            self._system.job_name,
            display.printable(self._system.log_folder),
        )
        return distributed.Client(self._addresses[0], security=security, set_as_default=False)

    def _write_keys(self, security: Any) -> None:
        os.makedirs(self._folder, 0o700, exist_ok=True)
        if os.lstat(self._folder).st_uid != os.getuid():
            raise UsageError(f"{self._folder} belongs to another user. Set shared_temp_directory.")
        os.chmod(self._folder, 0o700)
        os.makedirs(self._system.log_folder, exist_ok=True)
        keys = security.tls_ca_file, security.tls_worker_cert, security.tls_worker_key
        for name, key in zip(_KEY_FILES, keys, strict=True):
            path = f"{self._folder}/{name}"
            with writing_to(path), open(path, "w", opener=_open_private) as file:
                file.write(key)

    def _scheduler(self, security: Any) -> Any:
        settings = self._settings
        options = {
            "protocol": "tls://",
            "security": security,
            "port": settings.port,
            "dashboard": False,
            "dashboard_address": "127.0.0.1:0",
            "plugins": [self._arrivals],
        }
        if settings.interface and not settings.host:
            options["interface"] = settings.interface
        else:
            options["host"] = addresses.listening_hosts(settings.host)
        try:
            return distributed.SpecCluster(
                scheduler={"cls": distributed.Scheduler, "options": options},
                security=security,
                silence_logs=logging.CRITICAL,
            )
        except (RuntimeError, OSError, ValueError) as error:
            raise UsageError(
                f"cluster: the scheduler cannot listen ({error}). Set its `host` or `interface` to "
                "one that the nodes reach."
            ) from None

    def _submit_missing_jobs(self) -> None:
        paths = (f"{self._folder}/{name}" for name in _KEY_FILES)
        pairs = zip(("--tls-ca-file", "--tls-cert", "--tls-key"), paths, strict=True)
        flags = ["--protocol", "tls", *itertools.chain.from_iterable(pairs)]
        if self._settings.interface:
            flags += ["--interface", self._settings.interface]
        elif addresses.is_loopback(self._settings.host):
            flags += ["--host", str(self._settings.host)]
        while len(self._jobs) < self._settings.jobs:
            name = next(self._worker_names)
            self._jobs[self._system.submit(self._addresses, name, flags)] = name
            self._last_submission = time.monotonic()

    def maintain(self, calls_done: int) -> str:
        if calls_done > self._calls_done:
            self._calls_done, self._ends_without_progress = calls_done, 0
        if time.monotonic() >= self._next_poll:
            self._poll()
            wait = (time.monotonic() - self._last_submission) / _POLLS_PER_WAIT
            self._next_poll = time.monotonic() + min(
                max(wait, _FIRST_POLL_SECONDS), _MAX_POLL_SECONDS
            )
        waiting = [job for job in self._queued.values() if not job.is_running]
        reasons = sorted({job.reason for job in waiting} - {""})
        why = f" ({display.listed(reasons, 3)})" if reasons else ""
        starting = len(self._queued) - len(waiting)
        if self._refusal and not self._jobs:
            return f"Waiting to submit a job. {self._refusal}"
        return f"Waiting for workers: {len(waiting)} job(s) in the queue{why}, {starting} starting."

    def _poll(self) -> None:
        """Reads the queue and replaces the jobs that have ended. Raises if jobs keep failing."""
        queued = self._system.queued()
        if queued is None:
            return
        self._queued = queued
        if len(self._arrivals.names) > self._arrived:
            self._arrived, self._failed_starts = len(self._arrivals.names), 0
        ended = [job for job in self._jobs if job not in queued or queued[job].has_failed]
        for job_id in ended:
            if self._jobs.pop(job_id) in self._arrivals.names:
                self._ends_without_progress += 1
                self._failed_starts = 0  # Its place is worth another try.
                continue
            self._failed_starts += 1
            has_workers = not self._arrivals.names.isdisjoint(self._jobs.values())
            if (
                self._failed_starts >= min(_MAX_FAILED_STARTS, self._settings.jobs)
                and not has_workers
            ):
                raise self._failed_start_error(job_id)
            if self._failed_starts == _MAX_FAILED_STARTS:
                log.warning(
                    "The build goes on with fewer workers. %s", self._failed_start_error(job_id)
                )
        if self._ends_without_progress >= _MAX_IDLE_ROUNDS * self._settings.jobs:
            raise DataError(
                f"{self._ends_without_progress} jobs in a row ended before any task did. Raise the "
                "`walltime` or the `memory` of `cluster`, then run the same command again to "
                f"resume. The logs are in {self._system.log_folder}."
            )
        if self._failed_starts <= _MAX_FAILED_STARTS * self._settings.jobs:
            self._replace_jobs()

    def _replace_jobs(self) -> None:
        """Submits jobs in place of those that have ended.

        The first submission showed no fault in the settings, so a refusal may be temporary.
        """
        try:
            self._submit_missing_jobs()
        except DataError as refusal:
            self._note_refusal(refusal)
        else:
            self._refusal, self._refusals = None, 0

    def _note_refusal(self, refusal: DataError) -> None:
        """Counts a refusal. Raises it if it persists, and no job's end could make room."""
        may_end = self._jobs or self._system.waits_for_other_jobs(refusal)
        self._refusal, self._refusals = refusal, 0 if may_end else self._refusals + 1
        if self._refusals >= _MAX_REFUSALS:
            raise refusal
        if not self._has_warned:
            self._has_warned = True
            log.warning(
                "The build has %d of its %d jobs, and will go on asking for the rest. %s",
                len(self._jobs),
                self._settings.jobs,
                refusal,
            )

    def _failed_start_error(self, job_id: str) -> DataError:
        """Returns the error for a job that ended before its worker connected."""
        log_tail, queued = self._system.log_tail(job_id), self._queued.get(job_id)
        if queued and queued.reason:
            why = f"The batch system says: {queued.reason}"
        elif log_tail:
            why = f"{log_tail[0]} ends: {log_tail[1] or '(it is empty)'}"
        else:
            why = f"It wrote no log in {self._system.log_folder}, which the nodes may not see"
        scheduler = " or ".join(self._addresses)
        return DataError(
            f"Job {job_id} ended before its worker reached {scheduler}. {why}. The nodes must "
            "have this Python, see `shared_temp_directory`, and reach that address: `python`, "
            "`job_script_prologue`, `host` and `interface` set those."
        )

    def _remove_keys(self) -> None:
        for name in _KEY_FILES:
            with contextlib.suppress(FileNotFoundError):
                os.remove(f"{self._folder}/{name}")

    def close(self, keeps_logs: bool) -> None:
        self._closing.close()
        if self._addresses and not keeps_logs:
            shutil.rmtree(self._folder, ignore_errors=True)


def _open_private(path: str, flags: int) -> int:
    return os.open(path, flags | os.O_NOFOLLOW, 0o600)
