"""Reads the starts of a few units before the long work, so that a build is refused early."""

import dataclasses
import itertools
from collections.abc import Iterator, Sequence

from prep import storage
from prep.counts import Counts
from prep.dataset import advice
from prep.engine import documents, sampling
from prep.engine.job import Job
from prep.errors import DataError, UsageError
from prep.sources import file_names
from prep.sources.document import Document
from prep.sources.units import Unit
from prep.tokenizers.base import Tokenizer

_MIN_INPUT_BYTES = 8 << 20  # With less, the build itself meets any refusal within seconds.
_LOCAL_UNITS, _REMOTE_UNITS = 32, 8
_CHARACTERS_PER_UNIT = 32 << 10
_CHARACTERS_PER_DOCUMENT = 2000
# A sample may mislead, so it must pass `max_unknown` by this factor. The build's own count decides
# a closer case.
_MARGIN = 1.5


def check(job: Job, units: Sequence[Unit], tokenizer: Tokenizer | None, max_unknown: float) -> None:
    """Raises `UsageError` for a sampled file that needs an option, or for too much <unk>."""
    if sum(unit.size for unit in units) < _MIN_INPUT_BYTES:
        return
    is_remote = storage.is_remote(units[0].files[0].entry.path)
    # Damage is left to the build. To forgive it here would cost a read of each compressed file.
    job = dataclasses.replace(job, read=dataclasses.replace(job.read, on_error="fail"))
    counts = Counts()
    for unit in sampling.spread(units, _REMOTE_UNITS if is_remote else _LOCAL_UNITS):
        texts = [
            (document.group, document.text[:_CHARACTERS_PER_DOCUMENT].encode())
            for document in _first_documents(job, unit)
        ]
        if tokenizer is None or "unk" not in tokenizer.declared_ids:
            continue
        scale = (
            unit.size * min(unit.files[0].weight, 1) / max(sum(len(text) for _, text in texts), 1)
        )
        for group, text in texts:
            counts.group_bytes[group] += round(scale * len(text))
            counts.unknown_bytes[group] += round(scale * tokenizer.unknown_bytes(text))
    if advice.unknown_share(counts) > _MARGIN * max_unknown:
        raise too_much_unknown(counts, max_unknown, "In a sample of the input, ")


def too_much_unknown(counts: Counts, max_unknown: float, where: str = "") -> UsageError:
    has_groups = any(counts.unknown_bytes) and advice.losses(counts)
    losses = f" ({advice.losses(counts)})" if has_groups else ""
    return UsageError(
        f"{where}{advice.unknown_share(counts):.0%} of the bytes become <unk> and are lost, and "
        f"max_unknown allows {max_unknown:.0%}{losses}. Leave --tokenizer out to "
        "train one that spells all text, or compare others with `prep stats`. To accept the loss, "
        "raise --max_unknown."
    )


def _first_documents(job: Job, unit: Unit) -> Iterator[Document]:
    """As they would be tokenised, but for the steps that need the whole corpus."""
    is_archive = file_names.is_archive(unit.files[0].name)
    if is_archive:  # Its layout would cost a read of it all.
        first = unit.files[0]._replace(chosen=None, has_given_split=True)
        unit = dataclasses.replace(unit, files=[first], end=min(unit.end, first.entry.size))
    batches = documents.assigned_batches(job, unit, Counts())
    room = _CHARACTERS_PER_UNIT
    try:
        for assigned in itertools.chain.from_iterable(itertools.islice(batches, 1)):
            if assigned.copies and room > 0:
                room -= min(len(assigned.document.text), _CHARACTERS_PER_DOCUMENT)
                yield assigned.document
    except DataError:
        return
    except UsageError:
        if not is_archive:  # There it may be about a side file, which the build skips.
            raise
