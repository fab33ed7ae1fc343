"""Loads a function of the user's, and finds all the files that it is made of.

Those are found in a process of their own, which imports the module and notes what that loads and
opens. It runs this file as a script, so little here is imported at the top.
"""

import ast
import contextlib
import dataclasses
import functools
import hashlib
import importlib.machinery
import importlib.util
import json
import os
import signal
import subprocess
import sys
import sysconfig
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

_LIBRARY_FOLDERS = {"site-packages", "dist-packages", "__pycache__"}
_SYSTEM_DATA_FOLDERS = ("/proc/", "/sys/", "/etc/", "/usr/share/")  # They differ between machines.
_OUR_PACKAGES = ("prep", "tfds_builders")


@dataclasses.dataclass(frozen=True)
class Code:
    """A function of the user's.

    Attributes:
      name: 'module:function'.
      digest: Of its files.
      libraries: The name and version of each installed library that it imports.
      folder: Where it is looked for first.
      files: Its modules, and the files that they read on import.
    """

    name: str = ""
    digest: str = ""
    libraries: tuple[str, ...] = ()
    folder: str = dataclasses.field(default="", repr=False)
    files: tuple[str, ...] = dataclasses.field(default=(), repr=False)

    @property
    def version(self) -> str:
        """What is the same for as long as the function does the same."""
        return " ".join([self.digest, *self.libraries])


def find(name: str, folder: str) -> Code:
    """Looks in `folder`, and then where Python does. Raises `UsageError` if it cannot be loaded."""
    from prep.errors import UsageError

    with tempfile.NamedTemporaryFile("r") as answer:
        path = json.dumps([folder, *sys.path])
        command = [sys.executable, "-B", "-P", __file__, name, path, answer.name]
        status = subprocess.run(command, stdin=subprocess.DEVNULL).returncode
        ending = signal.Signals(-status).name if status < 0 else f"status {status}"
        found = json.loads(
            answer.read() or json.dumps({"error": f"importing it ended with {ending}"})
        )
    if "error" in found:
        raise UsageError(f"transform {name}: {found['error']}.")
    files = tuple(found["files"])
    return Code(name, _digest(files), tuple(found["libraries"]), folder, files)


@functools.lru_cache(maxsize=16)
def load(code: Code) -> Callable[[str], object]:
    """In a worker. It keeps the function, and so whatever state that has."""
    from prep.errors import DataError

    # Another machine may have the code installed elsewhere.
    if all(map(os.path.exists, code.files)) and _digest(code.files) != code.digest:
        raise DataError(
            f"The code of the transform {code.name} changed during the build, or differs on this "
            "worker. Run the command again."
        )
    if code.folder not in sys.path:
        sys.path.insert(0, code.folder)
    for name, path in list(_loaded_files()):
        if path in code.files and name != "__main__":  # It may be an earlier version.
            del sys.modules[name]
    return _import(code.name)


@contextlib.contextmanager
def loading_no_other_modules(code: Code) -> Iterator[None]:
    """Refuses a module that `find` missed. It could change unnoticed, and old work be reused."""
    from prep.errors import UsageError

    load(code)
    before = set(sys.modules)
    yield
    new = sys.modules.keys() - before
    for name, path in _loaded_files() if new else ():
        if name in new and path not in code.files and all(map(os.path.exists, code.files)):
            raise UsageError(
                f"transform {code.name} loads {path} only as it runs, so a change to that would "
                "not be noticed. Import it at the top of the module."
            )


def _import(name: str) -> Any:
    """From the source: Python's cache misses an edit within a second that keeps the size."""
    module, _, function = name.partition(":")
    importlib.invalidate_caches()
    loader: Any = importlib.machinery.SourceFileLoader
    get_code = loader.get_code

    def from_source(self: Any, module_name: str) -> Any:
        if _is_library(self.path):
            return get_code(self, module_name)
        return self.source_to_code(self.get_data(self.path), self.path)

    loader.get_code = from_source
    try:
        return getattr(importlib.import_module(module), function, None)
    finally:
        del loader.get_code


def _digest(paths: Any) -> str:
    """Of the files' contents, wherever they lie."""
    digests = []
    for path in paths:
        with open(path, "rb") as file:
            digests.append(
                [os.path.basename(path), hashlib.file_digest(file, "sha256").hexdigest()]
            )
    return hashlib.sha256(json.dumps(sorted(digests)).encode()).hexdigest()


