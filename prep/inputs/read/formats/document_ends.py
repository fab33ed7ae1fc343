"""What ends a document in a plain text file: what the user says, or what the file shows."""

import re
import statistics
from typing import NamedTuple

from prep.inputs.files import File
from prep.inputs.read.formats.base import LINE_END
from prep.inputs.read.streams import byte_streams

LOOK_AHEAD_BYTES = 1 << 20  # The start of a file that `detect` looks at. This shapes the output.
END_OF_TEXT = "<|endoftext|>"
# Not where a sentence speaks of it: after a word or a quote, before a quote or a small letter, or
# indented as an example.
_END_OF_TEXT_IN_USE = re.compile(
    r"""(?<![`'"(\[\u2018\u201c])(?<![\w,:=] )(?<!\n {4})(?<!\n\t)(<\|endoftext\|>)"""
    r"""(?=[\s\S]{2})(?![`'")\]\u2019\u201d.,;:]| [a-z(])"""
)
_END_OF_TEXT_ON_OWN_LINE = re.compile(r"^<\|endoftext\|>\r?$", re.MULTILINE)
_MIN_MARKERS = 3  # With this many, the file is taken to use the marker throughout.

_BLANK_LINE = re.compile(r"(\n\s*\n)")
_BLANK_LINE_BYTES = re.compile(rb"\n[ \t]{0,64}[\r\n]|\r[ \t]{0,64}\r")
_ANY_BLANK_LINE = re.compile(r"\n[^\S\r\n]*[\r\n]|\r[^\S\r\n]*\r")
_MANY_LINES = 200
_SAMPLE_LINES = 1000
_SENTENCE_END = re.compile(r"[.!?\u2026\u061f\u0964\u3002\uff01\uff1f]\W{0,3}$")
_MAX_WRAPPED_CHARACTERS = 200
_MIN_WRAPPED_FILL = 0.6  # Of the median line, against one of the longest.


class DocumentEnd(NamedTuple):
    """How a file is cut. With no patterns, it is one document.

    Attributes:
      in_text: Finds each end. Its one group makes `split` keep the end, for its lines.
      in_bytes: Finds those ends at which several cores can divide the file.
      layout: What the summary says, if the file itself showed this.
    """

    in_text: re.Pattern[str] | None = None
    in_bytes: re.Pattern[bytes] | None = None
    layout: str = ""


def _own_line_bytes(line: str) -> re.Pattern[bytes] | None:
    if not line.isascii() or len(line) + 2 > byte_streams.MAX_SEPARATOR_BYTES:
        return None
    return re.compile(rb"[\r\n]" + re.escape(line.encode()) + rb"[\r\n]")


BY_OPTION = {
    "blank_line": DocumentEnd(_BLANK_LINE, _BLANK_LINE_BYTES),
    "line": DocumentEnd(re.compile("(\n)"), LINE_END),
    "file": DocumentEnd(),
}
_DESCRIPTIONS = {
    "blank_line": "documents end at blank lines",
    "line": "a document on each line",
    "file": "a document in each file",
}
MARKED = DocumentEnd(
    _END_OF_TEXT_IN_USE, _own_line_bytes(END_OF_TEXT), f"documents end at {END_OF_TEXT}"
)
_MARKED_ANYWHERE = MARKED._replace(in_text=re.compile(f"({re.escape(END_OF_TEXT)})"))
_UNBROKEN = BY_OPTION["line"]._replace(layout="no blank lines, so a document on each line")


def is_left_to_detect(file: File) -> bool:
    """Returns whether the user left it to the file's text to show what ends a document."""
    return not (file.documents or file.document_separator)


def detect(opening: str, file: File) -> DocumentEnd:
    """Returns what ends the documents of a file whose text starts with `opening`."""
    if line := file.document_separator:
        # The splitter sees that its text starts a line, or else with white space.
        in_text = re.compile(rf"((?:\A|\n[ \t]*){re.escape(line)}[ \t]*)(?=\n)")
        return DocumentEnd(in_text, _own_line_bytes(line))
    if file.documents:
        return BY_OPTION[file.documents]
    if _runs_on_through_markers(opening):
        return _MARKED_ANYWHERE
    if uses_end_of_text(f"{opening}\n\n"):
        return MARKED
    if file.usual_documents == "blank_line" and _has_a_document_on_each_line(opening):
        return _UNBROKEN
    return BY_OPTION[file.usual_documents]


def describe(end: DocumentEnd, separator: str | None) -> str:
    """Returns the words for a `DocumentEnd`, such as 'a document on each line'."""
    if separator or end.layout:
        return end.layout or f"documents end at {separator}"
    return next(_DESCRIPTIONS[name] for name, known in BY_OPTION.items() if known is end)


def is_joined(markup: str) -> bool:
    """Returns whether markup is many documents between markers, and not one that shows them."""
    if END_OF_TEXT not in markup or "```" in markup:
        return False
    return len(_END_OF_TEXT_ON_OWN_LINE.findall(markup)) >= _MIN_MARKERS


def _runs_on_through_markers(opening: str) -> bool:
    """Returns whether markers stand within lines, so that their context says nothing."""
    if opening.count(END_OF_TEXT) < _MIN_MARKERS:
        return False
    in_use = len(_END_OF_TEXT_IN_USE.findall(opening))
    within_lines = in_use - len(_END_OF_TEXT_ON_OWN_LINE.findall(opening))
    return opening.islower() or within_lines >= max(_MIN_MARKERS, opening.count(END_OF_TEXT) / 2)


def uses_end_of_text(text: str) -> bool:
    """Returns whether the text uses `END_OF_TEXT` as a marker, and does not just mention it."""
    return END_OF_TEXT in text and bool(_END_OF_TEXT_IN_USE.search(text))


def _has_a_document_on_each_line(opening: str) -> bool:
    """Returns whether it has many lines, none blank, and is not wrapped, verse or indented."""
    if len(opening) < _MANY_LINES or "\n\n" in opening.strip():  # Most files, and quickly.
        return False
    lines = opening.splitlines()[:_SAMPLE_LINES]
    is_long_file = len(opening) >= LOOK_AHEAD_BYTES // 4 and len(lines) > 1
    if (len(lines) < _MANY_LINES and not is_long_file) or _ANY_BLANK_LINE.search(opening.strip()):
        return False
    if 2 * sum(line[:1].isspace() for line in lines) > len(lines):
        return False
    if 2 * sum(bool(_SENTENCE_END.search(line[-4:])) for line in lines) > len(lines):
        return True
    sizes = list(map(len, lines))
    longest = statistics.quantiles(sizes, n=20)[-1]
    return (
        longest > _MAX_WRAPPED_CHARACTERS or statistics.median(sizes) < _MIN_WRAPPED_FILL * longest
    )
