"""Trains a SentencePiece vocabulary with BigBird's ids."""

import io
import itertools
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
# These shape the output too.
_MAX_PART_COST = 6_200_000  # It keeps the trainer within the 600 MiB that it is allowed.
# For a vocabulary above the default size, the parts together offer about so many times its size.
_OFFERS_PER_PIECE = 2
_NOTABLE_DOUBLE_SPACES = 0.001  # For each character. With fewer, a token a space costs little.


def default_size(lines: Sequence[str], text_bytes: int = 0) -> int:
    """Returns a vocabulary size: about 900 pieces for 10 kB of text, and 8,000 for 1 MB.

    If the lines are a sample, `text_bytes` is the size of the whole.
    """
    text_bytes = text_bytes or sum(len(line.encode()) for line in lines)
    characters: set[str] = set()
    for line in lines:
        characters.update(line)
    least = _FIXED_PIECES + _PIECES_PER_CHARACTER * len(characters) + _SPARE_PIECES
    return min(max(_PIECES_PER_ROOT_OF_BYTES * math.isqrt(text_bytes), least), _MAX_DEFAULT_SIZE)


def train(lines: Sequence[str], size: int | None, keeps_lines: bool = False) -> bytes:
    """Trains a Unigram model that loses no text: it keeps every space and has byte fallback.

    Args:
      lines: Text, in lines of at most `MAX_LINE_CHARACTERS`.
      size: The most pieces; None for `default_size`.
      keeps_lines: Whether the text keeps its newlines, so that its indentation needs pieces.
    """
    pieces = size or default_size(lines)
    learns_spaces = keeps_lines or _has_many_runs_of_spaces(lines)
    parts = _parts(lines)
    per_part = min(pieces, max(_OFFERS_PER_PIECE * pieces // len(parts), _MAX_DEFAULT_SIZE))
    candidates = (_bpe_model(part, per_part, learns_spaces) for part in parts)
    fitted, fitted_size = unigram_scores.fit_unigram(candidates, lines, pieces)
    if fitted_size > pieces:
        raise _too_small(pieces, fitted_size)
    return fitted


def _has_many_runs_of_spaces(lines: Sequence[str]) -> bool:
    pairs = sum(line.count("  ") for line in lines)
    return pairs > _NOTABLE_DOUBLE_SPACES * sum(map(len, lines))


def _parts(lines: Sequence[str]) -> list[Sequence[str]]:
    """Cuts the lines into parts that BPE has the memory for, one at a time.

    Its memory follows the length of the distinct words. English repeats its words, so a whole
    sample is one part. In a script with no spaces, nearly every clause is a new word.
    """
    starts: list[int] = [0]
    words = _DistinctWords()
    for index, line in enumerate(lines):
        if words.cost > _MAX_PART_COST:
            starts.append(index)
            words = _DistinctWords()
        words.add(line)
    return [lines[start:end] for start, end in itertools.pairwise([*starts, len(lines)])]


class _DistinctWords:
    """The distinct words of some lines, and what it costs BPE to hold their pairs of symbols."""

    def __init__(self) -> None:
        self._words: set[str] = set()
        self._bytes = self._bytes_read = 0

    def add(self, line: str) -> None:
        new_words = set(line.split(" ")).difference(self._words)
        self._words |= new_words
        self._bytes += len(" ".join(new_words).encode())
        self._bytes_read += len(line.encode())

    @property
    def cost(self) -> float:
        """BPE's memory use, in bytes of distinct English words. It takes about 50 for each.

        Text that seldom repeats a word has more distinct pairs, and costs up to twice as much.
        """
        share_of_new_words = self._bytes / max(self._bytes_read, 1)
        return self._bytes * (1 + share_of_new_words**2)


def _bpe_model(lines: Sequence[str], pieces: int, learns_spaces: bool) -> bytes:
    """Trains a BPE model whose pieces are the candidates.

    Runs of spaces get pieces only if `learns_spaces`.
    """
    model = io.BytesIO()
    spaces: dict[str, Any] = {}  # Even a default would show in the model's bytes.
    if learns_spaces:
        spaces = {"remove_extra_whitespaces": False, "allow_whitespace_only_pieces": True}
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
    return model.getvalue()


def _too_small(size: int, needed: int) -> UsageError:
    return UsageError(f"vocab_size {size} cannot hold this corpus's characters. Use over {needed}.")
