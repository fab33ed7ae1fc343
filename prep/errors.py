"""Expected failures. Each message names the thing at fault, the cause and the fix."""

import contextlib
import errno
import os
import re
import shutil
import tempfile
from collections.abc import Iterator

_NO_ROOM_FOR_THREAD = "can't start new thread"
_NO_SPACE = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
# A build writes only under hidden names of its own, so a path shows which option chose its folder.
_OUR_PATH = re.compile(
    r"(?P<folder>.*)/\.prep-(?P<kind>cache|work|work-\w+|staged|unfinished)(/|$)"
)
_HOW_TO_MOVE = {
    "cache": "move --cache_dir",
    "work": "move --out, or only its scratch files with --work_dir",
    "staged": "put the dataset elsewhere (--out)",
    "unfinished": "put the dataset elsewhere (--out)",
}


class PrepError(Exception):
    """A failure that the user can act on."""

    exit_status = 1


class DataError(PrepError):
    """The data, the machine or a service failed."""


class UsageError(PrepError, ValueError):
    """The call was wrong."""

    exit_status = 2


@contextlib.contextmanager
def system_failures(scratch_folder: str | None = None) -> Iterator[None]:
    """Reports a full disk, a denied path or exhausted memory as a `DataError`.

    Args:
      scratch_folder: A local folder where the block may keep nameless files, as it may in the
        temporary folder.
    """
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
        path, fix = error.filename, "Check the path and its permissions."
        if error.errno in _NO_SPACE:
            path = error.filename2 or path  # A copy or a rename names its source first.
            if path is None and scratch_folder:
                path = _likely_full(scratch_folder, error)
            fix = f"{how_to_make_room(path)}, then run the same command again to resume."
        where = f"{path}: " if path else ""
        raise DataError(f"{where}{error.strerror or error}. {fix}") from error


def _likely_full(scratch_folder: str, error: OSError) -> str:
    """Returns the folder that a failed write was likely for: scratch or the temporary one."""
    temporary = tempfile.gettempdir()
    with contextlib.suppress(OSError):
        is_elsewhere = os.stat(temporary).st_dev != os.stat(scratch_folder).st_dev
        is_fuller = shutil.disk_usage(temporary).free < shutil.disk_usage(scratch_folder).free
        if error.errno == errno.ENOSPC and is_elsewhere and is_fuller:
            return temporary
    return scratch_folder


def how_to_make_room(path: object) -> str:
    """Returns advice for a full disk, given the path that could not be written.

    '/a/.prep-cache/b/c' -> 'Free some space in /a or move --cache_dir'.
    """
    temporary = tempfile.gettempdir()
    if path is None:
        return f"Free some space, or move TMPDIR if it is {temporary} that is full"
    if ours := _OUR_PATH.match(str(path)):
        move = _HOW_TO_MOVE.get(ours["kind"], "move --work_dir")
        return f"Free some space in {ours['folder'] or '/'} or {move}"
    if path == temporary or str(path).startswith(f"{temporary}/prep-"):
        return f"Free some space in the temporary folder {temporary} or move it with TMPDIR"
    return "Free some space there"


@contextlib.contextmanager
def writing_to(path: str | None) -> Iterator[None]:
    """Adds this path to a full disk's error that names no file. None is the temporary folder."""
    try:
        yield
    except OSError as error:
        if error.errno in _NO_SPACE and error.filename is None:
            error.filename = path or tempfile.gettempdir()
        raise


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
