"""Signs that a file which is read as plain text is something else."""

import re
from collections.abc import Iterator

# By the kinds of `hints`.
_AT_THE_START = re.compile(
    r"""\ufeff?\s*(?:
        (?P<jsonl>\{\s*"[^"\n]*"\s*:.*\}[ \t]*(?:[\r\n]|$))
      | (?P<html>(?:<\?xml[^>]*>\s*)?(?:<!--[^>]*>\s*)?<(?:!doctype\s+html|html|head|body)\b)
      | (?P<xml><\?xml\b|<mediawiki\b|<[a-z][\w:-]*(?:\s[^<>]*)?>\s*<[a-z])
      | (?P<wikitext>=\ [^=\r\n]+\ =[ \t]*[\r\n])
    )""",
    re.VERBOSE | re.IGNORECASE,
)
_END_OF_TEXT = re.compile(r"<\|endoftext\|>[ \t]*([\r\n]|$)")


def of_plain_text(opening: str, document_separator: str | None) -> Iterator[str]:
    """The kinds of hint that a file's first characters call for."""
    found = _AT_THE_START.match(opening)
    if found and found.lastgroup:
        yield found.lastgroup
    if not document_separator and _END_OF_TEXT.search(opening):
        yield "separator"
