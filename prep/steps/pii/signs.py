"""Finds the few places in a text near which an address can be. `addresses.py` looks only there."""

import re

from prep import _core
from prep.corpus import characters

_SIGN = re.compile(
    r"[@\uff20]|%(?=(?:25)?40)"  # An at sign, which a URL may have escaped.
    r"|\.(?=\d{1,3}\.\d{1,3}\.\d)|-(?=\d{1,3}-\d{1,3}-\d)"  # After the first of four numbers.
    r"|:(?=[\da-fA-F]{0,4}:)"  # After the first group of an IPv6 address.
)


def find(text: str) -> list[int]:
    """Returns the place of each sign: 'jo@a.org at 8.8.8.8' -> [2, 13]."""
    if _core.in_use():
        from prep._core import native

        return native.find_address_signs(characters.compiled_classes(), text)
    return [sign.start() for sign in _SIGN.finditer(text)]
