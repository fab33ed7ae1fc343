"""A dry run's sample, once the steps have run on it."""

import dataclasses
import time
from collections.abc import Iterator, Sequence

from prep.corpus.funnel import Funnel
from prep.selection import windows
from prep.selection.splits import Assigned, AssignedBatch, Selector, assigned_in
from prep.selection.windows import Stratum, Window


@dataclasses.dataclass
class Seen:
    """One window after the steps. Its figures times `scale` are those of what it stands for.

    `seconds` are those of the steps. Reading is not timed, since most of that is finding the place.
    """

    stratum: Stratum
    batches: list[AssignedBatch]
    funnel: Funnel
    formats: set[str]
    size: float
    scale: float
    seconds: float


def look(window: Window, selector: Selector, is_first: bool) -> Seen:
    funnel, size, seconds = Funnel(), 0.0, 0.0
    batches: list[AssignedBatch] = []
    formats: set[str] = set()
    for part in window.parts:
        loads, meter = windows.read(part, window.is_cut, selector.curator, funnel.counts)
        for load in loads:
            if is_first:  # The steps load their models, which must not be scaled up.
                list(assigned_in(load, selector, Funnel()))
                is_first = False
            started = time.perf_counter()
            batches += assigned_in(load, selector, funnel)
            seconds += time.perf_counter() - started
        size += meter.done
        formats |= meter.formats
    scale = window.stands_for / size if size else 0
    return Seen(window.stratum, batches, funnel, formats, size, scale, seconds)


def documents_in(seen: Sequence[Seen]) -> Iterator[tuple[Assigned, float]]:
    """Each with the number that it stands for."""
    return ((assigned, one.scale) for one in seen for batch in one.batches for assigned in batch)
