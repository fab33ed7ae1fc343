"""Which encoding a file is in, and whether it is text at all."""

import json

from prep.inputs.read.read_state import Damage

_MARKED = ("utf-8-sig", "utf-16", "utf-32")  # What `json.detect_encoding` says of a marked file.
_WIDE = ("utf-16", "utf-32")
_STATEFUL = ("utf-7", "iso2022", "hz")

_SAMPLE_BYTES = 4096
# The control characters but for those that text may hold: backspace to CR, and escape.
_CONTROLS = bytes([*range(0x08), *range(0x0E, 0x1B), *range(0x1C, 0x20)])
_MAX_CONTROL_SHARE = 0.02  # Random bytes have a tenth.
_MIN_ASCII_SHARE = 1 / 8  # The spaces alone of an alphabet's text come to that.


def encoding_of(head: bytes, declared: str | None) -> str:
    """Returns a file's encoding: by its byte order mark, `--encoding`, or `json.detect_encoding`.

    Raises:
      Damage: `declared` leaves the byte order open, and the file does not show it.
    """
    detected = json.detect_encoding(head)
    if detected == "utf-8-sig":
        return "utf-8"  # The reader drops the mark, wherever in a file it starts.
    if detected in _MARKED or declared is None:
        return detected
    if declared not in _WIDE:
        return declared
    if head and not detected.startswith(declared):
        raise Damage(
            f"it has no byte order mark, so --encoding must be {declared}-le or {declared}-be"
        )
    return detected


def is_divisible(encoding: str) -> bool:
    """Returns whether the bytes CR and LF always end a line, wherever reading starts."""
    if encoding.startswith(_WIDE + _STATEFUL):
        return False
    return "\r\n".encode(encoding).endswith(b"\r\n")


def looks_binary(head: bytes, encoding: str, declared: str | None = None) -> bool:
    """Returns whether these first bytes are not text in `encoding`."""
    text = head[:_SAMPLE_BYTES].decode(encoding, "replace")
    ascii_only = text.encode("ascii", "ignore")
    controls = len(ascii_only) - len(ascii_only.translate(None, _CONTROLS))
    if controls > 1 + int(_MAX_CONTROL_SHARE * len(text)):
        return True
    # One zero among its first bytes makes a file pass for UTF-16, in which most bytes are valid.
    is_guess = encoding.startswith(_WIDE) and encoding not in (declared, *_MARKED)
    return is_guess and len(ascii_only) < _MIN_ASCII_SHARE * len(text)
