"""The compiled core's Unigram encoder, for a model on which it agrees with SentencePiece."""

import logging
import random
from typing import TYPE_CHECKING, Any

import numpy as np

from prep import _core
from prep.tokenizers.base import FlatIds
from prep.tokenizers.vocabulary import Ids

if TYPE_CHECKING:
    from prep._core import native

# So many pieces take the running score of a usual model past the size at which it is reset.
_PROBE_PIECES = 10_000
_PROBE_ODDITIES = "  a\tb\n \u2581c\u2581 \ufb01 e\u0301 \u4e2d\u6587 \U0010fffd ..... ------- "


class CoreEncoder:
    """Each method gives None where the library must be asked instead.

    Args:
      model: The bytes of the model's file.
      library: A `SentencePieceProcessor` that has loaded them.
    """

    def __init__(self, model: bytes, library: Any) -> None:
        self._encoder: native.Encoder | None = _open(model) if _core.in_use() else None
        if self._encoder and not self._agrees_with(library):
            logging.getLogger("prep").warning(
                "The compiled core gives other ids than this release of SentencePiece, so that "
                "library does the tokenising, more slowly. Please report it."
            )
            self._encoder = None

    def _agrees_with(self, library: Any) -> bool:
        """The core copies how the library rounds, which a later release of that could change."""
        ids = random.Random(0).choices(range(len(library)), k=_PROBE_PIECES)
        probe = "".join(library.id_to_piece(ids)).replace("\u2581", " ") + _PROBE_ODDITIES
        encoded = self.encode([probe])
        return encoded is None or np.array_equal(encoded.ids, library.encode_as_numpy(probe))

    def encode(self, texts: list[str]) -> FlatIds | None:
        found = self._encode(texts)
        return found and FlatIds(*found[:2])

    def measure(self, text: str) -> tuple[Ids, int] | None:
        """The ids, and the bytes that became unknown. Rules could have changed those bytes."""
        found = self._encode([text])
        if not (found and self._encoder):
            return None
        ids, _, (unknown_bytes,) = found
        return None if unknown_bytes and self._encoder.has_rules else (ids, unknown_bytes)

    def _encode(self, texts: list[str]) -> tuple[Ids, list[int], list[int]] | None:
        if self._encoder is None:
            return None
        from prep._core import native

        try:
            return self._encoder.encode(texts)
        except native.Unsupported:
            return None


def _open(model: bytes) -> "native.Encoder | None":
    from prep._core import native

    try:
        return native.Encoder(model)
    except native.Unsupported:
        return None
