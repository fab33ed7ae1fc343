"""Tokenizers of the `tokenizers` library, before and after its version 1.0."""

import functools
import json
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any, cast

import numpy as np
import tokenizers

from prep.errors import UsageError
from prep.records import names as layout
from prep.tokenizers.base import Piece, Tokenizer, metaspace_piece
from prep.tokenizers.vocabulary import Ids

_ROLES = {
    "pad": ("pad_token",),
    "cls": ("cls_token", "bos_token"),
    "sep": ("sep_token", "eos_token"),
    "mask": ("mask_token",),
}
# Byte-level BPE writes these bytes as themselves, and the others as characters from U+0100 on.
_VISIBLE = [*range(33, 127), *range(161, 173), *range(174, 256)]
_TO_BYTE = {256 + n: byte for n, byte in enumerate(sorted(set(range(256)) - set(_VISIBLE)))}
_CJK = "\u3400-\u9fff\uf900-\ufaff\U00020000-\U0002fa1f"
_PUNCTUATION = "!-/:-@\\[-`{-~\u00a1\u00ab\u00bb\u00bf\u060c\u061b\u061f\u0964\u2010-\u2027"
_PUNCTUATION += "\u3001-\u3003\u3008-\u3011\u30fb\uff01\uff08\uff09\uff0c\uff1a\uff1b\uff1f"
_BERT_WORD = re.compile(f"[^\\s{_CJK}{_PUNCTUATION}]+|\\S")


class HuggingFace(Tokenizer):
    file_name = layout.TOKENIZER_JSON

    def __init__(self, data: bytes, label: str, settings: Mapping[str, Any] | None = None) -> None:
        """`settings` is the model's `tokenizer_config.json`, which may name its special tokens."""
        super().__init__(data, label)
        self._settings = settings or {}
        try:
            model: Any = tokenizers.Tokenizer.from_str(data.decode("utf-8-sig"))
            self._compiled = hasattr(model, "compile")
            if self._compiled:
                model.padding = model.truncation = None
                self._model = model.compile()
            else:
                model.no_padding()
                model.no_truncation()
                self._model = model
        except Exception as error:  # The library raises a bare Exception.
            raise UsageError(
                f"{label} is not a valid tokenizer.json ({error}). Pass the model's own."
            ) from None
        self._is_unknown = functools.lru_cache(1 << 16)(
            lambda text: self.declared["unk"] in self._encode(text, False)
        )

    def _encode(self, text: str, spell_specials: bool) -> Ids:
        if not self._compiled:
            self._model.encode_special_tokens = spell_specials
            (encoding,) = self._model.encode_batch_fast([text], add_special_tokens=False)
            return np.array(encoding.ids, np.int64)
        encoding = self._model.encode(
            text, add_special_tokens=False, encode_special_tokens=spell_specials
        )
        return cast(Ids, np.from_dlpack(encoding.ids_dlpack))

    def encode(self, texts: list[str]) -> list[Ids]:
        return [self._encode(text, True) for text in texts]

    def measure(self, text: str) -> tuple[Ids, int]:
        """The library gives no offsets, so each character, or WordPiece word, is asked alone."""
        ids = self._encode(text, False)
        if "unk" not in self.declared or self.declared["unk"] not in ids:
            return ids, 0
        spans = Counter(_BERT_WORD.findall(text) if self._facts["prefix"] else text)
        return ids, sum(len(s.encode()) * n for s, n in spans.items() if self._is_unknown(s))

    def decode(self, ids: Sequence[int]) -> str:
        return self._model.decode(list(ids), skip_special_tokens=False)

    @functools.cached_property
    def _facts(self) -> dict[str, Any]:
        """The few things needed from the file, whose bulk is not worth keeping."""
        spec = json.loads(self.data)
        model = spec.pop("model")
        unknown = model.get("unk_token")
        is_wordpiece = model.get("type") == "WordPiece" or "max_input_chars_per_word" in model
        return {
            "unk": self._model.token_to_id(unknown) if unknown else model.get("unk_id"),
            "prefix": model.get("continuing_subword_prefix") if is_wordpiece else None,
            "suffix": model.get("end_of_word_suffix"),
            "whole_words": model.get("type") == "WordLevel",
            "byte_level": model.get("byte_level") or '"ByteLevel"' in json.dumps(spec),
            "controls": {t["id"] for t in spec.get("added_tokens") or [] if t.get("special")},
        }

    def piece(self, name: str) -> Piece:
        facts = self._facts
        if prefix := facts["prefix"]:
            inner = name.startswith(prefix) and name != prefix
            return Piece(name.removeprefix(prefix) if inner else " " + name, not inner)
        if facts["whole_words"] or facts["suffix"]:  # With marked ends, a start cannot be told.
            return Piece(" " + name.removesuffix(facts["suffix"] or ""), True)
        if not facts["byte_level"]:
            return metaspace_piece(name)
        data = name.translate(_TO_BYTE).encode("latin-1", "replace")
        return Piece(data.decode(errors="ignore"), data[:1].isspace(), b"\x80" <= data < b"\xc0")

    @functools.cached_property
    def names(self) -> list[str]:
        by_id = {index: name for name, index in self._model.get_vocab().items()}
        return [by_id.get(index, f"<unused_{index}>") for index in range(max(by_id) + 1)]

    @functools.cached_property
    def declared(self) -> Mapping[str, int]:
        roles = {"unk": self._facts["unk"]}
        for role, keys in _ROLES.items():
            token = next(filter(None, map(self._settings.get, keys)), None)
            name = token.get("content") if isinstance(token, dict) else token
            roles[role] = self._model.token_to_id(name) if isinstance(name, str) else None
        return {role: index for role, index in roles.items() if index is not None}

    @property
    def controls(self) -> set[int]:
        return self._facts["controls"]


def from_wordpieces(text: str, label: str, settings: Mapping[str, Any]) -> HuggingFace:
    """BERT's `vocab.txt`. It is taken as uncased if its settings say so, or if it looks it."""
    names = [line.strip(" \t\r") for line in re.split(r"\r\n|\r|\n", text.rstrip("\r\n"))]
    ids = {name: index for index, name in enumerate(names)}
    special = [name for name in ("[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]") if name in ids]
    uncased = not any(re.fullmatch("[A-Z][a-z]*", name) for name in names)
    flags = dict.fromkeys(("single_word", "lstrip", "rstrip", "normalized"), False)
    spec = {
        "version": "1.0",
        "added_tokens": [{"id": ids[n], "content": n, "special": True, **flags} for n in special],
        "normalizer": {
            "type": "BertNormalizer",
            "clean_text": True,
            "handle_chinese_chars": settings.get("tokenize_chinese_chars", True),
            "strip_accents": settings.get("strip_accents"),
            "lowercase": settings.get("do_lower_case", uncased),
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
    return HuggingFace(json.dumps(spec, ensure_ascii=False).encode(), label, settings)
