"""Reads a part of any file: decompresses it, identifies its format, and calls that format."""

import contextlib
import dataclasses
import functools
import io
import re
from collections.abc import Iterator
from typing import IO

from prep import storage
from prep.corpus.document import Document
from prep.counts import DAMAGED_FILE, Counts
from prep.inputs import file_names
from prep.inputs.files import File, Part
from prep.inputs.layouts import held_out
from prep.inputs.layouts.selection import Placement
from prep.inputs.read import archive_layout, folder_labels, small_members, work_items
from prep.inputs.read.archive_layout import ArchiveLayout
from prep.inputs.read.formats import NOT_TEXT, PLAIN_TEXT, USER_FORMAT, document_ends
from prep.inputs.read.formats.base import (
    InputFormat,
    Items,
    Member,
    SeekingFormat,
    StreamFormat,
    TextFormat,
)
from prep.inputs.read.identify import MAX_POINTER_BYTES, FileKind, identify
from prep.inputs.read.read_state import Damage, LineCount, ReadSettings, ReadState, SampleMeter
from prep.inputs.read.small_members import SmallMember
from prep.inputs.read.streams import byte_streams, compression, encodings
from prep.inputs.read.streams.byte_streams import Blocks
from prep.inputs.read.streams.decoding import DecodedText
from prep.inputs.read.work_items import Parsed, UnparsedRecords
from prep.storage.entry import Entry

_MAX_ARCHIVE_DEPTH = 3
_MAX_CHECKED_MEMBERS = 100_000
_MAX_BUFFERED_BYTES = 64 << 20  # Of a format that must seek, where it arrives as a stream.


def read(
    part: Part, settings: ReadSettings, counts: Counts, meter: SampleMeter | None = None
) -> Iterator[Document]:
    """Returns an iterator over the documents that start in a part, with their newlines.

    Args:
      part: What to read.
      settings: The options for reading.
      counts: Takes what is dropped, skipped or replaced.
      meter: Takes the progress through a whole file.

    Raises:
      DataError: It is damaged, or could not be read, or is no longer the file that was listed.
        That may show only after its last document, so nothing made of them counts until then.
    """
    return work_items.documents(
        work_items.parse_items(read_items(part, settings, counts, meter), counts)
    )


def read_items(
    part: Part, settings: ReadSettings, counts: Counts, meter: SampleMeter | None = None
) -> Iterator[Parsed | UnparsedRecords]:
    """Yields what `read` does, but as batches and `UnparsedRecords` where it can."""
    state = ReadState(
        settings, part.file, counts, meter or SampleMeter(), is_first_part=part.start == 0
    )
    state, language = folder_labels.take_folder_language(state)
    with work_items.blaming_any_change(part.file.entry):
        items = _place_members(_read_part(part, state), part, state)
        yield from folder_labels.add_labels(_expand_members(items, state, depth=0), language, state)
    storage.require_unchanged(part.file.entry)


def split_points(
    file: File, stored: IO[bytes], settings: ReadSettings
) -> list[int] | re.Pattern[bytes]:
    """Returns where a part of a file can start: a list of offsets, or a separator's pattern."""
    with contextlib.suppress(Damage):
        head, stream = byte_streams.peek(byte_streams.blocks(stored))
        if file.entry.has_ranges and not compression.codec_of(head):
            kind, _ = _identify_stream(
                head, stream, ReadState(settings, file, Counts(), SampleMeter())
            )
            if isinstance(kind.format, SeekingFormat):
                return kind.format.starts(stored) or [0]
            return _separator(kind, file) or [0]
    return [0]


def describe_location(document: Document) -> str:
    """Returns a document's location for a message. It may cost a read of the file up to there."""
    entry, first_byte = document.file.entry, document.id.first_byte
    lines_before = _lines_before(entry, first_byte) if first_byte else 0
    return document.id._replace(file=entry.path).place(lines_before)


def _place_members(items: Items, part: Part, state: ReadState) -> Items:
    """Gives an archive's members the places that its layout has for them."""
    layout = None
    for item in items:
        if not isinstance(item, Member) or part.file.chosen is None:
            yield item
            continue
        if layout is None:
            layout = _layout_of(part.file, state.settings)
            if state.is_first_part:
                state.counts.add_probe_findings(layout.counts)
        places = layout.places(archive_layout.path_of(item))
        if not isinstance(places, str):
            yield item._replace(place=places[0])


@functools.lru_cache(maxsize=1)
def _layout_of(file: File, settings: ReadSettings) -> ArchiveLayout:
    """Returns an archive's layout, which is cached between its parts."""
    settings = dataclasses.replace(settings, on_error="fail")  # Nothing need be checked first.
    members = _read_part(
        Part(file, 0, file.entry.size), ReadState(settings, file, Counts(), SampleMeter())
    )
    return ArchiveLayout(file, members)


