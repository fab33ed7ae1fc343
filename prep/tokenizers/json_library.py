"""The `tokenizers` library behind one interface, before and after its version 1.0."""

import functools
import json
from collections.abc import Mapping
from typing import Any, Self, cast

import numpy as np
import tokenizers

from prep.tokenizers import tokenizer_json
from prep.tokenizers.vocabulary import Ids

_COMPILES = hasattr(tokenizers.Tokenizer, "compile")  # From version 1.0 on.


class Library:
    """The library's tokenizer for a `tokenizer.json`. It neither pads nor truncates.

    Attributes:
      tokenizer: The library's own object, for the calls that all its releases share.
    """

    def __init__(self, data: bytes) -> None:
        if not _COMPILES:
            self.tokenizer: Any = tokenizers.Tokenizer.from_str(data.decode())
            self.tokenizer.no_padding()
            self.tokenizer.no_truncation()
            return
        parsed = tokenizers.Tokenizer.from_str(tokenizer_json.without_late_digits(data).decode())
        parsed.padding = parsed.truncation = None
        self.tokenizer = parsed.compile()

    @classmethod
    def from_parts(cls, **parts: Mapping[str, Any] | None) -> Self:
        """Opens a tokenizer that has only these entries of a `tokenizer.json`."""
        return cls(json.dumps({"version": "1.0", **parts}).encode())

    def encode(self, text: str, *, escapes: bool = False) -> Ids:
        """Returns a text's ids with no markers. If `escapes`, a special token is ordinary text."""
        if not _COMPILES:
            self.tokenizer.encode_special_tokens = escapes
            (encoding,) = self.tokenizer.encode_batch_fast([text], add_special_tokens=False)
            return np.array(encoding.ids, np.int64)
        encoding = self.tokenizer.encode(
            text, add_special_tokens=False, encode_special_tokens=escapes
        )
        return cast(Ids, np.from_dlpack(encoding.ids_dlpack))


class Normaliser:
    """One `normalizer` of a `tokenizer.json`, as a function of text.

    Version 1.0 runs none on its own, so it runs before a model that has a token for each byte.
    """

    def __init__(self, step: Mapping[str, Any]) -> None:
        ids = {name: byte for byte, name in enumerate(tokenizer_json.BYTE_FALLBACK_NAMES)}
        model = {"type": "BPE", "byte_fallback": True, "vocab": ids, "merges": []}
        self._tokenizer = Library.from_parts(normalizer=step, model=model).tokenizer

    def __call__(self, text: str) -> str:
        return bytes(self._tokenizer.encode(text).ids).decode()


class WordCounter:
    """Counts the words that one `pre_tokenizer` cuts a text into, by a model that knows none."""

    def __init__(self, step: Mapping[str, Any]) -> None:
        self._step = step

    @functools.cached_property
    def _tokenizer(self) -> Any:
        model = {"type": "WordLevel", "vocab": {"<unk>": 0}, "unk_token": "<unk>"}
        return Library.from_parts(pre_tokenizer=self._step, model=model).tokenizer

    def __call__(self, text: str) -> int:
        return len(self._tokenizer.encode(text).ids)
