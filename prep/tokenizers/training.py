"""Trains a SentencePiece vocabulary with BigBird's ids."""

import io
import math
import re
from collections.abc import Sequence

import sentencepiece

from prep.errors import UsageError

LONGEST_LINE = 1000  # Characters.

_LARGEST_DEFAULT = 32_000
_UNK = 100
_FIXED_PIECES = _UNK + 1 + 256
# The trainer sums scores thread by thread, so the count shapes the model. It is not `workers`.
_THREADS = 8
_CONTROLS = [
    {65: "[CLS]", 66: "[SEP]", 67: "[MASK]"}.get(index, f"<unused_{index}>")
    for index in range(3, _UNK)
]


def default_size(lines: Sequence[str]) -> int:
    """Grows as a corpus's stock of words does: about 900 for 10 kB, 8,000 for 1 MB."""
    size = 8 * math.isqrt(sum(len(line.encode()) for line in lines))
    characters: set[str] = set()
    for line in lines:
        characters.update(line)
    return min(max(size, _FIXED_PIECES + 2 * len(characters) + 64), _LARGEST_DEFAULT)


def train(lines: Sequence[str], size: int | None) -> bytes:
    """A Unigram model that loses nothing but repeated spaces: no normalisation, byte fallback."""
    model = io.BytesIO()
    try:
        sentencepiece.SentencePieceTrainer.train(
            sentence_iterator=iter(lines),
            model_writer=model,
            model_type="unigram",
            vocab_size=size or default_size(lines),
            hard_vocab_limit=False,
            byte_fallback=True,
            normalization_rule_name="identity",
            max_sentence_length=4 * LONGEST_LINE,
            pad_id=0,
            eos_id=1,
            bos_id=2,
            unk_id=_UNK,
            control_symbols=_CONTROLS,
            num_threads=_THREADS,
            minloglevel=2,
        )
    except (RuntimeError, ValueError) as error:
        needed = re.search(r"required_chars\. \d+ vs (\d+)", str(error))
        if needed:
            raise UsageError(
                f"vocab_size {size} cannot hold this corpus's characters. Use over {needed[1]}."
            ) from None
        raise UsageError(
            f"No vocabulary could be trained on this input ({error}). Pass one with --tokenizer."
        ) from None
    return model.getvalue()
