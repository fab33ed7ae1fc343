"""`pii: mask`: replaces e-mail addresses and public IP addresses by ones that are nobody's."""

import dataclasses
import ipaddress
import re
from typing import Any

from prep.corpus.changes import Change
from prep.corpus.document import MAX_NAME_CHARACTERS, Document
from prep.options import values
from prep.options.declaration import stage_option
from prep.steps.base import Step

# Reserved for examples, by RFC 2606, 5737 and 3849.
_EMAIL_MASK, _IPV4_MASK, _IPV6_MASK = "email@example.com", "192.0.2.1", "2001:db8::1"

# Each pattern starts at a rare character and is bounded, so the time is linear.
_LETTER = r"a-zA-Z\d\u00c0-\u052f"
_DOMAIN = re.compile(
    rf"(?:[@\uff20]|%(?:25)?40)((?:[{_LETTER}][{_LETTER}-]{{0,62}}\.){{1,8}}([a-zA-Z\u0400-\u04ff]{{2,24}}))(?![(a-z])"
)
_MAILBOX = re.compile(rf"[{_LETTER}_][{_LETTER}_.%+'-]*\Z")
_MAX_MAILBOX_CHARACTERS = 64
_FILE_SUFFIXES = frozenset(
    ("png", "jpg", "jpeg", "gif", "svg", "webp", "js", "css", "json", "service", "tgz", "min")
)
_IPV4 = re.compile(
    r"(?:(?<![a-zA-Z\d_.])|(?<=%[23][\dA-F]))\d{1,3}(?:\.\d{1,3}){3}(?![a-zA-Z\d_]|\.\d|-[a-zA-Z])"
)
_HAS_IPV4 = re.compile(r"\.\d{1,3}\.\d{1,3}\.\d")
_IPV6 = re.compile(r"(?<![a-zA-Z\d_])[23][\da-fA-F]{3}(?::[\da-fA-F]{0,4}){2,7}(?![a-zA-Z\d_])")
_HAS_IPV6 = re.compile(r":(?<=[23][\da-fA-F]{3}:)[\da-fA-F]{0,4}:")
_NUMBERED = re.compile(
    r"(\b(versions?|ver|v|release|build|revision|rev|firmware)\b[\s.:=\"'(]*|\w[=~<>]=|\u00a7\s*"
    r"|\b(kernel|update|upgraded? to|sections?|chapter|clause|paragraph|table|figure|ec)\s+)\Z",
    re.IGNORECASE,
)
_HEADING = re.compile(r"^(?:1?\d\.){3}1?\d\.? [A-Z][a-z]", re.MULTILINE)  # As '4.2.1.3 Results'.
_MIN_IPV6_GROUPS = 3  # With fewer, it may be a slice, as in x[2048::4].
_LAST_WORD = re.compile(r"(?<![^/\s?&=])[^/\s?&=]*\Z")
_CONTEXT_CHARACTERS = 20


def masked(text: str) -> str:
    """'Ask jo@a.org at 8.8.8.8.' -> 'Ask email@example.com at 192.0.2.1.'."""
    if any(sign in text for sign in ("@", "\uff20", "%40", "%2540")):
        text = _without_emails(text)
    if _HAS_IPV4.search(text):
        text = _IPV4.sub(_mask_of_ip, text)
    return _IPV6.sub(_mask_of_ip, text) if _HAS_IPV6.search(text) else text


def _without_emails(text: str) -> str:
    parts, end = [], 0
    for domain in _DOMAIN.finditer(text):
        earliest = max(end, domain.start() - _MAX_MAILBOX_CHARACTERS)
        mailbox = _MAILBOX.search(text, earliest, domain.start())
        if mailbox and mailbox[0] != "git" and domain[2].lower() not in _FILE_SUFFIXES:
            parts += [text[end : mailbox.start()], _EMAIL_MASK]
            end = domain.end()
    return "".join([*parts, text[end:]])


def _mask_of_ip(found: re.Match[str]) -> str:
    """A colon that follows an address is no part of it."""
    written = found[0] if found[0].endswith("::") else found[0].removesuffix(":")
    try:
        address = ipaddress.ip_address(written)
    except ValueError:
        return found[0]
    earliest = max(found.start() - _CONTEXT_CHARACTERS, 0)
    if not address.is_global or address.is_multicast:
        return found[0]
    if address.version == 6:
        is_address = len(list(filter(None, written.split(":")))) >= _MIN_IPV6_GROUPS
        return _IPV6_MASK + found[0][len(written) :] if is_address else found[0]
    if _HEADING.match(found.string, found.start()):
        return found[0]
    is_version = written.endswith(".0") or _NUMBERED.search(found.string, earliest, found.start())
    return found[0] if is_version else _IPV4_MASK


def _masked_within(value: Any) -> Any:
    if isinstance(value, dict):
        return {_masked_within(name): _masked_within(item) for name, item in value.items()}
    if isinstance(value, list):
        return list(map(_masked_within, value))
    if isinstance(value, bytes):
        return masked(value.decode(errors="surrogateescape")).encode(errors="surrogateescape")
    return masked(value) if isinstance(value, str) else value


@dataclasses.dataclass(frozen=True)
class PersonalData(Step):
    """It is the first step, so that no example of another's drops can hold an original."""

    pii: str = stage_option(
        "keep",
        values.one_of("keep", "mask"),
        "keep, or mask: replace e-mail addresses and public IP addresses",
    )

    def change(self, document: Document) -> Change | None:
        before = "".join(document.chunks())
        name = document.id.name
        if len(name) == MAX_NAME_CHARACTERS:  # It was cut, maybe within an address.
            name = _LAST_WORD.sub("...", name, 1)
        text, name = masked(before), masked(name)
        fields = _masked_within(document.fields or {})
        if (text, name, fields) == (before, document.id.name, document.fields or {}):
            return None
        return Change(
            text=None if text == before else text, fields=fields, name=name, is_masking=True
        )
