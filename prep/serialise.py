"""Converts dataclasses to the plain values that JSON can hold, and back.

A dataclass may hold other dataclasses, NamedTuples and Counters, at any depth. Its annotations are
its schema, so it needs no code of its own for this:

    Tally(total=2, by_split=Counter(train=2))  <->  {"total": 2, "by_split": {"train": 2}}
"""

import dataclasses
import typing
from collections import Counter
from typing import Any, TypeVar

import msgspec

T = TypeVar("T")


def to_plain(value: Any) -> Any:
    """Copies a value into dicts, lists, tuples and scalars. Every key becomes a string."""
    return msgspec.to_builtins(value, str_keys=True, enc_hook=_to_scalar)


def from_plain(kind: type[T], saved: Any) -> T:
    """Rebuilds a value from what `to_plain` gave, which may have been through JSON since.

    A field that is absent takes its default, and a key that is no field is ignored.

    Raises:
      msgspec.ValidationError: `saved` does not fit `kind`. The message names the place.
    """
    value = msgspec.convert(saved, kind, str_keys=True, dec_hook=_to_counter)
    _store_defaults(value)
    return value


def _store_defaults(value: Any) -> None:
    """Sets every field on each dataclass within a value, as its `__init__` would have.

    msgspec leaves an absent field to the class's attribute, where `vars` and `to_plain` miss it.
    """
    if isinstance(value, int | str | Counter):
        return
    if isinstance(value, dict | list | tuple):
        for member in value.values() if isinstance(value, dict) else value:
            _store_defaults(member)
    elif dataclasses.is_dataclass(value):
        for field in dataclasses.fields(value):
            member = getattr(value, field.name)
            object.__setattr__(value, field.name, member)  # It may be frozen.
            _store_defaults(member)


def _to_scalar(value: object) -> str | int | float:
    """Unwraps a subclass of a scalar, such as `Url`, as `json` would. msgspec refuses those."""
    if isinstance(value, str):
        return str.__str__(value)
    if isinstance(value, int):
        return int(value)
    if isinstance(value, float):
        return float(value)
    raise TypeError(f"{type(value)} has no plain form.")


def _to_counter(kind: type, saved: Any) -> Counter[Any]:
    """Builds a `Counter[Key]`. msgspec calls this for any type that it does not know."""
    if typing.get_origin(kind) is not Counter:
        raise NotImplementedError(f"{kind} has no plain form.")
    (key_type,) = typing.get_args(kind)
    try:
        plain_type = dict[key_type, int]  # type: ignore[valid-type]
        return Counter(msgspec.convert(saved, plain_type, str_keys=True))
    except msgspec.ValidationError as error:
        # That names a place within the counter. To a TypeError, msgspec adds the counter's place.
        raise TypeError(str(error).partition(" - at ")[0]) from None
