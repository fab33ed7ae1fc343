"""Bytes to text, whatever the encoding and the line ends."""

import codecs
import io
from collections.abc import Iterator

from prep.errors import DataError
from prep.sources.model import LARGEST_RECORD, Damage, Reading
from prep.sources.streams import Blocks

UNDECODABLE = "\udcff"  # Stands for bad bytes until the document that holds them is skipped.
TOO_LARGE = f"is longer than the limit of {LARGEST_RECORD >> 20} Mi characters"

_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32-le"),
    (codecs.BOM_UTF32_BE, "utf-32-be"),
    (codecs.BOM_UTF16_LE, "utf-16-le"),
    (codecs.BOM_UTF16_BE, "utf-16-be"),
    (codecs.BOM_UTF8, "utf-8"),
)
_CONTROLS = bytes([*range(8), *range(14, 27), *range(28, 32)])

codecs.register_error("prep.mark", lambda error: (UNDECODABLE, error.end))  # type: ignore[attr-defined]


def encoding_of(head: bytes, declared: str | None) -> str:
    """A byte order mark wins, then the user's word, then the look of UTF-16, then UTF-8."""
    for mark, name in _MARKS:
        if head.startswith(mark):
            return name
    if declared and declared not in ("utf-16", "utf-32"):
        return declared
    even, odd = head[:4096:2].count(0), head[1:4096:2].count(0)
    if declared == "utf-32":
        return "utf-32-be" if head.startswith(b"\0\0") else "utf-32-le"
    if declared or max(even, odd) > max(2, len(head[:4096]) // 16, 20 * min(even, odd)):
        return "utf-16-be" if even > odd else "utf-16-le"
    return "utf-8"


def divisible(encoding: str) -> bool:
    """Whether the bytes CR and LF always end a line, wherever reading starts."""
    return "\r\n".encode(encoding).endswith(b"\r\n") and not encoding.startswith(
        ("utf-16", "utf-32", "utf-7", "iso2022", "hz")
    )


def looks_binary(head: bytes, encoding: str) -> bool:
    sample = head[:4096].decode(encoding, "replace").encode("ascii", "replace")
    return len(sample) - len(sample.translate(None, _CONTROLS)) > 1 + len(sample) // 50


def decode(stream: Blocks, encoding: str, reading: Reading) -> Iterator[str]:
    """Text in blocks, with no byte order mark and with LF for each CR and CRLF."""
    characters = codecs.getincrementaldecoder(encoding)("prep.mark")
    decoder = io.IncrementalNewlineDecoder(characters, translate=True)
    line, block = 1, next(stream, None)
    first = True
    while True:
        text = decoder.decode(block or b"", final=block is None)
        if first and text:
            text, first = text.removeprefix("\ufeff"), False
        if UNDECODABLE in text and reading.config.on_error == "fail":
            line += text.count("\n", 0, text.index(UNDECODABLE))
            raise DataError(
                f"{reading.at('line', line)}: not valid {encoding.upper()}. Name the file's "
                "encoding, as in --encoding cp1252, or pass --on_error skip or --on_error replace."
            )
        if reading.config.on_error == "replace":
            reading.counts.replaced_characters += text.count(UNDECODABLE)
            text = text.replace(UNDECODABLE, "\ufffd")
        yield text
        if block is None:
            return
        line += text.count("\n")
        block = next(stream, None)


def lines(texts: Iterator[str], reading: Reading) -> Iterator[str]:
    """Lines without their ends. Only LF ends one here: `str.splitlines` knows too many ends."""
    held: list[str] = []
    size = count = 0
    for text in texts:
        *whole, rest = text.split("\n")
        if size + len(whole[0] if whole else rest) > LARGEST_RECORD:
            raise Damage(f"line {count + 1 + reading.lines_before()} {TOO_LARGE}")
        if whole:
            whole[0] = "".join([*held, whole[0]])
            held, size, count = [], 0, count + len(whole)
            yield from whole
        held.append(rest)
        size += len(rest)
    if size:
        yield "".join(held)
