"""Runs one of our functions in a fresh process, so that the user's code cannot crash this one."""

from __future__ import annotations

import json
import signal
import sys
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from multiprocessing.connection import Connection

_START = """
import importlib, json, multiprocessing.connection, signal, sys
signal.signal(signal.SIGINT, signal.SIG_IGN)
path, module, function, descriptor = json.loads(sys.argv[1])
sys.path[:] = path
connection = multiprocessing.connection.Connection(descriptor)
getattr(importlib.import_module(module), function)(connection)
"""

# The messages between `stream_through` and its process. Each goes with one value.
_START_OVER, _NEXT_INPUT, _NEXT_OUTPUT, _VALUE, _END, _ERROR = range(6)

Converter = Callable[[Iterator[Any]], Iterator[Any]]


class Crash(Exception):
    """The process ended with no answer. The message says how: 'SIGSEGV', or 'status 3'."""


class Process:
    """A process that runs `main` with the other end of a connection to this one."""

    def __init__(self, main: Callable[[Connection], None]) -> None:
        import subprocess
        from multiprocessing.connection import Pipe

        self._connection, theirs = Pipe()
        with theirs:
            settings = [list(map(str, sys.path)), main.__module__, main.__name__, theirs.fileno()]
            self._process = subprocess.Popen(
                [sys.executable, "-B", "-P", "-c", _START, json.dumps(settings)],
                stdin=subprocess.DEVNULL,
                pass_fds=[theirs.fileno()],
            )

    def ask(self, message: object) -> Any:
        """Sends a message, and waits for the answer. If that fails, the process is ended."""
        try:
            self._connection.send(message)
            return self._connection.recv()
        except (EOFError, ConnectionError):
            status = self._process.wait()
            self.close()
            raise Crash(
                signal.Signals(-status).name if status < 0 else f"status {status}"
            ) from None
        except BaseException:
            self.close()
            raise

    @property
    def is_open(self) -> bool:
        return not self._connection.closed

    def close(self) -> None:
        self._connection.close()
        self._process.kill()
        self._process.wait()


def stream_through(convert: Converter, inputs: Iterator[Any], idle: list[Process]) -> Iterator[Any]:
    """Yields the items of `convert(inputs)`, which runs in another process.

    That process takes each input only when `convert` asks for it, as it would here.

    Args:
      convert: A generator function that can be pickled.
      inputs: The items to convert. An exception that they raise is raised within `convert`.
      idle: Processes from earlier calls. One is taken or started, and put there afterwards.

    Raises:
      Crash: The process ended.
    """
    process = idle.pop() if idle else Process(_serve)
    message: tuple[int, Any] = (_START_OVER, convert)
    try:
        while True:
            kind, value = process.ask(message)
            if kind == _NEXT_INPUT:
                message = _advance(inputs)
            elif kind == _VALUE:
                yield value
                message = (_NEXT_OUTPUT, None)
            elif kind == _ERROR:
                raise value
            else:
                return
    finally:
        if process.is_open:
            idle.append(process)


def _advance(items: Iterator[Any]) -> tuple[int, Any]:
    try:
        return _VALUE, next(items)
    except StopIteration:
        return _END, None
    except Exception as error:
        return _ERROR, error


def _serve(connection: Connection) -> None:
    """Runs the other side of `stream_through`, until the caller's side is gone."""

    def inputs() -> Iterator[Any]:
        while True:
            connection.send((_NEXT_INPUT, None))
            kind, value = connection.recv()
            if kind == _ERROR:
                raise value
            if kind == _END:
                return
            yield value

    outputs: Iterator[Any] = iter(())
    try:
        while True:
            kind, convert = connection.recv()
            if kind == _START_OVER:
                outputs = convert(inputs())
            answer = _advance(outputs)
            sys.stdout.flush()  # This process is killed, so what the user printed would be lost.
            connection.send(answer)
    except (EOFError, ConnectionError):
        return
