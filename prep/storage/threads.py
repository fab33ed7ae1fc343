"""`map` in threads, for calls that wait or that release the GIL."""

import collections
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

T = TypeVar("T")
U = TypeVar("U")


def ordered_map(
    call: Callable[[T], U], items: Iterable[T], threads: int, ahead: int
) -> Iterator[U]:
    """Yields `call(item)` for each item, in order, with at most `ahead` calls started early."""
    executor = ThreadPoolExecutor(threads)
    started: collections.deque[Future[U]] = collections.deque()
    try:
        for item in items:
            started.append(executor.submit(call, item))
            if len(started) == ahead:
                yield started.popleft().result()
        while started:
            yield started.popleft().result()
    finally:
        executor.shutdown(wait=False, cancel_futures=True)
