"""A task, and what a runner must do with it."""

import dataclasses
import json
from collections.abc import Callable, Iterator, Sequence
from typing import Any, Protocol

from prep import storage
from prep.errors import system_failures

Receipt = dict[str, Any]


@dataclasses.dataclass(frozen=True)
class Task:
    """A pure function of its arguments. Running it twice, even at once, does no harm.

    What it returns is saved at `receipt_path`, after its files: that marks it as finished.
    """

    receipt_path: str
    function: Callable[..., Receipt]
    arguments: tuple[Any, ...]
    size: int = 1  # Its share of the progress bar.

    def __call__(self) -> Receipt:
        with system_failures():
            receipt = self.function(*self.arguments)
            storage.write(self.receipt_path, json.dumps(receipt).encode())
        return receipt

    def saved_receipt(self) -> Receipt:
        return json.loads(storage.read(self.receipt_path))


class Runner(Protocol):
    def run(self, tasks: Sequence[Task], tensorflow: bool) -> Iterator[tuple[Task, Receipt]]:
        """Yields each task when it is done, in any order."""

    def warm_up(self, prepare: Callable[[], object] | None = None) -> None:
        """Says that TensorFlow tasks will come, and what could be done for them now."""

    def close(self) -> None:
        """Stops all that it started. It can still be given more tasks."""
