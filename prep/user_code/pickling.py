"""Pickles a value with all the code of the user's that it needs, as that is in memory now.

Installed libraries go by name. cloudpickle does most of the work, and this mends what it would
send by name, or wrongly.
"""

import contextlib
import functools
import importlib
import io
import marshal
import pickle
import sys
import types
import typing
from collections.abc import Callable, Iterator
from typing import Any

import cloudpickle

from prep.user_code import modules

PROTOCOL = 5

_CachedFunction = type(functools.cache(len))
# What the import system puts in a module. They say where it lies, and not what it does.
_IMPORT_ATTRIBUTES = {
    *("__builtins__", "__cached__", "__file__", "__loader__", "__name__", "__package__"),
    *("__path__", "__spec__", "__warningregistry__"),
}


class ModuleCopy:
    """Stands for a module of the user's. Its attributes are the globals of its functions."""

    def __init__(self, namespace: dict[str, Any]) -> None:
        self.__dict__ = namespace


def is_sent_by_value(module_name: str) -> bool:
    return modules.is_user_module(module_name) and not modules.is_compiled(module_name)


def contents_of(module: types.ModuleType) -> dict[str, Any]:
    return {name: value for name, value in vars(module).items() if name not in _IMPORT_ATTRIBUTES}


class Pickler(cloudpickle.Pickler):  # type: ignore[misc]
    """Copies the user's functions, classes and modules, and names those of libraries."""

    def __init__(self, file: io.BytesIO) -> None:
        super().__init__(file, PROTOCOL)

    def reducer_override(self, value: Any) -> Any:
        if isinstance(value, types.ModuleType):
            return self._reduce_module(value)
        if type(value) is types.CodeType:  # cloudpickle drops the file name, which errors need.
            return marshal.loads, (marshal.dumps(value),)
        if isinstance(value, _CachedFunction) and not _is_in_library(value):
            return _cached, (value.__wrapped__, value.cache_parameters())
        if type(value) is functools.cached_property:  # It holds a lock before Python 3.12.
            return functools.cached_property, (value.func,), {"attrname": value.attrname}
        if isinstance(value, typing.NewType):
            return typing.NewType, (value.__name__, value.__supertype__)
        if type(value) is io.TextIOWrapper and value not in (sys.stdout, sys.stderr):
            raise pickle.PicklingError("cannot pickle an open file")
        if not isinstance(value, type | types.FunctionType):
            return NotImplemented
        with _by_value(value.__module__):
            reduced = super().reducer_override(value)
        if isinstance(value, type) and reduced is not NotImplemented and len(reduced) > 2:
            # With its tracking id, loading a class would overwrite the methods of the user's own
            # class, or of another version that the process has loaded.
            make, (*arguments, _tracking_id, extra), *rest = reduced
            return make, (*arguments, None, extra), *rest
        return reduced

    def reduction_of(self, value: Any) -> Any:
        """Returns what `dump` makes of an object: a `__reduce__` tuple, or its global name."""
        reduced = self.reducer_override(value)
        if reduced is not NotImplemented:
            return reduced
        if isinstance(value, type | types.FunctionType):
            return value.__qualname__
        reduce = self.dispatch_table.get(type(value))
        return reduce(value) if reduce else value.__reduce_ex__(PROTOCOL)

    def _reduce_module(self, module: types.ModuleType) -> Any:
        """Reduces a library to its name, and a module of the user's to a `ModuleCopy`.

        cloudpickle's copy would not share its functions' globals, nor survive a cycle.
        """
        name = module.__name__
        if name in sys.modules and not is_sent_by_value(name):
            return importlib.import_module, (name,)
        namespace = self.globals_ref.setdefault(id(vars(module)), {})
        for key in ("__name__", "__package__", "__file__"):
            namespace[key] = vars(module).get(key)
        return ModuleCopy, (namespace,), contents_of(module)


def _is_in_library(function: Any) -> bool:
    module = getattr(function, "__module__", None) or "__main__"
    attribute = sys.modules.get(module)
    for name in getattr(function, "__qualname__", "").split("."):
        attribute = getattr(attribute, name, None)
    return attribute is function and not is_sent_by_value(module)


def _cached(function: Callable[..., Any], parameters: dict[str, Any]) -> Any:
    return functools.lru_cache(**parameters)(function)


@contextlib.contextmanager
def _by_value(module_name: object) -> Iterator[None]:
    """Has cloudpickle copy a module's functions and classes, if that is one of the user's."""
    module = sys.modules.get(module_name) if isinstance(module_name, str) else None
    is_added = (
        isinstance(module, types.ModuleType)
        and is_sent_by_value(str(module_name))
        and module_name not in cloudpickle.list_registry_pickle_by_value()
    )
    if is_added:
        cloudpickle.register_pickle_by_value(module)
    try:
        yield
    finally:
        if is_added:
            cloudpickle.unregister_pickle_by_value(module)


def dumps(value: object) -> bytes:
    Pickler(file := io.BytesIO()).dump(value)
    return file.getvalue()
