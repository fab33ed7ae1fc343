"""The features of a record in each format, and roughly what they cost on disk."""

from typing import NamedTuple


class Feature(NamedTuple):
    dtype: str  # int64, float32 or string.
    size: int | None  # None for a scalar.
    is_step: bool = False  # Ones and then zeros, so its sum tells all of it.


def features(format: str, length: int, predictions: int) -> dict[str, Feature]:
    if format == "text":
        return {"text": Feature("string", None)}
    if format == "tokens":
        return {"input_ids": Feature("int64", length)}
    return {
        "input_ids": Feature("int64", length),
        "input_mask": Feature("int64", length, is_step=True),
        "segment_ids": Feature("int64", length, is_step=True),
        "masked_lm_positions": Feature("int64", predictions),
        "masked_lm_ids": Feature("int64", predictions),
        "masked_lm_weights": Feature("float32", predictions, is_step=True),
        "next_sentence_labels": Feature("int64", 1, is_step=True),
    }


def estimated_bytes(
    format: str, length: int, predictions: int, records: float, tokens: float, text_bytes: float
) -> int:
    """Integers are stored as varints: one byte for padding, and about two for a token."""
    if format == "text":
        return round(text_bytes + 40 * records)
    if format == "tokens":
        return round(records * (length + 45) + 1.1 * tokens)
    return round(records * (3 * length + 7.8 * predictions + 225) + tokens)
