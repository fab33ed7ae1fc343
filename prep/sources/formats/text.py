"""Plain text, in which a blank line, a line end, a separator or the file's end ends a document."""

import itertools
import re
from collections.abc import Iterator

from prep.sources import streams, suspicions
from prep.sources.decoding import BYTE_ORDER_MARK, UNDECODABLE, Text, count_newlines
from prep.sources.document import (
    CHUNK_CHARACTERS,
    Document,
    DocumentId,
    Spool,
    chunk_end,
    into_chunks,
)
from prep.sources.files import File
from prep.sources.formats.base import LINE_END, Items, TextFormat
from prep.sources.reading import Reading, ReadSettings

# By the option `documents`. The group makes `split` keep each separator, for its lines.
_DOCUMENT_ENDS = {"blank_line": re.compile(r"(\n\s*\n)"), "line": re.compile("(\n)")}
# Those of them that show in the bytes, within `streams.MAX_SEPARATOR_BYTES`.
_SEPARATORS = {
    "blank_line": re.compile(rb"\n[ \t]{0,64}[\r\n]|\r[ \t]{0,64}\r"),
    "line": LINE_END,
}
_MANY_LINES = 200
_SMALL_FILE_CHARACTERS = 4000
_MIN_CHARACTERS_PER_BYTE = 1 / 5  # A character takes four bytes at most.


class PlainText(TextFormat):
    name = "text"
    suffixes = ("txt", "text", "md", "rst")
    is_divisible = True

    def separator(
        self, opening: str, file: File, settings: ReadSettings
    ) -> re.Pattern[bytes] | None:
        line = settings.document_separator
        if line is None:
            return _SEPARATORS.get(file.documents)
        if not line.isascii() or len(line) + 2 > streams.MAX_SEPARATOR_BYTES:
            return None
        return re.compile(rb"[\r\n]" + re.escape(line.encode()) + rb"[\r\n]")

    def read(self, text: Text, reading: Reading) -> Items:
        r"""'One.\nTwo.\n\nThree.\n' -> 'One.\nTwo.', 'Three.', by default."""
        separator = reading.settings.document_separator
        if reading.is_first_part and not reading.file.input_format:
            for kind in suspicions.of_plain_text(reading.path, text.opening, separator):
                reading.counts.hint(kind, reading.path)
        may_be_marked = reading.settings.on_error == "skip"
        count = 0
        splitter = _Splitter(text, reading)
        for document in splitter.documents():
            count += 1
            if may_be_marked and any(UNDECODABLE in chunk for chunk in document.chunks()):
                reading.counts.drop("undecodable document")
            else:
                yield document
        if separator and reading.is_first_part and count == 1:
            is_inside = any(separator in chunk for chunk in document.chunks())
            if is_inside or not (splitter.has_cut or text.whole_file):
                reading.counts.hint("unused separator", reading.path)
        if separator or reading.file.documents != "blank_line":
            return
        if count == 1 and _is_unbroken_file(document):
            reading.counts.unbroken_files += 1
        if count > 1 and len(text.opening) < _SMALL_FILE_CHARACTERS:
            reading.counts.hint("small file", reading.path)


def _is_unbroken_file(document: Document) -> bool:
    """Whether one document of many lines is all of its file, as if each line were meant as one."""
    line_ends = characters = 0
    for chunk in document.chunks():
        line_ends += chunk.count("\n")
        characters += len(chunk)
    is_most_of_file = characters > _MIN_CHARACTERS_PER_BYTE * document.file.entry.size
    return line_ends >= _MANY_LINES and is_most_of_file


class _Splitter:
    """Finds where documents end in a stream of text, and trims them."""

    def __init__(self, text: Text, reading: Reading) -> None:
        self._text = text
        self._reading = reading
        self.has_cut = False
        self._line = 1  # Where the text that is not yet dealt with starts.
        # The open document: its id once it has a character, and the chunks cut from it so far.
        self._id: DocumentId | None = None
        self._first_chunk = ""
        self._spool: Spool | None = None

    def documents(self) -> Iterator[Document]:
        document_end = _DOCUMENT_ENDS.get(self._reading.file.documents)
        held, blocks = "", self._text.blocks()
        separator_line = self._reading.settings.document_separator
        if separator_line:
            # What is held starts a line, or else with white space. Each line has an end.
            document_end = re.compile(rf"((?:\A|\n[ \t]*){re.escape(separator_line)}[ \t]*)(?=\n)")
            held, blocks, self._line = "\n", itertools.chain(blocks, ["\n"]), 0
        for block in blocks:
            held += block
            if document_end:
                *ended, held = document_end.split(held)
                for last_text, separator in zip(ended[::2], ended[1::2], strict=True):
                    self.has_cut = True
                    document = self._close(last_text)
                    self._line += separator.count("\n")
                    if document:
                        yield document
            held = self._open(held)
            # A chunk's worth stays, since white space at the document's end must yet be trimmed.
            while len(held) > 2 * CHUNK_CHARACTERS:
                end = chunk_end(held)
                self._add_chunk(held[:end])
                self._line += held.count("\n", 0, end)
                held = held[end:]
        document = self._close(held)
        if document:
            yield document

    def _open(self, text: str) -> str:
        """Opens a document at its first character, if none is open. Returns the text from there."""
        if self._id:
            return text
        # Files that were joined with `cat` keep their byte order marks.
        trimmed = text.lstrip().lstrip(BYTE_ORDER_MARK).lstrip()
        if len(trimmed) < len(text):
            self._line += text.count("\n", 0, len(text) - len(trimmed))
        if trimmed:
            self._id = self._reading.document_id("line", self._line)
        return trimmed

    def _add_chunk(self, chunk: str) -> None:
        if not self._first_chunk:
            self._first_chunk = chunk
            return
        if self._spool is None:
            self._spool = Spool(self._reading.settings.spool_folder)
        self._spool.append(chunk)

    def _close(self, last_text: str) -> Document | None:
        """Ends the open document with this text. None if there is nothing but white space."""
        is_plain = not self._id and last_text[:1].isalnum() and len(last_text) <= CHUNK_CHARACTERS
        if is_plain:  # As most are. What follows would give the same, in twice the time.
            plain_id = self._reading.document_id("line", self._line)
            self._line += count_newlines(last_text)
            return Document(plain_id, self._reading.file, last_text.rstrip())
        last_text = self._open(last_text)
        document_id, self._id = self._id, None
        if document_id is None:
            return None
        self._line += count_newlines(last_text)
        last_text = last_text.rstrip()
        if not self._first_chunk and len(last_text) <= CHUNK_CHARACTERS:
            return Document(document_id, self._reading.file, last_text) if last_text else None
        for chunk in filter(None, into_chunks(last_text)):
            self._add_chunk(chunk)
        document = Document(document_id, self._reading.file, self._first_chunk, self._spool or ())
        self._first_chunk, self._spool = "", None
        return document
