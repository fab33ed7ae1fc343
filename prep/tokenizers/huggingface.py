"""Tokenizers of the `tokenizers` library, before and after its version 1.0."""

import functools
import json
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, cast

import numpy as np
import tokenizers

from prep.corpus.texts import for_core
from prep.errors import UsageError
from prep.formats import names
from prep.tokenizers import core_bpe, tokenizer_json
from prep.tokenizers.base import FlatIds, Tokenizer, metaspace_piece
from prep.tokenizers.traits import Piece
from prep.tokenizers.vocabulary import Ids

# The keys of `tokenizer_config.json` that may name each role's token.
_ROLE_KEYS = {
    "pad": ("pad_token",),
    "cls": ("cls_token", "bos_token"),
    "sep": ("sep_token", "eos_token"),
    "mask": ("mask_token",),
    "bos": ("bos_token",),
    "eos": ("eos_token",),
}
_CONTINUATION_BYTES = range(0x80, 0xC0)

_CJK = "\u3400-\u9fff\uf900-\ufaff\U00020000-\U0002fa1f"
_PUNCTUATION = (
    "!-/:-@\\[-`{-~\u00a1\u00ab\u00bb\u00bf\u060c\u061b\u061f\u0964\u2010-\u2027"
    "\u3001-\u3003\u3008-\u3011\u30fb\uff01\uff08\uff09\uff0c\uff1a\uff1b\uff1f"
)
_BERT_WORD = re.compile(f"[^\\s{_CJK}{_PUNCTUATION}]+|\\S")


_COMPILES = hasattr(tokenizers.Tokenizer, "compile")  # From version 1.0 on.
_NEEDS_EARLIER_LIBRARY = "v1 cannot load"
_BERT_INPUTS = ["input_ids", "token_type_ids", "attention_mask"]
_OTHER_INPUTS = ["input_ids", "attention_mask"]
_SECOND_SEGMENT = re.compile('"BertProcessing"|"type_id": 1')


def _open_tokenizer(data: bytes) -> Any:
    """Returns the library's tokenizer, which neither pads nor truncates."""
    if not _COMPILES:
        model: Any = tokenizers.Tokenizer.from_str(data.decode())
        model.no_padding()
        model.no_truncation()
        return model
    model = tokenizers.Tokenizer.from_str(tokenizer_json.without_late_digits(data).decode())
    model.padding = model.truncation = None
    return model.compile()


class _Conventions(NamedTuple):
    """The few things needed from a `tokenizer.json`, whose bulk is not worth keeping."""

    unk: int | None
    continuation_prefix: str | None  # WordPiece's ##.
    end_of_word_suffix: str | None
    is_word_level: bool
    is_byte_level: bool
    control_ids: set[int]
    has_post_processor: bool
    marks_segments: bool  # With `token_type_ids`.
    bert_normaliser: dict[str, Any] | None


