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
from prep.runners import quiet, scratch
from prep.runners.scratch import ScratchFile
from prep.runners.task import Result, Task

_FAILURE = "failure"  # In the scratch folder: a task's own error, which Beam would bury in its own.


@functools.lru_cache(maxsize=1)
def _load_tasks(file: ScratchFile) -> Sequence[Task]:
    return pickle.loads(file.read())


def _run_task(index: int, tasks_file: ScratchFile, tensorflow: bool) -> None:
    if tensorflow:
        quiet.import_tensorflow()
    try:
        _load_tasks(tasks_file)[index]()
    except PrepError as error:
        failure = json.dumps([error.exit_status, str(error)]).encode()
        storage.write(f"{os.path.dirname(tasks_file.path)}/{_FAILURE}", failure)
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

    def warm_up(self, prepare: Callable[[], object] | None, tensorflow: bool) -> None:
        """Beam's workers do not exist until there is a pipeline."""

    def run(self, tasks: Sequence[Task], tensorflow: bool) -> Iterator[tuple[Task, Result]]:
        folder = os.path.dirname(tasks[0].marker_path)
        failure_path = f"{folder}/{_FAILURE}"
        storage.remove([failure_path])
        # Tasks share most of their arguments. As elements they would swell the job's graph to
        # gigabytes, so they travel once, through the scratch folder.
        tasks_file = scratch.write(f"{folder}/tasks-{uuid.uuid4().hex}", pickle.dumps(list(tasks)))
        try:
            with beam.Pipeline(options=PipelineOptions(self._flags)) as pipeline:
                indices = pipeline | beam.Create(range(len(tasks)))
                _ = indices | beam.Map(_run_task, tasks_file, tensorflow)
        except Exception as error:
            raise _pipeline_error(failure_path, error) from error
        for task, result in zip(tasks, storage.parallel_map(Task.saved_result, tasks), strict=True):
            if result is None:
                raise DataError(
                    f"Beam reported success, but {task.marker_path} was not written. Workers on "
                    "other machines need --out in a bucket, or on a disk that all of them share."
                )
            yield task, result

    def close(self) -> None:
        """Nothing outlives a pipeline."""
