"""Gives each document its split, and the number of times that it is written."""

import dataclasses
import itertools
import operator
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from prep.corpus import batches, digests, serials, tables
from prep.corpus.batches import AnyBatch
from prep.corpus.changes import Drop
from prep.corpus.document import Document
from prep.corpus.fractions import split_of
from prep.corpus.funnel import Funnel
from prep.corpus.normalise import NormaliseSettings, normalise_any
from prep.corpus.tables import Table
from prep.counts import Counts
from prep.curation import reading
from prep.curation.curator import Curator
from prep.curation.reading import CorpusUnit
from prep.sources.loads import Load

SAMPLED_OUT = "document sampled out by weight"


@dataclasses.dataclass(frozen=True)
class Sample:
    """The copies of training documents that `max_tokens` or the sources' shares choose.

    Attributes:
      step: Which of the two the funnel names.
      chosen: A row (serial, draw) for each copy.
      checksums: Of that table.
      epochs: How often, besides, all the documents of each share are used.
    """

    step: str
    chosen: Table = dataclasses.field(repr=False)
    checksums: list[str]
    epochs: Mapping[str, int]


@dataclasses.dataclass(frozen=True)
class Selector:
    """The options of these names, and what earlier passes found. Its `repr` is part of keys.

    Attributes:
      group_weights: What `temperature` gives each group.
      share_weights: About what its share gives each source, for a vocabulary's sample.
    """

    curator: Curator = dataclasses.field(repr=False)
    test_fraction: float
    validation_fraction: float = 0
    substitute_newline: str | None = " "
    group_weights: Mapping[str, float] = dataclasses.field(default_factory=dict)
    share_weights: Mapping[str, float] = dataclasses.field(default_factory=dict)
    sample: Sample | None = None


class Assigned(NamedTuple):
    """A document and its fate.

    Attributes:
      document: Normalised.
      split: Where it goes.
      weight: How often it is used, on average. Only in the training split is this not 1.
      copies: The weight, rounded up or down by its digest.
    """

    document: Document
    split: str
    weight: float
    copies: int


@dataclasses.dataclass(frozen=True, slots=True)
class AssignedBatch:
    """A column for each field of `Assigned`."""

    documents: AnyBatch
    splits: list[str]
    weights: list[float]
    copies: list[int]

    @classmethod
    def of(cls, assigned: Iterable[Assigned]) -> "AssignedBatch":
        columns = list(zip(*assigned, strict=True)) or [()] * len(Assigned._fields)
        return cls(*map(list, columns))

    def __len__(self) -> int:
        return len(self.splits)

    def __iter__(self) -> Iterator[Assigned]:
        return map(Assigned, self.documents, self.splits, self.weights, self.copies)

    def only(self, is_kept: Sequence[object]) -> "AssignedBatch":
        return AssignedBatch(
            batches.only(self.documents, is_kept),
            list(itertools.compress(self.splits, is_kept)),
            list(itertools.compress(self.weights, is_kept)),
            list(itertools.compress(self.copies, is_kept)),
        )

    @property
    def is_portable(self) -> bool:
        """As that of a `Load`."""
        return not batches.long_places(self.documents)


def assigned_batches(
    selector: Selector, unit: CorpusUnit, funnel: Funnel, with_fields: bool = False
) -> Iterator[AssignedBatch]:
    """The documents that curation keeps, in order."""
    if not unit.packs:
        for load in reading.loads(selector.curator, unit.unit.parts, funnel):
            yield from assigned_in(load, selector, funnel)
        return
    sample = selector.sample
    chosen = tables.Cursor(sample.chosen if sample else (), *serials.of_unit(unit.index))
    for batch in reading.stored_batches(selector.curator, unit, funnel, with_fields):
        funnel.bytes_left += sum(map(Document.size, batch))
        assigned = assign(batch, selector)
        yield _sampled(batch, assigned, sample, chosen, funnel) if sample else assigned


def assigned_in(load: Load, selector: Selector, funnel: Funnel) -> Iterator[AssignedBatch]:
    """The documents that curation keeps of a load that comes straight from the inputs."""
    if not selector.curator.kinds:
        yield from (assign(batch, selector) for batch in reading.as_read(load, funnel))
        return
    for batch in reading.cleaned(selector.curator, load, funnel):
        funnel.bytes_left += sum(map(Document.size, batch))
        yield assign(batch, selector)


def assign(batch: AnyBatch, selector: Selector) -> AssignedBatch:
    newline = dict(batch[0].file.overrides).get("substitute_newline", selector.substitute_newline)
    normalised = normalise_any(batch, NormaliseSettings(newline))
    is_one_line = newline == " "
    for_split, for_rounding = digests.draws(
        digests.of_documents(
            normalised if is_one_line else batch, selector.curator.random_seed, is_one_line
        )
    )
    splits = _splits(normalised, for_split, selector)
    weights = _weights(normalised, splits, selector)
    copies = (weights + for_rounding).astype(np.int64)
    return AssignedBatch(normalised, splits, weights.tolist(), copies.tolist())


def _splits(batch: AnyBatch, draws: np.ndarray, selector: Selector) -> list[str]:
    fractions = selector.test_fraction, selector.validation_fraction
    files = batches.files(batch)
    splits = list(map(operator.attrgetter("split"), files))
    may_be_held_out = (draws < selector.test_fraction) | (1 - draws < selector.validation_fraction)
    if any(map(operator.attrgetter("drawn"), files)):
        may_be_held_out[:] = True
    for index in np.flatnonzero(may_be_held_out).tolist():
        splits[index] = split_of(files[index], draws[index], *fractions)
    return splits


def _weights(batch: AnyBatch, splits: list[str], selector: Selector) -> np.ndarray:
    files = batches.files(batch)
    weights = np.fromiter(map(operator.attrgetter("weight"), files), np.float64, len(files))
    if selector.group_weights:
        weights *= [selector.group_weights.get(group, 1) for group in batches.groups(batch)]
    if selector.share_weights:
        weights *= [selector.share_weights.get(file.share_name, 1) for file in files]
    if (weights != 1).any():
        weights[[split != "train" for split in splits]] = 1
    return weights


def _sampled(
    batch: AnyBatch, assigned: AssignedBatch, sample: Sample, chosen: tables.Cursor, funnel: Funnel
) -> AssignedBatch:
    draws, kept = chosen.up_to(batch[-1].serial), []
    for document, one in zip(batch, assigned, strict=True):
        if one.split != "train" or not one.copies:
            kept.append(one)
            continue
        epochs = sample.epochs.get(document.file.share_name, 0)
        if copies := epochs * one.copies + len(draws.get(document.serial, ())):
            kept.append(one._replace(copies=copies))
        else:
            funnel.drop(sample.step, document, Drop("not in the sample"))
            funnel.bytes_left -= document.size()
    return AssignedBatch.of(kept)


def drop_unused(batch: AssignedBatch, counts: Counts) -> AssignedBatch:
    """Keeps the documents that are written at least once."""
    if unused := batch.copies.count(0):
        counts.drop(SAMPLED_OUT, unused)
        return batch.only(batch.copies)
    return batch