class HuggingFace(Tokenizer):
    """A tokenizer that a `tokenizer.json` defines.

    Args:
      data: Its bytes, in UTF-8.
      label: What messages call it.
      settings: The model's `tokenizer_config.json`, which may name its special tokens.
    """

    file_name = names.TOKENIZER_JSON
    is_self_contained = False

    def __init__(self, data: bytes, label: str, settings: Mapping[str, Any]) -> None:
        super().__init__(data, label, settings)
        try:
            self._model = _open_tokenizer(tokenizer_json.without_dropout(data))
        except Exception as error:  # The library raises a bare Exception.
            if _NEEDS_EARLIER_LIBRARY in str(error):
                raise UsageError(f"{label}: {error}. Run: pip install 'tokenizers<1'") from None
            raise UsageError(
                f"{label} is not a valid tokenizer.json ({error}). Pass the model's own."
            ) from None
        self._is_unknown = functools.lru_cache(maxsize=1 << 16)(self._encodes_to_unknown)

    def _encode(self, text: str, *, escape_special_tokens: bool) -> Ids:
        if not _COMPILES:
            self._model.encode_special_tokens = escape_special_tokens
            (encoding,) = self._model.encode_batch_fast([text], add_special_tokens=False)
            return np.array(encoding.ids, np.int64)
        encoding = self._model.encode(
            text, add_special_tokens=False, encode_special_tokens=escape_special_tokens
        )
        return cast(Ids, np.from_dlpack(encoding.ids_dlpack))

    def encode(self, texts: Sequence[str]) -> FlatIds:
        if self._core_encoder:
            return FlatIds(*self._core_encoder.encode(for_core(texts)))
        return FlatIds.from_arrays(
            [self._encode(text, escape_special_tokens=True) for text in texts]
        )

    @functools.cached_property
    def _core_encoder(self) -> Any:
        return None if _COMPILES else core_bpe.encoder_for(self.data)

    def _encodes_to_unknown(self, text: str) -> bool:
        return self.declared_ids["unk"] in self._encode(text, escape_special_tokens=False)

    def measure(self, text: str) -> tuple[Ids, int]:
        """Returns a text's ids, and how many of its bytes became unknown.

        The library gives no offsets, so each character, or WordPiece word, is encoded alone.
        """
        ids = self._encode(text, escape_special_tokens=False)
        if "unk" not in self.declared_ids or self.declared_ids["unk"] not in ids:
            return ids, 0
        spans = _BERT_WORD.findall(text) if self._conventions.continuation_prefix else text
        unknown_bytes = sum(
            len(span.encode()) * count
            for span, count in Counter(spans).items()
            if self._is_unknown(span)
        )
        return ids, unknown_bytes

    def unknown_bytes(self, utf8: bytes) -> int:
        if self._conventions.continuation_prefix:  # WordPiece loses a whole word at a time.
            return self.measure(utf8.decode())[1]
        return super().unknown_bytes(utf8)

    def decode(self, ids: Sequence[int]) -> str:
        return self._model.decode(list(ids), skip_special_tokens=False)

    @functools.cached_property
    def _conventions(self) -> _Conventions:
        spec = json.loads(self.data)
        model = spec.pop("model")
        unknown = model.get("unk_token")
        is_wordpiece = model.get("type") == "WordPiece" or "max_input_chars_per_word" in model
        added, normaliser = spec.get("added_tokens") or [], spec.get("normalizer") or {}
        return _Conventions(
            unk=self._model.token_to_id(unknown) if unknown else model.get("unk_id"),
            continuation_prefix=model.get("continuing_subword_prefix") if is_wordpiece else None,
            end_of_word_suffix=model.get("end_of_word_suffix"),
            is_word_level=model.get("type") == "WordLevel",
            is_byte_level=model.get("byte_level") or '"ByteLevel"' in json.dumps(spec),
            control_ids={token["id"] for token in added if token.get("special")},
            has_post_processor=bool(spec.get("post_processor")),
            marks_segments=bool(_SECOND_SEGMENT.search(json.dumps(spec.get("post_processor")))),
            bert_normaliser=normaliser if normaliser.get("type") == "BertNormalizer" else None,
        )

    def piece(self, name: str) -> Piece:
        conventions = self._conventions
        prefix, suffix = conventions.continuation_prefix, conventions.end_of_word_suffix
        if prefix and name.startswith(prefix) and name != prefix:
            return Piece(name.removeprefix(prefix), starts_word=False)
        if prefix:
            return Piece(" " + name, starts_word=True)
        if conventions.is_word_level or suffix:  # With marked ends, a start cannot be told.
            return Piece(" " + name.removesuffix(suffix or ""), starts_word=True)
        if conventions.is_byte_level:
            return _byte_level_piece(name)
        return metaspace_piece(name)

    @functools.cached_property
    def names(self) -> list[str]:
        by_id = {index: name for name, index in self._model.get_vocab().items()}
        return [by_id.get(index, f"<unused_{index}>") for index in range(max(by_id) + 1)]

    @functools.cached_property
    def declared_ids(self) -> Mapping[str, int]:
        roles = {"unk": self._conventions.unk}
        for role, keys in _ROLE_KEYS.items():
            token = next((self.settings[key] for key in keys if self.settings.get(key)), None)
            name = token.get("content") if isinstance(token, dict) else token
            if isinstance(name, str):
                roles[role] = self._model.token_to_id(name)
        return {role: index for role, index in roles.items() if index is not None}

    @property
    def _implied_class(self) -> str | None:
        """The `transformers` class that adds markers for a bare `vocab.txt` or `vocab.json`."""
        conventions = self._conventions
        if conventions.has_post_processor:
            return None
        if conventions.continuation_prefix and conventions.bert_normaliser:
            return "BertTokenizer"
        is_roberta = conventions.is_byte_level and {"<s>", "</s>", "<mask>"} <= self.ids.keys()
        return "RobertaTokenizer" if is_roberta else None

    def transformers_settings(self, markers: Mapping[str, str]) -> dict[str, Any]:
        settings: dict[str, Any] = {
            "tokenizer_class": self._implied_class or "PreTrainedTokenizerFast"
        }
        if normaliser := self._conventions.bert_normaliser:
            settings |= {
                "do_lower_case": normaliser["lowercase"],
                "strip_accents": normaliser["strip_accents"],
                "tokenize_chinese_chars": normaliser["handle_chinese_chars"],
            }
        if "cls" in markers and "model_input_names" not in self.settings:
            is_bert = self._conventions.marks_segments or self._implied_class == "BertTokenizer"
            settings["model_input_names"] = _BERT_INPUTS if is_bert else _OTHER_INPUTS
        return settings

    def added_bos(self, declared: int | None) -> int | None:
        if self._implied_class or self.settings.get("add_bos_token"):
            return declared
        first, *_ = self._model.encode("a", add_special_tokens=True).ids or [None]
        plain = self._encode("a", escape_special_tokens=True)
        return None if first in plain[:1] or first not in self.control_ids else first

    @property
    def public_data(self) -> bytes:
        return tokenizer_json.without_dropout(self.data)

    @property
    def control_ids(self) -> set[int]:
        return self._conventions.control_ids


def _byte_level_piece(name: str) -> Piece:
    data = tokenizer_json.bytes_of(name)
    return Piece(
        data.decode(errors="ignore"),
        starts_word=data[:1].isspace(),
        inside_character=bool(data) and data[0] in _CONTINUATION_BYTES,
    )
