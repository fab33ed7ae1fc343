"""Trains a SentencePiece vocabulary with BigBird's ids."""

import io
import math
import re
from collections.abc import Sequence
from typing import Any

import sentencepiece

from prep.errors import UsageError
from prep.tokenizers import unigram_scores
from prep.tokenizers.compatibility import BIGBIRD_IDS

MAX_LINE_CHARACTERS = 1000

_MAX_BYTES_PER_CHARACTER = 4
_EOS, _BOS, _UNK = 1, 2, 100  # As in BigBird's own vocabularies.
_NAMED_CONTROLS = {BIGBIRD_IDS[role]: f"[{role.upper()}]" for role in ("cls", "sep", "mask")}
_CONTROLS = [_NAMED_CONTROLS.get(index, f"<unused_{index}>") for index in range(_BOS + 1, _UNK)]
SPECIAL_PIECES = ("<s>", "</s>", *_NAMED_CONTROLS.values())
_FIXED_PIECES = _UNK + 1 + 256  # Every id up to <unk>, and one for each byte.

_MAX_DEFAULT_SIZE = 32_000
_PIECES_PER_ROOT_OF_BYTES = 8  # A corpus's stock of words grows with the root of its size.
# Room that a default size leaves beyond the fixed pieces, however small the corpus.
_PIECES_PER_CHARACTER = 2
_SPARE_PIECES = 64
_CANDIDATES_PER_PIECE = 1.15  # BPE finds so many, and the rarest go. It shapes the output.


def default_size(lines: Sequence[str], text_bytes: int = 0) -> int:
    """About 900 pieces for 10 kB, and 8,000 for 1 MB. The lines may stand for `text_bytes`."""
    text_bytes = text_bytes or sum(len(line.encode()) for line in lines)
    characters: set[str] = set()
    for line in lines:
        characters.update(line)
    least = _FIXED_PIECES + _PIECES_PER_CHARACTER * len(characters) + _SPARE_PIECES
    return min(max(_PIECES_PER_ROOT_OF_BYTES * math.isqrt(text_bytes), least), _MAX_DEFAULT_SIZE)


def train(lines: Sequence[str], size: int | None, keeps_spaces: bool = False) -> bytes:
    """A Unigram model that loses no character: it has no normalisation, and byte fallback.

    Args:
      lines: Text, in lines of at most `MAX_LINE_CHARACTERS`.
      size: The most pieces; None for `default_size`.
      keeps_spaces: Whether a run of spaces stays one. If not, it becomes one space.
    """
    model = io.BytesIO()
    spaces: dict[str, Any] = {}  # Even a default would show in the model's bytes.
    if keeps_spaces:
        spaces = {"remove_extra_whitespaces": False, "allow_whitespace_only_pieces": True}
    pieces = size or default_size(lines)
    try:
        sentencepiece.SentencePieceTrainer.train(
            sentence_iterator=iter(lines),
            model_writer=model,
            model_type="bpe",
            vocab_size=int(_CANDIDATES_PER_PIECE * pieces),
            hard_vocab_limit=False,
            byte_fallback=True,
            normalization_rule_name="identity",
            max_sentence_length=_MAX_BYTES_PER_CHARACTER * MAX_LINE_CHARACTERS,
            pad_id=BIGBIRD_IDS["pad"],
            eos_id=_EOS,
            bos_id=_BOS,
            unk_id=_UNK,
            control_symbols=_CONTROLS,
            num_threads=1,
            minloglevel=2,
            **spaces,
        )
    except (RuntimeError, ValueError) as error:
        needed = re.search(r"required_chars\. \d+ vs (\d+)", str(error))
        if needed:
            raise _too_small(pieces, int(needed[1])) from None
        raise UsageError(
            f"No vocabulary could be trained on this input ({error}). Pass one with --tokenizer."
        ) from None
    fitted, fitted_size = unigram_scores.fitted(model.getvalue(), lines, pieces)
    if fitted_size > pieces:
        raise _too_small(pieces, fitted_size)
    return fitted


def _too_small(size: int, needed: int) -> UsageError:
    return UsageError(f"vocab_size {size} cannot hold this corpus's characters. Use over {needed}.")
