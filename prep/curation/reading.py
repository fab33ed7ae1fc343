"""A unit's documents, after all the stages so far: from its inputs, or from the stored corpus."""

import contextlib
import dataclasses
import itertools
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple, Self

from prep.corpus import digests, serials, tables
from prep.corpus.batches import AnyBatch, Batch, PlainBatch, in_batches
from prep.corpus.blocks import BlockFile
from prep.corpus.changes import Change
from prep.corpus.document import BadDocument, Document
from prep.corpus.funnel import DroppedDocument, Funnel
from prep.corpus.normalise import KEEP_NEWLINES, normalise
from prep.corpus.store import LayerReader, PackReader
from prep.curation.curator import Curator
from prep.matchers.base import Matcher, Removals
from prep.runners.keys import key_of
from prep.sources import kept_fields, reader
from prep.sources.files import Part
from prep.sources.loads import Load, Parcel, Parsed, in_loads, parsed
from prep.sources.read_state import Meter
from prep.sources.units import Unit
from prep.steps import transform
from prep.steps.base import Stage, Step
from prep.steps.transform import Transform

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


def loads(curator: Curator, parts: Iterable[Part], funnel: Funnel) -> Iterator[Load]:
    """Reads the inputs. `as_read` or `cleaned` then gives each load's documents, in any process."""

    def items() -> Iterator[Parsed | Parcel]:
        meter = Meter()
        for part in parts:
            settings = curator.read_settings(part.file.overrides)
            yield from reader.items_of(part, settings, funnel.counts, meter)
        funnel.line_counts += meter.line_counts

    found = in_loads(items())
    return map(_made_portable, found) if Transform in curator.leading_kinds else found


def _made_portable(load: Load) -> Load:
    """The user's function must run in a worker, where a crash is survived and memory is watched."""
    last = load.items[-1]
    if not isinstance(last, Document) or not last.rest:
        return load._replace(is_portable=True)
    if sum(map(len, last.chunks())) > transform.MAX_CHARACTERS:  # It will be refused.
        return load
    return Load([*load.items[:-1], last._replace(rest=list(last.rest))])


def as_read(load: Load, funnel: Funnel) -> Iterator[AnyBatch]:
    """Before any step."""
    by_kind: Iterable[tuple[type, Any]] = itertools.groupby(parsed(load.items, funnel.counts), type)
    for kind, items in by_kind:
        for batch in items if kind is PlainBatch else in_batches(items):
            funnel.documents_read += len(batch)
            yield batch


def cleaned(curator: Curator, load: Load, funnel: Funnel) -> Iterator[Batch]:
    """Through the leading steps. Each document's serial is its place in the load."""
    places = itertools.count()
    for found in as_read(load, funnel):
        batch = normalise(list(found), KEEP_NEWLINES)
        added_fields = curator.read_settings(batch[0].file.overrides).added_fields
        batch = [
            Document(
                *document[:6],
                next(places),
                document.is_code,
                digest,
                kept_fields.with_id(document, added_fields) if curator.read.keeps_fields else None,
                subgroup=document.subgroup,
            )
            for document, digest in zip(
                batch, digests.each(digests.of_documents(batch, curator.random_seed)), strict=True
            )
        ]
        funnel.enter(batch)
        for kind in curator.leading_kinds:
            batch = funnel.apply(
                kind.name(), batch, changes_by(curator, kind, batch), curator.read.spool_folder
            )
        if batch:
            yield batch


def stored_batches(
    curator: Curator, unit: CorpusUnit, funnel: Funnel, with_fields: bool = False
) -> Iterator[Batch]:
    """After all the overlays, in order. Once they end, the funnel has all the unit's figures."""
    found = in_batches(_stored(curator, unit, funnel, with_fields))
    for overlay in unit.overlays:
        if isinstance(overlay, Layer):
            found = _with_layer(curator, found, overlay, funnel)
        else:
            found = _with_removals(curator, found, overlay, unit.index, funnel)
    return found


def changes_by(curator: Curator, kind: type[Stage], batch: Batch) -> Sequence[Change]:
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
        for document, reason in opened[pack].documents(number, part.file, first_serial):
            if not reason:
                yield document
            elif funnel.on_drop:
                funnel.on_drop(DroppedDocument(document, reason))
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
