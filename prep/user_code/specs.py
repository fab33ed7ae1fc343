"""What counts as user code, and how messages speak of it. Nothing here runs that code."""

import functools
import inspect
import math
import re
import traceback
from typing import Any

from prep.user_code import modules

_MODULE_AND_NAME = re.compile(r"\w+(\.\w+)*(?<!\.py):\w+")
_MAX_ERROR_CHARACTERS = 500


def is_callable_spec(value: object) -> bool:
    """Returns whether a value is 'module:name', is callable, or has a method `batch`."""
    if isinstance(value, str):
        return bool(_MODULE_AND_NAME.fullmatch(value))
    return callable(value) or has_batch(value)


def has_batch(value: object) -> bool:
    return callable(getattr(value, "batch", None))


def memory_bytes_of(value: object) -> int:
    """Returns the memory that the code adds to a worker, by its attribute `memory_bytes`."""
    return int(getattr(value, "memory_bytes", 0))


def name_of(spec: object) -> str:
    """Returns a short name: 'rate' for 'mine:rate', 'lambda', or 'Scorer' for an instance."""
    if isinstance(spec, str):
        return spec.rpartition(":")[2]
    if isinstance(spec, functools.partial):
        return name_of(spec.func)
    name = getattr(spec, "__name__", None)
    name = name if isinstance(name, str) else type(spec).__name__
    return "_".join(re.findall(r"\w+", name)) or "function"


def why_not_callable(value: Any) -> str | None:
    """Returns why a value cannot be run, as the end of a sentence. None if it can."""
    memory = getattr(value, "memory_bytes", 0)
    if not (isinstance(memory, int | float) and 0 <= memory < math.inf):
        return "its memory_bytes must be a number, such as 2**30"
    if not isinstance(value, type):
        is_fit = callable(value) or has_batch(value)
        return None if is_fit else "it is not a function, or an object with `__call__` or `batch`"
    if not (has_batch(value) or any("__call__" in vars(base) for base in value.__mro__)):
        return "the class has no method `__call__` or `batch`. Add one"
    try:
        inspect.signature(value).bind()
    except TypeError:
        return "the class needs arguments. Give an instance of it"
    except ValueError:  # A compiled class may have no signature.
        pass
    return None


def describe_error(error: BaseException) -> str:
    """Describes an error by the user's innermost frame.

    For example: "raised KeyError('url') at mine.py, line 4".
    """
    description = f"raised {repr(error)[:_MAX_ERROR_CHARACTERS]}"
    frames = traceback.extract_tb(error.__traceback__)
    if not frames:
        return description
    users = (frame for frame in reversed(frames) if modules.is_user_source(frame.filename))
    frame = next(users, frames[-1])
    return f"{description} at {frame.filename}, line {frame.lineno}"
