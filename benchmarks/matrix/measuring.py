"""Measures a row on a corpus, and puts its cost in terms of SentencePiece's."""

import os
import sys
import time
from typing import NamedTuple

from benchmarks import harness
from benchmarks.corpora import ENGLISH, SCRIPTS, SCRIPTS_SHORT
from benchmarks.inputs import START_UP, Inputs, warm
from benchmarks.matrix import interfaces
from benchmarks.matrix.interfaces import Job, Timing
from benchmarks.matrix.rows import Row

_SP_LASTS_SECONDS = 60  # A machine's speed drifts, so SentencePiece is timed again this often.


class Case(NamedTuple):
    """A row on a corpus, at some times its size."""

    row: Row
    corpus: str
    scale: int

    def __str__(self) -> str:
        return f"{self.row.name}, on {self.corpus} x{self.scale}"


class Figures(NamedTuple):
    """What a case cost.

    Attributes:
      megabytes: The size of the text.
      cpu_per_megabyte: CPU seconds past start-up.
      sp: The same, as a multiple of SentencePiece's on the English corpus.
      start_up: CPU seconds.
      wall: Seconds, with start-up.
      peak: Resident bytes, summed over all processes.
      tokens_per_second: For a loader, the tokens that it gives in a CPU-second.
    """

    megabytes: float
    cpu_per_megabyte: float
    sp: float
    start_up: float
    wall: float
    peak: float
    tokens_per_second: float | None


def job_for(case: Case, inputs: Inputs, tokenizer: str) -> Job:
    """Returns a case as a job, and makes the files that it needs."""
    row = case.row
    options = {
        name: str(value(inputs)) if callable(value) else value
        for name, value in {"tokenizer": tokenizer, **row.options}.items()
        if value is not None
    }
    if case.corpus in (SCRIPTS, SCRIPTS_SHORT) and "tokenizer" in options:
        options["max_unknown"] = 1  # An English vocabulary would be refused.
    files = inputs.files(case.corpus, case.scale, row.input_format)
    return Job(files, options, {**os.environ, **row.environment})


class Meter:
    """Measures cases.

    Attributes:
      sp_seconds: Each time that SentencePiece took on the English corpus, in CPU seconds.
    """

    def __init__(self, inputs: Inputs, tokenizer: str) -> None:
        self.sp_seconds: list[float] = []
        self._inputs = inputs
        self._tokenizer = tokenizer
        self._sp_expires = 0.0
        self._started_row: Row | None = None
        self._start_up = 0.0

    def measure(self, case: Case) -> Figures:
        job = job_for(case, self._inputs, self._tokenizer)
        megabytes = self._inputs.megabytes(case.corpus, case.scale)
        warm(job.files)
        sp_per_megabyte = self._recent_sp() / self._inputs.megabytes(ENGLISH, 1)
        timing = self._time(case.row, job)
        cpu_per_megabyte = timing.work / megabytes
        return Figures(
            megabytes,
            cpu_per_megabyte,
            cpu_per_megabyte / sp_per_megabyte,
            timing.start_up,
            timing.cost.wall,
            timing.cost.peak,
            timing.tokens_per_second,
        )

    def start_round(self) -> None:
        self._sp_expires = 0.0
        self._started_row = None

    def _time(self, row: Row, job: Job) -> Timing:
        if row.interface in interfaces.LOADERS:
            return interfaces.time_loader(row.interface, job)
        if row is not self._started_row:
            starter = row._replace(options={}) if row.refuses_one_document else row
            tiny = job_for(Case(starter, START_UP, 1), self._inputs, self._tokenizer)
            # The first run may have to fetch a tokenizer, or read a library from the disk.
            self._start_up = min(interfaces.run_command(row.interface, tiny).cpu for _ in range(2))
            self._started_row = row
        cost = interfaces.run_command(row.interface, job)
        return Timing(cost, self._start_up, cost.cpu - self._start_up)

    def _recent_sp(self) -> float:
        if time.monotonic() >= self._sp_expires:
            english = self._inputs.files(ENGLISH, 1, "text")
            command = [sys.executable, harness.PEERS, "floor", english, self._tokenizer]
            self.sp_seconds.append(harness.inner(command).cpu)
            self._sp_expires = time.monotonic() + _SP_LASTS_SECONDS
        return self.sp_seconds[-1]
