"""A funnel that also hands on the documents themselves, whether they were kept or dropped."""

import dataclasses
from collections.abc import Callable
from typing import NamedTuple

from prep.corpus.batches import Batch
from prep.corpus.columns import gather
from prep.corpus.editing import DroppedRows
from prep.corpus.funnel import Funnel


class KeptAndDropped(NamedTuple):
    """Consecutive documents that have been through every step.

    Attributes:
      kept: The documents that were kept, in order.
      dropped: The documents that any step dropped, in order; None if there are none.
      reasons: For each dropped document, 'step: reason'.
    """

    kept: list[Batch]
    dropped: Batch | None
    reasons: list[str]


@dataclasses.dataclass(kw_only=True)
class Collector(Funnel):
    """A funnel that passes the `KeptAndDropped` documents to `take` at the end of each batch.

    The code that receives a kept batch must add it to `kept`.
    """

    take: Callable[[KeptAndDropped], None]
    kept: list[Batch] = dataclasses.field(default_factory=list)
    _dropped: list[DroppedRows] = dataclasses.field(default_factory=list)

    def keep_dropped(self, dropped: DroppedRows) -> None:
        self._dropped.append(dropped)

    def end_batch(self) -> None:
        settled = KeptAndDropped(self.kept, None, [])
        if self._dropped:
            batch = Batch.joined([dropped.batch for dropped in self._dropped])
            reasons = [reason for dropped in self._dropped for reason in dropped.reasons]
            order = batch.serials.argsort()
            settled = KeptAndDropped(self.kept, batch.take(order), gather(reasons, order))
        self.kept, self._dropped = [], []
        self.take(settled)
