"""The members of tar and zip archives, read in place."""

import functools
import io
import lzma
import tarfile
import zipfile
import zlib
from collections.abc import Iterator
from typing import IO, Self

from prep import storage
from prep.sources import streams
from prep.sources.model import Damage, Meter
from prep.storage.entry import Entry

Members = Iterator[tuple[str, streams.Blocks]]


class _StrictHeader(tarfile.TarInfo):
    """`tarfile` takes a missing or damaged header for the end of the archive."""

    @classmethod
    def fromtarfile(cls, archive: tarfile.TarFile) -> Self:
        try:
            return super().fromtarfile(archive)
        except tarfile.HeaderError as error:
            if type(error).__name__ == "EOFHeaderError":
                raise
            raise tarfile.ReadError(error) from None


def _checked(member: IO[bytes]) -> streams.Blocks:
    try:
        yield from streams.blocks(member)
    except (tarfile.TarError, zipfile.BadZipFile, EOFError, zlib.error, lzma.LZMAError) as error:
        raise Damage(f"it is cut short or damaged ({error})") from None


def tar_members(stream: streams.Blocks) -> Members:
    try:
        with tarfile.open(
            fileobj=streams.as_file(stream), mode="r|", tarinfo=_StrictHeader, encoding="utf-8"
        ) as archive:
            while header := archive.next():
                archive.members.clear()  # type: ignore[attr-defined]  # It keeps every header.
                if header.isfile() and (member := archive.extractfile(header)):
                    yield header.name, _checked(member)
    except tarfile.TarError as error:
        raise Damage(f"the tar archive is cut short or damaged ({error})") from None
    for _ in stream:  # A compressed archive's checksum comes last.
        pass


def open_zip(file: IO[bytes]) -> zipfile.ZipFile:
    try:
        return zipfile.ZipFile(file)
    except (zipfile.BadZipFile, NotImplementedError) as error:
        raise Damage(f"the zip archive is cut short or damaged ({error})") from None


@functools.lru_cache(maxsize=1)
def stored_zip(entry: Entry) -> zipfile.ZipFile:
    """Kept open between the parts of one archive, whose directory can take seconds to read."""
    raw = storage.open_file(entry)
    return open_zip(io.BufferedReader(raw, 1 << 20))  # type: ignore[type-var]


def zip_members(archive: zipfile.ZipFile, start: int, end: int, meter: Meter) -> Members:
    def contents(header: zipfile.ZipInfo) -> streams.Blocks:
        try:
            member = archive.open(header)
        except (zipfile.BadZipFile, RuntimeError) as error:
            cause = "it needs a password" if header.flag_bits & 1 else str(error)
            raise Damage(f"it cannot be unpacked ({cause})") from None
        with member:
            yield from _checked(member)

    own = [h for h in archive.infolist() if start <= h.header_offset < end and not h.is_dir()]
    before = meter.done
    for header in sorted(own, key=lambda header: header.header_offset):
        meter.done = before + header.header_offset - start
        yield header.filename, contents(header)
