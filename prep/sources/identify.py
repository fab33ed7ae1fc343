"""Which format a file is in, by its name and its first bytes."""

from typing import NamedTuple

from prep.sources import encodings, file_names, formats, streams
from prep.sources.formats.base import InputFormat, TextFormat
from prep.sources.reading import Damage

_GIT_LFS_POINTER = b"version https://git-lfs.github.com/spec/"


class Content(NamedTuple):
    """What a file holds. Only a `TextFormat` has an encoding, and its opening characters."""

    format: InputFormat
    encoding: str = ""
    opening: str = ""


def identify(name: str, head: bytes, declared_encoding: str | None) -> Content:
    """The name of a binary format decides; then a signature; then the name; then the text.

    Args:
      name: The file's.
      head: Its first bytes, after any decompression.
      declared_encoding: `--encoding`.

    Raises:
      Damage: It is not the text that its name says.
    """
    named = file_names.format_of(name)
    if named and not isinstance(named, TextFormat):
        return Content(named)
    for candidate in formats.ALL:
        if candidate.has_signature(head):
            return Content(candidate)
    if head.startswith(_GIT_LFS_POINTER):
        raise Damage("it is a Git LFS pointer, not the data; run `git lfs pull`")

    encoding = encodings.encoding_of(head, declared_encoding)
    if encodings.looks_binary(head, encoding, declared_encoding):
        if named:
            raise Damage("it holds binary data, or text in an encoding that --encoding must name")
        return Content(formats.NOT_TEXT)
    opening = head[: streams.FIRST_BLOCK_BYTES].decode(encoding, "replace")
    return Content(named or _by_text(opening), encoding, opening)


def _by_text(opening: str) -> InputFormat:
    for candidate in formats.ALL:
        if isinstance(candidate, TextFormat) and candidate.recognises(opening):
            return candidate
    return formats.PLAIN_TEXT
