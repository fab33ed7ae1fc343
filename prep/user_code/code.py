"""`UserCode`: what tasks carry in place of the user's function, and how a worker loads it."""

import contextlib
import dataclasses
import hashlib
import os
import pickle
import uuid
import weakref
from collections.abc import Iterator
from typing import Any, NamedTuple, Self

from prep.errors import DataError, PrepError, UsageError
from prep.user_code import modules, processes, specs
from prep.user_code.watch import Watch

_VERSION_CHARACTERS = 32
_MAX_LOADED = 64  # A cluster's worker may outlive many builds.


class _Imported(NamedTuple):
    """Code that each worker imports.

    Attributes:
      folder: Where its module is looked for first.
      files: The user's modules, and the files that they read on import.
      digest: A digest of those files.
    """

    folder: str
    files: tuple[str, ...]
    digest: str


class _Pickled(NamedTuple):
    """A pickle of a value and of the modules that it imports late, as bytes or as a path."""

    sha256: str
    data: bytes | None
    path: str = ""


class _InProcess(NamedTuple):
    """A value that never leaves this process. Work done with it is never reused."""

    value: Any


class _Token:
    """Tells one `resolve` from another, so that no build sees an earlier one's state."""

    def __init__(self) -> None:
        self.id = uuid.uuid4().hex


class _Loaded(NamedTuple):
    value: Any
    watch: Watch | None


_loaded: dict[str, _Loaded] = {}  # By the id of the token.
# By the id of the process that resolved the code, which a fork does not share, and the token.
_idle_processes: dict[tuple[int, str], list[processes.Process]] = {}


def _not_in_keys() -> Any:
    """Returns a dataclass field that is left out of `repr` and equality, and so out of keys."""
    return dataclasses.field(repr=False, compare=False)


@dataclasses.dataclass(frozen=True)
class UserCode:
    """A function or an object of the user's. Its `repr` and equality go by label and version.

    Attributes:
      label: For the manifest: 'module:name' as it was given, or else its name.
      version: A digest that changes whenever what it does can change.
      option: The option that gave it, for messages.
      has_batch: Whether it has a method `batch`.
      memory_bytes: The memory that it says it adds to a worker.
      libraries: The installed libraries that it uses, such as 'ftfy 6.3.1'.
    """

    label: str
    version: str
    option: str = _not_in_keys()
    has_batch: bool = _not_in_keys()
    memory_bytes: int = _not_in_keys()
    libraries: tuple[str, ...] = _not_in_keys()
    _source: _Imported | _Pickled | _InProcess = _not_in_keys()
    _token: _Token = dataclasses.field(default_factory=_Token, repr=False, compare=False)

    @property
    def name(self) -> str:
        """Its short name, for messages and the funnel: 'rate', 'lambda' or 'Scorer'."""
        return specs.name_of(self.label)

    def saved_in(self, folder: str) -> Self:
        """Writes any pickle to a folder, and returns the same code as a path and a checksum.

        All workers must see the folder or bucket.
        """
        from prep import storage

        if not isinstance(self._source, _Pickled):
            return self
        path = f"{folder}/code-{self._source.sha256}.pickle"
        storage.write(path, self._read_pickle(self._source))
        return dataclasses.replace(self, _source=_Pickled(self._source.sha256, None, path))

    def load(self) -> Any:
        """Returns the function or object. A process loads it once, and so keeps its state."""
        return self._load().value

    @contextlib.contextmanager
    def running(self) -> Iterator[Any]:
        """Yields the loaded function or object. Make every call of it within this block.

        Raises:
          UsageError: It has loaded a module of the user's that its version does not cover.
        """
        value, watch = self._load()
        with watch.calls() if watch else contextlib.nullcontext():
            yield value

    def outside_launcher(
        self, convert: processes.Converter, inputs: Iterator[Any]
    ) -> Iterator[Any]:
        """Returns `convert(inputs)`, run where a crash of this code cannot end the launcher.

        `convert` is a generator function that runs this code and can be pickled.

        A worker runs it itself. The launcher, which must outlive a crash, starts a process for it.

        Raises:
          Crash: That process ended.
        """
        idle = _idle_processes.get((os.getpid(), self._token.id))
        return convert(inputs) if idle is None else processes.stream_through(convert, inputs, idle)

    def check_worker(self) -> None:
        """Raises `UsageError` if this machine has other code or libraries than the launcher."""
        if isinstance(self._source, _Imported):
            if _resolve_name(self.label, self.option, self._source.folder) != self:
                raise UsageError(
                    f"it has other code or libraries for the {self._subject}. Use the same."
                )
            return
        for library in self.libraries:
            name, _, version = library.partition(" ")
            if (installed := modules.installed_version(name)) != version:
                raise UsageError(
                    f"its {name} is {installed or 'missing'}, and the {self._subject} was given "
                    f"with {version}. Install the same."
                )

    @property
    def _subject(self) -> str:
        return f"{self.option} {self.label}"

    def _load(self) -> _Loaded:
        if isinstance(self._source, _InProcess):
            return _Loaded(self._source.value, None)
        if loaded := _loaded.get(self._token.id):
            return loaded
        try:
            if isinstance(self._source, _Imported):
                value, watch = self._import(self._source)
            else:
                value, late_imports = pickle.loads(self._read_pickle(self._source))
                watch = Watch(self._subject, frozenset(), late_imports)
            if isinstance(value, type) and watch:
                with watch.calls():
                    value = value()
        except (PrepError, MemoryError):
            raise
        except (Exception, SystemExit) as error:
            raise UsageError(
                f"{self._subject}: loading it {specs.describe_error(error)}. Correct it."
            ) from error
        if len(_loaded) >= _MAX_LOADED:
            del _loaded[next(iter(_loaded))]
        return _loaded.setdefault(self._token.id, _Loaded(value, watch))

    def _import(self, source: _Imported) -> _Loaded:
        from prep.user_code import survey

        has_same_paths = all(map(os.path.exists, source.files))  # Another machine may not.
        if has_same_paths and modules.digest_of_files(source.files) != source.digest:
            raise DataError(
                f"The code of the {self._subject} changed during the build, or differs on this "
                "worker. Run the command again."
            )
        value = survey.import_afresh(self.label, source.folder, source.files)
        known_files = frozenset(source.files) if has_same_paths else None
        return _Loaded(value, Watch(self._subject, known_files, {}))

    def _read_pickle(self, source: _Pickled) -> bytes:
        from prep import storage

        if source.data is not None:
            return source.data
        with contextlib.suppress(FileNotFoundError):
            data = storage.read(source.path)
            if hashlib.sha256(data).hexdigest() == source.sha256:  # Unpickling runs code.
                return data
        raise DataError(
            f"{source.path}, which holds the {self._subject}, is missing or was changed. Run the "
            "command again."
        )


