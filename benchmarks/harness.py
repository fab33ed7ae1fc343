"""Measures whole commands. Rivals take turns, so that a noisy machine slows them alike."""

import argparse
import contextlib
import ctypes
import os
import resource
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import psutil

from prep import display

PREP = str(Path(sys.executable).with_name("prep"))
PEERS = str(Path(__file__).with_name("peers.py"))

_PR_SET_CHILD_SUBREAPER = 36
_SECONDS_TO_END = 0.5


class Cost(NamedTuple):
    wall: float
    cpu: float
    peak: float  # Resident bytes, summed over all processes, sampled 10 times a second.


Rounds = dict[str, list[Cost]]


class CommandFailed(SystemExit):
    """A measured command failed. Unless it is caught, the benchmark ends with its message."""


def parser(description: str | None, rounds: int = 5) -> argparse.ArgumentParser:
    made = argparse.ArgumentParser(description=description)
    made.add_argument("corpus", type=Path, help="The folder that make_corpus filled")
    made.add_argument("--tokenizer", required=True, help="Such as BigBird's gpt2.model")
    made.add_argument("--rounds", type=int, default=rounds)
    return made


@contextlib.contextmanager
def scratch() -> Iterator[Path]:
    with tempfile.TemporaryDirectory(prefix="benchmark-") as folder:
        yield Path(folder)


def _resident(process: psutil.Process) -> int:
    total = 0
    with contextlib.suppress(psutil.Error):
        for one in (process, *process.children(recursive=True)):
            total += one.memory_info().rss
    return total


def run(command: Sequence[object], **options: Any) -> tuple[Cost, str]:
    """The cost, and what the command printed."""
    if sys.platform == "linux":  # So that the time of a worker's own helper counts too.
        ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1)
    with tempfile.TemporaryFile("w+") as out, tempfile.TemporaryFile("w+") as errors:
        before, start, peak = resource.getrusage(resource.RUSAGE_CHILDREN), time.monotonic(), 0
        process = subprocess.Popen(list(map(str, command)), stdout=out, stderr=errors, **options)
        watched = psutil.Process(process.pid)
        while process.poll() is None:
            peak = max(peak, _resident(watched))
            with contextlib.suppress(subprocess.TimeoutExpired):
                process.wait(0.1)
        wall = time.monotonic() - start
        psutil.wait_procs(psutil.Process().children(), _SECONDS_TO_END)
        after = resource.getrusage(resource.RUSAGE_CHILDREN)
        out.seek(0)
        errors.seek(0)
        if process.returncode:
            raise CommandFailed(f"{command} failed:\n{errors.read()[-3000:]}")
        return Cost(wall, sum(after[:2]) - sum(before[:2]), peak), out.read()


def inner(command: Sequence[object], **options: Any) -> Cost:
    """For a command that times its own work, and prints 'WALL CPU' last."""
    cost, printed = run(command, **options)
    wall, cpu = map(float, printed.split()[-2:])
    return Cost(wall, cpu, cost.peak)


def build(source: object, tokenizer: str | None, *flags: object, **options: Any) -> Cost:
    given = ["--tokenizer", tokenizer] if tokenizer else []
    with scratch() as out:
        given += [] if "--out" in flags else ["--out", str(out)]
        return run([PREP, "build", source, *given, *flags], **options)[0]


def repeated(source: Path, folder: Path, times: int) -> Path:
    """A corpus several times the size. Repeats help the encoder a little: it keeps words."""
    folder.mkdir()
    for number in range(times):
        for file in source.iterdir():
            shutil.copyfile(file, folder / f"{number}_{file.name}")
    os.sync()
    return folder


def compare(rivals: Mapping[str, Callable[[], Cost]], rounds: int) -> Rounds:
    costs: Rounds = {name: [] for name in rivals}
    for number in range(rounds):
        for name in reversed(costs) if number % 2 else costs:  # No rival always goes first.
            costs[name].append(rivals[name]())
    rows = [[f"Median of {rounds}", "Wall s", "Range", "CPU s", "Peak MB"]]
    for name, own in costs.items():
        wall, cpu, peak = map(statistics.median, zip(*own, strict=True))
        spread = f"{min(own).wall:.1f}-{max(own).wall:.1f}"
        rows.append([name, f"{wall:.1f}", spread, f"{cpu:.1f}", f"{peak / 1e6:.0f}"])
    print(display.table(rows), end="\n\n", flush=True)
    return costs


def ratio(costs: Rounds, figure: str, over: str, under: str) -> None:
    """Prints the median of the rounds' own ratios, and their range."""
    pairs = zip(costs[over], costs[under], strict=True)
    ratios = sorted(getattr(a, figure) / getattr(b, figure) for a, b in pairs)
    told = f"{statistics.median(ratios):.2f} ({ratios[0]:.2f}-{ratios[-1]:.2f})"
    print(f"{figure}: {over} / {under} = {told}", flush=True)
