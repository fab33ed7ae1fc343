"""Reads a part of any file: works out what the file holds, and hands it to the right reader."""

import dataclasses
import io
import re
from collections.abc import Iterator
from typing import IO

from prep import storage
from prep.config import Config
from prep.counts import Counts
from prep.sources import decoding, delimited, fields, json_records, kinds, streams, text, tfds
from prep.sources.model import LARGEST_RECORD, Damage, Document, Meter, Part, Reading

DEEPEST_ARCHIVE = 3

_SEEKING = ("parquet", "arrow", "zip")
_LOOKS_LIKE_JSON = re.compile(r'\ufeff?\s*(\[\s*)?\{\s*"[^"\n]*"\s*:')


def read(part: Part, config: Config, counts: Counts, meter: Meter) -> Iterator[Document]:
    """The part's documents, as they are stored: not trimmed, and with their own line ends."""
    reading = Reading(config, part.file, part.file.entry.path, counts, meter)
    try:
        yield from _read_file(part, reading)
    except Damage as damage:
        reading.damaged("damaged file (the rest of it)", str(damage))


def _read_file(part: Part, reading: Reading) -> Iterator[Document]:
    entry, kind = part.file.entry, kinds.kind_of(part.file.name)
    if kind == "zip":
        from prep.sources import archives

        archive = archives.stored_zip(entry)
        members = archives.zip_members(archive, part.start, part.end, reading.meter)
        yield from _members(members, reading, depth=1)
        return
    with storage.open_file(entry) as file:
        if kind in _SEEKING and kinds.may_divide(part.file.name):
            yield from _columns(kind, file, part.start, part.end, reading)
        elif (part.start, part.end) == (0, entry.size):
            yield from _stream(part.file.name, streams.blocks(file, reading.meter), reading)
        else:
            yield from _range(part, file, reading)


def _columns(
    kind: str, file: IO[bytes], start: int, end: int, reading: Reading
) -> Iterator[Document]:
    from prep.sources import columnar

    return (columnar.parquet if kind == "parquet" else columnar.arrow)(file, start, end, reading)


def _identify(name: str, head: bytes, reading: Reading) -> tuple[str, str]:
    """The kind and the encoding of uncompressed data."""
    named = kinds.kind_of(name)
    encoding = decoding.encoding_of(head, reading.config.encoding)
    if named in (*_SEEKING, "tar", "tfrecord", "binary"):
        return named, encoding
    if head[257:262] == b"ustar" and b"\0" in head[:257]:
        return "tar", encoding
    if head.startswith((b"PAR1\x15", b"ARROW1\0")):
        return "parquet" if head.startswith(b"P") else "arrow", encoding
    if head.startswith(b"version https://git-lfs.github.com/spec/"):
        raise Damage("it is a Git LFS pointer, not the data; run `git lfs pull`")
    if decoding.looks_binary(head, encoding):
        if named:
            raise Damage("it holds binary data, or text in an encoding that --encoding must name")
        return "binary", encoding
    if named in ("json", "jsonl", None):
        start = head[: streams.FIRST_BLOCK].decode(encoding, "replace")
        if named or _LOOKS_LIKE_JSON.match(start):
            by_line = json_records.is_line_by_line(start, named == "jsonl")
            return "jsonl" if by_line else "json", encoding
    return named or "text", encoding


