"""Runs tasks on Apache Beam. Each stage is one linear pipeline, which every runner supports."""

import functools
import json
import logging
import os
import pickle
import uuid
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any

import apache_beam as beam
from apache_beam.options.pipeline_options import PipelineOptions, StandardOptions

from prep import storage
from prep.errors import DataError, PrepError, UsageError
from prep.iterables import batched
from prep.runners.task import Output, Result, Task
from prep.storage import scratch
from prep.storage.scratch import ScratchFile
from prep.urls import Url

_FAILURE = ".failure"  # Suffix of the file that keeps a task's error, which Beam would bury.
_TOKEN_FILE = "PREP_HF_TOKEN_FILE"  # Only its path travels with a job.
_SHARED_SETTINGS = ("FSSPEC_GS_REQUESTER_PAYS", "FSSPEC_S3_ANON", "PREP_ATTEMPTS", "PREP_TIMEOUT")
_PORTABLE_RUNNERS = ("flink", "spark", "portable")
_MAX_TASKS_PER_PIPELINE = 100_000  # The launcher and each worker hold them all.

log = logging.getLogger("prep")


@functools.lru_cache(maxsize=1)
def _load_tasks(file: ScratchFile) -> Sequence[Task]:
    return pickle.loads(file.read())


def _read_token(path: str) -> str:
    try:
        return storage.read(path).decode("utf-8-sig").strip()
    except (FileNotFoundError, UnicodeDecodeError):
        raise UsageError(f"{_TOKEN_FILE}: {path} is missing, or is not UTF-8 text.") from None


def _run_task(
    index: int, tasks_file: ScratchFile, token_file: str | None, settings: Mapping[str, str]
) -> None:
    os.environ.update(settings)
    try:
        if token_file:
            os.environ["HF_TOKEN"] = _read_token(token_file)
        task = _load_tasks(tasks_file)[index]
        if task.saved_result() is None:  # A bundle that is retried may have finished some.
            task()
    except PrepError as error:
        failure = json.dumps([error.exit_status, str(error)]).encode()
        storage.write(tasks_file.path + _FAILURE, failure)
        raise


def _pipeline_error(failure_path: str, error: Exception) -> PrepError:
    """Returns the error of the task that failed, or else the last line of Beam's error."""
    if storage.stat(failure_path):
        status, message = json.loads(storage.read(failure_path))
        return UsageError(message) if status == UsageError.exit_status else DataError(message)
    cause = str(error).strip().rpartition("\n")[2]
    return DataError(
        f"The Beam pipeline failed: {cause}. Check --beam_options and the workers' logs, "
        "then run the same command again to resume."
    )


def _wait_for(job: Any) -> None:
    """Waits for a job, and cancels it on Ctrl-C: a remote one would go on costing money."""
    name = f"Beam's job {job.job_id()}" if hasattr(job, "job_id") else "Beam's job"
    if hasattr(job, "job_id"):
        log.info("Started %s.", name)
    try:
        job.wait_until_finish()
    except KeyboardInterrupt:
        try:
            job.cancel()
            log.info("Cancelled %s.", name)
        except Exception as error:  # Each runner has errors of its own.
            log.warning("%s may still be running: it could not be cancelled (%s).", name, error)
        raise


def _runs_in_containers(runner: str, flags: Sequence[str]) -> bool:
    """Whether the workers run in containers, as they do by default on Flink and Spark clusters."""
    if not any(name in runner.rpartition(".")[2].lower() for name in _PORTABLE_RUNNERS):
        return False
    options = PipelineOptions(flags).get_all_options()
    masters = options.get("flink_master", "[auto]"), options.get("spark_master_url", "local")
    is_here = masters[0].startswith("[") and masters[1].startswith("local")
    default = "LOOPBACK" if is_here and not options.get("job_endpoint") else "DOCKER"
    return (options.get("environment_type") or default).upper() == "DOCKER"


class BeamRunner:
    """A `Runner` on Beam.

    Args:
      flags: Beam's pipeline options.
      workers: The number of local processes, if the flags name no runner.
    """

    def __init__(self, flags: Sequence[str], workers: int) -> None:
        self._flags = list(flags)
        name = PipelineOptions(self._flags).view_as(StandardOptions).runner or ""
        self._is_dataflow = "dataflow" in name.rpartition(".")[2].lower()
        self._token_file = os.environ.get(_TOKEN_FILE)
        if self._token_file:
            os.environ["HF_TOKEN"] = _read_token(self._token_file)  # To list the dataset.
        self._settings = {name: os.environ[name] for name in _SHARED_SETTINGS if name in os.environ}
        self._has_remote_workers = self._is_dataflow or _runs_in_containers(name, self._flags)
        if not name:
            # Beam's own default would download a runner first.
            self._flags = [
                "--runner=FnApiRunner",
                "--direct_running_mode=multi_processing",
                f"--direct_num_workers={workers}",
                *flags,
            ]

    def require_reachable(self, paths: Iterable[str]) -> None:
        """Raises `UsageError` for a path that the workers cannot reach, or that holds a secret."""
        for path in filter(None, (*paths, self._token_file)):
            if isinstance(path, Url) and path.has_secret:
                raise UsageError(
                    f"{path}: Beam would save this address's password or query in the work folder. "
                    "Use another runner, or a .netrc file on each machine."
                )
            if self._has_remote_workers and not storage.is_remote(path):
                raise UsageError(
                    f"This runner's workers cannot reach {path}. Put it in a bucket, as gs://..."
                )

    def warm_up(self, prepare: Callable[[], object]) -> None:
        """Does nothing, since Beam's workers do not exist until there is a pipeline."""

    def call(self, calls: Iterable[Callable[[], Output]]) -> Iterator[Output]:
        return (call() for call in calls)

    def run(self, tasks: Iterable[Task]) -> Iterator[tuple[Task, Result]]:
        for batch in batched(tasks, _MAX_TASKS_PER_PIPELINE):
            yield from self._run_pipeline(batch)

    def _run_pipeline(self, tasks: Sequence[Task]) -> Iterator[tuple[Task, Result]]:
        if self._is_dataflow and len(tasks) == 1:  # A job would take minutes to start.
            yield tasks[0], tasks[0]()
            return
        folder = os.path.dirname(tasks[0].marker_path)
        # A task may have a marker and yet be asked for, because its files were lost.
        marked = storage.files_by_name(folder)
        stale = [task.marker_path for task in tasks if os.path.basename(task.marker_path) in marked]
        storage.remove(stale)
        # Tasks share most of their arguments. As elements they would swell the job's graph to
        # gigabytes, so they travel once, through the scratch folder.
        tasks_file = scratch.write(f"{folder}/tasks-{uuid.uuid4().hex}", pickle.dumps(list(tasks)))
        try:
            pipeline = beam.Pipeline(options=PipelineOptions(self._flags))
            indices = pipeline | beam.Create(range(len(tasks)))
            _ = indices | beam.Map(_run_task, tasks_file, self._token_file, self._settings)
            _wait_for(pipeline.run())
        except Exception as error:
            raise _pipeline_error(tasks_file.path + _FAILURE, error) from error
        finally:
            storage.remove([tasks_file.path, tasks_file.path + _FAILURE])
        for task, result in zip(tasks, storage.parallel_map(Task.saved_result, tasks), strict=True):
            if result is None:
                raise DataError(
                    f"Beam reported success, but {task.marker_path} was not written. Workers on "
                    "other machines need --out in a bucket, or on a disk that all of them share."
                )
            yield task, result

    def close(self) -> None:
        """Does nothing, since no process outlives its pipeline."""
