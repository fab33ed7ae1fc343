"""A unit's documents, after all the stages so far: from its inputs, or from the stored corpus."""

import contextlib
import dataclasses
import itertools
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple, Self

from prep.corpus import digests, serials, tables
from prep.corpus.batches import Batch, in_batches
from prep.corpus.blocks import BlockFile
from prep.corpus.changes import Change
from prep.corpus.document import BadDocument, Document
from prep.corpus.funnel import Funnel
from prep.corpus.normalise import KEEP_NEWLINES, normalise
from prep.corpus.store import LayerReader, PackReader
from prep.curation.curator import Curator
from prep.matchers.base import Matcher, Removals
from prep.runners.keys import key_of
from prep.sources import kept_fields, reader
from prep.sources.files import Part
from prep.sources.read_state import Meter, ReadSettings
from prep.sources.units import Unit
from prep.steps.base import Stage, Step

_OPEN_PACKS = 4  # A unit's parts lie in several where files were added between builds.


class Layer(NamedTuple):
    """The changes that some steps made to one unit."""

    kinds: Sequence[type[Stage]]
    file: BlockFile


class Matched(NamedTuple):
    """What a matcher decided, for all units."""

    kind: type[Matcher]
    removals: Removals


@dataclasses.dataclass(frozen=True)
class CorpusUnit:
    """A unit, and where its documents are stored. With no packs, they are read from its inputs.

    Attributes:
      unit: Its files.
      key: Of all that its documents are made from.
      packs: Those that hold its parts.
      places: For each part, the number of its pack, and then its number in that.
      overlays: What later stages did, in order.
    """

    unit: Unit
    key: str = ""
    packs: Sequence[BlockFile] = ()
    places: Sequence[int] = ()
    overlays: tuple[Layer | Matched, ...] = ()

    @property
    def index(self) -> int:
        return self.unit.index

    @property
    def size(self) -> int:
        return self.unit.size

    def after(self, overlay: Layer | Matched, made_from: object) -> Self:
        return dataclasses.replace(
            self, key=key_of(self.key, made_from), overlays=(*self.overlays, overlay)
        )


def batches(
    curator: Curator, unit: CorpusUnit, funnel: Funnel, with_fields: bool = False
) -> Iterator[Batch]:
    """In order. Once they end, the funnel has all the unit's figures."""
    if not unit.packs:
        parts = unit.unit.parts
        if curator.kinds:
            return in_batches(
                itertools.chain.from_iterable(cleaned(curator, part, funnel) for part in parts)
            )
        return _counted(in_batches(_as_read(curator.read, parts, funnel)), funnel)
    found = in_batches(_stored(curator, unit, funnel, with_fields))
    for overlay in unit.overlays:
        if isinstance(overlay, Layer):
            found = _with_layer(curator, found, overlay, funnel)
        else:
            found = _with_removals(curator, found, overlay, unit.index, funnel)
    return found


def _as_read(settings: ReadSettings, parts: Iterable[Part], funnel: Funnel) -> Iterator[Document]:
    meter = Meter()
    for part in parts:
        yield from reader.read(part, settings, funnel.counts, meter)
    funnel.line_counts += meter.line_counts


def _counted(found: Iterable[Batch], funnel: Funnel) -> Iterator[Batch]:
    for batch in found:
        funnel.documents_read += len(batch)
        yield batch


def cleaned(curator: Curator, part: Part, funnel: Funnel) -> Iterator[Document]:
    """A part's documents through the leading steps. Each one's serial is its place in the part."""
    places, settings = itertools.count(), curator.read_settings(part.file.overrides)
    for batch in _counted(in_batches(_as_read(settings, [part], funnel)), funnel):
        batch = normalise(batch, KEEP_NEWLINES)
        batch = [
            Document(
                *document[:6],
                next(places),
                document.is_code,
                digest,
                kept_fields.with_id(document, settings.added_fields)
                if curator.read.keeps_fields
                else None,
            )
            for document, digest in zip(
                batch, digests.of_documents(batch, curator.random_seed), strict=True
            )
        ]
        funnel.enter(batch)
        for kind in curator.leading_kinds:
            batch = funnel.apply(
                kind.name(), batch, changes_by(curator, kind, batch), curator.read.spool_folder
            )
        yield from batch


def changes_by(curator: Curator, kind: type[Stage], batch: Batch) -> Sequence[Change | None]:
    """Runs a step, if it is on for the batch's source."""
    step = curator.stage_for(batch, kind) if batch else None
    with _placed_errors():
        return step(batch) if isinstance(step, Step) else [None] * len(batch)


@contextlib.contextmanager
def _placed_errors() -> Iterator[None]:
    try:
        yield
    except BadDocument as bad:
        raise type(bad.error)(f"{reader.place_of(bad.document)}: {bad.error}") from bad.__cause__


def _stored(
    curator: Curator, unit: CorpusUnit, funnel: Funnel, with_fields: bool
) -> Iterator[Document]:
    first_serial, _ = serials.of_unit(unit.index)
    opened: dict[int, PackReader] = {}
    for part, pack, number in zip(
        unit.unit.parts, unit.places[::2], unit.places[1::2], strict=True
    ):
        if pack not in opened:
            opened = {
                pack: PackReader(unit.packs[pack], curator.read.spool_folder, with_fields),
                **dict(itertools.islice(opened.items(), _OPEN_PACKS - 1)),
            }
        yield from opened[pack].documents(number, part.file, first_serial)
        counted = opened[pack].funnel(number, part.file)
        first_serial += counted.documents_read
        funnel += counted


def _with_layer(
    curator: Curator, found: Iterable[Batch], layer: Layer, funnel: Funnel
) -> Iterator[Batch]:
    stored = LayerReader(layer.file)
    for batch in found:
        changes = stored.up_to(batch[-1].serial)
        for step in (kind.name() for kind in layer.kinds) if changes else ():
            wanted = [changes.get((step, document.serial)) for document in batch]
            batch = funnel.apply(step, batch, wanted, curator.read.spool_folder)
        if batch:
            yield batch


def _with_removals(
    curator: Curator, found: Iterable[Batch], matched: Matched, unit_index: int, funnel: Funnel
) -> Iterator[Batch]:
    table, survivors = matched.removals
    cursor = tables.Cursor(table, *serials.of_unit(unit_index))
    for batch in found:
        rows, matcher = cursor.up_to(batch[-1].serial), curator.stage_for(batch, matched.kind)
        if rows and matcher:
            changes = [
                matcher.change(one, rows[one.serial]) if one.serial in rows else None
                for one in batch
            ]
            batch = funnel.apply(matcher.name(), batch, changes, curator.read.spool_folder)
        for document in batch if survivors else ():
            if document.serial in survivors:
                funnel.show_survivor(document)
        if batch:
            yield batch
