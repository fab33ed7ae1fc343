"""Plain text to documents."""

import re
from collections.abc import Iterator

from prep.sources.decoding import UNDECODABLE
from prep.sources.model import LONGEST_PIECE, Document, Reading, first_piece, pieces

_SEPARATORS = {"blank_line": re.compile(r"\n\s*\n"), "line": re.compile("\n")}
_MANY_LINES = 200


def documents(texts: Iterator[str], reading: Reading) -> Iterator[Document]:
    """'One.\\nTwo.\\n\\nThree.\\n' -> 'One.\\nTwo.', 'Three.', by default."""
    count = line_ends = size = 0
    for document in _split(texts, _SEPARATORS.get(reading.file.documents)):
        count += not document.continued
        if count == 1:
            line_ends, size = line_ends + document.text.count("\n"), size + len(document.text)
        if UNDECODABLE in document.text:
            reading.counts.dropped["undecodable document"] += 1
            # An empty piece keeps any later pieces apart from the document before.
            document = document._replace(text="")
        yield document
    most_of_the_file = 5 * size > reading.file.entry.size  # A character is 4 bytes at most.
    if count == 1 and line_ends >= _MANY_LINES and most_of_the_file:
        reading.counts.unbroken_files += reading.file.documents == "blank_line"


def _split(texts: Iterator[str], separator: re.Pattern[str] | None) -> Iterator[Document]:
    held, continued = "", False
    for text in texts:
        *ended, held = separator.split(held + text) if separator else [held + text]
        for document in ended:
            yield from _ending(document, continued)
            continued = False
        held = held if continued else _trim_start(held)
        while len(held) > 2 * LONGEST_PIECE:
            end = first_piece(held)
            yield Document(held[:end], None, continued)
            held, continued = held[end:], True
    yield from _ending(held, continued)


def _ending(text: str, continued: bool) -> Iterator[Document]:
    if text := (text if continued else _trim_start(text)).rstrip():
        yield from pieces(text, None, continued)


def _trim_start(text: str) -> str:
    """Files that were joined with `cat` keep their byte order marks."""
    return text.lstrip().lstrip("\ufeff").lstrip()
