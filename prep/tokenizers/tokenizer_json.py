"""Reads a `tokenizer.json`, and makes the library's ids for it fixed and alike in each release."""

import itertools
import json
import re
from collections.abc import Mapping
from typing import Any, NamedTuple, Self

import msgspec

SPACE_MARK = "\u2581"
BYTE_FALLBACK_NAMES = [f"<0x{byte:02X}>" for byte in range(0x100)]

# Byte-level BPE writes these bytes as themselves, and the others as characters from U+0100 on.
_VISIBLE_BYTES = {*range(0x21, 0x7F), *range(0xA1, 0xAD), *range(0xAE, 0x100)}
_TO_BYTE = dict(enumerate(sorted(set(range(0x100)) - _VISIBLE_BYTES), start=0x100))

_DROPOUT = re.compile(rb'"dropout"\s*:\s*(?!0(\.0*)?\s*[,}])\d')
_SPLITS_ONLY_DIGITS = re.compile(r"(\[0-9\])+")
_BULK = ("vocab", "merges")


class Spec(NamedTuple):
    """A `tokenizer.json` whose bulk is not parsed.

    Attributes:
      parts: Its entries, other than the model.
      model: The model's entries. Its `vocab` and `merges` are still JSON, as `msgspec.Raw`.
    """

    parts: dict[str, Any]
    model: dict[str, Any]

    @classmethod
    def parse(cls, data: bytes) -> Self:
        parts = msgspec.json.decode(data, type=dict[str, msgspec.Raw])
        model = msgspec.json.decode(parts.pop("model"), type=dict[str, msgspec.Raw])
        return cls(
            {key: msgspec.json.decode(raw) for key, raw in parts.items()},
            {key: raw if key in _BULK else msgspec.json.decode(raw) for key, raw in model.items()},
        )

    @property
    def is_unigram(self) -> bool:
        return self.model.get("type", "Unigram") == "Unigram" and "unk_id" in self.model


class _ScoredPiece(msgspec.Struct, array_like=True, forbid_unknown_fields=True, gc=False):
    text: str
    score: float


def unigram_pieces(model: Mapping[str, Any]) -> list[str]:
    """Returns the pieces of a Unigram model, by id."""
    return [piece.text for piece in msgspec.json.decode(model["vocab"], type=list[_ScoredPiece])]


def with_first_pieces(spec: Spec, count: int) -> bytes:
    """Returns the file of a Unigram model with only its first pieces, and its added tokens."""
    pieces = msgspec.json.decode(spec.model["vocab"], type=list[msgspec.Raw])[:count]
    new_ids = itertools.count(len(pieces))
    tokens = [
        token if token["id"] < len(pieces) else token | {"id": next(new_ids)}
        for token in spec.parts.get("added_tokens") or []
    ]
    model = spec.model | {"vocab": pieces}
    return msgspec.json.encode(spec.parts | {"added_tokens": tokens, "model": model})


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
