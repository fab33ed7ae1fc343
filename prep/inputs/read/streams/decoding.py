"""Decodes bytes to text, with LF for every line end."""

import codecs
import dataclasses
import io
import itertools
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from prep import _core
from prep.errors import DataError
from prep.inputs.read.read_state import MAX_RECORD_CHARACTERS, RECORD_TOO_LONG, Damage, ReadState
from prep.inputs.read.streams.byte_streams import Blocks

UNDECODABLE = "\udcff"  # Stands for bad bytes until the document that holds them is dropped.
MARK_BAD_BYTES = "prep.mark"  # The `errors` of a decoder that does so.
BYTE_ORDER_MARK = "\ufeff"

_MAX_DECODED_BYTES = 1 << 19  # At a time. As text it may take four times that, in several copies.
_MIN_CHARACTERS_FOR_CORE = 2000  # For fewer, the call costs more than it saves.


def _mark_undecodable(error: Any) -> tuple[str, int]:
    return UNDECODABLE, error.end


codecs.register_error(MARK_BAD_BYTES, _mark_undecodable)


def count_newlines(texts: list[str]) -> list[int]:
    """Returns the number of LFs in each text."""
    is_short = len(texts) == 1 and len(texts[0]) < _MIN_CHARACTERS_FOR_CORE
    if is_short or not _core.in_use():
        return list(map(str.count, texts, itertools.repeat("\n")))
    from prep._core import native

    return native.count_newlines(texts)


class Lines(NamedTuple):
    """Whole lines, with no LF after the last, and the number of the first."""

    number: int
    text: str


@dataclasses.dataclass
class DecodedText:
    """The text of a file, or of a part of one. It is read once, by one of these methods.

    Attributes:
      stream: Its bytes.
      encoding: The encoding of those bytes.
      state: Decides what becomes of bad bytes.
      opening: The first characters of the file, to tell its layout by.
      whole_file: Set for a part. It gives the text of the file from its start.
      line_ends: The number of line ends read so far.
    """

    stream: Blocks
    encoding: str
    state: ReadState
    opening: str
    whole_file: Callable[[ReadState], "DecodedText"] | None = None
    line_ends: int = 0

    def blocks(self) -> Iterator[str]:
        """Yields the text with no byte order mark, and with LF for each CR and CRLF."""
        is_first = True
        for text in self._decoded():
            if is_first and text:
                text = text.removeprefix(BYTE_ORDER_MARK)
                is_first = False
            if UNDECODABLE in text:
                text = self._with_bad_bytes_handled(text, self.line_ends + 1)
            yield text
            self.line_ends += sum(count_newlines([text]))

    def _decoded(self) -> Iterator[str]:
        characters = codecs.getincrementaldecoder(self.encoding)(MARK_BAD_BYTES)
        decoder = io.IncrementalNewlineDecoder(characters, translate=True)
        for block in self.stream:
            for start in range(0, len(block), _MAX_DECODED_BYTES):
                yield decoder.decode(block[start : start + _MAX_DECODED_BYTES])
        if not self.state.meter.sample_exhausted:  # A sample may end inside a character.
            yield decoder.decode(b"", final=True)

    def _with_bad_bytes_handled(self, text: str, first_line: int) -> str:
        on_error = self.state.settings.on_error
        if on_error == "fail":
            line = first_line + text.count("\n", 0, text.index(UNDECODABLE))
            raise DataError(
                f"{self.state.place('line', line)}: not valid {self.encoding.upper()}. Name the "
                "file's encoding, as in --encoding cp1252, or pass --on_error skip or --on_error "
                "replace."
            )
        if on_error == "replace":
            self.state.counts.replaced_characters += text.count(UNDECODABLE)
            return text.replace(UNDECODABLE, "\ufffd")
        return text

    def lines(self) -> Iterator[str]:
        """Yields lines without their ends. Only LF ends a line, unlike in `str.splitlines`."""
        return itertools.chain.from_iterable(block.text.split("\n") for block in self.whole_lines())

    def whole_lines(self) -> Iterator[Lines]:
        """Yields blocks of whole lines."""
        unended: list[str] = []  # The stretches of a line that spans blocks.
        unended_size = size = 0
        for text in self.blocks():
            size += len(text)
            first_end = text.find("\n")
            unended_size += len(text) if first_end < 0 else first_end
            if unended_size > MAX_RECORD_CHARACTERS:
                line = self.state.lines_before() + self.line_ends + 1
                raise Damage(f"line {line} {RECORD_TOO_LONG}")
            if first_end < 0:
                unended.append(text)
                continue
            ended, _, last = text.rpartition("\n")
            yield Lines(self.line_ends + 1, "".join([*unended, ended]))
            unended, unended_size = [last], len(last)
        if unended_size and not self.state.meter.sample_exhausted:
            yield Lines(self.line_ends + 1, "".join(unended))
        elif unended_size and not self.state.member:  # The sample lacks this line's share.
            self.state.meter.done *= 1 - unended_size / size