def _is_library(path: str) -> bool:
    is_standard = path.startswith(sysconfig.get_path("stdlib"))
    return is_standard or not _LIBRARY_FOLDERS.isdisjoint(Path(path).parts)


def _loaded_files(package: str = "") -> Iterator[tuple[str, str]]:
    """The name and file of each loaded module of the user's. `package` counts even if installed."""
    for name, module in list(sys.modules.items()):
        path, top = getattr(module, "__dict__", {}).get("__file__"), name.partition(".")[0]
        is_file = isinstance(path, str) and top not in _OUR_PACKAGES and os.path.isfile(path)
        if is_file and (top == package or not _is_library(str(path))):
            yield name, os.path.abspath(str(path))


def _import_late_modules(package: str) -> None:
    """Imports the user's modules that those already loaded name inside their functions."""
    done = {"__main__"}
    while waiting := [pair for pair in _loaded_files(package) if pair[0] not in done]:
        for name, path in waiting:
            done.add(name)
            for wanted in (
                _imports(path, sys.modules[name].__package__) if path.endswith(".py") else ()
            ):
                with contextlib.suppress(Exception):
                    top = importlib.util.find_spec(wanted.partition(".")[0])
                    places = (
                        [top.origin or "", *(top.submodule_search_locations or ())] if top else []
                    )
                    if any(
                        os.path.exists(place) and not _is_library(place) for place in places
                    ) or wanted.startswith(f"{package}."):
                        importlib.import_module(wanted)


def _imports(path: str, package: str | None) -> Iterator[str]:
    for node in ast.walk(ast.parse(Path(path).read_bytes())):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and (package or not node.level):
            module = importlib.util.resolve_name("." * node.level + (node.module or ""), package)
            yield from (module, *(f"{module}.{alias.name}" for alias in node.names))


def _libraries(package: str, loaded_before: set[str]) -> list[str]:
    """Those that the user's modules have loaded, or name inside a function: ['ftfy 6.3.1']."""
    import importlib.metadata

    modules = sys.modules.keys() - loaded_before
    for name, path in _loaded_files(package):
        if path.endswith(".py") and name != "__main__":
            modules.update(_imports(path, sys.modules[name].__package__))
    packages = {module.partition(".")[0] for module in modules}
    packages -= {package, *_OUR_PACKAGES, *sys.stdlib_module_names}
    installed = importlib.metadata.packages_distributions() if packages else {}
    libraries = {library for name in packages for library in installed.get(name, ())}
    return [f"{library} {importlib.metadata.version(library)}" for library in sorted(libraries)]


def _survey(name: str) -> dict[str, Any]:
    """The files and the libraries of a function, or the error that loading it gives."""
    module = name.partition(":")[0]
    opened, loaded_before = set(), set(sys.modules)

    def note(event: str, arguments: tuple[Any, ...]) -> None:
        if event == "open" and isinstance(arguments[0], str) and not arguments[2] & os.O_ACCMODE:
            opened.add(os.path.abspath(arguments[0]))

    sys.addaudithook(note)
    try:
        function = _import(name)
    except ModuleNotFoundError as error:
        if f"{module}.".startswith(f"{error.name}."):
            return {
                "error": f"there is no module {module}. Put it in the working directory, or on "
                "PYTHONPATH"
            }
        return {"error": f"importing it raised {error!r}. Correct it"}
    except (Exception, SystemExit) as error:
        return {"error": f"importing it raised {error!r}. Correct it"}
    if not callable(function):
        return {"error": f"{module} has no function {name.partition(':')[2]}"}
    package = module.partition(".")[0]
    _import_late_modules(package)
    ignored = (str(Path(__file__).parents[1]), *_SYSTEM_DATA_FOLDERS)
    data = {
        path
        for path in opened
        if os.path.isfile(path) and not _is_library(path) and not path.startswith(ignored)
    }
    modules = {path for loaded, path in _loaded_files(package) if loaded != "__main__"}
    return {"files": sorted(data | modules), "libraries": _libraries(package, loaded_before)}


if __name__ == "__main__":
    sys.path[:] = json.loads(sys.argv[2])
    Path(sys.argv[3]).write_text(json.dumps(_survey(sys.argv[1])))
