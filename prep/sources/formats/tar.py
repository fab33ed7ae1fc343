"""Tar archives, read in place from start to end."""

import tarfile
from typing import IO, Self

from prep.sources import streams
from prep.sources.formats.base import Items, Member, StreamFormat
from prep.sources.read_state import Damage, Reading

_MAGIC = b"ustar"
_MAGIC_OFFSET = 257


class Tar(StreamFormat):
    name = "tar"
    suffixes = ("tar", "tgz", "tbz", "tbz2", "txz", "tzst")
    is_archive = True

    def has_signature(self, head: bytes) -> bool:
        # Text may spell the magic too, but has none of the zeros that pad a header's fields.
        return head.startswith(_MAGIC, _MAGIC_OFFSET) and b"\0" in head[:_MAGIC_OFFSET]

    def read(self, stream: streams.Blocks, reading: Reading) -> Items:
        file = streams.as_file(stream)
        try:
            with tarfile.open(
                fileobj=file, mode="r|", tarinfo=_Header, encoding="utf-8"
            ) as archive:
                for header in iter(archive.next, None):
                    archive.members.clear()  # type: ignore[attr-defined]  # It keeps every header.
                    contents = archive.extractfile(header) if header.isfile() else None
                    if contents:
                        yield Member(header.name, _blocks(contents))
        except tarfile.TarError as error:
            raise Damage(f"the tar archive is cut short or damaged ({error})") from None
        for _ in stream:  # A compressed archive's checksum comes last.
            pass


class _Header(tarfile.TarInfo):
    """`tarfile` would take a missing or damaged header for the end of the archive."""

    @classmethod
    def fromtarfile(cls, archive: tarfile.TarFile) -> Self:
        try:
            return super().fromtarfile(archive)
        except tarfile.HeaderError as error:
            if type(error).__name__ == "EOFHeaderError":  # The true end.
                raise
            raise tarfile.ReadError(error) from None


def _blocks(member: IO[bytes]) -> streams.Blocks:
    try:
        yield from streams.blocks(member)
    except tarfile.TarError as error:
        raise Damage(f"it is cut short or damaged ({error})") from None
