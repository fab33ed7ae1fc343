"""Runs the stages that need the stored corpus. No pass copies the text.

One pass over the units runs some steps, saves their changes as a layer, and lists the keys of the
matcher that follows them. That matcher then decides, and the next pass sees its removals.
"""

import dataclasses
import os
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from prep import storage
from prep.corpus import serials, tables
from prep.corpus.funnel import Funnel
from prep.corpus.store import LayerWriter, Recorded
from prep.corpus.tables import Found, Table
from prep.counts import Counts
from prep.curation import reading
from prep.curation.curator import Curator
from prep.curation.reading import CorpusUnit, Layer, Matched
from prep.matchers.base import Chosen, Matcher
from prep.runners.keys import key_of
from prep.runners.passes import Passes
from prep.steps.base import Stage

Steps = tuple[type[Stage], ...]


@dataclasses.dataclass(frozen=True)
class _Choice:
    """A function, and the documents to give it."""

    checksums: Sequence[str]
    function: Callable[..., Found] = dataclasses.field(repr=False)
    wanted: Table = dataclasses.field(repr=False)


@dataclasses.dataclass(frozen=True)
class _Corpus:
    """The `Corpus` of `matchers/base.py`."""

    passes: Passes
    counts: Counts
    curator: Curator
    units: Sequence[CorpusUnit]

    def over_documents(
        self, name: str, title: str, function: Callable[..., Found], wanted: Table
    ) -> tuple[Table, list[dict[str, Any]]]:
        choice = _Choice(tables.checksums(wanted), function, wanted)
        return self.passes.over_units(name, title, _with_chosen, self.units, self.curator, choice)


def curated(
    curator: Curator, units: Sequence[CorpusUnit], passes: Passes, counts: Counts
) -> Sequence[CorpusUnit]:
    """The stored units, with an overlay for each stage after the leading steps.

    `counts` takes the figures of the matchers that are not about single documents.
    """
    for steps, matcher in _segments(curator):
        so_far = curator.only(curator.kinds[: curator.kinds.index(matcher or steps[-1]) + 1])
        name = (matcher or steps[-1]).name()
        keys, notes = passes.over_units(
            name, f"Cleaning: {name}", _judge, units, so_far, steps, matcher
        )
        if steps:
            files = (passes.located(note["layer"]) for note in notes)
            units = [
                unit.after(Layer(steps, file), file.checksum)
                for unit, file in zip(units, files, strict=True)
            ]
        if matcher:
            corpus = _Corpus(passes, counts, so_far, units)
            removals = matcher.decide(curator.all_of(matcher), keys, corpus)
            key = key_of(tables.checksums(removals.table), curator.only([matcher]))
            units = [unit.after(Matched(matcher, removals), key) for unit in units]
    return units


def _segments(curator: Curator) -> Iterator[tuple[Steps, type[Matcher] | None]]:
    """The steps before each matcher, and those after the last."""
    steps: Steps = ()
    for kind in curator.kinds[len(curator.leading_kinds) :]:
        if issubclass(kind, Matcher):
            yield steps, kind
            steps = ()
        else:
            steps += (kind,)
    if steps:
        yield steps, None


def _judge(
    stem: str, unit: CorpusUnit, curator: Curator, steps: Steps, kind: type[Matcher] | None
) -> Found:
    """The task. What it drops is counted by whoever reads its layer last."""
    uncounted, keys, path = Funnel(), tables.Writer(stem), f"{stem}.layer"
    with storage.writing(path) as file:
        layer = LayerWriter(file)
        for batch in reading.stored_batches(curator, unit, uncounted, with_fields=bool(steps)):
            recorded = []
            for step in steps:
                changes = reading.changes_by(curator, step, batch)
                found = zip(batch, changes, strict=True)
                recorded += [
                    Recorded(one.serial, step.name(), change) for one, change in found if change
                ]
                batch = uncounted.apply(step.name(), batch, changes, curator.read.spool_folder)
            for change in sorted(recorded, key=lambda change: change.serial):
                layer.add(change)
            if kind and batch and (matcher := curator.stage_for(batch, kind)):
                matcher.keys(batch, keys)
        saved = layer.finish(os.path.basename(path))
    return keys.finish(), {"layer": saved, "files": {saved.path: saved.checksum}}


def _with_chosen(stem: str, unit: CorpusUnit, curator: Curator, choice: _Choice) -> Found:
    return choice.function(stem, _chosen(unit, curator, choice.wanted))


def _chosen(unit: CorpusUnit, curator: Curator, wanted: Table) -> Iterator[Chosen]:
    cursor = tables.Cursor(wanted, *serials.of_unit(unit.index))
    batches = reading.stored_batches(curator, unit, Funnel())
    while cursor.has_more() and (batch := next(batches, None)):
        if rows := cursor.up_to(batch[-1].serial):
            batch = [document for document in batch if document.serial in rows]
            yield Chosen(batch, [rows[document.serial] for document in batch])
