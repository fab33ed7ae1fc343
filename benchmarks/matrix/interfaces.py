"""Runs a job through each of the product's interfaces, in a process of its own."""

import json
import sys
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from benchmarks import harness
from benchmarks.harness import PREP, Cost
from prep import Manifest

_TFDS = Path(PREP).with_name("tfds")
_USER_CODE = [sys.executable, "-m", "benchmarks.matrix.user_code"]


class Job(NamedTuple):
    """A row on one input.

    Attributes:
      files: The folder to read.
      options: Those of `prep build`.
      environment: All its variables.
    """

    files: Path
    options: Mapping[str, Any]
    environment: Mapping[str, str] | None = None

    @property
    def flags(self) -> list[str]:
        return [
            f"--{name}" if value is True else f"--{name}={value}"
            for name, value in self.options.items()
        ]


class Timing(NamedTuple):
    """What a job cost.

    Attributes:
      cost: That of the whole process.
      start_up: Its CPU seconds before the work began.
      work: The CPU seconds past start-up that one pass over the input takes.
      tokens_per_second: For a loader, the tokens that it gives in a CPU-second.
    """

    cost: Cost
    start_up: float
    work: float
    tokens_per_second: float | None = None


def _prep_build(job: Job, out: Path) -> list[object]:
    return [PREP, "build", job.files, *job.flags, "--out", out]


def _python_build(job: Job, out: Path) -> list[object]:
    options = {**job.options, "inputs": str(job.files), "out": str(out)}
    return [*_USER_CODE, "build", json.dumps(options)]


def _tfds_build(job: Job, out: Path) -> list[object]:
    config = json.dumps({**job.options, "name": "matrix", "inputs": [str(job.files)]})
    command = [_TFDS, "build", "local_text", "--imports", "tfds_builders"]
    return [*command, "--data_dir", out, "--config", config]


def _prep_stats(job: Job, out: Path) -> list[object]:
    return [PREP, "stats", job.files, "--tokenizer", job.options["tokenizer"], "--max_documents", 0]


Command = Callable[[Job, Path], list[object]]  # The path is the dataset's folder.

# These go through their input once.
COMMANDS: dict[str, Command] = {
    "prep build": _prep_build,
    "prep.build": _python_build,
    "tfds build": _tfds_build,
    "prep stats": _prep_stats,
}
# These read for a fixed time. Each gives a program of `user_code`, and what it is to read.
LOADERS: dict[str, Command] = {
    "prep.load": lambda job, out: ["load", out],
    "prep.load of files": lambda job, out: ["load", job.files, job.options["tokenizer"]],
    "prep.data_source": lambda job, out: ["data_source", out],
}


def run_command(interface: str, job: Job) -> Cost:
    with harness.scratch() as out:
        return harness.run(COMMANDS[interface](job, out), env=job.environment)[0]


def time_loader(interface: str, job: Job) -> Timing:
    """Builds the job's dataset, which is not timed, and then reads it."""
    with harness.scratch() as out:
        harness.run(_prep_build(job, out))
        manifest = Manifest.read(out)
        program, *arguments = LOADERS[interface](job, out)
        command = [*_USER_CODE, program, manifest.tokenizer["ids"]["pad"], *arguments]
        cost, printed = harness.run(command, env=job.environment)
    tokens, seconds = map(float, printed.split()[-2:])
    rate = tokens / seconds
    return Timing(cost, cost.cpu - seconds, manifest.counts.tokens_read / rate, rate)
