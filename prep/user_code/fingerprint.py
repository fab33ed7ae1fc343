"""A digest of all that decides what a Python value does, which is the same in any process.

The bytes of a pickle would not do. They hold file names, line numbers, the order of sets, and
which equal strings happen to be one object. So this walks over what the pickler would save, and
leaves those out. Anything that it does not know is hashed as the pickler reduces it: at worst the
digest then differs when it need not.
"""

import contextlib
import dataclasses
import dis
import enum
import hashlib
import importlib.util
import io
import itertools
import math
import pickle
import sys
import types
import typing
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

from prep.user_code import modules, pickling

_SCALARS = {type(None), bool, int, float, complex, str, bytes}
_SORTING_DEPTH = 4  # How far into the members of a set to look, to put them in order.
_CODE_ATTRIBUTES = (
    *("co_name", "co_argcount", "co_posonlyargcount", "co_kwonlyargcount", "co_flags", "co_code"),
    *("co_consts", "co_names", "co_varnames", "co_freevars", "co_cellvars", "co_exceptiontable"),
)
# Of functions and classes: where they were defined, and what Python or cloudpickle notes in them.
_INCIDENTAL = {
    *("__module__", "__firstlineno__", "__slotnames__", "__dict__", "__weakref__", "_abc_impl"),
    "_cloudpickle_submodules",
}


class Fingerprint(NamedTuple):
    """A value's digest, and the modules that it depends on.

    Attributes:
      digest: A digest of its code and data.
      module_names: The modules that it uses by name, and of which the digest knows no more.
      late_imports: The user's modules that its functions import when they are called, by name.
    """

    digest: str
    module_names: set[str]
    late_imports: dict[str, types.ModuleType]


class CannotPickle(Exception):
    """A value cannot be pickled. The message says why, and under which names it was reached."""


def fingerprint(value: object) -> Fingerprint:
    """Returns a value's fingerprint.

    It imports the user's modules that the value's functions import only when they are called.
    """
    while True:
        loaded, walk = len(sys.modules), _Walk()
        digest = walk.digest(value)
        if not walk.late_imports or len(sys.modules) == loaded:  # An import can change a package.
            return Fingerprint(digest.hex(), walk.module_names, walk.late_imports)


class _Named(NamedTuple):
    """A global or an attribute. A message can then say where a value was found."""

    name: str
    value: Any


class _Walk:
    """Hashes each object as its kind and its parts, depth first, down to `max_depth`."""

    def __init__(self, max_depth: float = math.inf) -> None:
        self.module_names: set[str] = set()
        self.late_imports: dict[str, types.ModuleType] = {}
        self._max_depth = max_depth
        self._pickler = pickling.Pickler(io.BytesIO())
        self._seen: dict[int, tuple[int, object]] = {}  # Holds each, so that no id is used again.

    def digest(self, root: object) -> bytes:
        digest = hashlib.sha256()
        stack: list[tuple[Any, int, tuple[str, ...]]] = [(root, 0, ())]
        while stack:
            value, depth, trail = stack.pop()
            if type(value) is _Named:
                digest.update(_scalar_bytes(value.name))
                value, trail = value.value, (*trail[-3:], value.name)
            if type(value) in _SCALARS:
                digest.update(_scalar_bytes(value))
            elif type(value) is pickle.PickleBuffer:
                digest.update(b"buffer %d:" % value.raw().nbytes)
                digest.update(value.raw())
            elif id(value) in self._seen:
                digest.update(b"seen %d:" % self._seen[id(value)][0])
            elif depth < self._max_depth:
                if type(value) not in (tuple, frozenset, types.CodeType):  # Python may share these.
                    self._seen[id(value)] = len(self._seen), value
                try:
                    kind, parts = self._parts(value)
                except Exception as error:
                    place = f", in {' > '.join(trail)}" if trail else ""
                    raise CannotPickle(f"{error}{place}") from error
                digest.update(f"{kind} {len(parts)}:".encode())
                stack += ((part, depth + 1, trail) for part in reversed(parts))
        return digest.digest()

    def _parts(self, value: Any) -> tuple[str, Sequence[Any]]:
        kind = type(value)
        if kind in (list, tuple):
            return kind.__name__, value
        if kind is dict:
            return "dict", [*itertools.chain.from_iterable(map(_item, value.items()))]
        if kind is bytearray:
            return "bytearray", [pickle.PickleBuffer(value)]
        if kind in (set, frozenset):
            return kind.__name__, _in_order(value)
        if kind is types.CodeType:
            return "code", [getattr(value, name) for name in _CODE_ATTRIBUTES]
        if kind is typing.TypeVar:
            return "type variable", [value.__name__, value.__bound__, value.__constraints__]
        if isinstance(value, enum.Enum):
            return "member", [kind, value.name, value.value, *_members_attributes(value)]
        if kind.__module__ == "torch.storage" and hasattr(value, "untyped"):
            return "storage", _storage_parts(value)
        return self._reduced_parts(value, self._pickler.reduction_of(value))

    def _reduced_parts(self, value: Any, reduced: Any) -> tuple[str, Sequence[Any]]:
        if isinstance(reduced, str):
            module = pickle.whichmodule(value, reduced)  # type: ignore[attr-defined]
            return "global", [*self._module_parts(module), reduced]
        if isinstance(value, types.ModuleType):
            if reduced[0] is pickling.ModuleCopy:
                return "module", _sorted_by_name(pickling.contents_of(value))
            return "library", self._module_parts(value.__name__)
        if isinstance(value, types.FunctionType):
            attributes, slots = reduced[2]
            used_globals = _sorted_by_name(slots.pop("__globals__"))
            imported = self._imported_by(value)
            parts = [value.__code__, attributes, *_sorted_by_name(slots), *used_globals, *imported]
            return "function", parts
        if isinstance(value, type) and len(reduced) > 2:
            return "class", [type(value), value.__name__, value.__bases__, *_class_parts(value)]
        make, arguments, state, items, pairs, set_state = (*reduced, None, None, None, None)[:6]
        if isinstance(value, set | frozenset) and arguments == (list(value),):  # A subclass.
            arguments = (_in_order(value),)
        return "object", [make, arguments, state, list(items or ()), list(pairs or ()), set_state]

    def _module_parts(self, name: str) -> list[str]:
        """Returns what is hashed for a module that a worker must import, and notes its name."""
        if name.partition(".")[0] == "cloudpickle":  # It only carries the value.
            return [name]
        if pickling.is_sent_by_value(name):
            raise pickle.PicklingError(f"an object of {name} can be pickled only by its name")
        self.module_names.add(name)
        if modules.is_user_module(name):  # It is compiled.
            return [name, modules.digest_of_files([str(modules.file_of(sys.modules[name]))])]
        return [name]

    def _imported_by(self, function: types.FunctionType) -> list[_Named]:
        """Returns the user's modules that a function imports, and notes the names of others."""
        user_modules = []
        for name in _imports(function.__code__, function.__globals__.get("__package__")):
            if not modules.is_user_module(name):
                self.module_names.add(name)
                continue
            with contextlib.suppress(ImportError):  # In `from a import b`, b need be no module.
                self.late_imports[name] = importlib.import_module(name)
                user_modules.append(_Named(name, self.late_imports[name]))
        return user_modules


