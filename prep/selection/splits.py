"""Gives each document its split, and the number of times that it is written."""

import dataclasses
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from prep.corpus import digests, serials, tables
from prep.corpus.batches import Batch
from prep.corpus.changes import Change
from prep.corpus.document import Document
from prep.corpus.funnel import Funnel
from prep.corpus.normalise import NormaliseSettings, normalise
from prep.corpus.tables import Table
from prep.counts import Counts
from prep.curation import reading
from prep.curation.curator import Curator
from prep.curation.reading import CorpusUnit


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


def assigned_batches(
    selector: Selector, unit: CorpusUnit, funnel: Funnel, with_fields: bool = False
) -> Iterator[list[Assigned]]:
    """The documents that curation keeps, in order."""
    sample = selector.sample
    chosen = tables.Cursor(sample.chosen if sample else (), *serials.of_unit(unit.index))
    for batch in reading.batches(selector.curator, unit, funnel, with_fields):
        if selector.curator.kinds or unit.packs:
            funnel.bytes_left += sum(map(Document.size, batch))
        assigned = assign(batch, selector)
        yield _sampled(batch, assigned, sample, chosen, funnel) if sample else assigned


def assign(batch: Batch, selector: Selector) -> list[Assigned]:
    newline = dict(batch[0].file.overrides).get("substitute_newline", selector.substitute_newline)
    normalised, seed = normalise(batch, NormaliseSettings(newline)), selector.curator.random_seed
    draws = digests.draws(
        digests.of_documents(normalised if newline == " " else batch, seed, newline == " ")
    )
    test_fraction, validation_fraction = selector.test_fraction, selector.validation_fraction
    is_weighted = bool(selector.group_weights or selector.share_weights)
    assigned = []
    for document, for_split, for_rounding in zip(normalised, *draws, strict=True):
        file, split = document.file, document.file.split
        if for_split < test_fraction or 1 - for_split < validation_fraction:
            split = digests.split_of(document, for_split, test_fraction, validation_fraction)
        weight = file.weight if split == "train" else 1.0
        if is_weighted and split == "train":
            weight *= selector.group_weights.get(document.group, 1)
            weight *= selector.share_weights.get(file.share_name, 1)
        assigned.append(Assigned(document, split, weight, int(weight + for_rounding)))
    return assigned


def _sampled(
    batch: Batch, assigned: list[Assigned], sample: Sample, chosen: tables.Cursor, funnel: Funnel
) -> list[Assigned]:
    draws, kept = chosen.up_to(batch[-1].serial), []
    for document, one in zip(batch, assigned, strict=True):
        if one.split != "train" or not one.copies:
            kept.append(one)
            continue
        epochs = sample.epochs.get(document.file.share_name, 0)
        if copies := epochs * one.copies + len(draws.get(document.serial, ())):
            kept.append(one._replace(copies=copies))
        else:
            funnel.drop(sample.step, document, Change("not in the sample"))
            funnel.bytes_left -= document.size()
    return kept


def drop_unused(documents: list[Assigned], counts: Counts) -> list[Assigned]:
    """Keeps those that are written at least once."""
    kept = []
    for document in documents:
        if document.copies:
            kept.append(document)
        else:
            counts.drop("document sampled out by weight")
    return kept
