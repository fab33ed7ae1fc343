"""Which format a file is in, by the user's word, its name and its first bytes."""

from typing import NamedTuple

from prep.sources import encodings, file_names, formats, streams
from prep.sources.formats.base import InputFormat, TextFormat
from prep.sources.reading import Damage

MAX_POINTER_BYTES = 1024  # Of Git LFS.

_GIT_LFS_POINTER = b"version https://git-lfs.github.com/spec/"
_TEXT_FORMATS = [one for one in formats.ALL if isinstance(one, TextFormat)]


class Content(NamedTuple):
    """What a file holds. Only a `TextFormat` has an encoding, and its opening characters."""

    format: InputFormat
    encoding: str = ""
    opening: str = ""


def identify(
    name: str, head: bytes, declared_encoding: str | None, input_format: str | None
) -> Content:
    """The first that tells: a binary format's name, a signature, any other name, the text.

    `input_format` counts as the name. It also overrules the signature of a format that is text.

    Args:
      name: The file's.
      head: Its first bytes, after any decompression.
      declared_encoding: `--encoding`.
      input_format: The option.

    Raises:
      Damage: It is not what its name says.
    """
    named = file_names.format_of(name, input_format)
    if head.startswith(_GIT_LFS_POINTER) and named is not formats.NOT_TEXT:
        raise Damage("it is a Git LFS pointer, not the data; run `git lfs pull`")
    if named and not (isinstance(named, TextFormat) or input_format):
        return Content(named)
    for candidate in formats.ALL:
        if candidate.has_signature(head) and not (input_format and candidate is formats.WARC):
            return Content(candidate)
    if named and not isinstance(named, TextFormat):
        return Content(named)

    encoding = encodings.encoding_of(head, declared_encoding)
    if encodings.looks_binary(head, encoding, declared_encoding):
        if named:
            raise Damage("it holds binary data, or text in an encoding that --encoding must name")
        return Content(formats.NOT_TEXT)
    opening = head[: streams.FIRST_BLOCK_BYTES].decode(encoding, "replace")
    return Content(named if named and input_format else _by_text(opening, named), encoding, opening)


def _by_text(opening: str, named: InputFormat | None) -> InputFormat:
    for candidate in _TEXT_FORMATS:
        if candidate.has_text_signature(opening):
            return candidate
    if named:
        return named
    return next((one for one in _TEXT_FORMATS if one.recognises(opening)), formats.PLAIN_TEXT)
