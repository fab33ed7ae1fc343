"""Reads the starts of a few units before the long work, so that a build is refused early.

Each unit goes to a worker by itself, since it takes the whole list of its files with it.
"""

import contextlib
import dataclasses
import functools
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from prep import storage
from prep.corpus import batches
from prep.corpus.batches import BATCH_CHARACTERS
from prep.corpus.document import Document
from prep.corpus.funnel import Funnel
from prep.counts import Counts
from prep.curation.curator import Curator
from prep.curation.reading import CorpusUnit
from prep.dataset import losses
from prep.errors import DataError, UsageError
from prep.rows import indentation
from prep.runners.task import Runner, call_on_worker
from prep.selection import sampling
from prep.selection.splits import Assigned, Selector, assigned_batches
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
_MAX_SUSPECTS = 3  # Groups that get a closer look.
_CLOSER_UNITS, _CLOSER_CHARACTERS = 4, 2 << 20
_CHARACTERS_TO_HOLD_DOCUMENT = 50  # So that tiny documents do not pile up.
_TEXT_PER_STORED_BYTE = 5  # The input may be compressed.


class _Sample(NamedTuple):
    """The starts of a unit's first documents, and the bytes that each byte stands for."""

    documents: list[Document]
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
    """Raises `UsageError` for a sampled file that needs an option, or for too great a loss."""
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
    for count in sorted({min(1 + len(units) // _UNITS_PER_GLANCE, most), most}):
        sampled = sampling.spread(units, count)
        samples = list(runner.call(functools.partial(_sample, selector, unit) for unit in sampled))
        if tokenizer is None or max_unknown == 1:
            return
        counts = call_on_worker(runner, _count_losses, samples, tokenizer.data)
        if losses.total_share(counts) <= _MARGIN * max_unknown:
            break
    else:
        named = [loss for loss in losses.by_group(counts) if len(counts.group_bytes) > 1]
        found = [losses.Loss(losses.total_share(counts), "the text"), *named]
        raise losses.too_much_unknown(found, max_unknown, losses.IN_A_SAMPLE)

    closer = _CloserLook(runner, selector, tokenizer.data, sum(unit.size for unit in units))
    is_accepted = losses.accepts_flattened_code(max_unknown, selector.substitute_newline)
    if counts.flattened_code_bytes and not is_accepted:
        closer.require_indentation(sampled)
    suspects = [group for share, group in losses.by_group(counts) if share > _MARGIN * max_unknown]
    for group in suspects[:_MAX_SUSPECTS]:
        with_language = [
            unit
            for unit, sample in zip(sampled, samples, strict=True)
            if any(document.language == group for document in sample.documents)
        ]
        closer.require_known(group, with_language, units, max_unknown)


@dataclasses.dataclass(frozen=True)
class _CloserLook:
    """Reads further where the first sample shows a loss, which a few stray documents could cause.

    It scales nothing up: what it has read must matter by itself, beside the `input_size`.
    """

    runner: Runner
    selector: Selector
    tokenizer_bytes: bytes
    input_size: int

    def require_indentation(self, units: Sequence[CorpusUnit]) -> None:
        counts, _ = self._read(units)
        if losses.matters(counts.flattened_code_bytes, _TEXT_PER_STORED_BYTE * self.input_size):
            raise losses.flattened_code(counts.flattened_code_bytes, losses.IN_A_SAMPLE)

    def require_known(
        self,
        group: str,
        with_language: Sequence[CorpusUnit],
        units: Sequence[CorpusUnit],
        max_unknown: float,
    ) -> None:
        """Raises if a group loses too much. `with_language` has it, if it is a language."""
        holding = with_language or [
            unit for unit in units if any(file.group == group for file in unit.unit.files)
        ]
        counts, is_whole = self._read(holding)
        # A language is alike throughout, but the start of a source need not be like its rest.
        is_typical = with_language or is_whole or len(holding) >= _CLOSER_UNITS
        size = counts.group_bytes[group]
        loss = losses.Loss(counts.unknown_bytes[group] / max(size, 1), group)
        is_large = losses.matters(size, _TEXT_PER_STORED_BYTE * self.input_size)
        if is_typical and is_large and loss.share > _MARGIN * max_unknown:
            raise losses.too_much_unknown([loss], max_unknown, losses.IN_A_SAMPLE)

    def _read(self, units: Sequence[CorpusUnit]) -> tuple[Counts, bool]:
        """The losses in a few of the units, and whether those were read to their ends."""
        count = min(len(units), _CLOSER_UNITS)
        calls = (
            functools.partial(
                _read_further,
                self.selector,
                units[len(units) * step // count],
                self.tokenizer_bytes,
            )
            for step in range(count)
        )
        counts, is_whole = Counts(), True
        for found, has_ended in self.runner.call(calls):
            counts += found
            is_whole &= has_ended
        return counts, is_whole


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
    documents: list[Document] = []
    room, unread = _CHARACTERS_PER_UNIT, BATCH_CHARACTERS
    for document, _, _, copies in _first_documents(selector, unit):
        unread -= len(document.text)
        if copies:
            start = document.text[:_CHARACTERS_PER_DOCUMENT]
            documents.append(document._replace(text=start, rest=(), judged=None, fields=None))
            room -= len(start)
        if room <= 0 or unread <= 0:
            break
    weighted_size = unit.size * min(unit.unit.files[0].weight, 1)
    return _Sample(documents, weighted_size / max(sum(map(Document.size, documents)), 1))


def _read_further(
    selector: Selector, unit: CorpusUnit, tokenizer_bytes: bytes
) -> tuple[Counts, bool]:
    """The losses in a longer start of a unit, and whether that is all of it."""
    if _is_unread_archive(unit):  # Without its layout, it gives members that a build skips.
        return Counts(), False
    documents: list[Document] = []
    unread = _CLOSER_CHARACTERS
    for document, _, _, copies in _first_documents(selector, unit):
        if copies:
            documents.append(document)
        unread -= len(document.text) + _CHARACTERS_TO_HOLD_DOCUMENT
        if unread <= 0 or document.rest:  # Only the first chunk of a long document is counted.
            return _count_losses([_Sample(documents, 1)], tokenizer_bytes), False
    return _count_losses([_Sample(documents, 1)], tokenizer_bytes), True


def _count_losses(samples: Sequence[_Sample], tokenizer_bytes: bytes) -> Counts:
    counts, tokenizer = Counts(), loading.on_worker(tokenizer_bytes)
    for documents, scale in samples:
        texts = batches.texts(documents)
        flattened = indentation.flattened_bytes(documents, texts, tokenizer)
        counts.flattened_code_bytes += round(scale * flattened)
        for document in documents if "unk" in tokenizer.declared_ids else ():
            text = document.text.encode()
            counts.group_bytes[document.group] += round(scale * len(text))
            counts.unknown_bytes[document.group] += round(scale * tokenizer.unknown_bytes(text))
    return counts


def _is_unread_archive(unit: CorpusUnit) -> bool:
    return file_names.is_archive(unit.unit.files[0].name) and not unit.packs


def _first_documents(selector: Selector, corpus_unit: CorpusUnit) -> Iterator[Assigned]:
    """As they would be tokenised, but for the steps that need the whole corpus."""
    unit, is_archive = corpus_unit.unit, _is_unread_archive(corpus_unit)
    if is_archive:  # Its layout would cost a read of it all.
        first = unit.files[0]._replace(chosen=None, has_given_split=True)
        corpus_unit = CorpusUnit(
            dataclasses.replace(unit, files=[first], end=min(unit.end, first.entry.size))
        )
    try:
        for batch in assigned_batches(selector, corpus_unit, Funnel()):
            yield from batch
    except DataError:
        return
    except UsageError:
        if not is_archive:  # There it may be about a side file, which the build skips.
            raise
