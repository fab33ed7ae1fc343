"""Runs tasks on Apache Beam. Each stage is one pipeline of one chain, which every runner runs."""

import functools
import json
import os
import pickle
import uuid
from collections.abc import Callable, Iterator, Sequence

import apache_beam as beam
from apache_beam.options.pipeline_options import PipelineOptions, StandardOptions

from prep import storage
from prep.errors import DataError, PrepError, UsageError
from prep.runners import quiet
from prep.runners.task import Result, Task

_FAILURE = "failure"  # In the scratch folder: a task's own error, which Beam would bury in its own.


@functools.lru_cache(maxsize=1)
def _load_tasks(path: str) -> Sequence[Task]:
    return pickle.loads(storage.read(path))


def _run_task(index: int, tasks_path: str, tensorflow: bool) -> None:
    task = _load_tasks(tasks_path)[index]
    if tensorflow:
        quiet.import_tensorflow()
    try:
        task()
    except PrepError as error:
        failure = json.dumps([error.exit_status, str(error)]).encode()
        storage.write(f"{os.path.dirname(tasks_path)}/{_FAILURE}", failure)
        raise


def _pipeline_error(failure_path: str, error: Exception) -> PrepError:
    """The error of the task that failed, or else the last line of Beam's."""
    if storage.stat(failure_path):
        status, message = json.loads(storage.read(failure_path))
        return UsageError(message) if status == UsageError.exit_status else DataError(message)
    cause = str(error).strip().rpartition("\n")[2]
    return DataError(
        f"The Beam pipeline failed: {cause}. Check --beam_options and the workers' logs, "
        "then run the same command again to resume."
    )


class BeamRunner:
    """A `Runner` on Beam.

    Args:
      flags: Beam's own.
      workers: Processes on this machine, if the flags name no runner.
    """

    def __init__(self, flags: Sequence[str], workers: int) -> None:
        self._flags = list(flags)
        if not PipelineOptions(self._flags).view_as(StandardOptions).runner:
            # Beam's own default would download a runner first.
            self._flags = [
                "--runner=FnApiRunner",
                "--direct_running_mode=multi_processing",
                f"--direct_num_workers={workers}",
                *flags,
            ]

    def warm_up(self, prepare: Callable[[], object] | None = None) -> None:
        """Beam's workers do not exist until there is a pipeline."""

    def run(self, tasks: Sequence[Task], tensorflow: bool) -> Iterator[tuple[Task, Result]]:
        folder = os.path.dirname(tasks[0].marker_path)
        failure_path = f"{folder}/{_FAILURE}"
        storage.remove([failure_path])
        # Tasks share most of their arguments. As elements they would swell the job's graph to
        # gigabytes, so they travel once, through the scratch folder.
        tasks_path = f"{folder}/tasks-{uuid.uuid4().hex}"
        storage.write(tasks_path, pickle.dumps(list(tasks)))
        try:
            with beam.Pipeline(options=PipelineOptions(self._flags)) as pipeline:
                indices = pipeline | beam.Create(range(len(tasks)))
                _ = indices | beam.Map(_run_task, tasks_path, tensorflow)
        except Exception as error:
            raise _pipeline_error(failure_path, error) from error
        try:
            yield from zip(tasks, storage.parallel_map(Task.saved_result, tasks), strict=True)
        except FileNotFoundError as error:
            raise DataError(
                f"Beam reported success, but {error.filename or error} was not written. Workers on "
                "other machines need --out in a bucket, or on a disk that all of them share."
            ) from None

    def close(self) -> None:
        """Nothing outlives a pipeline."""
