"""What the job is really allowed, and how many processes fit in that."""

import dataclasses
import math
import os
import resource
from collections.abc import Iterator
from pathlib import Path

import psutil

from prep.config import Config
from prep.errors import UsageError

_MIB = 1 << 20
# Resident sizes, with a margin over the peaks that `benchmarks/` measures.
_MAIN = 200 * _MIB
_WORKER = 200 * _MIB
_WORKER_PER_TOKENIZER_BYTE = 40
_TENSORFLOW = 850 * _MIB
_TRAINER = 900 * _MIB
_TENSORFLOW_ADDRESS_SPACE = 2500 * _MIB
_CORES_PER_TENSORFLOW = 4
_SLOTS = ("NSLOTS", "SLURM_CPUS_PER_TASK", "PBS_NP", "LSB_DJOB_NUMPROC")


@dataclasses.dataclass(frozen=True)
class Budget:
    workers: int
    tensorflow_processes: int
    tensorflow_threads: int  # In each process.
    overlap: bool  # Whether TensorFlow is needed, and may load while the workers run.
    promised: int | None  # The user's own limit, which is watched while the job runs.


def _cgroup_files(controller: str, name: str, root: Path) -> Iterator[Path]:
    """A limit on any cgroup above ours binds us too. The controller is '' for cgroup v2."""
    listing = root / "proc/self/cgroup"
    for line in listing.read_text().splitlines() if listing.exists() else []:
        _, controllers, path = line.split(":", 2)
        if controller in controllers.split(","):
            own = Path(path.lstrip("/"))
            files = (root / "sys/fs/cgroup" / controller / p / name for p in (own, *own.parents))
            yield from (file for file in files if os.access(file, os.R_OK))


def _address_space() -> float:
    limit = resource.getrlimit(resource.RLIMIT_AS)[0]
    return math.inf if limit == resource.RLIM_INFINITY else limit


def allowed_memory(root: Path = Path("/")) -> int:
    """`ulimit -v` binds each process, but Grid Engine also holds the whole job to it."""
    files = [
        *_cgroup_files("", "memory.max", root),
        *_cgroup_files("", "memory.high", root),
        *_cgroup_files("memory", "memory.limit_in_bytes", root),
    ]
    limits = [int(text) for file in files if (text := file.read_text().strip()).isdigit()]
    return int(min(psutil.virtual_memory().total, _address_space(), *limits))


def allowed_cores(root: Path = Path("/")) -> int:
    pinned = hasattr(os, "sched_getaffinity")
    limits = [len(os.sched_getaffinity(0)) if pinned else os.cpu_count() or 1]
    limits += [int(os.environ[name]) for name in _SLOTS if os.environ.get(name, "").isdigit()]
    quotas = [file.read_text().split() for file in _cgroup_files("", "cpu.max", root)]
    quotas += [
        [file.read_text().strip(), file.with_name("cpu.cfs_period_us").read_text()]
        for file in _cgroup_files("cpu", "cpu.cfs_quota_us", root)
    ]
    limits += [math.ceil(int(quota) / int(period)) for quota, period in quotas if quota.isdigit()]
    return max(1, min(limits))


def budget(config: Config, tokenizer_bytes: int, *, trains: bool, tensorflow: bool) -> Budget:
    """Lowers the number of processes until they fit, or refuses."""
    promised = None if config.memory is None else int(config.memory)
    allowed = allowed_memory()
    limit = min(promised or allowed, allowed)
    tokenizer = _WORKER_PER_TOKENIZER_BYTE * tokenizer_bytes
    main = max(_MAIN + tokenizer // 2, psutil.Process().memory_info().rss)
    worker = _WORKER + tokenizer
    least = main + max(worker, _TRAINER * trains, _TENSORFLOW * tensorflow)
    if limit < least:
        source = "--memory allows" if limit == promised else "This job is allowed"
        raise UsageError(
            f"{source} {limit // _MIB} MiB, which is too little. "
            f"The least that would do is {-(-least // (16 * _MIB)) * 16 + 16}MiB."
        )
    if tensorflow and _address_space() < _TENSORFLOW_ADDRESS_SPACE:
        raise UsageError(
            "The limit on address space is too little for TensorFlow to load. The least that "
            f"would do is ulimit -v {_TENSORFLOW_ADDRESS_SPACE // 1024}."
        )
    cores, room = config.workers or allowed_cores(), limit - main
    workers = min(cores, room // worker)
    processes = max(1, min(-(-cores // _CORES_PER_TENSORFLOW), room // _TENSORFLOW))
    threads = min(-(-cores // processes), _CORES_PER_TENSORFLOW)
    overlap = tensorflow and workers * worker + processes * _TENSORFLOW <= room
    return Budget(workers, processes, threads, overlap, promised)


def beam_workers(config: Config) -> int:
    """For Beam on this machine, where every worker loads TensorFlow."""
    fitting = int(config.memory or allowed_memory()) // (_TENSORFLOW + _WORKER) - 1
    return config.workers or max(1, min(allowed_cores(), fitting))


def resident_bytes() -> int:
    """Of this process and all below it."""
    total = 0
    for process in (psutil.Process(), *psutil.Process().children(recursive=True)):
        try:
            total += process.memory_info().rss
        except psutil.Error:  # It has just ended.
            continue
    return total
