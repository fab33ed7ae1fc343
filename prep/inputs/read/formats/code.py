"""Source code and markup: one document a file, exactly as written."""

from collections.abc import Iterable, Iterator

from prep.corpus.document import CHUNK_CHARACTERS, Document, chunk_end, into_chunks, spool_chunks
from prep.inputs import code_names
from prep.inputs.read.formats.base import Items, TextFormat
from prep.inputs.read.read_state import ReadState
from prep.inputs.read.streams.decoding import UNDECODABLE, DecodedText

LAYOUT = "source files, each one document"


class Code(TextFormat):
    name = "code"
    suffixes = tuple(suffix for suffix in code_names.SUFFIXES if suffix != "ipynb")
    is_divisible = True  # Where `documents` says so, it is cut as plain text is.

    def read(self, text: DecodedText, state: ReadState) -> Items:
        return as_written(text.blocks(), state)


def as_written(blocks: Iterable[str], state: ReadState) -> Iterator[Document]:
    """Yields all the text as one unchanged document, unless it is blank or undecodable."""
    text, rest = spool_chunks(_chunks(blocks), is_code=True, folder=state.settings.spool_folder)
    document = Document(state.origin("line")._replace(is_code=True), 1, text, rest)
    if any(UNDECODABLE in chunk for chunk in document.chunks()):
        state.counts.drop("undecodable document")
    elif document.text:
        state.counts.layouts[LAYOUT] += 1
        yield document


def _chunks(blocks: Iterable[str]) -> Iterator[str]:
    pending = ""
    for block in blocks:
        pending += block
        while len(pending) > 2 * CHUNK_CHARACTERS:
            end = chunk_end(pending)
            yield pending[:end]
            pending = pending[end:]
    yield from into_chunks(pending)
