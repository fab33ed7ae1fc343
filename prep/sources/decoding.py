"""Bytes to text, with one kind of line end."""

import codecs
import dataclasses
import io
import itertools
from collections.abc import Callable, Iterator
from typing import Any

from prep import _core
from prep.errors import DataError
from prep.sources.read_state import MAX_RECORD_CHARACTERS, RECORD_TOO_LONG, Damage, Reading
from prep.sources.streams import Blocks

UNDECODABLE = "\udcff"  # Stands for bad bytes until the document that holds them is dropped.
MARK_BAD_BYTES = "prep.mark"  # The `errors` of a decoder that does so.
BYTE_ORDER_MARK = "\ufeff"

_MAX_DECODED_BYTES = 1 << 19  # At a time. As text it may take four times that, in several copies.
_MIN_CHARACTERS_FOR_CORE = 2000  # For fewer, the call costs more than it saves.


def _mark_undecodable(error: Any) -> tuple[str, int]:
    return UNDECODABLE, error.end


codecs.register_error(MARK_BAD_BYTES, _mark_undecodable)


def count_newlines(text: str) -> int:
    if len(text) < _MIN_CHARACTERS_FOR_CORE or not _core.in_use():
        return text.count("\n")
    from prep._core import native

    return native.count_newlines(text)


@dataclasses.dataclass
class Text:
    """The text of a file, or of a part of one. It is read once, by `blocks` or by `lines`.

    Attributes:
      stream: Its bytes.
      encoding: Theirs.
      reading: Decides what becomes of bad bytes.
      opening: The first characters of the file, to tell its layout by.
      whole_file: Set for a part. It gives the text of the file from its start.
      line_ends: How many have been read so far.
    """

    stream: Blocks
    encoding: str
    reading: Reading
    opening: str
    whole_file: Callable[[Reading], "Text"] | None = None
    line_ends: int = 0

    def blocks(self) -> Iterator[str]:
        """Text with no byte order mark, and with LF for each CR and CRLF."""
        is_first = True
        for text in self._decoded():
            if is_first and text:
                text = text.removeprefix(BYTE_ORDER_MARK)
                is_first = False
            if UNDECODABLE in text:
                text = self._with_bad_bytes_handled(text, self.line_ends + 1)
            yield text
            self.line_ends += count_newlines(text)

    def _decoded(self) -> Iterator[str]:
        characters = codecs.getincrementaldecoder(self.encoding)(MARK_BAD_BYTES)
        decoder = io.IncrementalNewlineDecoder(characters, translate=True)
        for block in self.stream:
            for start in range(0, len(block), _MAX_DECODED_BYTES):
                yield decoder.decode(block[start : start + _MAX_DECODED_BYTES])
        yield decoder.decode(b"", final=True)

    def _with_bad_bytes_handled(self, text: str, first_line: int) -> str:
        on_error = self.reading.settings.on_error
        if on_error == "fail":
            line = first_line + text.count("\n", 0, text.index(UNDECODABLE))
            raise DataError(
                f"{self.reading.place('line', line)}: not valid {self.encoding.upper()}. Name the "
                "file's encoding, as in --encoding cp1252, or pass --on_error skip or --on_error "
                "replace."
            )
        if on_error == "replace":
            self.reading.counts.replaced_characters += text.count(UNDECODABLE)
            return text.replace(UNDECODABLE, "\ufffd")
        return text

    def lines(self) -> Iterator[str]:
        """Lines without their ends. Only LF ends one here: `str.splitlines` knows too many ends."""
        unended: list[str] = []  # The stretches of a line that spans blocks.
        unended_size = 0
        lines_read = 0
        for text in self.blocks():
            first, *others = text.split("\n")
            unended.append(first)
            unended_size += len(first)
            if unended_size > MAX_RECORD_CHARACTERS:
                line = self.reading.lines_before() + lines_read + 1
                raise Damage(f"line {line} {RECORD_TOO_LONG}")
            if others:
                last = others.pop()
                yield from itertools.chain(["".join(unended)], others)
                lines_read += 1 + len(others)
                unended, unended_size = [last], len(last)
        if unended_size:
            yield "".join(unended)
