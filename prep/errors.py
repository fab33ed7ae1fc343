"""Expected failures. Each message names the thing at fault, the cause and the fix."""

import contextlib
import errno
from collections.abc import Iterator

_NO_ROOM_FOR_THREAD = "can't start new thread"


class PrepError(Exception):
    """A failure that the user can act on."""

    exit_status = 1


class DataError(PrepError):
    """The data, the machine or a service failed."""


class UsageError(PrepError, ValueError):
    """The call was wrong."""

    exit_status = 2


@contextlib.contextmanager
def system_failures() -> Iterator[None]:
    """Reports a full disk, a denied path or exhausted memory as a `DataError`."""
    try:
        yield
    except BrokenPipeError:
        raise
    except (MemoryError, RuntimeError) as error:
        if isinstance(error, RuntimeError) and str(error) != _NO_ROOM_FOR_THREAD:
            raise
        raise DataError(
            "Out of memory. Lower --workers or give the job more memory, then run the same "
            "command again to resume."
        ) from None
    except OSError as error:
        fix = "Check the path and its permissions."
        if error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            fix = "Free some space or move --work_dir, then run the same command again to resume."
        where = f"{error.filename}: " if error.filename else ""
        raise DataError(f"{where}{error.strerror or error}. {fix}") from error


@contextlib.contextmanager
def read_failures(path: str) -> Iterator[None]:
    """Reports a failed read as a `DataError`. Parsers would take an `OSError` for bad content."""
    try:
        yield
    except OSError as error:
        raise DataError(
            f"{path} could not be read: {error.strerror or error}. Check the file and its disk, "
            "then run the same command again to resume."
        ) from None
