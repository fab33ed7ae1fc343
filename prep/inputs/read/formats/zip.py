"""Zip archives, read in place and divided by member."""

import functools
import io
import lzma
import zipfile
import zlib
from typing import IO

from prep import storage
from prep.inputs.files import Part
from prep.inputs.read.formats.base import Items, Member, SeekingFormat
from prep.inputs.read.read_state import Damage, ReadState, SampleMeter
from prep.inputs.read.streams import byte_streams
from prep.storage.entry import Entry

_READ_AHEAD_BYTES = 1 << 20
_ENCRYPTED = 1  # Among a member's flags.


class Zip(SeekingFormat):
    name = "zip"
    suffixes = ("zip",)
    is_archive = True

    def read(self, file: IO[bytes], start: int, end: int, state: ReadState) -> Items:
        yield from _members(_open(file), start, end, state)

    def starts(self, file: IO[bytes]) -> list[int]:
        return sorted(header.header_offset for header in _open(file).infolist())

    def read_part(self, part: Part, state: ReadState) -> Items:
        yield from _members(_open_stored(part.file.entry), part.start, part.end, state)


def _open(file: IO[bytes]) -> zipfile.ZipFile:
    try:
        return zipfile.ZipFile(file)
    except (zipfile.BadZipFile, NotImplementedError) as error:
        raise Damage(f"the zip archive is cut short or damaged ({error})") from None


@functools.lru_cache(maxsize=1)
def _open_stored(entry: Entry) -> zipfile.ZipFile:
    """Opens an archive, and keeps it open between parts: its directory can take seconds to read."""
    file = storage.open_file(entry)
    return _open(io.BufferedReader(file, _READ_AHEAD_BYTES))  # type: ignore[type-var]


def _members(archive: zipfile.ZipFile, start: int, end: int, state: ReadState) -> Items:
    headers = [
        header
        for header in archive.infolist()
        if start <= header.header_offset < end and not header.is_dir()
    ]
    meter, done_before = state.meter, state.meter.done
    is_checked_first = state.settings.on_error != "fail" and not meter.is_sample
    for header in sorted(headers, key=lambda header: header.header_offset):
        meter.done = done_before + header.header_offset - start
        if meter.is_at_limit:
            return
        if is_checked_first:
            yield Member(header.filename, _checked_blocks(archive, header))
        elif meter.is_sample:
            yield Member(
                header.filename,
                byte_streams.until_sample_ends(_blocks(archive, header, meter), meter),
            )
        else:
            yield Member(header.filename, _blocks(archive, header))
        if meter.is_cut:
            return
    meter.done = done_before + end - start  # With the directory, which follows the members.


def _checked_blocks(archive: zipfile.ZipFile, header: zipfile.ZipInfo) -> byte_streams.Blocks:
    """Yields a member's blocks only after a first pass has verified its checksum."""
    try:
        for _ in _blocks(archive, header):
            pass
    except Damage as damage:
        raise Damage(str(damage), header.compress_size) from None
    yield from _blocks(archive, header)


def _blocks(
    archive: zipfile.ZipFile, header: zipfile.ZipInfo, meter: SampleMeter | None = None
) -> byte_streams.Blocks:
    try:
        member = archive.open(header)
    except (zipfile.BadZipFile, RuntimeError) as error:
        cause = "it needs a password" if header.flag_bits & _ENCRYPTED else str(error)
        raise Damage(f"it cannot be unpacked ({cause})") from None
    try:
        with member:
            yield from byte_streams.blocks(
                member, meter, header.compress_size / max(header.file_size, 1)
            )
    except (zipfile.BadZipFile, EOFError, zlib.error, lzma.LZMAError) as error:
        raise Damage(f"it is cut short or damaged ({error})") from None
