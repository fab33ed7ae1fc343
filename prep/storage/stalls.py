"""Ends an upload that makes no progress.

aiohttp starts its timer for an answer only once the whole body is sent. A server that stops reading
would therefore be waited for without end. A limit on the whole request would cut off a slow link.
"""

from collections.abc import Awaitable
from typing import BinaryIO, TypeVar

T = TypeVar("T")

# Checks are counted, not timed: while other work blocks the event loop, nothing can be sent.
_CHECKS_PER_TIMEOUT = 10


async def unless_stalled(request: Awaitable[T], body: BinaryIO, timeout: float) -> T:
    """Awaits a request that sends `body`.

    Raises:
      ConnectionError: For `timeout` seconds, no more of the body was taken and no answer came.
        fsspec would drop the message of a `TimeoutError`.
    """
    import asyncio

    if not timeout:  # As in aiohttp, 0 is no limit.
        return await request
    task = asyncio.ensure_future(request)
    position, idle_checks = body.tell(), 0
    try:
        while idle_checks < _CHECKS_PER_TIMEOUT:
            await asyncio.wait([task], timeout=timeout / _CHECKS_PER_TIMEOUT)
            if task.done():
                return task.result()
            previous, position = position, position if body.closed else body.tell()
            idle_checks = idle_checks + 1 if position == previous else 0
    finally:
        task.cancel()
    raise ConnectionError(f"the upload stalled for {timeout:g} s")
