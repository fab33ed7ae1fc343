"""What a step is, and what it shares with a matcher."""

import dataclasses
from collections.abc import Sequence
from typing import ClassVar, Self

from prep.corpus.batches import Batch
from prep.corpus.changes import Change
from prep.corpus.document import Document


@dataclasses.dataclass(frozen=True)
class Stage:
    """A step or a matcher, with its options as fields.

    A field that `stage_option` makes declares an option. Any other takes the value of the job's
    option of its name, if there is one. The first field names the stage, which is on unless that
    has its default. Its `repr` must say all that decides its results, since stage keys hash that.

    Attributes:
      memory_bytes: What it adds to each worker.
      needs_store: Whether it runs only on the stored corpus, and not as the inputs are read.
    """

    memory_bytes: ClassVar[int] = 0
    needs_store: ClassVar[bool] = False

    @classmethod
    def name(cls) -> str:
        return dataclasses.fields(cls)[0].name

    @property
    def is_on(self) -> bool:
        return getattr(self, self.name()) != dataclasses.fields(self)[0].default

    def resolved(self) -> Self:
        """With whatever it must find out once, before the work starts. May raise `UsageError`."""
        return self


@dataclasses.dataclass(frozen=True)
class Step(Stage):
    """Sees each document once, with LF for its line ends. Define `change`, or else `__call__`."""

    def change(self, document: Document) -> Change | None:
        raise NotImplementedError

    def __call__(self, batch: Batch) -> Sequence[Change | None]:
        return list(map(self.change, batch))
