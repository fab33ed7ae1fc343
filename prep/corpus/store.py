"""The stored corpus: documents in packs, and the changes of later steps in layers beside them.

A pack holds what one task read: the documents of some parts of files. It knows nothing of where a
file lies, what reports call it, or what other files there are, so any later build can use it.
"""

import io
import json
import pickle
from collections.abc import Iterator, Sequence
from typing import IO, TYPE_CHECKING, Any, NamedTuple

import msgspec

from prep.corpus import blocks
from prep.corpus.blocks import BlockFile
from prep.corpus.changes import Change, Drop, Edit
from prep.corpus.document import Document, DocumentId, Spool
from prep.corpus.funnel import Funnel

if TYPE_CHECKING:
    from prep.sources.files import File

_PACK_COLUMNS = ("text", "origin", "digest", "fields")
_LAYER_COLUMNS = ("change",)
_BLOCK_BYTES = 1 << 20
_BLOCK_ROWS = 8192
# No UTF-8 has this byte. Right after the text, its uncut version compresses to next to nothing.
_BEFORE_UNCUT = b"\xff"
_VALUE_MODULES = ("datetime", "decimal")  # Of all that a field can hold beside built-in types.

_encode, _decode = msgspec.json.Encoder().encode, msgspec.json.Decoder().decode


class _Unpickler(pickle.Unpickler):
    """Makes plain values and nothing else, so that a file in a shared cache can run no code."""

    def find_class(self, module: str, name: str) -> Any:
        found = (
            super().find_class(module, name)
            if module in _VALUE_MODULES and "." not in name
            else None
        )
        if not isinstance(found, type):
            raise pickle.UnpicklingError(f"{module}.{name} is not a plain value")
        return found


def _load(data: bytes) -> Any:
    return _Unpickler(io.BytesIO(data)).load()


class _Rows:
    """Gathers rows into blocks."""

    def __init__(self, file: IO[bytes], names: Sequence[str]) -> None:
        self._writer, self._names = blocks.Writer(file), names
        self._held: list[Sequence[bytes]] = []
        self._held_bytes = 0

    @property
    def count(self) -> int:
        return self._writer.rows + len(self._held)

    def add(self, *cells: bytes) -> None:
        self._held.append(cells)
        self._held_bytes += len(cells[0]) + len(cells[-1])
        if self._held_bytes >= _BLOCK_BYTES or len(self._held) == _BLOCK_ROWS:
            self._flush()

    def finish(self, path: str, notes: Any = None) -> BlockFile:
        self._flush()
        return self._writer.finish(path, notes)

    def _flush(self) -> None:
        if self._held:
            self._writer.add(dict(zip(self._names, zip(*self._held, strict=True), strict=True)))
        self._held, self._held_bytes = [], 0


class PackWriter:
    """Takes one part after another."""

    def __init__(self, file: IO[bytes]) -> None:
        self._rows = _Rows(file, _PACK_COLUMNS)
        self._parts: list[tuple[int, int, dict[str, Any]]] = []

    def add(self, document: Document, first_serial: int, reason: str = "") -> None:
        """Its serial and `first_serial` add up to its place in the part. A reason drops it."""
        fields = pickle.dumps(document.fields) if document.fields else b""
        origin = _origin(document, first_serial + document.serial, reason)
        uncut = _BEFORE_UNCUT + document.uncut_text.encode() if document.uncut_text else b""
        self._rows.add(document.text.encode() + uncut, origin, document.digest, fields)
        for chunk in document.rest:
            self._rows.add(chunk.encode(), b"", b"", b"")

    def end_part(self, funnel: Funnel) -> None:
        first_row = self._parts[-1][1] if self._parts else 0
        self._parts.append((first_row, self._rows.count, funnel.to_dict()))

    def finish(self, path: str) -> BlockFile:
        return self._rows.finish(path, self._parts)


def _origin(document: Document, serial: int, reason: str) -> bytes:
    """Only a member of an archive can have another split than its file."""
    place = (document.file.split, document.file.held_out_splits) if document.id.member else None
    labels = document.language, document.given_group, document.subgroup
    origin = serial, document.id[1:], *labels, document.is_code, place, reason
    try:
        return _encode(origin)
    except UnicodeEncodeError:  # A member's name need not be valid Unicode.
        return b" " + json.dumps(origin).encode()


class PackReader:
    """Reads parts in any order. A long document waits in `spool_folder`."""

    def __init__(self, pack: BlockFile, spool_folder: str | None, with_fields: bool) -> None:
        self._reader = blocks.Reader(pack)
        self._spool_folder, self._with_fields = spool_folder, with_fields

    def funnel(self, number: int, file: "File") -> Funnel:
        """What was counted as this part was read."""
        return Funnel.from_dict(self._reader.notes[number][2]).named(
            file.name, file.group, file.input_name
        )

    def documents(
        self, number: int, file: "File", first_serial: int
    ) -> Iterator[tuple[Document, str]]:
        """Each with the reason why a leading step dropped it, if one did."""
        reason = ""
        first_row, end_row, _ = self._reader.notes[number]
        document, spool = None, None
        for text, origin, digest, fields in self._reader.rows(first_row, end_row):
            if not origin:  # A further chunk.
                spool = spool or Spool(self._spool_folder)
                spool.append(text.decode())
                continue
            if document:
                yield document._replace(rest=spool) if spool else document, reason
            parse = json.loads if origin.startswith(b" ") else _decode
            serial, where, language, given_group, subgroup, is_code, place, reason = parse(origin)
            text, _, uncut = text.partition(_BEFORE_UNCUT)
            document, spool = (
                Document(
                    DocumentId(file.name, *where),
                    file._replace(split=place[0], held_out_splits=tuple(place[1]))
                    if place
                    else file,
                    text.decode(),
                    (),
                    language,
                    None,
                    first_serial + serial,
                    is_code,
                    digest,
                    _load(fields) if fields and self._with_fields else None,
                    given_group,
                    subgroup,
                    uncut.decode(),
                ),
                None,
            )
        if document:
            yield document._replace(rest=spool) if spool else document, reason


class Recorded(NamedTuple):
    """A change that a step made to the document of this serial."""

    serial: int
    step: str
    change: Change


class LayerWriter:
    """Takes changes in the order of their serials."""

    def __init__(self, file: IO[bytes]) -> None:
        self._rows = _Rows(file, _LAYER_COLUMNS)

    def add(self, recorded: Recorded) -> None:
        serial, step, change = recorded
        assert change
        values = msgspec.structs.astuple(change)
        self._rows.add(pickle.dumps((serial, step, isinstance(change, Drop), values)))

    def finish(self, path: str) -> BlockFile:
        return self._rows.finish(path)


class LayerReader:
    def __init__(self, layer: BlockFile) -> None:
        self._rows = (_load(change) for (change,) in blocks.Reader(layer).rows())
        self._next = next(self._rows, None)

    def up_to(self, serial: int) -> dict[tuple[str, int], Change]:
        """By step and serial, the changes to documents up to this one, since the last call."""
        found: dict[tuple[str, int], Change] = {}
        while self._next and self._next[0] <= serial:
            changed, step, is_drop, values = self._next
            found[step, changed] = Drop(*values) if is_drop else Edit(*values)
            self._next = next(self._rows, None)
        return found
