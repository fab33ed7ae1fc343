"""`transform`: the user's own function, and the digest of the code behind it."""

import ast
import functools
import hashlib
import importlib.util
import os
import pkgutil
import sys
import sysconfig
import traceback
from collections.abc import Callable, Iterator
from importlib.machinery import ModuleSpec
from pathlib import Path
from typing import NamedTuple

from prep.errors import DataError, UsageError
from prep.sources import reader, records
from prep.sources.document import Document
from prep.sources.reading import MAX_RECORD_CHARACTERS, RECORD_TOO_LONG

_MAX_ERROR_CHARACTERS = 500
_LIBRARY_FOLDERS = {"site-packages", "dist-packages"}


class Transform(NamedTuple):
    """'module:function', the folder that is searched first for it, and the digest of its code."""

    name: str
    folder: str
    digest: str


def find(name: str) -> Transform:
    """Looks in the working directory, and then where Python does."""
    folder = os.getcwd()
    return Transform(name, folder, _digest(_spec(name, folder)))


def apply(transform: Transform, document: Document) -> str | None:
    """Raises a `DataError` that names the document, if the function fails on it."""
    function = _load(transform)

    def failure(what: str) -> DataError:
        return DataError(f"{reader.place_of(document)}: the transform {transform.name} {what}.")

    if sum(map(len, document.chunks())) > MAX_RECORD_CHARACTERS:
        raise failure(f"cannot be given a document that {RECORD_TOO_LONG}. Divide it")
    try:
        text = function("".join(document.chunks()))
    except (Exception, SystemExit) as error:
        frame = traceback.extract_tb(error.__traceback__)[-1]
        raise failure(
            f"raised {repr(error)[:_MAX_ERROR_CHARACTERS]} at {frame.filename}, line "
            f"{frame.lineno}. Correct it, or have it return None to drop the document"
        ) from error
    if text is None:
        return None
    if not isinstance(text, str):
        raise failure(f"returned a {type(text).__name__}. It must return a str, or None")
    if not records.is_valid_unicode(text):
        raise failure("returned text that is not valid Unicode. Correct it")
    return text


def not_repeatable() -> DataError:
    return DataError(
        "The transform gave two results for one document, which is read several times. Make it "
        "depend on the text alone."
    )


@functools.lru_cache(maxsize=1)
def _load(transform: Transform) -> Callable[[str], object]:
    spec = _spec(transform.name, transform.folder)
    if _digest(spec) != transform.digest:
        raise DataError(
            f"The code of the transform {transform.name} changed during the build, or differs on "
            "this worker. Run the command again."
        )
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    try:
        # From the source: Python's cache misses an edit within a second that keeps the size.
        exec(compile(_path(spec).read_bytes(), _path(spec), "exec"), vars(module))
    except (Exception, SystemExit) as error:
        raise UsageError(
            f"transform {transform.name}: importing {spec.origin} raised {error!r}. Correct it."
        ) from error
    function_name = transform.name.partition(":")[2]
    function = getattr(module, function_name, None)
    if not callable(function):
        raise UsageError(f"transform: {spec.origin} has no function {function_name}.")
    return function


def _path(spec: ModuleSpec) -> Path:
    return Path(spec.origin or "")


def _spec(name: str, folder: str) -> ModuleSpec:
    if folder not in sys.path:
        sys.path.insert(0, folder)
    importlib.invalidate_caches()
    module = name.partition(":")[0]
    spec = _source_spec(module)
    if spec is None:
        raise UsageError(
            f"transform: there is no module {module} with Python source. Put {module}.py in the "
            "working directory, or on PYTHONPATH."
        )
    return spec


def _source_spec(module: str) -> ModuleSpec | None:
    """Unlike `importlib.util.find_spec`, it does not run the packages around the module."""
    top, *inner = module.split(".")
    try:
        spec = importlib.util.find_spec(top) if top != "__main__" else None
    except ValueError:
        return None
    for part in inner:
        if spec is None or not spec.submodule_search_locations:
            return None
        spec = _inner_spec(spec, part)
    return spec if spec and _path(spec).suffix == ".py" else None


def _inner_spec(package: ModuleSpec, part: str) -> ModuleSpec | None:
    finders = filter(None, map(pkgutil.get_importer, package.submodule_search_locations or ()))
    return next(filter(None, (own.find_spec(f"{package.name}.{part}") for own in finders)), None)


def _digest(spec: ModuleSpec) -> str:
    """Of the module, and of all that it imports, at any depth, that is not an installed library."""
    package = spec.name.partition(".")[0]
    sources: dict[str, bytes] = {}
    waiting = [spec]
    while waiting:
        own = waiting.pop()
        if own.name in sources:
            continue
        sources[own.name] = _path(own).read_bytes()
        for found in filter(None, map(_source_spec, _imports(own, sources[own.name]))):
            if found.name.partition(".")[0] == package or not _is_library(found):
                waiting.append(found)
    return hashlib.sha256(repr(sorted(sources.items())).encode()).hexdigest()


def _is_library(spec: ModuleSpec) -> bool:
    path = _path(spec)
    is_standard = path.is_relative_to(sysconfig.get_path("stdlib"))
    is_ours = spec.name.partition(".")[0] == "prep"
    return is_standard or is_ours or not _LIBRARY_FOLDERS.isdisjoint(path.parts)


def _imports(spec: ModuleSpec, source: bytes) -> Iterator[str]:
    """Every name that could be a module that it imports, even inside a function."""
    try:
        tree = ast.parse(source, str(spec.origin))
    except (SyntaxError, ValueError) as error:
        raise UsageError(f"transform: {spec.origin} is not valid Python: {error}.") from None
    package = spec.parent or ""
    if package:
        yield package
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            above = package.rsplit(".", node.level - 1)[0] if node.level else None
            module = ".".join(filter(None, (above, node.module)))
            if module:
                yield from (module, *(f"{module}.{alias.name}" for alias in node.names))
