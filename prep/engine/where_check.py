"""Refuses a `where` on a field that no sampled record has, before the long work starts."""

import contextlib
import dataclasses
from collections.abc import Sequence

from prep.corpus.funnel import Funnel
from prep.curation.curator import Curator
from prep.curation.reading import CorpusUnit
from prep.errors import DataError
from prep.runners.task import Runner, call_on_worker
from prep.selection.splits import Selector, assigned_batches
from prep.sources import file_names, judged_fields

_RECORDS_TO_FIND_FIELDS, _RECORDS_TO_REFUSE = 200_000, 50_000


def require_judged_fields(runner: Runner, curator: Curator, units: Sequence[CorpusUnit]) -> None:
    """Looks for the fields of `where` until it has seen them all, or very many records."""
    funnel, room = Funnel(), _RECORDS_TO_FIND_FIELDS // len(units)
    added = tuple(name for kind in curator.kinds for name in kind.added_fields)
    read = dataclasses.replace(curator.read, added_fields=added)
    selector = Selector(Curator(read, 0), 0)
    for unit in (unit for unit in units if not file_names.is_archive(unit.unit.files[0].name)):
        funnel = call_on_worker(runner, _look_for_fields, selector, unit, funnel, room)
        if _has_seen_fields(funnel):
            return
    if funnel.documents_read >= _RECORDS_TO_REFUSE:
        judged_fields.require_seen(
            funnel.counts, f"None of {funnel.documents_read:,} sampled records"
        )


def _look_for_fields(selector: Selector, unit: CorpusUnit, funnel: Funnel, room: int) -> Funnel:
    end = funnel.documents_read + room
    with contextlib.suppress(DataError):
        for _ in assigned_batches(selector, unit, funnel):
            if _has_seen_fields(funnel) or funnel.documents_read >= end:
                break
    return funnel


def _has_seen_fields(funnel: Funnel) -> bool:
    return bool(funnel.counts.judged_fields) and not judged_fields.unseen(funnel.counts)
