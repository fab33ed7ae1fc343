"""Ids from the `tokenizers` library itself, and a tiny vocabulary."""

import json

import tokenizers

from prep.tokenizers.base import added_tokens

WORDPIECES = "\n".join(["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", "the", "cat", "##s", "."])


def library(path):
    tokenizer = tokenizers.Tokenizer.from_file(str(path))
    return tokenizer.compile() if hasattr(tokenizer, "compile") else tokenizer


def ids_of(tokenizer, documents):
    return [tokenizer.encode(document, add_special_tokens=False).ids for document in documents]


def causal_tokenizer(folder, settings, more_special=(), adds_bos=False):
    """A byte-level BPE with no merges and no mask token, and its `tokenizer_config.json`."""
    special = ["<s>", "<end>", *more_special]
    ids = {name: n for n, name in enumerate([*map(chr, range(0x21, 0x7F)), "\u0120", *special])}
    byte_level = {"type": "ByteLevel", "add_prefix_space": False, "trim_offsets": True}
    spec = {
        "version": "1.0",
        "added_tokens": added_tokens(special, ids),
        "pre_tokenizer": byte_level,
        "decoder": byte_level,
        "model": {"type": "BPE", "vocab": ids, "merges": []},
    }
    if adds_bos:
        bos, text = (
            {"SpecialToken": {"id": "<s>", "type_id": 0}},
            {"Sequence": {"id": "A", "type_id": 0}},
        )
        spec["post_processor"] = {
            "type": "TemplateProcessing",
            "single": [bos, text],
            "pair": [bos, text, {"Sequence": {"id": "B", "type_id": 0}}],
            "special_tokens": {"<s>": {"id": "<s>", "ids": [ids["<s>"]], "tokens": ["<s>"]}},
        }
    folder.mkdir()
    (folder / "tokenizer.json").write_text(json.dumps(spec))
    (folder / "tokenizer_config.json").write_text(json.dumps(settings))
    return folder
