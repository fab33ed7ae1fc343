"""Dask beside the local runner on the same cores, and a launcher's memory with very many tasks."""

import contextlib
import functools
import json
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

from benchmarks import harness
from tests.support import crawls

LARGER = 10
WORKERS = 2
UNITS = (1000, 3000)
TASKS = 100_000
_PRIVATE = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
_LAUNCHER = "from benchmarks import cluster; cluster.{}(*{!r})"
_STATUS = Path("/proc/self/status")


@contextlib.contextmanager
def _scheduler(folder: Path) -> Iterator[str]:
    """Its address. The harness counts neither its CPU nor its memory, nor those of its workers."""
    import distributed
    import psutil

    file = folder / "scheduler.json"
    common = [*_PRIVATE, "--scheduler-file", file]
    commands = [["distributed.cli.dask_scheduler", "--port", 0, *common]]
    commands += [["distributed.cli.dask_worker", "--nthreads", 1, "--no-nanny", *common]] * WORKERS
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    started = [psutil.Popen([sys.executable, "-m", *map(str, one)], **quiet) for one in commands]
    try:
        with distributed.Client(scheduler_file=str(file)) as client:
            client.wait_for_workers(WORKERS)
        yield json.loads(file.read_text())["address"]
    finally:
        for process in started:
            process.kill()


def _print_peak() -> None:
    (line,) = (line for line in _STATUS.read_text().splitlines() if line.startswith("VmHWM"))
    print(int(line.split()[1]) * 1024)


def build_crawl(crawl: str, address: str) -> None:
    """In the launcher's process. Each small file is a unit, as each large one of a crawl is."""
    import prep
    from prep.sources import units

    units.MIN_UNIT_BYTES = units.MAX_UNIT_BYTES = 1
    options = {"format": "documents", "dedup": "near", "quality": "fineweb", "shard_size": "1kB"}
    prep.build(prep.Config(inputs=crawl, out=f"{crawl}-out", scheduler=address, **options))
    _print_peak()


def run_empty_tasks(folder: str) -> None:
    """In the launcher's process, which holds the scheduler too, as it does with `cluster`."""
    import distributed

    from prep.runners import resources
    from prep.runners.dask import DaskRunner, RunningCluster
    from prep.runners.task import Task

    options = {"n_workers": WORKERS, "threads_per_worker": 1, "host": "127.0.0.1"}
    budget = functools.partial(resources.budget, tokenizer_bytes=0, trains=False, tensorflow=False)
    with (
        distributed.LocalCluster(dashboard_address="127.0.0.1:0", **options) as cluster,
        DaskRunner(RunningCluster(cluster.scheduler_address), budget, dict) as runner,
    ):
        tasks = [Task(f"{folder}/{number % 100}", dict, ()) for number in range(TASKS)]
        assert sum(1 for _ in runner.run(tasks)) == TASKS
    _print_peak()


def _launcher_peak(function: str, *arguments: object) -> float:
    code = _LAUNCHER.format(function, list(map(str, arguments)))
    cost, printed = harness.run([sys.executable, "-c", code])
    peak = int(printed.split()[-1]) / 1e6
    print(f"{function}: {cost.wall:.0f} s, and {peak:.0f} MB in the launcher", flush=True)
    return peak


def speed(english: Path, model: str, rounds: int, folder: Path) -> None:
    larger = harness.repeated(english, folder / "larger", LARGER)
    with _scheduler(folder) as address:
        rivals = {
            "dask": functools.partial(harness.build, larger, model, "--scheduler", address),
            "local": functools.partial(harness.build, larger, model, "--workers", WORKERS),
        }
        harness.ratio(harness.compare(rivals, rounds), "wall", *rivals)


def units(english: Path, model: str, rounds: int, folder: Path) -> None:
    lines = (line for path in sorted(english.iterdir()) for line in path.read_text().splitlines())
    paragraphs, peaks = (line for line in lines if len(line) > 300), []
    with _scheduler(folder) as address:
        for count in UNITS:
            (crawl := folder / f"crawl{count}").mkdir()
            for number in range(count):
                pages = (f"<p>{next(paragraphs)}<p>{next(paragraphs)}" for _ in range(4))
                (crawl / f"{number}.warc").write_bytes(b"".join(map(crawls.record, pages)))
            peaks.append(_launcher_peak("build_crawl", crawl, address))
    print(f"Each unit adds {1e3 * (peaks[1] - peaks[0]) / (UNITS[1] - UNITS[0]):.1f} kB.")


def tasks(english: Path, model: str, rounds: int, folder: Path) -> None:
    _launcher_peak("run_empty_tasks", folder)


JOBS = {job.__name__: job for job in (speed, units, tasks)}


def main() -> None:
    parser = harness.parser(__doc__)
    parser.add_argument("--job", choices=JOBS, action="append", help="Default: all")
    arguments = parser.parse_args()
    for job in arguments.job or JOBS:
        with harness.scratch() as folder:
            JOBS[job](arguments.corpus / "english", arguments.tokenizer, arguments.rounds, folder)


if __name__ == "__main__":
    main()
