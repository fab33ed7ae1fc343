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
from prep.runners.task import Receipt, Task


def _failure_path(task: Task) -> str:
    return f"{os.path.dirname(task.receipt_path)}/failure"


@functools.lru_cache(maxsize=1)
def _tasks(path: str) -> Sequence[Task]:
    return pickle.loads(storage.read(path))


def _perform(index: int, path: str, tensorflow: bool) -> None:
    task = _tasks(path)[index]
    if tensorflow:
        quiet.import_tensorflow()
    try:
        task()
    except PrepError as error:  # Runners bury an exception in their own; keep a clean copy.
        storage.write(_failure_path(task), json.dumps([error.exit_status, str(error)]).encode())
        raise


class BeamRunner:
    def __init__(self, flags: Sequence[str], workers: int) -> None:
        self._flags = list(flags)
        if not PipelineOptions(self._flags).view_as(StandardOptions).runner:
            # Beam's own default would download a runner first.
            self._flags[:0] = [
                "--runner=FnApiRunner",
                "--direct_running_mode=multi_processing",
                f"--direct_num_workers={workers}",
            ]

    def warm_up(self, prepare: Callable[[], object] | None = None) -> None:
        """Beam's workers do not exist until there is a pipeline."""

    def run(self, tasks: Sequence[Task], tensorflow: bool) -> Iterator[tuple[Task, Receipt]]:
        failure = _failure_path(tasks[0])
        storage.remove([failure])
        # Tasks share most of their arguments. As elements they would swell the job's graph to
        # gigabytes, so they travel once, through the scratch folder.
        path = f"{os.path.dirname(failure)}/tasks-{uuid.uuid4().hex}"
        storage.write(path, pickle.dumps(list(tasks)))
        try:
            with beam.Pipeline(options=PipelineOptions(self._flags)) as pipeline:
                _ = pipeline | beam.Create(range(len(tasks))) | beam.Map(_perform, path, tensorflow)
        except Exception as error:
            if storage.stat(failure):
                status, message = json.loads(storage.read(failure))
                raise (UsageError if status == 2 else DataError)(message) from None
            cause = str(error).strip().rpartition("\n")[2]
            raise DataError(
                f"The Beam pipeline failed: {cause}. Check --beam_options and the workers' logs, "
                "then run the same command again to resume."
            ) from error
        try:
            yield from zip(tasks, storage.each(Task.saved_receipt, tasks), strict=True)
        except FileNotFoundError as error:
            raise DataError(
                f"Beam reported success, but {error.filename or error} was not written. Workers on "
                "other machines need --out in a bucket, or on a disk that all of them share."
            ) from None

    def close(self) -> None:
        """Nothing outlives a pipeline."""
