"""Helpers for iterables that Python 3.11 lacks."""

import itertools
from collections.abc import Iterable, Iterator
from typing import TypeVar

T = TypeVar("T")


def batched(items: Iterable[T], size: int) -> Iterator[list[T]]:
    """Yields lists of `size` items; the last may be shorter."""
    remaining = iter(items)
    return iter(lambda: list(itertools.islice(remaining, size)), [])
