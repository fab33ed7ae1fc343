"""A task, and what a runner must do with it."""

import dataclasses
import json
from collections.abc import Callable, Iterator, Sequence
from typing import Any, Protocol

from prep import storage
from prep.errors import system_failures

Result = dict[str, Any]  # What a task returns. It must be valid as JSON.


@dataclasses.dataclass(frozen=True)
class Task:
    """A pure function of its arguments. Running it twice, even at once, does no harm.

    Attributes:
      marker_path: Its completion marker: where its result is saved, after all its other files.
      function: What it calls.
      arguments: What it passes.
      size: Its share of the progress bar.
    """

    marker_path: str
    function: Callable[..., Result]
    arguments: tuple[Any, ...]
    size: int = 1

    def __call__(self) -> Result:
        with system_failures():
            result = self.function(*self.arguments)
            storage.write(self.marker_path, json.dumps(result).encode())
        return result

    def saved_result(self) -> Result:
        return json.loads(storage.read(self.marker_path))


class Runner(Protocol):
    """It only schedules: nothing that it decides can show in the output."""

    def run(self, tasks: Sequence[Task], tensorflow: bool) -> Iterator[tuple[Task, Result]]:
        """Yields each task when it is done, in any order. `tensorflow` says that they need it."""

    def warm_up(self, prepare: Callable[[], object] | None = None) -> None:
        """Says that TensorFlow tasks will come, and what could be done for them now."""

    def close(self) -> None:
        """Stops all that it started. It can still be given more tasks."""
