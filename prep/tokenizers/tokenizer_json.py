"""Changes to a `tokenizer.json` that make the library's ids fixed, and the same in each release."""

import itertools
import json
import re
from typing import Any

# Byte-level BPE writes these bytes as themselves, and the others as characters from U+0100 on.
_VISIBLE_BYTES = {*range(0x21, 0x7F), *range(0xA1, 0xAD), *range(0xAE, 0x100)}
_TO_BYTE = dict(enumerate(sorted(set(range(0x100)) - _VISIBLE_BYTES), start=0x100))

_DROPOUT = re.compile(rb'"dropout"\s*:\s*(?!0(\.0*)?\s*[,}])\d')
_SPLITS_ONLY_DIGITS = re.compile(r"(\[0-9\])+")


def bytes_of(piece: str) -> bytes:
    """Returns the bytes that a piece of a byte-level BPE stands for: '\u0120a' -> b' a'."""
    return piece.translate(_TO_BYTE).encode("latin-1", "replace")


def names_of_bytes() -> list[str]:
    """Returns the piece of a byte-level BPE for each byte."""
    hidden = {byte: chr(code_point) for code_point, byte in _TO_BYTE.items()}
    return [hidden.get(byte, chr(byte)) for byte in range(0x100)]


def without_dropout(data: bytes) -> bytes:
    """Switches off BPE dropout, which skips merges at random and so makes ids vary."""
    if not _DROPOUT.search(data):
        return data
    spec = json.loads(data)
    if not isinstance(spec["model"].get("dropout"), float | int):  # A piece has that name.
        return data
    spec["model"]["dropout"] = None
    return json.dumps(spec, ensure_ascii=False).encode()


def without_late_digits(data: bytes) -> bytes:
    """Rewrites Falcon's `Digits` after `ByteLevel`, which `tokenizers` 1.0 refuses.

    That step cuts a word wherever a byte that is spelt as a numeral meets another. To drop the
    merges across such a cut gives the same ids.
    """
    if b'"Digits"' not in data:
        return data
    spec = json.loads(data)
    steps, model = (spec.get("pre_tokenizer") or {}).get("pretokenizers", []), spec["model"]
    kinds = [step["type"] for step in steps]
    if ("ByteLevel", "Digits") not in itertools.pairwise(kinds):
        return data
    place = kinds.index("ByteLevel") + 1
    if model.get("ignore_merges") or not all(map(_splits_only_digits, steps[place + 1 :])):
        return data
    is_each_alone = steps.pop(place)["individual_digits"]

    def is_cut(merge: str | list[str]) -> bool:
        left, right = merge.split(" ") if isinstance(merge, str) else merge
        numerals = left[-1].isnumeric() + right[0].isnumeric()
        return numerals == 1 or (numerals == 2 and is_each_alone)

    model["merges"] = [merge for merge in model["merges"] if not is_cut(merge)]
    return json.dumps(spec, ensure_ascii=False).encode()


def _splits_only_digits(step: dict[str, Any]) -> bool:
    pattern = step.get("pattern", {}).get("Regex", "")
    return step.get("behavior") == "Isolated" and bool(_SPLITS_ONLY_DIGITS.fullmatch(pattern))
