"""Byte-level BPE in the compiled core, for `tokenizers` before 1.0, which is 40 times as slow.

It takes only what it is known to treat exactly: GPT-2's pattern, with or without single digits, as
in RoBERTa and SmolLM2. Any other `tokenizer.json` is left to the library.
"""

import functools
import importlib
import json
from typing import TYPE_CHECKING, Any

from prep import _core
from prep.tokenizers import tokenizer_json

if TYPE_CHECKING:
    from prep._core.native import BpeEncoder

_LETTER, _NUMBER, _SPACE, _OTHER, _DIGIT = range(1, 6)  # As `BpeEncoder::Kind`.
_NO_TOKEN = -1
_SINGLE_DIGITS = {"type": "Digits", "individual_digits": True}
_UNSUPPORTED_SETTINGS = (
    *("unk_token", "continuing_subword_prefix", "end_of_word_suffix"),
    *("byte_fallback", "ignore_merges"),
)


def encoder_for(data: bytes) -> "BpeEncoder | None":
    """Returns the core's encoder for a valid `tokenizer.json`, or None if there is none.

    The encoder spells a special token as ordinary text.
    """
    if not _core.in_use():
        return None
    from prep._core import native

    spec = json.loads(data)
    model, splitter = spec["model"], spec.get("pre_tokenizer") or {}
    *before, last = splitter.get("pretokenizers") or [splitter]
    is_supported = (
        model.get("type", "BPE") == "BPE"
        and "merges" in model
        and not any(map(model.get, _UNSUPPORTED_SETTINGS))
        and not spec.get("normalizer")
        and all(token.get("special") for token in spec.get("added_tokens") or ())
        and before in ([], [_SINGLE_DIGITS])
        and _is_gpt2s_pattern(last)
    )
    if not is_supported:
        return None
    ids = model["vocab"]
    pairs = (merge.split(" ") if isinstance(merge, str) else merge for merge in model["merges"])
    merges = [(ids[left], ids[right], ids[left + right]) for left, right in pairs]
    byte_ids = [ids.get(name, _NO_TOKEN) for name in tokenizer_json.names_of_bytes()]
    return native.BpeEncoder(byte_ids, merges, functools.partial(_kind_of, bool(before)))


def _is_gpt2s_pattern(splitter: dict[str, Any]) -> bool:
    is_byte_level = splitter.get("type") == "ByteLevel"
    return is_byte_level and splitter.get("use_regex", True) and not splitter["add_prefix_space"]


def _kind_of(splits_digits: bool, code_point: int) -> int:
    """Classifies a character by which others the library joins it to.

    The library is asked because its Unicode tables may be newer than Python's.
    """
    pre_tokenizers: Any = importlib.import_module("tokenizers.pre_tokenizers")  # Before 1.0.

    def joins(splitter: Any, other: str) -> bool:
        return len(splitter.pre_tokenize_str(other + chr(code_point))) == 1

    if splits_digits and not joins(pre_tokenizers.Digits(individual_digits=True), "a"):
        return _DIGIT
    pattern = pre_tokenizers.ByteLevel(add_prefix_space=False)
    kinds = {"a": _LETTER, "1": _NUMBER, "!": _OTHER}
    return next((kind for other, kind in kinds.items() if joins(pattern, other)), _SPACE)
