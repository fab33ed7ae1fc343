"""The entry point of `prep`."""

import io
import os
import signal
import sys
import threading

from prep.cli import arguments, commands, console

_RESUMABLE_COMMANDS = ("build", "publish")


def main() -> None:
    # Idle BLAS threads reserve address space by the host's cores, which breaks `ulimit -v`.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # For a terminal that is not UTF-8.
    given = sys.argv[1:]
    try:
        with console.reporting(resumable=bool(given) and given[0] in _RESUMABLE_COMMANDS):
            parsed = arguments.parse(given)
            getattr(commands, parsed.command)(parsed)
            sys.stdout.flush()
    except BrokenPipeError:  # As in `prep inspect DIR | head`.
        os._exit(console.exit_status_for(signal.SIGPIPE))
    except SystemExit as stop:
        # Python would wait for a transfer that is stuck or retrying. None of them matters now.
        if any(thread.name.startswith("ThreadPoolExecutor") for thread in threading.enumerate()):
            sys.stdout.flush()
            os._exit(int(stop.code or 0))
        raise
