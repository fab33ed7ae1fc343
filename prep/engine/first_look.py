"""Reads the starts of a few units before the long work, so that a build is refused early.

Each unit goes to a worker by itself, since it takes the whole list of its files with it.
"""

import contextlib
import dataclasses
import functools
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from prep import storage
from prep.corpus.batches import BATCH_CHARACTERS
from prep.corpus.document import Document
from prep.corpus.funnel import Funnel
from prep.counts import Counts
from prep.curation.curator import Curator
from prep.curation.reading import CorpusUnit
from prep.dataset import advice
from prep.errors import DataError, UsageError
from prep.runners.task import Runner, call_on_worker
from prep.selection import sampling
from prep.selection.splits import Selector, assigned_batches
from prep.sources import file_names, judged_fields
from prep.steps.transform import Transform
from prep.steps.where import Where
from prep.tokenizers import loading
from prep.tokenizers.base import Tokenizer

_MIN_INPUT_BYTES = 8 << 20  # With less, the build itself meets any refusal within seconds.
_LOCAL_UNITS, _REMOTE_UNITS = 32, 8
_UNITS_PER_GLANCE = 12  # A short build gets a smaller sample first, so as not to be slowed.
_CHARACTERS_PER_UNIT = 32 << 10
_CHARACTERS_PER_DOCUMENT = 2000
_RECORDS_TO_FIND_FIELDS, _RECORDS_TO_REFUSE = 200_000, 50_000
# A sample may mislead, so it must pass `max_unknown` by this factor. The build's own count decides
# a closer case.
_MARGIN = 1.5


class _Sample(NamedTuple):
    """The starts of a unit's first documents, by group, and the bytes that each byte stands for."""

    texts: list[tuple[str, bytes]]
    scale: float


def can_foresee(curator: Curator) -> bool:
    """Whether a sample shows the text as it will be. It is never shown to the user's function."""
    return Transform not in curator.kinds


def check(
    runner: Runner,
    selector: Selector,
    max_unknown: float,
    units: Sequence[CorpusUnit],
    tokenizer: Tokenizer | None,
) -> None:
    """Raises `UsageError` for a sampled file that needs an option, or for too much <unk>."""
    if sum(unit.size for unit in units) < _MIN_INPUT_BYTES:
        return
    is_remote = storage.is_remote(units[0].unit.files[0].entry.path)
    curator = selector.curator.only(
        [kind for kind in selector.curator.leading_kinds if kind is not Transform]
    )
    # Damage is left to the build. To forgive it here would cost a read of each compressed file.
    curator = dataclasses.replace(curator, read=dataclasses.replace(curator.read, on_error="fail"))
    selector = dataclasses.replace(selector, curator=curator)
    most = _REMOTE_UNITS if is_remote else _LOCAL_UNITS
    if Where in curator.kinds:
        _require_judged_fields(runner, curator, sampling.spread(units, most))
    tokenizer_bytes = tokenizer.data if tokenizer and "unk" in tokenizer.declared_ids else None
    for count in sorted({min(1 + len(units) // _UNITS_PER_GLANCE, most), most}):
        sampled = sampling.spread(units, count)
        samples = list(runner.call(functools.partial(_sample, selector, unit) for unit in sampled))
        counts = Counts()
        if tokenizer_bytes is not None:
            counts = call_on_worker(runner, _count_unknown, samples, tokenizer_bytes)
        if advice.unknown_share(counts) <= _MARGIN * max_unknown:
            return
    raise too_much_unknown(counts, max_unknown, "In a sample of the input, ")


def _require_judged_fields(runner: Runner, curator: Curator, units: Sequence[CorpusUnit]) -> None:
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


def _sample(selector: Selector, unit: CorpusUnit) -> _Sample:
    texts = [
        (document.group, document.text[:_CHARACTERS_PER_DOCUMENT].encode())
        for document in _first_documents(selector, unit)
    ]
    weighted_size = unit.size * min(unit.unit.files[0].weight, 1)
    return _Sample(texts, weighted_size / max(sum(len(text) for _, text in texts), 1))


def _count_unknown(samples: Sequence[_Sample], tokenizer_bytes: bytes) -> Counts:
    counts, tokenizer = Counts(), loading.on_worker(tokenizer_bytes)
    for texts, scale in samples:
        for group, text in texts:
            counts.group_bytes[group] += round(scale * len(text))
            counts.unknown_bytes[group] += round(scale * tokenizer.unknown_bytes(text))
    return counts


def too_much_unknown(counts: Counts, max_unknown: float, where: str = "") -> UsageError:
    has_groups = any(counts.unknown_bytes) and advice.losses(counts)
    losses = f" ({advice.losses(counts)})" if has_groups else ""
    return UsageError(
        f"{where}{advice.unknown_share(counts):.0%} of the bytes become <unk> and are lost, and "
        f"max_unknown allows {max_unknown:.0%}{losses}. Leave --tokenizer out to "
        "train one that spells all text, or compare others with `prep stats`. To accept the loss, "
        "raise --max_unknown."
    )


def _first_documents(selector: Selector, corpus_unit: CorpusUnit) -> Iterator[Document]:
    """As they would be tokenised, but for the steps that need the whole corpus."""
    unit = corpus_unit.unit
    is_archive = file_names.is_archive(unit.files[0].name) and not corpus_unit.packs
    if is_archive:  # Its layout would cost a read of it all.
        first = unit.files[0]._replace(chosen=None, has_given_split=True)
        corpus_unit = CorpusUnit(
            dataclasses.replace(unit, files=[first], end=min(unit.end, first.entry.size))
        )
    room, unread = _CHARACTERS_PER_UNIT, BATCH_CHARACTERS
    try:
        for batch in assigned_batches(selector, corpus_unit, Funnel()):
            for document, _, _, copies in batch:
                unread -= len(document.text)
                if copies:
                    room -= min(len(document.text), _CHARACTERS_PER_DOCUMENT)
                    yield document
                if room <= 0 or unread <= 0:
                    return
    except DataError:
        return
    except UsageError:
        if not is_archive:  # There it may be about a side file, which the build skips.
            raise
