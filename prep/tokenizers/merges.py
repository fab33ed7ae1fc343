"""GPT-2's and RoBERTa's `vocab.json` and `merges.txt`, as the `tokenizer.json` they stand for."""

import json
import re
from collections.abc import Mapping
from typing import Any

from prep.errors import UsageError
from prep.tokenizers.base import added_tokens

VOCABULARY = "vocab.json"
MERGES = "merges.txt"
HOW_TO_CONVERT = "in transformers, AutoTokenizer.from_pretrained(FOLDER).save_pretrained(FOLDER)"

_MODEL_KEY = re.compile(r'"model"\s*:\s*\{')
_SPACE = "\u0120"  # As byte-level BPE spells it.
_SPECIAL_TOKENS = ("<s>", "<pad>", "</s>", "<unk>", "<mask>", "<|endoftext|>")


def ids_of(text: str) -> dict[str, int] | None:
    """Returns the ids of a `vocab.json` by piece, or None if this JSON is something else."""
    if _MODEL_KEY.search(text):  # Saves parsing a `tokenizer.json` twice.
        return None
    try:
        ids = json.loads(text)
    except (ValueError, RecursionError):
        return None
    return ids if all(type(index) is int for index in ids.values()) else None


def to_tokenizer_json(
    ids: Mapping[str, int], merges: bytes | None, label: str, settings: Mapping[str, Any]
) -> bytes:
    """Converts the two files. Raises `UsageError` unless they are of a byte-level BPE."""
    if merges is None or _SPACE not in ids:
        raise UsageError(
            f"{label}: a {VOCABULARY} is read only as a byte-level BPE, with its {MERGES} beside "
            f"it. Convert it to a tokenizer.json: {HOW_TO_CONVERT}."
        )
    lines = merges.decode("utf-8-sig", "replace").replace("\r", "\n").split("\n")
    byte_level = {
        "type": "ByteLevel",
        "add_prefix_space": bool(settings.get("add_prefix_space")),
        "trim_offsets": True,
    }
    spec = {
        "version": "1.0",
        "added_tokens": added_tokens(_SPECIAL_TOKENS, ids),
        "pre_tokenizer": byte_level,
        "decoder": byte_level,
        "model": {
            "type": "BPE",
            "unk_token": "<unk>" if "<unk>" in ids else None,
            "vocab": ids,
            "merges": [
                line.strip() for line in lines if line.strip() and not line.startswith("#version")
            ],
        },
    }
    return json.dumps(spec, ensure_ascii=False).encode()