def _range(part: Part, file: IO[bytes], reading: Reading) -> Iterator[Document]:
    """Where the file turns out not to divide, its first part reads all of it."""
    head, stream = streams.peek(streams.blocks(file))
    try:
        kind, encoding = _identify(part.file.name, head, reading)
    except Damage:
        kind = encoding = ""
    if kind in _SEEKING:
        yield from _columns(kind, file, part.start, part.end, reading)
        return
    by_line = kind == "jsonl" or (kind == "text" and part.file.documents != "file")
    if streams.compression(head) or not (by_line and decoding.divisible(encoding)):
        if part.start == 0:
            file.seek(0)
            yield from _stream(part.file.name, streams.blocks(file, reading.meter), reading)
        return

    blank = kind == "text" and part.file.documents == "blank_line"
    mark = streams.BLANK_LINE if blank else streams.LINE_END
    own = streams.aligned(file, part.start, part.end, mark, reading.meter)
    inside = dataclasses.replace(reading, lines_before=lambda: _lines_before(part, mark))
    texts = decoding.decode(own, encoding, inside)
    if kind == "text":
        yield from text.documents(texts, inside)
        return
    # Every part goes by the file's first records, so all choose the same field.
    probe = dataclasses.replace(reading, counts=Counts())
    first = json_records.lines(decoding.decode(stream, encoding, probe), probe)
    field, language, _ = fields.find(first, probe)
    if part.start == 0:
        probe.counts.dropped.clear()  # The read proper meets the same faults, and counts them.
        reading.counts += dataclasses.replace(probe.counts, replaced_characters=0)
    if field is not None:
        records = json_records.lines(texts, inside)
        yield from fields.documents(records, field, language, "line", inside)


def _lines_before(part: Part, mark: re.Pattern[bytes]) -> int:
    if part.start == 0:
        return 0
    newlines = io.IncrementalNewlineDecoder(None, translate=True)
    with storage.open_file(part.file.entry) as file:
        before = streams.aligned(file, 0, part.start, mark, Meter())
        # A CR that the decoder holds back at the end is half of the CRLF that starts the part.
        return sum(newlines.decode(block.decode("latin-1")).count("\n") for block in before)


def _stream(
    name: str, stream: streams.Blocks, reading: Reading, depth: int = 0
) -> Iterator[Document]:
    head, stream = streams.peek(stream)
    if codec := streams.compression(head):
        head, stream = streams.peek(streams.decompressed(stream, codec))
    kind, encoding = _identify(name, head, reading)
    if kind == "binary":
        reading.counts.pass_over(name, "not text")
    elif kind == "tar" or kind in _SEEKING:
        yield from _container(kind, stream, reading, depth)
    elif kind == "tfrecord":
        yield from fields.documents_found(tfds.records(stream), "record", reading)
    else:
        texts = decoding.decode(stream, encoding, reading)
        if kind == "text":
            yield from text.documents(texts, reading)
        elif kind in ("csv", "tsv"):
            records = delimited.records(texts, "," if kind == "csv" else "\t", reading)
            yield from fields.documents_found(records, "line", reading)
        else:
            parse = json_records.lines if kind == "jsonl" else json_records.values
            yield from fields.documents_found(parse(texts, reading), "line", reading)


def _container(
    kind: str, stream: streams.Blocks, reading: Reading, depth: int
) -> Iterator[Document]:
    from prep.sources import archives

    if kind in ("tar", "zip") and depth == DEEPEST_ARCHIVE:
        raise Damage(f"archives are nested deeper than the limit of {DEEPEST_ARCHIVE}")
    if kind == "tar":
        return _members(archives.tar_members(stream), reading, depth + 1)
    # The other kinds keep their index at the end, and a stream cannot seek there.
    data = streams.as_file(stream).read(LARGEST_RECORD + 1)
    if len(data) > LARGEST_RECORD:
        raise Damage(f"a {kind} file over {LARGEST_RECORD >> 20} MiB must be unpacked first")
    reading = dataclasses.replace(reading, meter=Meter())
    if kind != "zip":
        return _columns(kind, io.BytesIO(data), 0, len(data), reading)
    members = archives.zip_members(archives.open_zip(io.BytesIO(data)), 0, len(data), Meter())
    return _members(members, reading, depth + 1)


def _members(
    members: Iterator[tuple[str, streams.Blocks]], archive: Reading, depth: int
) -> Iterator[Document]:
    file = dataclasses.replace(archive.file, asked_for=False)
    for name, stream in members:
        if kinds.is_hidden(name):
            archive.counts.pass_over(name, "hidden")
            continue
        where = f"{archive.where}/{name}"
        reading = Reading(archive.config, file, where, archive.counts, archive.meter)
        try:
            yield from _stream(name, stream, reading, depth)
        except Damage as damage:
            reading.damaged("damaged file (the rest of it)", str(damage))
