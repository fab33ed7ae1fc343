"""Imports 'module:name', and finds all the files and libraries that it is made of.

Those are found in a process of their own, which imports the module and notes what that loads and
opens.
"""

import ast
import contextlib
import functools
import importlib.machinery
import importlib.util
import os
import sys
from collections.abc import Iterator
from multiprocessing.connection import Connection
from pathlib import Path
from types import FrameType
from typing import Any, NamedTuple

from prep.user_code import modules, processes, specs

# Their functions only work out a path, which may be that of a file to write later.
_PATH_LIBRARIES = ("path>", "path.py", "pathlib.py", "pathlib/_local.py", "pathlib/__init__.py")


class CodeSurvey(NamedTuple):
    """The files and libraries that 'module:name' is made of.

    Attributes:
      files: The user's modules, and the files that they read on import.
      libraries: As `modules.libraries_of` gives them.
      has_batch: Whether it has a method `batch`.
      memory_bytes: The memory that it says it adds to a worker.
      error: Why it cannot be loaded, as the end of a sentence.
    """

    files: tuple[str, ...] = ()
    libraries: tuple[str, ...] = ()
    has_batch: bool = False
    memory_bytes: int = 0
    error: str | None = None


def survey(spec: str, folder: str) -> CodeSurvey:
    """Surveys 'module:name' in a new process. It looks in `folder`, then where Python does."""
    with contextlib.closing(processes.Process(_serve)) as process:
        try:
            return process.ask((spec, folder))  # type: ignore[no-any-return]
        except processes.Crash as crash:
            return CodeSurvey(error=f"importing it ended with {crash}")


def import_afresh(spec: str, folder: str, files: tuple[str, ...] = ()) -> Any:
    """Returns the value that a spec names, or None. Loaded modules in `files` are run again.

    It reads the source, since Python's cache misses an edit within a second that keeps the size.
    """
    if folder not in sys.path:
        sys.path.insert(0, folder)
    for loaded, path in list(modules.loaded_files()):
        if path in files and loaded != "__main__":
            del sys.modules[loaded]
    module, _, name = spec.partition(":")
    importlib.invalidate_caches()
    loader: Any = importlib.machinery.SourceFileLoader
    get_code = loader.get_code

    def from_source(self: Any, module_name: str) -> Any:
        if modules.is_library(self.path):
            return get_code(self, module_name)
        return self.source_to_code(self.get_data(self.path), self.path)

    loader.get_code = from_source
    try:
        return getattr(importlib.import_module(module), name, None)
    finally:
        del loader.get_code


def _serve(connection: Connection) -> None:
    spec, folder = connection.recv()
    sys.path.insert(0, folder)
    code_survey = _survey_here(spec, folder)
    sys.stdout.flush()
    connection.send(code_survey)


class _FilesRead:
    """Notes the files that are read while the user's module is imported.

    Python reports no file that compiled code opens, as Arrow's and fastText's does. So a file also
    counts if the user's code passes its path to a function, and it is not written to.
    """

    def __init__(self) -> None:
        self._opened: set[str] = set()
        self._passed: set[str] = set()
        self._written: set[str] = set()
        self._is_user_source = functools.cache(modules.is_user_source)

    def paths(self) -> set[str]:
        return self._opened | (self._passed - self._written)

    def note_event(self, event: str, arguments: tuple[Any, ...]) -> None:
        if event == "open" and isinstance(arguments[0], str):
            paths = self._written if arguments[2] & os.O_ACCMODE else self._opened
            paths.add(os.path.abspath(arguments[0]))
        elif event == "sqlite3.connect":
            self._note_passed(arguments[0])

    def note_call(self, frame: FrameType, event: str, _: Any) -> None:
        caller = frame.f_back
        if event != "call" or not caller or not self._is_user_source(caller.f_code.co_filename):
            return
        if not frame.f_code.co_filename.endswith(_PATH_LIBRARIES):
            for value in frame.f_locals.values():
                self._note_passed(value)

    def _note_passed(self, value: object) -> None:
        if isinstance(value, str | Path) and os.path.isfile(value):
            self._passed.add(os.path.abspath(value))


def _survey_here(spec: str, folder: str) -> CodeSurvey:
    module, _, name = spec.partition(":")
    files_read, loaded_before = _FilesRead(), set(sys.modules)
    sys.addaudithook(files_read.note_event)
    sys.setprofile(files_read.note_call)
    try:
        value = import_afresh(spec, folder)
        if value is None:
            return CodeSurvey(error=f"{module} has no function {name}")
        if reason := specs.why_not_callable(value):
            return CodeSurvey(error=reason)
        if isinstance(value, type):  # What its constructor reads counts too.
            value = value()
    except (Exception, SystemExit) as error:
        if isinstance(error, ModuleNotFoundError) and f"{module}.".startswith(f"{error.name}."):
            return CodeSurvey(
                error=f"there is no module {module}. Put it in the working directory, or on "
                "PYTHONPATH"
            )
        return CodeSurvey(error=f"loading it {specs.describe_error(error)}. Correct it")
    finally:
        sys.setprofile(None)

    package = module.partition(".")[0]
    imported = _import_late_modules(package) | (sys.modules.keys() - loaded_before)
    files = {path for _, path in modules.loaded_files(package)}
    files.update(filter(modules.is_user_data, files_read.paths()))
    libraries = modules.libraries_of(name for name in imported if name.split(".")[0] != package)
    return CodeSurvey(
        tuple(sorted(files)), libraries, specs.has_batch(value), specs.memory_bytes_of(value)
    )


def _import_late_modules(package: str) -> set[str]:
    """Imports the user's modules that those already loaded name inside their functions.

    Returns:
      Every module that the user's modules name, libraries too.
    """
    done: set[str] = set()
    named: set[str] = set()
    while waiting := [pair for pair in modules.loaded_files(package) if pair[0] not in done]:
        for name, path in waiting:
            done.add(name)
            if not path.endswith(".py"):
                continue
            for wanted in _imports(path, sys.modules[name].__package__):
                named.add(wanted)
                with contextlib.suppress(Exception):
                    if modules.is_user_module(wanted) or wanted.startswith(f"{package}."):
                        importlib.import_module(wanted)
    return named


def _imports(path: str, package: str | None) -> Iterator[str]:
    for node in ast.walk(ast.parse(Path(path).read_bytes())):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and (package or not node.level):
            module = importlib.util.resolve_name("." * node.level + (node.module or ""), package)
            yield from (module, *(f"{module}.{alias.name}" for alias in node.names))
