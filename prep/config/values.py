"""Parsers of option values. Each takes what a flag, YAML or Python gives, and returns one type.

A wrong value raises a `ValueError` that completes the sentence "NAME must be ...".
"""

import codecs
import contextlib
import os
import re
import reprlib
import shlex
from collections.abc import Callable
from typing import Any, TypeVar

from prep.errors import UsageError

T = TypeVar("T")


def checked(name: str, parse: Callable[[Any], T], value: Any) -> T:
    try:
        return parse(value)
    except UsageError:
        raise
    except ValueError as error:
        raise UsageError(f"{name} must be {error}, not {reprlib.repr(value)}.") from None


def text(value: Any) -> str:
    if not isinstance(value, str):
        raise ValueError("text")
    return value


def names(value: Any) -> str:
    """'a,b' or ['a', 'b'] -> 'a,b'."""
    parts = value if isinstance(value, list | tuple) else [value]
    if not parts or not all(type(part) in (str, int) and part != "" for part in parts):
        raise ValueError("a name")
    return ",".join(map(str, parts))


def path(value: Any) -> str:
    if not isinstance(value, str | os.PathLike) or not os.fspath(value):
        raise ValueError("a path")
    spelt = os.path.expanduser(os.fspath(value))
    if re.match(r"(gs|gcs|hf|tfds):(?!//[^/])", spelt):
        raise ValueError("spelt with two slashes, as in gs://BUCKET/PATH")
    scheme = re.match(r"(\w+)://", spelt)
    if scheme and scheme[1] not in ("gs", "hf", "tfds"):
        raise ValueError("a local path or a gs://, hf:// or tfds:// address")
    return spelt.rstrip("/") or "/"


def switch(value: Any) -> bool:
    spelt = str(value).lower() if isinstance(value, bool | str) else ""
    if spelt in ("true", "yes", "on", "false", "no", "off"):
        return spelt in ("true", "yes", "on")
    raise ValueError("true or false")


def one_of(*choices: str) -> Callable[[Any], str]:
    def parse(value: Any) -> str:
        choice = value.strip().lower().replace("-", "_") if isinstance(value, str) else ""
        if choice not in choices:
            raise ValueError(f"one of {', '.join(choices)}")
        return choice

    return parse


def integer(low: int, high: int) -> Callable[[Any], int]:
    def parse(value: Any) -> int:
        if not isinstance(value, bool | float):
            with contextlib.suppress(TypeError, ValueError):
                if low <= int(value) <= high:
                    return int(value)
        raise ValueError(f"a whole number from {low} to {high}")

    return parse


def number(low: float, high: float, hint: str = "") -> Callable[[Any], float]:
    def parse(value: Any) -> float:
        if not isinstance(value, bool):
            with contextlib.suppress(TypeError, ValueError, OverflowError):
                if low <= float(value) <= high:
                    return float(value)
        aside = f" ({hint})" if hint else ""
        raise ValueError(f"a number from {low} to {high}{aside}")

    return parse


def size(value: Any) -> int:
    """'64MB' -> 64_000_000; '1GiB' -> 2**30. A bare '4G' is binary, as for a batch scheduler."""
    spelt = str(value) if type(value) in (str, int) else ""
    match = re.fullmatch(r"(\d{1,18}(?:\.\d+)?) ?(?:([kmgt])(b|ib?)?|b)?", spelt.strip().lower())
    if match:
        power = "kmgt".index(match[2]) + 1 if match[2] else 0
        count = int(float(match[1]) * (1000 if match[3] == "b" else 1024) ** power)
        if count >= 1000:
            return count
    raise ValueError("a size of 1kB or more, such as 64MB or 2GiB")


def encoding(value: Any) -> str:
    with contextlib.suppress(LookupError, TypeError, ValueError):
        "".encode(value)  # Refuses codecs that are not for text, such as zlib.
        return codecs.lookup(value).name
    raise ValueError("an encoding that Python knows, such as cp1252 or utf-16")


def flags(value: Any) -> tuple[str, ...]:
    """'--a=1 --b', 'a=1,b=2' (as TFDS takes them) or ['--a=1', '--b'] -> ('--a=1', ...)."""
    if not isinstance(value, str):
        return several(text)(value)
    if not value.lstrip().startswith("-"):
        return tuple(f"--{part.strip()}" for part in value.split(",") if part.strip())
    try:
        return tuple(shlex.split(value))
    except ValueError:
        raise ValueError("flags with balanced quotes") from None


def several(parse: Callable[[Any], T]) -> Callable[[Any], tuple[T, ...]]:
    return lambda value: tuple(map(parse, value if isinstance(value, list | tuple) else [value]))


def one_or_several(parse: Callable[[Any], T]) -> Callable[[Any], T | tuple[T, ...]]:
    def either(value: Any) -> T | tuple[T, ...]:
        parsed = several(parse)(value)
        return parsed[0] if len(parsed) == 1 else parsed

    return either