def _expand_members(
    items: Items, state: ReadState, depth: int
) -> Iterator[Parsed | UnparsedRecords]:
    """Passes documents on and opens members. Damage ends the innermost file, and no other."""
    unplaced: list[str] = []  # Members that no layout has seen.

    def noting_unplaced() -> Items:
        for item in items:
            if isinstance(item, Member) and not item.place and len(unplaced) < _MAX_CHECKED_MEMBERS:
                unplaced.append(item.name)
            yield item

    try:
        for item in small_members.in_groups(noting_unplaced()):
            if isinstance(item, list):
                size = sum(member.size for member in item)
                yield UnparsedRecords.deferred(
                    functools.partial(_read_small, item, depth + 1), state, size
                )
            elif isinstance(item, Member):
                yield from _read_member(item, state, depth + 1)
            else:
                yield item
    except Damage as damage:
        state.damaged(DAMAGED_FILE, str(damage))
        state.counts.lost_bytes += damage.lost_bytes
    if unplaced and state.file.is_trained_on_by_default and not state.file.in_project:
        held_out.refuse_held_out_names(
            lambda: map(held_out.TrainingFile, unplaced), archive=state.path
        )


def _read_small(members: list[SmallMember], depth: int, archive: ReadState) -> Iterator[Parsed]:
    for name, data, place in members:
        items = _read_member(Member(name, iter([data]), place), archive, depth)
        yield from work_items.parse_items(items, archive.counts)


def _read_member(
    member: Member, archive: ReadState, depth: int
) -> Iterator[Parsed | UnparsedRecords]:
    if file_names.is_hidden(member.name):
        archive.counts.skip_file(member.name, "hidden")
        return
    state = dataclasses.replace(
        archive,
        is_first_part=True,
        file=_file_of_members(archive.file, member.place),
        member=f"{archive.member}/{member.name}" if archive.member else member.name,
    )
    state, language = folder_labels.take_folder_language(state)
    documents = _expand_members(_read_stream(member.stream, state, depth), state, depth)
    yield from folder_labels.add_labels(documents, language, state)


@functools.lru_cache(maxsize=1)
def _file_of_members(archive: File, place: Placement | None) -> File:
    file = archive._replace(asked_for=False)
    return file.at(place) if place else file


def _read_part(part: Part, state: ReadState) -> Items:
    """Reads one part. If the file turns out not to be divisible, its first part reads it all."""
    name = part.file.entry.path
    named = file_names.format_of(name)
    is_as_named = part.file.entry.size > MAX_POINTER_BYTES and not part.file.input_format
    if isinstance(named, SeekingFormat) and file_names.may_divide(name) and is_as_named:
        state.meter.formats.add(named.name)
        yield from named.read_part(part, state)
        return
    with storage.open_file(part.file.entry) as file:
        head, stream = byte_streams.peek(byte_streams.blocks(file, state.meter))
        kind = None
        if not compression.codec_of(head):
            with contextlib.suppress(Damage):  # For the first part alone to report.
                kind, stream = _identify_stream(head, stream, state)
        items = _read_if_divisible(part, file, kind, stream, state) if kind else None
        if items is not None:
            yield from items
        elif part.start == 0:
            yield from _read_stream(stream, state, depth=0)


def _identify_stream(head: bytes, stream: Blocks, state: ReadState) -> tuple[FileKind, Blocks]:
    """Returns a file's kind, and its unconsumed stream. Plain text gets a longer opening."""
    kind = identify(state.path, head, state.file, state.settings)
    if kind.format is PLAIN_TEXT and document_ends.is_left_to_detect(state.file):
        start, stream = byte_streams.look_ahead(stream, document_ends.LOOK_AHEAD_BYTES)
        kind = kind._replace(opening=start.decode(kind.encoding, "replace"))
    if kind.format is not PLAIN_TEXT:  # That says for itself what ends its documents.
        state.meter.formats.add(kind.format.name)
    return kind, stream


def _read_if_divisible(
    part: Part, file: IO[bytes], kind: FileKind, stream: Blocks, state: ReadState
) -> Items | None:
    if isinstance(kind.format, SeekingFormat):
        _hint_if_overruled(kind.format, state)
        return kind.format.read(file, part.start, part.end, state)
    separator = _separator(kind, part.file)
    if separator is None:
        return None
    assert isinstance(kind.format, TextFormat)
    if part.is_whole_file:
        stream = byte_streams.until_sample_ends(stream, state.meter)
        return kind.format.read(DecodedText(stream, kind.encoding, state, kind.opening), state)
    start, end = _aligned_range(part, file, separator, state.meter)
    return _read_range(file, start, end, kind, state) if start < end else iter(())


