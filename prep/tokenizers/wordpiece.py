"""BERT's `vocab.txt`, as the `tokenizer.json` that it stands for."""

import json
import re
from collections.abc import Mapping
from typing import Any

from prep.tokenizers.base import added_tokens

_SPECIAL_TOKENS = ("[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]")
_UNKNOWN_LINE = re.compile(r"(^|[\r\n])\[UNK\][ \t]*([\r\n]|$)")
_CAPITALISED_WORD = re.compile("[A-Z][a-z]*")


def is_vocab_txt(text: str) -> bool:
    return bool(_UNKNOWN_LINE.search(text))


def to_tokenizer_json(text: str, settings: Mapping[str, Any]) -> bytes:
    """Converts a `vocab.txt` to the bytes of a `tokenizer.json`.

    Args:
      text: A piece on each line.
      settings: The model's `tokenizer_config.json`. Unless that says otherwise, a vocabulary with
        no capitalised word is uncased.
    """
    names = [line.strip(" \t\r") for line in re.split(r"\r\n|\r|\n", text.rstrip("\r\n"))]
    ids = {name: index for index, name in enumerate(names)}
    looks_uncased = not any(map(_CAPITALISED_WORD.fullmatch, names))
    spec = {
        "version": "1.0",
        "added_tokens": added_tokens(_SPECIAL_TOKENS, ids),
        "normalizer": {
            "type": "BertNormalizer",
            "clean_text": True,
            "handle_chinese_chars": settings.get("tokenize_chinese_chars", True),
            "strip_accents": settings.get("strip_accents"),
            "lowercase": settings.get("do_lower_case", looks_uncased),
        },
        "pre_tokenizer": {"type": "BertPreTokenizer"},
        "decoder": {"type": "WordPiece", "prefix": "##", "cleanup": True},
        "model": {
            "type": "WordPiece",
            "unk_token": "[UNK]",
            "continuing_subword_prefix": "##",
            "max_input_chars_per_word": 100,
            "vocab": ids,
        },
    }
    return json.dumps(spec, ensure_ascii=False).encode()
