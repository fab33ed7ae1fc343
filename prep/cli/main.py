"""The entry point of `prep`."""

import io
import os
import signal
import sys
import threading

from prep.cli import arguments, commands, console
from prep.runners import allocator, forking

_RESUMABLE_COMMANDS = ("build", "publish")


def _open_closed_streams() -> None:
    """Points each closed standard stream at /dev/null, so that no output lands in a shard."""
    for descriptor, name in enumerate(("stdin", "stdout", "stderr")):
        if getattr(sys, name) is None:
            os.dup2(os.open(os.devnull, os.O_RDWR), descriptor)
            os.set_inheritable(descriptor, True)
            setattr(sys, name, os.fdopen(descriptor, "w" if descriptor else "r", closefd=False))


def main() -> None:
    _open_closed_streams()
    # Idle BLAS threads reserve address space by the host's cores, which breaks `ulimit -v`.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    allocator.limit_arenas(1)
    forking.allow()
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # For a terminal that is not UTF-8.
    words = sys.argv[1:]
    try:
        with console.reporting(resumable=bool(words) and words[0] in _RESUMABLE_COMMANDS):
            parsed = arguments.parse(words)
            getattr(commands, parsed.command)(parsed)
            sys.stdout.flush()
    except BrokenPipeError:  # As in `prep inspect DIR | head`.
        os._exit(console.exit_status_for(signal.SIGPIPE))
    except SystemExit as stop:
        try:
            sys.stdout.flush()
        except OSError:  # Python would report it once more as it exits.
            os._exit(int(stop.code or 1))
        # Python would wait for a transfer that is stuck or retrying. None of them matters now.
        if any(thread.name.startswith("ThreadPoolExecutor") for thread in threading.enumerate()):
            os._exit(int(stop.code or 0))
        raise