def _separator(kind: FileKind, file: File) -> re.Pattern[bytes] | None:
    if isinstance(kind.format, TextFormat) and encodings.is_divisible(kind.encoding):
        return kind.format.separator(kind.opening, file)
    return None


def _aligned_range(
    part: Part, file: IO[bytes], separator: re.Pattern[bytes], meter: SampleMeter
) -> tuple[int, int]:
    """Returns the range from the first separator in a part to the first one after it.

    Neighbouring parts find the same separator, so their ranges meet.
    """
    start = byte_streams.find(file, separator, part.start, part.end) if part.start else 0
    if start is None:
        return part.end, part.end
    limit = start + meter.limit
    end = byte_streams.find(file, separator, part.end, limit)
    if end is None and limit < part.file.entry.size:
        end, meter.is_cut = int(limit), True
    return start, part.file.entry.size if end is None else end


def _read_range(file: IO[bytes], start: int, end: int, kind: FileKind, state: ReadState) -> Items:
    def whole_file(whole_file_state: ReadState) -> DecodedText:
        file.seek(0)
        return DecodedText(byte_streams.blocks(file), kind.encoding, whole_file_state, kind.opening)

    lines_before = functools.partial(_lines_before, state.file.entry, start)
    text = DecodedText(
        byte_streams.until_sample_ends(byte_streams.blocks_between(file, start, end), state.meter),
        kind.encoding,
        dataclasses.replace(state, first_byte=start, lines_before=lines_before),
        kind.opening,
        whole_file,
    )
    assert isinstance(kind.format, TextFormat)
    yield from kind.format.read(text, text.state)
    file.seek(end - 1)
    line_ends = text.line_ends - (file.read(2) == b"\r\n")  # The next part counts that one.
    state.meter.line_counts.append(LineCount(state.file.name, start, end, line_ends))


def _lines_before(entry: Entry, offset: int) -> int:
    # A CR that the decoder holds back at the end is half of the CRLF that starts the range.
    newlines = io.IncrementalNewlineDecoder(None, translate=True)
    with storage.open_file(entry) as file:
        before = byte_streams.blocks_between(file, 0, offset)
        return sum(newlines.decode(block.decode("latin-1")).count("\n") for block in before)


def _read_stream(stream: Blocks, state: ReadState, depth: int) -> Items:
    """Reads a whole file from start to end. `depth` is the number of archives around it."""
    head, stream = byte_streams.peek(stream)
    try:
        yield from _unpack_and_read(head, stream, state, depth)
    except Damage as damage:
        if state.settings.on_error != "fail":
            with contextlib.suppress(Damage):
                for block in stream:
                    damage.lost_bytes += len(block)
        raise


def _hint_if_overruled(actual: InputFormat, state: ReadState) -> None:
    wanted = state.file.input_format
    is_read = not (actual.is_archive or actual in (NOT_TEXT, USER_FORMAT))
    if wanted and is_read and actual.name != wanted and state.is_first_part:
        state.counts.hint("input_format", state.path, f", which is {actual.name},")


def _decompressed(stream: Blocks, codec: str, state: ReadState) -> Blocks:
    if state.settings.on_error == "fail":  # Nothing counts until the whole file has been read.
        return compression.decompressed(stream, codec, state)
    return compression.checked_and_decompressed(stream, codec, state)


def _unpack_and_read(head: bytes, stream: Blocks, state: ReadState, depth: int) -> Items:
    codec = compression.codec_of(head)
    if codec:
        head, stream = byte_streams.peek(_decompressed(stream, codec, state))
    if not depth:
        stream = byte_streams.until_sample_ends(stream, state.meter)
    (input_format, encoding, opening), stream = _identify_stream(head, stream, state)
    if input_format.is_archive and depth == _MAX_ARCHIVE_DEPTH:
        raise Damage(f"archives are nested deeper than the limit of {_MAX_ARCHIVE_DEPTH}")
    _hint_if_overruled(input_format, state)
    match input_format:
        case TextFormat():
            yield from input_format.read(DecodedText(stream, encoding, state, opening), state)
        case StreamFormat():
            yield from input_format.read(stream, state)
        case SeekingFormat():
            with state.meter.without_limit():  # Its index is at its end.
                data = byte_streams.as_file(stream).read(_MAX_BUFFERED_BYTES + 1)
            if len(data) > _MAX_BUFFERED_BYTES:
                limit = _MAX_BUFFERED_BYTES >> 20
                raise Damage(f"a {input_format.name} file over {limit} MiB must be unpacked first")
            unmetered = dataclasses.replace(
                state, meter=SampleMeter()
            )  # The stream has counted it.
            yield from input_format.read(io.BytesIO(data), 0, len(data), unmetered)
