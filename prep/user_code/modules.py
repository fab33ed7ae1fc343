"""Tells the user's modules from installed libraries, and gives those libraries' versions."""

import hashlib
import importlib.machinery
import importlib.util
import os
import re
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path

OUR_PACKAGES = ("prep", "tfds_builders")

_STANDARD_FOLDER = os.path.join(os.path.dirname(os.__file__), "")
_OUR_FOLDER = os.path.join(Path(__file__).parents[1], "")
_LIBRARY_FOLDERS = {"site-packages", "dist-packages", "__pycache__"}
_SYSTEM_DATA_FOLDERS = ("/proc/", "/sys/", "/etc/", "/usr/share/")  # They differ between machines.
_COMPILED_SUFFIXES = tuple(importlib.machinery.EXTENSION_SUFFIXES)


def is_library(path: str) -> bool:
    """Returns whether a file belongs to Python, to an installed package or to this one."""
    if path.startswith((_STANDARD_FOLDER, _OUR_FOLDER)):
        return True
    return not _LIBRARY_FOLDERS.isdisjoint(path.split(os.sep))


def is_user_source(filename: str) -> bool:
    """Returns whether a frame's file, which may be a notebook's cell, is the user's."""
    is_compiled = filename.startswith("<frozen ") or filename.endswith((".pyx", ".pxi", ".pxd"))
    return not (is_compiled or is_library(filename))


def is_user_data(path: str) -> bool:
    """Returns whether a path is a file of the user's, and not of a library or the system."""
    is_users = not (is_library(path) or path.startswith(_SYSTEM_DATA_FOLDERS))
    return is_users and os.path.isfile(path)


def file_of(module: object) -> str | None:
    """Returns a module's absolute path, or None. It does not make a lazy module load."""
    path = _attributes(module).get("__file__")
    return os.path.abspath(path) if isinstance(path, str) else None


def _attributes(module: object) -> dict[str, object]:
    try:
        return object.__getattribute__(module, "__dict__")  # type: ignore[no-any-return]
    except AttributeError:
        return {}


def loaded_files(package: str = "") -> Iterator[tuple[str, str]]:
    """Yields the name and file of each of the user's loaded modules.

    `package` counts as the user's even if it is installed.
    """
    for name, module in list(sys.modules.items()):
        path, top = file_of(module), name.partition(".")[0]
        is_users = path and top not in OUR_PACKAGES and (top == package or not is_library(path))
        if path and is_users and os.path.isfile(path):
            yield name, path


def is_user_module(name: str) -> bool:
    """Returns whether a module, loaded or not, lies in a package that is not installed."""
    top = name.partition(".")[0]
    if top in OUR_PACKAGES:
        return False
    if top == "__main__":
        return True
    if top in sys.modules:
        attributes = _attributes(sys.modules[top])
        spec, path = attributes.get("__spec__"), file_of(sys.modules[top])
        if not (spec or path):  # It was made at run time, so no worker could import it.
            return top not in sys.stdlib_module_names
    else:
        spec = importlib.util.find_spec(top) if top else None
        path = spec.origin if spec and spec.has_location else None
    places = [path] if path else list(getattr(spec, "submodule_search_locations", None) or ())
    return bool(places) and not any(map(is_library, places))


def is_compiled(name: str) -> bool:
    return (file_of(sys.modules.get(name)) or "").endswith(_COMPILED_SUFFIXES)


def digest_of_files(paths: Iterable[str]) -> str:
    """Returns a digest of the files' names and contents, whatever folders they lie in."""
    digests = []
    for path in paths:
        with open(path, "rb") as file:
            digest = hashlib.file_digest(file, "sha256").hexdigest()
        digests.append((os.path.basename(path), digest))
    return hashlib.sha256(repr(sorted(digests)).encode()).hexdigest()


def libraries_of(module_names: Iterable[str]) -> tuple[str, ...]:
    """Returns the libraries that hold these modules, and all they require, as 'ftfy 6.3.1'."""
    packages = {name.partition(".")[0] for name in module_names}
    packages -= {"__main__", *OUR_PACKAGES, *sys.stdlib_module_names}
    if not packages:
        return ()
    import importlib.metadata

    installed = importlib.metadata.packages_distributions()
    waiting = [library for package in packages for library in installed.get(package, ())]
    versions: dict[str, str | None] = {}
    while waiting:
        library = re.sub(r"[-_.]+", "-", waiting.pop()).lower()
        if library in versions:
            continue
        versions[library] = installed_version(library)
        if versions[library]:
            requirements = importlib.metadata.requires(library) or ()
            required = (line for line in requirements if "extra" not in line.partition(";")[2])
            waiting += (re.split(r"[^\w.-]", line)[0] for line in required)
    return tuple(f"{name} {version}" for name, version in sorted(versions.items()) if version)


def installed_version(library: str) -> str | None:
    """Returns a library's version, or None if it is not installed.

    A library from a folder or from Git can change under one version, so a digest is appended.
    """
    import importlib.metadata

    try:
        distribution = importlib.metadata.distribution(library)
    except importlib.metadata.PackageNotFoundError:
        return None
    if not distribution.read_text("direct_url.json"):
        return distribution.version
    record = (distribution.read_text("RECORD") or "").splitlines()
    sources = sorted(line for line in record if ".py," in line and "__editable__" not in line)
    return f"{distribution.version}+{hashlib.sha256(repr(sources).encode()).hexdigest()[:12]}"
