"""Makes a Unigram model from the pieces that BPE has found, by how often a text needs each.

That is hard EM, with pruning. It gives a few percent fewer tokens than the library's own Unigram
trainer, in a fifth of the time.
"""

import itertools
import math
from collections.abc import Container, Iterable, Sequence
from typing import Any

import numpy as np

from prep.formats.protobuf_messages import message_class
from prep.iterables import batched
from prep.tokenizers.sentencepiece import SentencePiece

# Only what is changed. Protobuf keeps all other fields as they are.
_SCHEMA = """
name: "prep_unigram_scores.proto"
message_type {
  name: "Piece"
  field { name: "text" number: 1 label: LABEL_OPTIONAL type: TYPE_STRING }
  field { name: "score" number: 2 label: LABEL_OPTIONAL type: TYPE_FLOAT }
  field { name: "kind" number: 3 label: LABEL_OPTIONAL type: TYPE_INT32 default_value: "1" }
}
message_type {
  name: "Trainer"
  field { name: "model_type" number: 3 label: LABEL_OPTIONAL type: TYPE_INT32 }
  field { name: "vocab_size" number: 4 label: LABEL_OPTIONAL type: TYPE_INT32 }
}
message_type {
  name: "Normaliser"
  field { name: "remove_extra_whitespaces" number: 4 label: LABEL_OPTIONAL type: TYPE_BOOL }
}
message_type {
  name: "Model"
  field { name: "pieces" number: 1 label: LABEL_REPEATED type_name: "Piece" }
  field { name: "trainer" number: 2 label: LABEL_OPTIONAL type_name: "Trainer" }
  field { name: "normaliser" number: 3 label: LABEL_OPTIONAL type_name: "Normaliser" }
}
"""
_UNIGRAM = _NORMAL_PIECE = 1
# These shape the output.
_ROUNDS = 2
_FIRST_SCORE = -10.0  # The same for all, so that the first round takes the fewest pieces.
# Added to the counts, in turn. Equal scores would let other libraries break a tie otherwise.
_SMOOTHING = [0.25 + step * 37 % 101 / 200 for step in range(101)]

_LINES_AT_ONCE = 512


def fit_unigram(bpe_models: Iterable[bytes], lines: Sequence[str], size: int) -> tuple[bytes, int]:
    """Returns a Unigram model that is fitted to the lines, and its number of pieces.

    That number is over `size` only if its single characters need more.

    Args:
      bpe_models: One for each part of the lines. The first one's characters all stay.
      lines: All of the text.
      size: The most pieces.
    """
    models = map(message_class(_SCHEMA, "Model").FromString, bpe_models)
    model = next(models)
    model.trainer.model_type = _UNIGRAM
    characters = {piece.text for piece in model.pieces if len(piece.text) == 1}
    for other in models:
        known = {piece.text for piece in model.pieces}
        model.pieces.extend(piece for piece in other.pieces if piece.text not in known)
    for piece in model.pieces:
        if piece.kind == _NORMAL_PIECE:
            piece.score = _FIRST_SCORE
    for rounds_left in range(_ROUNDS, 0, -1):
        counts = _counts(model, lines)
        total = sum(counts)
        for piece, count, added in zip(model.pieces, counts, itertools.cycle(_SMOOTHING)):
            if piece.kind == _NORMAL_PIECE:
                piece.score = math.log((count + added) / (total + 1))
        _prune(model, counts, max(len(counts) - size, 0) // rounds_left, characters)
    model.trainer.vocab_size = len(model.pieces)
    # Whatever it was trained on, it may be used for source code.
    model.normaliser.remove_extra_whitespaces = False
    return model.SerializeToString(), len(model.pieces)


def _counts(model: Any, lines: Sequence[str]) -> list[int]:
    tokenizer = SentencePiece(model.SerializeToString(), "", {})
    counts = np.zeros(len(model.pieces), np.int64)
    for batch in batched(lines, _LINES_AT_ONCE):
        counts += np.bincount(tokenizer.encode(batch).ids, minlength=len(counts))
    return counts.tolist()


def _prune(model: Any, counts: Sequence[int], excess: int, kept: Container[str]) -> None:
    """Removes the `excess` rarest pieces that are not in `kept`. Of equals, later ones go first."""
    removable = [
        index
        for index, piece in enumerate(model.pieces)
        if piece.kind == _NORMAL_PIECE and piece.text not in kept
    ]
    rarest = sorted(removable, key=lambda index: (counts[index], -index))[:excess]
    for index in sorted(rarest, reverse=True):
        del model.pieces[index]
