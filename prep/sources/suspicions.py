"""Signs that a file which is read as plain text is something else."""

import re
from collections.abc import Iterator

# By the kinds of `hints`.
_AT_THE_START = re.compile(
    r"""\ufeff?\s*+(?:
        (?P<jsonl>\{\s*"[^"\n]*"\s*:.*\}[ \t]*(?:[\r\n]|$))
      | (?P<html>(?:<\?xml[^>]*>\s*)?(?:<!--[^>]*>\s*)?<(?:!doctype\s+html|html|head|body)\b)
      | (?P<xml><\?xml\b|<mediawiki\b|<[a-z][\w:-]*(?:\s[^<>]*)?>\s*<[a-z])
      | (?P<wikitext>=\ [^=\r\n]+\ =[ \t]*[\r\n])
      | (?P<csv>(?:"?[a-z_][\w.]*"?)?(?:,"?[a-z_][\w.]*"?)+[\r\n])
      | (?P<tsv>[a-z_][\w.]*(?:\t[a-z_][\w.]*)+[\r\n])
    )""",
    re.VERBOSE | re.IGNORECASE,
)
_END_OF_TEXT = "<|endoftext|>"


def of_plain_text(name: str, opening: str, document_separator: str | None) -> Iterator[str]:
    """The kinds of hint that a file's name and first characters call for."""
    found = _AT_THE_START.match(opening)
    if found and found.lastgroup:
        yield found.lastgroup
    elif name.lower().endswith((".html", ".htm", ".xhtml")):
        yield "html"
    if not document_separator and _END_OF_TEXT in opening:
        yield "separator"
