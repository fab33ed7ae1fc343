"""The option `cluster`: the jobs to ask a batch system for."""

import dataclasses
import re
import shlex
from collections.abc import Callable, Mapping
from typing import Any

from prep.errors import UsageError
from prep.options import values
from prep.options.declaration import normal_name, option_name, validate

SLURM, SGE = "slurm", "sge"
# A build finds its jobs by their name, and counts on one worker for each submission, at once.
_RESERVED_DIRECTIVES = {
    SLURM: re.compile(r"(?<!\S)(-[JaW]|--(job-name|array|wait)(?![\w-]))"),
    SGE: re.compile(r"(?<!\S)(-N|-t|-sync y(es)?)(?!\S)"),
}


def _word(value: Any) -> str:
    """Parses a value for a directive of the job script, where nothing can be quoted."""
    if not re.fullmatch(r"\w[\w.,:@=+*/-]*", str(value), re.ASCII):
        raise ValueError("one word of letters, digits and .,:@=+*/-_")
    return str(value)


def _line(value: Any) -> str:
    if not isinstance(value, str) or not value.isprintable():
        raise ValueError("one line of text")
    return value


def _local_path(value: Any) -> str:
    if "://" in (path := values.path(value)):
        raise ValueError("a path on a disk that all nodes share")
    return path


def _setting(default: Any, parse: Callable[[Any], Any], only_for: str | None = None) -> Any:
    return dataclasses.field(default=default, metadata={"parse": parse, "only_for": only_for})


@dataclasses.dataclass(frozen=True)
class ClusterSettings:
    """The settings of the option `cluster`, which the manual describes.

    Those from `queue` on mean what they do in dask-jobqueue.
    """

    kind: str = _setting(None, values.one_of(SLURM, SGE))
    cores: int = _setting(None, values.integer(1, 4096))
    memory: int = _setting(None, values.size)
    jobs: int = _setting(1, values.integer(1, 10_000))
    host: str | None = _setting(None, _word)
    port: int = _setting(0, values.integer(0, 65_535))
    parallel_environment: str | None = _setting(None, _word, SGE)
    queue: str | None = _setting(None, _word)
    walltime: str | None = _setting(None, _word)
    account: str | None = _setting(None, _word)
    project: str | None = _setting(None, _word, SGE)
    resource_spec: str | None = _setting(None, _word, SGE)
    job_cpu: int | None = _setting(None, values.integer(1, 4096), SLURM)
    job_mem: str | None = _setting(None, _word, SLURM)
    job_extra_directives: tuple[str, ...] = _setting((), values.several(_line))
    job_directives_skip: tuple[str, ...] = _setting((), values.several(_line))
    job_script_prologue: tuple[str, ...] = _setting((), values.several(values.text))
    interface: str | None = _setting(None, _word)
    death_timeout: int = _setting(60, values.integer(1, 86_400))
    python: str | None = _setting(None, _local_path)
    local_directory: str | None = _setting(None, _local_path)
    log_directory: str | None = _setting(None, _local_path)
    shared_temp_directory: str | None = _setting(None, _local_path)

    def __post_init__(self) -> None:
        for name in ("kind", "cores", "memory"):
            if getattr(self, name) is None:
                raise UsageError(
                    f"it needs `{name}`, as in {{kind: slurm, cores: 32, memory: 64GB}}."
                )
        for field in dataclasses.fields(self):
            if getattr(self, field.name) is not None:
                validate(self, field.name, field.metadata["parse"])
                if field.metadata["only_for"] not in (None, self.kind):
                    raise UsageError(
                        f"{field.name} is only for {field.metadata['only_for']}. Drop it."
                    )
        for directive in self.job_extra_directives:
            _check_directive(directive, self.kind)
        has_slots = any(line.startswith("-pe ") for line in self.job_extra_directives)
        if self.kind == SGE and self.cores > 1 and not (self.parallel_environment or has_slots):
            raise UsageError(
                "Grid Engine gives several cores only in a `parallel_environment`, such as smp. "
                "`qconf -spl` lists them."
            )


def _check_directive(directive: str, kind: str) -> None:
    try:
        words = shlex.split(directive, comments=True)
    except ValueError:
        raise UsageError(f"job_extra_directives: close the quote in {directive}.") from None
    if reserved := _RESERVED_DIRECTIVES[kind].search(" ".join(words)):
        raise UsageError(
            f"job_extra_directives: drop {reserved[0]}. The build names its jobs, submits as many "
            "as `jobs` says, and waits for them itself."
        )


def as_mapping(value: Any) -> Mapping[str, Any]:
    """Returns the unparsed settings, given a mapping or a flag's YAML text."""
    import yaml

    try:
        settings = yaml.load(value, yaml.BaseLoader) if isinstance(value, str) else value
    except yaml.YAMLError:
        settings = None
    if not isinstance(settings, Mapping):
        raise ValueError("settings such as {kind: slurm, jobs: 20, cores: 32, memory: 64GB}")
    yaml_node = yaml.compose(value, yaml.BaseLoader) if isinstance(value, str) else None
    if len(set(map(normal_name, settings))) < len(yaml_node.value if yaml_node else settings):
        raise ValueError("settings of which none is given twice")
    return settings


def parse(value: Any) -> ClusterSettings:
    """Parses the option `cluster`."""
    if isinstance(value, ClusterSettings):
        return value
    names = [field.name for field in dataclasses.fields(ClusterSettings)]
    items = as_mapping(value).items()
    try:
        return ClusterSettings(
            **{option_name(key, names): setting for key, setting in items if setting is not None}
        )
    except UsageError as error:
        raise UsageError(f"cluster: {error}") from None