def _scalar_bytes(value: Any) -> bytes:
    if type(value) is str:
        data = value.encode(errors="surrogatepass")
    elif type(value) is bytes:
        data = value
    else:
        data = (hex(value) if type(value) is int else repr(value)).encode()
    return b"%b %d:%b" % (type(value).__name__.encode(), len(data), data)


def _item(pair: tuple[Any, Any]) -> Sequence[Any]:
    return [_Named(*pair)] if type(pair[0]) is str else [None, *pair]


def _in_order(members: Iterable[Any]) -> list[Any]:
    """Returns a set's members in an order that is the same in any process.

    Members that are alike down to `_SORTING_DEPTH` keep the set's order, so the digest may then
    vary.
    """

    def key(member: Any) -> bytes:
        is_scalar = type(member) in _SCALARS
        return _scalar_bytes(member) if is_scalar else _Walk(_SORTING_DEPTH).digest(member)

    return sorted(members, key=key)


def _sorted_by_name(attributes: dict[str, Any]) -> list[_Named]:
    return [_Named(name, attributes[name]) for name in sorted(attributes.keys() - _INCIDENTAL)]


def _class_parts(cls: type) -> list[_Named]:
    attributes = dict(vars(cls))
    if not attributes.get("__annotations__"):  # Python adds an empty one when it is asked for.
        attributes.pop("__annotations__", None)
    if dataclasses.is_dataclass(cls) and (cls.__doc__ or "").startswith(f"{cls.__name__}("):
        del attributes["__doc__"]  # Generated from the defaults' reprs, which may hold addresses.
    return _sorted_by_name(attributes)


def _members_attributes(member: enum.Enum) -> list[_Named]:
    return _sorted_by_name({name: value for name, value in vars(member).items() if name[0] != "_"})


def _storage_parts(storage: Any) -> list[Any]:
    """Returns the memory behind PyTorch's tensors, whose own pickle holds its address."""
    torch, untyped = sys.modules["torch"], storage.untyped()
    data = torch.empty(0, dtype=torch.uint8).set_(untyped.cpu()).numpy()
    return [str(getattr(storage, "dtype", "")), str(untyped.device), pickle.PickleBuffer(data)]


def _imports(code: types.CodeType, package: str | None) -> Iterator[str]:
    """Yields what a function may import: 'a', 'a.b' and 'a.b.c' for `from a.b import c`."""
    instructions = [
        instruction
        for instruction in dis.get_instructions(code)
        if instruction.opname != "EXTENDED_ARG"
    ]
    for level, names, instruction in zip(
        instructions, instructions[1:], instructions[2:], strict=False
    ):
        if instruction.opname == "IMPORT_NAME" and (package or not level.argval):
            module = importlib.util.resolve_name("." * level.argval + instruction.argval, package)
            yield from itertools.accumulate(module.split("."), "{}.{}".format)
            yield from (f"{module}.{name}" for name in names.argval or ())
    for constant in code.co_consts:
        if isinstance(constant, types.CodeType):
            yield from _imports(constant, package)