def label_of(spec: object) -> str:
    """Returns the `label` that a spec has, or will have once it is resolved."""
    if isinstance(spec, UserCode):
        return spec.label
    return str(spec) if isinstance(spec, str) else specs.name_of(spec)


def resolve(spec: object, option: str) -> UserCode:
    """Returns a `UserCode` for the user's code as it is now. Call it once, in the launcher.

    Args:
      spec: A function, an object with `__call__` or `batch`, or a class of such objects that takes
        no arguments; or 'module:name' for any of those, in the working directory or on the path.
      option: The option that gave it, for messages.

    Raises:
      UsageError: It cannot be imported, called or pickled.
    """
    if isinstance(spec, str):
        code = _resolve_name(spec, option, os.getcwd())
    else:
        code = _resolve_value(spec, option)
    _idle_processes[os.getpid(), code._token.id] = []
    weakref.finalize(code._token, _release, code._token.id)
    return code


def keep_in_process(spec: object, option: str) -> UserCode:
    """Returns a `UserCode` that only this process will run. A value is never copied."""
    if isinstance(spec, str):
        return resolve(spec, option)
    name = specs.name_of(spec)
    if reason := specs.why_not_callable(spec):
        raise UsageError(f"{option} {name}: {reason}.")
    value = spec() if isinstance(spec, type) else spec
    return UserCode(name, uuid.uuid4().hex, option, specs.has_batch(spec), 0, (), _InProcess(value))


def _release(token: str) -> None:
    """Frees what the launcher holds of the code, which may be a large model."""
    _loaded.pop(token, None)
    idle = _idle_processes.get((os.getpid(), token), [])
    while idle:
        idle.pop().close()


def _resolve_name(spec: str, option: str, folder: str) -> UserCode:
    from prep.user_code import survey

    if not specs.is_callable_spec(spec):
        raise UsageError(f"{option} must be module:name, such as mine:rate for rate in mine.py.")
    code_survey = survey.survey(spec, folder)
    if code_survey.error:
        raise UsageError(f"{option} {spec}: {code_survey.error}.")
    source = _Imported(folder, code_survey.files, modules.digest_of_files(code_survey.files))
    version = _version(spec, source.digest, *code_survey.libraries)
    return UserCode(
        str(spec),
        version,
        option,
        code_survey.has_batch,
        code_survey.memory_bytes,
        code_survey.libraries,
        source,
    )


def _resolve_value(value: object, option: str) -> UserCode:
    from prep.user_code import pickling
    from prep.user_code.fingerprint import CannotPickle, fingerprint

    name = specs.name_of(value)
    if reason := specs.why_not_callable(value):
        raise UsageError(f"{option} {name}: {reason}.")
    try:
        value_fingerprint = fingerprint(value)
        data = pickling.dumps((value, value_fingerprint.late_imports))
    except (CannotPickle, pickle.PicklingError, TypeError) as error:
        raise UsageError(
            f"{option} {name} cannot be sent to the workers: {error}. Create that on first use, "
            "in the worker, as in a function with @functools.cache. Or put the code in a module, "
            "and give it as 'module:name'."
        ) from error
    libraries = modules.libraries_of(value_fingerprint.module_names)
    source = _Pickled(hashlib.sha256(data).hexdigest(), data)
    version = _version(value_fingerprint.digest, *libraries)
    has_batch, memory_bytes = specs.has_batch(value), specs.memory_bytes_of(value)
    return UserCode(name, version, option, has_batch, memory_bytes, libraries, source)


def _version(*made_from: str) -> str:
    return hashlib.sha256("\n".join(made_from).encode()).hexdigest()[:_VERSION_CHARACTERS]
