"""Finds the cores and the memory that a job is allowed, and how many workers fit in them."""

import contextlib
import dataclasses
import math
import os
import resource
from collections.abc import Iterator
from pathlib import Path

import psutil

from prep.errors import UsageError

_MIB = 1 << 20
# Resident sizes, with a margin over the peaks that `benchmarks/` measures.
_MAIN_BYTES = 200 * _MIB
_WORKER_BYTES = 200 * _MIB
_TENSORFLOW_BYTES = 850 * _MIB
_BEAM_BYTES = 250 * _MIB
_TRAINER_BYTES = 600 * _MIB
# For each byte of a tokenizer's file. The main process opens it, but encodes nothing.
_WORKER_BYTES_PER_TOKENIZER_BYTE = 40
_MAIN_BYTES_PER_TOKENIZER_BYTE = 20

_TENSORFLOW_ADDRESS_SPACE = 2500 * _MIB
_ADVICE_STEP_MIB = 16  # Advice is rounded up, and one step added: the next run may start larger.
_SCHEDULER_SLOTS = ("NSLOTS", "SLURM_CPUS_PER_TASK", "PBS_NP", "LSB_DJOB_NUMPROC")
_CGROUP_V2 = ""  # Its one hierarchy has no controller's name.


@dataclasses.dataclass(frozen=True)
class Limits:
    """The options `workers` and `memory`. None means all that the job is allowed."""

    workers: int | None = None
    memory: int | None = None


@dataclasses.dataclass(frozen=True)
class WorkerLimits:
    """The limits that a pool of workers keeps to.

    Attributes:
      workers: The number of processes that fit.
      memory_limit: The user's own limit, which is watched while the job runs.
    """

    workers: int
    memory_limit: int | None


def _cgroup_files(controller: str, name: str, root: Path) -> Iterator[Path]:
    """Yields the files called `name` of our cgroup and its ancestors, whose limits also apply."""
    memberships = root / "proc/self/cgroup"
    if not memberships.exists():
        return
    for line in memberships.read_text().splitlines():
        _, controllers, path = line.split(":", 2)
        if controller not in controllers.split(","):
            continue
        group = Path(path.lstrip("/"))
        for folder in (group, *group.parents):
            file = root / "sys/fs/cgroup" / controller / folder / name
            if os.access(file, os.R_OK):
                yield file


def _address_space() -> float:
    limit, _ = resource.getrlimit(resource.RLIMIT_AS)
    return math.inf if limit == resource.RLIM_INFINITY else limit


def allowed_memory(root: Path = Path("/")) -> int:
    """Returns the least of the machine's memory, the cgroups' limits and `ulimit -v`, in bytes.

    `ulimit -v` binds each process, but Grid Engine also holds the whole job to it.
    """
    limits = [psutil.virtual_memory().total, _address_space()]
    for file in (
        *_cgroup_files(_CGROUP_V2, "memory.max", root),
        *_cgroup_files(_CGROUP_V2, "memory.high", root),
        *_cgroup_files("memory", "memory.limit_in_bytes", root),
    ):
        text = file.read_text().strip()
        if text.isdigit():
            limits.append(int(text))
    return int(min(limits))


def _cpu_quotas(root: Path) -> Iterator[tuple[str, str]]:
    """Yields (quota, period) for each cgroup. A quota of 'max' or '-1' means no limit."""
    for file in _cgroup_files(_CGROUP_V2, "cpu.max", root):
        quota, period = file.read_text().split()
        yield quota, period
    for file in _cgroup_files("cpu", "cpu.cfs_quota_us", root):
        yield file.read_text().strip(), file.with_name("cpu.cfs_period_us").read_text()


def allowed_cores(root: Path = Path("/")) -> int:
    """Returns the least of the CPU affinity, a batch system's slots and the cgroups' quotas."""
    limits = [os.cpu_count() or 1]
    if hasattr(os, "sched_getaffinity"):
        limits = [len(os.sched_getaffinity(0))]
    for name in _SCHEDULER_SLOTS:
        if os.environ.get(name, "").isdigit():
            limits.append(int(os.environ[name]))
    for quota, period in _cpu_quotas(root):
        if quota.isdigit():
            limits.append(math.ceil(int(quota) / int(period)))
    return max(1, min(limits))


def fit_workers(
    limits: Limits, tokenizer_bytes: int, *, trains: bool, tensorflow: bool, held_bytes: int = 0
) -> WorkerLimits:
    """Lowers the number of worker processes until they fit in memory.

    Args:
      limits: What the user asked for.
      tokenizer_bytes: The size of the files of all tokenizers that a worker opens.
      trains: Whether a vocabulary is trained.
      tensorflow: Whether the workers load TensorFlow.
      held_bytes: Any further memory that each worker may need.

    Raises:
      UsageError: Not even one process of each kind fits. It says how much would do.
    """
    allowed = allowed_memory()
    memory = min(limits.memory or allowed, allowed)
    main = _MAIN_BYTES + _MAIN_BYTES_PER_TOKENIZER_BYTE * tokenizer_bytes
    main = max(main, psutil.Process().memory_info().rss)
    worker = _TENSORFLOW_BYTES if tensorflow else _WORKER_BYTES
    worker += _WORKER_BYTES_PER_TOKENIZER_BYTE * tokenizer_bytes + held_bytes

    largest_process = max(worker, _TRAINER_BYTES) if trains else worker
    if memory < main + largest_process:
        source = "--memory allows" if memory == limits.memory else "This job is allowed"
        steps = math.ceil((main + largest_process) / _MIB / _ADVICE_STEP_MIB) + 1
        raise UsageError(
            f"{source} {memory // _MIB} MiB, which is too little. "
            f"The least that would do is {steps * _ADVICE_STEP_MIB}MiB."
        )
    if tensorflow and _address_space() < _TENSORFLOW_ADDRESS_SPACE:
        raise UsageError(
            "The limit on address space is too little for TensorFlow to load. The least that "
            f"would do is ulimit -v {_TENSORFLOW_ADDRESS_SPACE // 1024}."
        )

    return WorkerLimits(
        min(limits.workers or allowed_cores(), (memory - main) // worker), limits.memory
    )


def beam_workers(limits: Limits, tensorflow: bool) -> int:
    """Returns how many Beam workers fit on this machine. With `tensorflow`, each loads that."""
    if limits.workers:
        return limits.workers
    process = _WORKER_BYTES + (_TENSORFLOW_BYTES if tensorflow else _BEAM_BYTES)
    processes = (limits.memory or allowed_memory()) // process
    return max(1, min(allowed_cores(), processes - 1))


def resident_bytes() -> int:
    """Returns the resident memory of this process and all its descendants."""
    total = 0
    for process in (psutil.Process(), *psutil.Process().children(recursive=True)):
        with contextlib.suppress(psutil.Error):  # It has just ended.
            total += process.memory_info().rss
    return total
