"""`exclude`: drops each training document that shares a long run of words with an excluded item."""

import dataclasses
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from prep.corpus.batches import Batch
from prep.corpus.changes import Change
from prep.steps.base import Step

if TYPE_CHECKING:
    from prep.corpus.tables import Run


@dataclasses.dataclass(frozen=True)
class Exclude(Step):
    """`curation/benchmarks.py` reads the excluded inputs, and fills in the last three fields.

    Attributes:
      runs: Rows (run of words, number of the excluded input).
      checksums: Of that table.
      input_names: Of the excluded inputs.
    """

    memory_bytes = 250 << 20  # The index of as many runs as are allowed.
    needs_store = True  # So that another benchmark, or another split, reads no input again.

    exclude: Sequence[Any] = dataclasses.field(default=(), repr=False)
    test_fraction: float = 0
    validation_fraction: float = 0
    runs: "tuple[Run, ...]" = dataclasses.field(default=(), repr=False)
    checksums: Sequence[str] = ()
    input_names: Sequence[str] = ()

    def __call__(self, batch: Batch) -> Sequence[Change | None]:
        from prep.corpus import digests
        from prep.steps import excluded_runs

        changes: list[Change | None] = [None] * len(batch)
        for index, match in excluded_runs.index_of(self.runs).matches(batch).items():
            (draw,), _ = digests.draws([batch[index].digest])
            split = digests.split_of(
                batch[index], draw, self.test_fraction, self.validation_fraction
            )
            if split == "train":
                names = [self.input_names[number] for number in sorted(match.inputs)]
                changes[index] = Change(
                    "it shares a run of words", excerpt=match.text, matches=names
                )
        return changes
