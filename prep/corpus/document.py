"""A document: its identity, and its text.

A document is handed on only once its end has been seen, so a step keeps or drops all of it. One of
over a million characters is held in chunks, so that its size does not decide the memory needed.
"""

import itertools
import json
import tempfile
import weakref
from collections.abc import Iterable, Iterator, Mapping
from typing import TYPE_CHECKING, Any, NamedTuple

import msgspec

from prep.corpus.origin import Origin
from prep.display import printable
from prep.errors import PrepError, writing_to

if TYPE_CHECKING:
    from prep.inputs.files import File

# Tokens never cross a chunk's end, so this size shapes the output.
CHUNK_CHARACTERS = 1 << 20

MAX_NAME_CHARACTERS = 300  # The limit on `DocumentId.name`.
FIELD_END = "\x1e"  # Between the fields of an excluded item, which are read as one text.

_SPOOL_MEMORY_BYTES = 8 << 20

_encode = msgspec.json.Encoder().encode


def as_json(id_fields: tuple[str | int, ...]) -> bytes:
    """Returns a `DocumentId`, or some of its fields, as a JSON list."""
    try:
        return _encode(id_fields)
    except UnicodeEncodeError:  # A file's name need not be valid Unicode.
        return json.dumps(id_fields).encode()


class DocumentId(NamedTuple):
    """Where a document starts.

    Attributes:
      file: Its file's `name`.
      member: Its path inside an archive; empty outside one.
      unit: What `number` counts: line, row, record or batch.
      number: Lines and rows count from 1, and the others from 0.
      index: Its place among the documents that share `number`, such as those of a JSON array.
      first_byte: Where the counting of lines began. In a text file that several cores share, none
        knows how many lines lie before its part.
      name: The value of its `id_field`, if there is one.
    """

    file: str
    member: str
    unit: str
    number: int
    index: int = 0  # type: ignore[assignment]  # Hides `tuple.index`, which nothing needs.
    first_byte: int = 0
    name: str = ""

    def place(self, lines_before: int | None) -> str:
        """Returns the place as messages show it: 'a.tar/b.jsonl, line 12 (its name)'.

        `lines_before` is the number of lines before `first_byte`, or None if that is unknown.
        """
        place = f"{self.file}/{self.member}" if self.member else self.file
        place += f", {self.unit} {self.number + (lines_before or 0)}"
        if lines_before is None:
            place += f" from byte {self.first_byte}"
        if self.index:
            place += f", item {self.index + 1}"
        return printable(f"{place} ({self.name})" if self.name else place)


class Document(NamedTuple):
    """One row of a `Batch`, for code that takes a document at a time.

    Attributes:
      origin: Its file, and its labels.
      number, index, name: As in its `DocumentId`.
      text: Its text, or the first chunk of that.
      rest: Any further chunks. They can be read more than once.
      fields: Its record's other fields, if the job keeps them, and those that steps add.
      serial: Its number in the build, which cleaning gives it.
      export_id: Its `id` in an export, if the job keeps fields.
      uncut_text: If steps took lines out of a text of one chunk, the text before that.
    """

    origin: Origin
    number: int
    text: str
    rest: Iterable[str] = ()
    index: int = 0  # type: ignore[assignment]  # Hides `tuple.index`, which nothing needs.
    name: str = ""
    fields: Mapping[str, Any] = {}
    serial: int = 0
    export_id: str = ""
    uncut_text: str = ""

    @property
    def id(self) -> DocumentId:
        file, member, unit, first_byte = self.origin[:4]
        return DocumentId(file.name, member, unit, self.number, self.index, first_byte, self.name)

    @property
    def file(self) -> "File":
        return self.origin.file

    @property
    def group(self) -> str:
        return self.origin.group

    def chunks(self) -> Iterable[str]:
        return itertools.chain([self.text], self.rest) if self.rest else (self.text,)

    def size(self) -> int:
        """Returns its UTF-8 bytes."""
        return utf8_size(self.chunks())


def utf8_size(chunks: Iterable[str]) -> int:
    return sum(len(chunk if chunk.isascii() else chunk.encode()) for chunk in chunks)


class BadDocument(Exception):
    """Raised by a step that cannot process a document.

    The step's caller puts the document's place before the error's message.
    """

    def __init__(self, document: Document, error: PrepError) -> None:
        super().__init__(str(error))
        self.document, self.error = document, error


class Spool:
    """Holds the further chunks of a long document, on disk if they are many.

    Args:
      folder: Where its nameless file goes; None for the temporary folder.
    """

    def __init__(self, folder: str | None) -> None:
        self._file = tempfile.SpooledTemporaryFile(_SPOOL_MEMORY_BYTES, dir=folder)  # noqa: SIM115
        self._folder, self._boundaries = folder, [0]
        weakref.finalize(self, self._file.close)

    def append(self, chunk: str) -> None:
        with writing_to(self._folder):
            start = self._file.seek(self._boundaries[-1])
            self._boundaries.append(start + self._file.write(chunk.encode(errors="surrogatepass")))
            self._file.flush()

    def __iter__(self) -> Iterator[str]:
        for start, end in itertools.pairwise(self._boundaries):
            self._file.seek(start)
            yield self._file.read(end - start).decode(errors="surrogatepass")


def with_lf(text: str) -> str:
    """Returns the text with LF for each CRLF and CR."""
    return text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text


def spool_chunks(
    chunks: Iterable[str], is_code: bool, folder: str | None
) -> tuple[str, Iterable[str]]:
    """Returns a document's `text`, trimmed unless it is code, and its `rest`, held in `folder`."""
    first, spool = "", None
    for chunk in chunks:
        if not first:
            first = chunk if is_code and not chunk.isspace() else chunk.strip()
        else:
            spool = spool or Spool(folder)
            spool.append(chunk)
    return first, spool or ()


def chunk_end(text: str, start: int = 0) -> int:
    """Returns the end of the chunk at `start`: before white space, if its second half has any."""
    middle, limit = start + CHUNK_CHARACTERS // 2, start + CHUNK_CHARACTERS
    space = max(text.rfind(" ", middle, limit), text.rfind("\n", middle, limit))
    if space < 0:
        return limit
    size = len(text[start:space].rstrip())
    return start + size if size else limit


def into_chunks(text: str) -> list[str]:
    """Splits a text into one or more chunks which, joined, are the text again."""
    chunks = []
    start = 0
    while len(text) - start > CHUNK_CHARACTERS:
        end = chunk_end(text, start)
        chunks.append(text[start:end])
        start = end
    chunks.append(text[start:])
    return chunks
