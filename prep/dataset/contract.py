"""The rules that every record keeps. docs/format.md states them."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from prep.dataset.reader import Batch, DatasetReader
from prep.records import row_layout
from prep.tokenizers import traits
from prep.tokenizers.vocabulary import MAX_WHOLE_WORD_PIECES, Ids, Vocabulary

_Flags = NDArray[np.bool_]


class BrokenRule(Exception):
    """A record breaks the contract. `row` is its place in its batch."""

    def __init__(self, row: int, fault: str) -> None:
        super().__init__(fault)
        self.row = row


def _refuse(fault: str, flags: Any) -> None:
    """Raises for the first row that has any flag set."""
    if np.any(flags):
        raise BrokenRule(int(np.nonzero(flags)[0][0]), fault)


def check(batch: Batch, dataset: DatasetReader) -> list[int]:
    """Returns the number of text tokens in each record.

    Raises:
      BrokenRule: For the first rule that any record breaks.
    """
    if dataset.record_format.holds_text:
        return _check_passages(batch["text"], dataset)
    if dataset.record_format.is_masked:
        is_text = _check_masked(batch, dataset.vocabulary, dataset.manifest.settings["masking"])
    else:
        is_text = _check_rows(batch["input_ids"], dataset.vocabulary)
    return is_text.sum(axis=1).tolist()


def _check_passages(passages: list[bytes], dataset: DatasetReader) -> list[int]:
    texts = [passage.decode(errors="replace") for passage in passages]
    _refuse(
        "is not UTF-8", [text.encode() != own for text, own in zip(texts, passages, strict=True)]
    )
    encoded = dataset.tokenizer.encode(texts)
    tokens = np.array([len(ids) for ids in encoded])
    _refuse("is empty", tokens == 0)
    _refuse("does not fit in a row", tokens > row_layout.capacity(dataset.record_format.length))
    _refuse("holds a special token", [dataset.vocabulary.any_special(ids) for ids in encoded])
    return tokens.tolist()


def _check_range(ids: Ids, vocabulary: Vocabulary) -> None:
    _refuse("has an id outside the vocabulary", (ids < 0) | (ids >= len(vocabulary)))


def _check_rows(rows: Ids, vocabulary: Vocabulary) -> _Flags:
    """Checks unmasked rows, and returns which of their positions hold text."""
    _check_range(rows, vocabulary)
    is_text = ~vocabulary.having(traits.SPECIAL)[rows]
    for fault, flags in vocabulary.row_layout(rows.shape[1]).faults(rows, is_text):
        _refuse(fault, flags)
    return is_text


def _check_masked(batch: Batch, vocabulary: Vocabulary, masking: str) -> _Flags:
    """Returns which positions hold text."""
    shown = batch["input_ids"]
    _refuse("has segment ids that are not 0", batch["segment_ids"])
    _refuse("has a next sentence label that is not 0", batch["next_sentence_labels"])
    _check_range(shown, vocabulary)
    rows, is_predicted = _unmasked(batch)
    is_text = _check_rows(rows, vocabulary)

    closing = row_layout.RowLayout.closing_columns(is_text)
    is_real = np.arange(rows.shape[1]) <= closing[:, None]
    _refuse("has a wrong input_mask", batch["input_mask"] != is_real)
    _refuse("predicts a special token", is_predicted & ~is_text)
    is_random = (shown != rows) & (shown != vocabulary.mask)
    is_reserved = vocabulary.having(traits.RESERVED)[shown]
    _refuse("shows a reserved id in place of a token", is_random & is_reserved)
    if masking != "token":
        starts_word = vocabulary.having(traits.STARTS_WORD)[rows]
        starts_word |= ~is_text | np.roll(~is_text, 1, axis=1)
        longest = min(MAX_WHOLE_WORD_PIECES, batch["masked_lm_ids"].shape[1])
        _refuse("masks part of a word", _in_partly_masked_word(starts_word, is_predicted, longest))
    return is_text


def _unmasked(batch: Batch) -> tuple[Ids, _Flags]:
    """Checks the predictions. Returns the rows with their labels put back, and where those went."""
    weights, labels = batch["masked_lm_weights"], batch["masked_lm_ids"]
    positions, rows = batch["masked_lm_positions"], batch["input_ids"].copy()
    is_used = weights == 1
    _refuse("has no prediction", ~is_used[:, 0])
    _refuse("has weights other than ones, then zeros", weights != np.cumprod(is_used, axis=1))
    _refuse("has a position outside the row", (positions < 0) | (positions >= rows.shape[1]))
    _refuse("has positions that do not rise", is_used[:, 1:] & (np.diff(positions) <= 0))
    _refuse("has unused slots that are not 0", ~is_used & ((positions != 0) | (labels != 0)))
    places = (np.nonzero(is_used)[0], positions[is_used])
    rows[places] = labels[is_used]
    is_predicted = np.zeros(rows.shape, bool)
    is_predicted[places] = True
    return rows, is_predicted


def _in_partly_masked_word(starts_word: _Flags, is_predicted: _Flags, longest: int) -> NDArray[Any]:
    """Flags the tokens of words of at most `longest` pieces, of which only some are predicted."""
    word_of_token = np.cumsum(starts_word.ravel())
    pieces = np.bincount(word_of_token)
    predicted = np.bincount(word_of_token, is_predicted.ravel())
    is_partly_masked = (predicted > 0) & (predicted < pieces) & (pieces <= longest)
    return is_partly_masked[word_of_token].reshape(starts_word.shape)
