"""Bytes to text, with one kind of line end, and the place of each line in its file."""

import codecs
import dataclasses
import io
import itertools
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from prep import _core
from prep.errors import DataError
from prep.sources.reading import MAX_RECORD_CHARACTERS, RECORD_TOO_LONG, Damage, Reading
from prep.sources.streams import Blocks

UNDECODABLE = "\udcff"  # Stands for bad bytes until the document that holds them is dropped.
MARK_BAD_BYTES = "prep.mark"  # The `errors` of a decoder that does so.
BYTE_ORDER_MARK = "\ufeff"

_CR, _LF = b"\r\n"
_DECODER_LAG_LINES = 8  # More than the bytes that a decoder holds back between two blocks.
_MIN_CHARACTERS_FOR_CORE = 2000  # For fewer, the call costs more than it saves.


def _mark_undecodable(error: Any) -> tuple[str, int]:
    return UNDECODABLE, error.end


codecs.register_error(MARK_BAD_BYTES, _mark_undecodable)


def count_newlines(text: str) -> int:
    if len(text) < _MIN_CHARACTERS_FOR_CORE or not _core.in_use():
        return text.count("\n")
    from prep._core import native

    return native.count_newlines(text)


class LineOffsets:
    """The byte at which each line starts, for the lines that the latest block touches."""

    def __init__(self, start: int) -> None:
        self._starts = np.array([start])
        self._first_line = 1  # That of `_starts[0]`.
        self._end = start
        self._ends_in_cr = False

    def add(self, block: bytes) -> None:
        if self._ends_in_cr:  # Only now does it show whether that was half of a CRLF.
            block = b"\r" + block
            self._end -= 1
        data = np.frombuffer(block, np.uint8)
        ends_line = data == _LF
        if _CR in block:
            ends_line[:-1] |= (data[:-1] == _CR) & (data[1:] != _LF)
        kept = self._starts[-_DECODER_LAG_LINES:]
        self._first_line += len(self._starts) - len(kept)
        self._starts = np.concatenate([kept, self._end + 1 + np.flatnonzero(ends_line)])
        self._end += len(block)
        self._ends_in_cr = block.endswith(b"\r")

    def of(self, line: int) -> int:
        return self._starts.item(line - self._first_line)


@dataclasses.dataclass
class Text:
    """The text of a file, or of a part of one. It is read once, by `blocks` or by `lines`.

    Attributes:
      stream: Its bytes.
      encoding: Theirs.
      reading: Decides what becomes of bad bytes.
      opening: The first characters of the file, to tell its layout by.
      offsets: Set for a file that could be divided.
      whole_file: Set for a part. It gives the text of the file from its start.
    """

    stream: Blocks
    encoding: str
    reading: Reading
    opening: str
    offsets: LineOffsets | None = None
    whole_file: Callable[[Reading], "Text"] | None = None

    def offset_of(self, line: int) -> int | None:
        """Where a line of the latest block starts in the file, if that is tracked."""
        return self.offsets.of(line) if self.offsets else None

    def blocks(self) -> Iterator[str]:
        """Text with no byte order mark, and with LF for each CR and CRLF."""
        line = 1
        is_first = True
        for text in self._decoded():
            if is_first and text:
                text = text.removeprefix(BYTE_ORDER_MARK)
                is_first = False
            if UNDECODABLE in text:
                text = self._with_bad_bytes_handled(text, line)
            yield text
            line += count_newlines(text)

    def _decoded(self) -> Iterator[str]:
        characters = codecs.getincrementaldecoder(self.encoding)(MARK_BAD_BYTES)
        decoder = io.IncrementalNewlineDecoder(characters, translate=True)
        for block in self.stream:
            if self.offsets:
                self.offsets.add(block)
            yield decoder.decode(block)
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
