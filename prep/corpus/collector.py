"""A funnel that also hands on the documents themselves, whether they were kept or dropped."""

import dataclasses
from collections.abc import Callable
from typing import NamedTuple

from prep.corpus.batches import Batch
from prep.corpus.columns import gather
from prep.corpus.editing import DroppedRows
from prep.corpus.funnel import Funnel


class Settled(NamedTuple):
    """Neighbouring documents that no step can still drop.

    Attributes:
      kept: In order.
      dropped: In order, whichever steps dropped them; None if none did.
      reasons: For each of those, 'step: reason'.
    """

    kept: list[Batch]
    dropped: Batch | None
    reasons: list[str]


@dataclasses.dataclass(kw_only=True)
class Collector(Funnel):
    """Calls `take` at the end of each batch. Whoever gets a kept batch adds it to `kept`."""

    take: Callable[[Settled], None]
    kept: list[Batch] = dataclasses.field(default_factory=list)
    _dropped: list[DroppedRows] = dataclasses.field(default_factory=list)

    def keep_dropped(self, dropped: DroppedRows) -> None:
        self._dropped.append(dropped)

    def end_batch(self) -> None:
        settled = Settled(self.kept, None, [])
        if self._dropped:
            batch = Batch.joined([dropped.batch for dropped in self._dropped])
            reasons = [reason for dropped in self._dropped for reason in dropped.reasons]
            order = batch.serials.argsort()
            settled = Settled(self.kept, batch.take(order), gather(reasons, order))
        self.kept, self._dropped = [], []
        self.take(settled)
